/** The `_proposals` table. A proposal is a previewed write that waits for a person's decision. */
import type { Tx } from "../../db/driver.ts";
import { buildInList, execute, fetchAll, sql } from "../../db/sql.ts";
import { KardexError } from "../../errors.ts";
import { readSchemaChanges } from "../changelog/reader.ts";
import { canAccessSheet, type RequestContext } from "../context.ts";
import { formatSummary } from "./fingerprint.ts";
import type { PreviewEntry } from "./preview.ts";
import { NEW_SHEET_ID, type RecordedCall } from "./recorded_call.ts";

export const PROPOSAL_STATUSES = ["pending", "approved", "rejected", "stale"] as const;
export type ProposalStatus = (typeof PROPOSAL_STATUSES)[number];

/** The proposer, as the approved operation will record it and be limited by it. */
export interface Proposer {
  actor: string;
  claimedActor: string | null;
  token?: string;
  sheetIds?: number[];
}

export interface NewProposal {
  proposer: Proposer;
  reason: string | null;
  call: RecordedCall;
  preview: PreviewEntry[];
  sheetIds: number[];
  idempotency?: { key: string; fingerprint: string };
}

export interface Decision {
  status: Exclude<ProposalStatus, "pending">;
  decidedBy: string;
  comment: string | null;
  /** For an approval: the operation, and the involved sheets, now with the ids of those that it created. */
  outcome?: { op: number; sheetIds: number[] };
}

export async function insertProposal(
  { store }: RequestContext,
  tx: Tx,
  proposal: NewProposal,
): Promise<number> {
  const { proposer, reason, call, preview, sheetIds, idempotency } = proposal;
  const [[id]] = await fetchAll(tx, sql<[number]>`SELECT coalesce(max(id), 0) + 1 FROM _proposals`);
  await execute(
    tx,
    sql`INSERT INTO _proposals (id, status, action, sheet_ids, token, proposed_by, proposed_at, caller,
        idempotency_key, call_hash, summary, reason, preview, call)
      VALUES (${id}, 'pending', ${call.action}, ${JSON.stringify(sheetIds)}, ${
        proposer.token ?? ""
      }, ${proposer.actor},
        ${new Date(store.clock()).toISOString()}, ${JSON.stringify(proposer)}, ${idempotency?.key ?? null},
        ${idempotency?.fingerprint ?? null}, ${formatSummary(call.fingerprint)}, ${reason}, ${
          JSON.stringify(preview)
        },
        ${JSON.stringify(call)})`,
  );
  return id;
}

/** Returns the proposal that `proposer` made with the idempotency `key`, and the hash of its call. */
export async function findProposalByKey(
  tx: Tx,
  proposer: Proposer,
  key: string,
): Promise<{ id: number; fingerprint: string; status: ProposalStatus } | undefined> {
  const rows = await fetchAll(
    tx,
    sql<[number, string, string, ProposalStatus]>`SELECT id, call_hash, caller, status FROM _proposals
      WHERE idempotency_key = ${key} AND token = ${proposer.token ?? ""} AND proposed_by = ${proposer.actor}`,
  );
  const row = rows.find(([, , caller]) => JSON.parse(caller).claimedActor === proposer.claimedActor);
  return row && { id: row[0], fingerprint: row[1], status: row[3] };
}

/** Lists the proposals whose sheets are all in the caller's scope, newest first. */
export async function listVisibleProposals(
  request: RequestContext,
  tx: Tx,
  id?: number,
): Promise<{ id: number; status: ProposalStatus }[]> {
  const rows = await fetchAll(
    tx,
    sql<[number, ProposalStatus, string]>`SELECT id, status, sheet_ids FROM _proposals
      ${id === undefined ? sql`` : sql`WHERE id = ${id}`} ORDER BY id DESC`,
  );
  const visible = rows.filter(([, , sheetIds]) =>
    JSON.parse(sheetIds).every((id: number) => canAccessSheet(request, id))
  );
  if (id === undefined || visible.length > 0) return visible.map(([id, status]) => ({ id, status }));
  throw new KardexError("not_found", `There is no proposal ${id}. List the proposals for their ids.`, {
    reason: "proposal_not_found",
  });
}

/** Returns what is needed to run proposal `id`. Throws unless it is visible and pending. */
export async function readPendingProposal(
  request: RequestContext,
  tx: Tx,
  id: number,
): Promise<{ proposer: Proposer; call: RecordedCall; isTokenRevoked: boolean }> {
  const [{ status }] = await listVisibleProposals(request, tx, id);
  if (status !== "pending") {
    throw new KardexError("conflict", `Proposal ${id} is ${status}, and can no longer be decided.`, {
      reason: "proposal_not_pending",
      data: { status },
    });
  }
  const [[caller, call, revokedAt]] = await fetchAll(
    tx,
    sql<
      [string, string, string | null]
    >`SELECT caller, call, (SELECT revoked_at FROM _tokens WHERE hash = token)
      FROM _proposals WHERE id = ${id}`,
  );
  return { proposer: JSON.parse(caller), call: JSON.parse(call), isTokenRevoked: revokedAt !== null };
}

/** Returns every change of proposal `id`, or none if a purge has erased them. */
export async function readPreview(tx: Tx, id: number): Promise<PreviewEntry[]> {
  const [[json]] = await fetchAll(tx, sql<[string | null]>`SELECT preview FROM _proposals WHERE id = ${id}`);
  return JSON.parse(json ?? "[]");
}

/** Has no effect unless proposal `id` is pending. */
export function storeDecision(
  { store }: RequestContext,
  tx: Tx,
  id: number,
  decision: Decision,
): Promise<void> {
  const { status, decidedBy, comment, outcome } = decision;
  return execute(
    tx,
    sql`UPDATE _proposals SET status = ${status}, decided_by = ${decidedBy}, comment = ${comment}, call = NULL,
      decided_at = ${new Date(store.clock()).toISOString()}, op = ${outcome?.op ?? null},
      sheet_ids = ${outcome ? JSON.stringify(outcome.sheetIds) : sql`sheet_ids`}
      WHERE id = ${id} AND status = 'pending'`,
  );
}

/** Marks the pending proposals of every revoked token as stale. */
export function expireRevokedProposals(tx: Tx): Promise<void> {
  return execute(
    tx,
    sql`UPDATE _proposals SET status = 'stale', call = NULL
      WHERE status = 'pending' AND token IN (SELECT hash FROM _tokens WHERE revoked_at IS NOT NULL)`,
  );
}

/** For a purge, erases all that may hold cell values from the proposals that involve or would create sheet `sheetId`. */
export async function redactSheetProposals(tx: Tx, sheetId: number): Promise<void> {
  const proposals = await fetchAll(tx, sql<[number, string]>`SELECT id, sheet_ids FROM _proposals`);
  const slugs = new Set(
    (await readSchemaChanges(tx, sheetId)).flatMap((change) =>
      change.kind === "sheet" ? change.after.slug : []
    ),
  );
  const ids: number[] = [];
  for (const [id, json] of proposals) {
    const sheetIds: number[] = JSON.parse(json);
    // A sheet that a proposal would create has no id, so it is matched by each slug that the purged sheet has had.
    const isInvolved = sheetIds.includes(sheetId) ||
      (sheetIds.includes(NEW_SHEET_ID) && (await readPreview(tx, id)).some(({ sheet }) => slugs.has(sheet)));
    if (isInvolved) ids.push(id);
  }
  await execute(
    tx,
    sql`UPDATE _proposals SET reason = NULL, comment = NULL, preview = NULL, call = NULL,
      status = CASE status WHEN 'pending' THEN 'stale' ELSE status END WHERE ${
        buildInList(sql`id`, "integer", ids)
      }`,
  );
}
