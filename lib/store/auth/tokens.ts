/** Bearer tokens. Only a hash is stored, and the token itself names its workspace. */
import { Buffer } from "node:buffer";
import { computeSha256 } from "../../hash.ts";
import type { Tx } from "../../db/driver.ts";
import { buildInList, execute, fetchAll, sql } from "../../db/sql.ts";
import { formatValue, KardexError } from "../../errors.ts";
import { suggestSimilar } from "../../match/suggest.ts";
import { validateName } from "../catalog/identifiers.ts";
import {
  assertWritable,
  type Caller,
  createTransactionContext,
  defineStoreState,
  getCurrentTime,
  type RequestContext,
  runRead,
  type Store,
  type TransactionContext,
} from "../context.ts";
import { expireRevokedProposals } from "../plans/proposals.ts";
import { findSheet } from "../sheets/sheet_context.ts";

const ROLES = ["read", "propose", "write"] as const;
export type Role = (typeof ROLES)[number];

const TOKEN_PATTERN = /^kdx_([\w-]+)_[0-9a-f]{64}$/;
const SECRET_BYTES = 32;

export interface TokenSpec {
  name: string;
  role: Role;
  canApprove?: boolean;
  workspace: string;
  /** Names of the only sheets that the token may use. */
  sheets?: readonly string[];
}

export interface TokenInfo {
  name: string;
  role: Role;
  approve?: true;
  /** Slugs, or null for every sheet. */
  sheets: string[] | null;
  created_at: string;
  revoked_at: string | null;
}

export function isRole(value: unknown): value is Role {
  return ROLES.includes(value as Role);
}

/** Returns the rights that a token with `role` has. A proposer can never approve. */
export function getRights(
  role: Role,
  canApprove: boolean,
): Pick<Caller, "readOnly" | "requiresApproval" | "canApprove"> {
  return {
    readOnly: role !== "write" && role !== "propose",
    requiresApproval: role === "propose",
    canApprove: canApprove && role !== "propose",
  };
}

export function generateSecret(): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(SECRET_BYTES))).toString("hex");
}

/** `secret` has 256 random bits, so it needs no slow password hash. */
export function hashSecret(secret: string): string {
  return computeSha256(secret, "hex");
}

/** Returns the unverified workspace name in `token`, or undefined if it does not have a kardex token's format. */
export function parseTokenWorkspace(token: string): string | undefined {
  return TOKEN_PATTERN.exec(token)?.[1];
}

/** Returns the new token. It cannot be retrieved later. */
export function createToken(request: RequestContext, spec: TokenSpec): Promise<string> {
  assertCanManageTokens(request, "Creating a token");
  const name = validateName(spec.name, "The token's name");
  const token = `kdx_${spec.workspace}_${generateSecret()}`;
  if (parseTokenWorkspace(token) === undefined) {
    throw new KardexError(
      "validation",
      `The workspace ${formatValue(spec.workspace)} must be named with letters, digits, "_" and "-".`,
      { reason: "invalid_workspace_name" },
    );
  }
  return request.store.driver.write(async (tx) => {
    const activeNames = await readActiveNames(tx);
    if (activeNames.includes(name)) {
      throw new KardexError(
        "conflict",
        `A token named ${formatValue(name)} exists. Revoke it, or choose another name.`,
        { reason: "token_exists" },
      );
    }
    const context = await createTransactionContext(request, tx);
    const sheetIds = spec.sheets && new Set(spec.sheets.map((sheet) => findSheet(context, sheet).id));
    const scope = sheetIds ? JSON.stringify([...sheetIds]) : null;
    await execute(
      tx,
      sql`INSERT INTO _tokens (hash, name, role, sheet_ids, created_at, can_approve)
        VALUES (${hashSecret(token)}, ${name}, ${spec.role}, ${scope}, ${getTimestamp(request)},
          ${Number(spec.canApprove ?? false)})`,
    );
    return token;
  });
}

/** Returns all tokens, including revoked ones, oldest first. */
export function listTokens(request: RequestContext): Promise<TokenInfo[]> {
  return runRead(request, async ({ tx, catalog }) => {
    const rows = await fetchAll(
      tx,
      sql<[string, Role, string | null, string, string | null, number]>`
        SELECT name, role, sheet_ids, created_at, revoked_at, can_approve FROM _tokens ORDER BY created_at, name`,
    );
    return rows.map(([name, role, sheetIds, created_at, revoked_at, canApprove]) => ({
      name,
      role,
      ...(canApprove === 1 && { approve: true as const }),
      sheets: sheetIds === null ? null : JSON.parse(sheetIds).map((id: number) => catalog.get(id).slug),
      created_at,
      revoked_at,
    }));
  });
}

export function revokeToken(request: RequestContext, name: string): Promise<void> {
  assertCanManageTokens(request, "Revoking a token");
  const tokenName = name.trim();
  return request.store.driver.write(async (tx) => {
    const activeNames = await readActiveNames(tx);
    if (!activeNames.includes(tokenName)) {
      throw new KardexError("not_found", `No active token is named ${formatValue(name)}.`, {
        reason: "token_not_found",
        suggestions: suggestSimilar(tokenName, activeNames),
      });
    }
    const timestamp = getTimestamp(request);
    await execute(
      tx,
      sql`UPDATE _tokens SET revoked_at = ${timestamp} WHERE name = ${tokenName} AND revoked_at IS NULL`,
    );
    await expireRevokedProposals(tx);
  });
}

/** Returns the caller that `token` authenticates. Nothing is cached, so a revocation applies at once in every process. */
export async function findTokenCaller(store: Store, token: string): Promise<Caller | undefined> {
  const tokenHash = hashSecret(token);
  return (await joinLookupBatch(store, tokenHash)).get(tokenHash);
}

/** Throws if the caller's token has been revoked since it was authenticated. For calls that wait. */
export async function assertTokenNotRevoked({ request: { caller }, tx }: TransactionContext): Promise<void> {
  if (caller.token === undefined) return;
  const query = sql`SELECT 1 FROM _tokens WHERE hash = ${caller.token} AND revoked_at IS NOT NULL`;
  if ((await fetchAll(tx, query)).length === 0) return;
  throw new KardexError("refused", `The token ${formatValue(caller.actor)} has been revoked.`, {
    reason: "token_revoked",
  });
}

interface LookupBatch {
  /** The hashes for the next query. Undefined once that query has started. */
  pendingHashes?: Set<string>;
  /** The result of the latest query, running or queued. */
  callersByHash: Promise<Map<string, Caller>>;
}

const getLookupBatch = defineStoreState((): LookupBatch => ({ callersByHash: Promise.resolve(new Map()) }));

/** Lookups that arrive while a query runs share the next query, so no result is older than its request. */
function joinLookupBatch(store: Store, tokenHash: string): Promise<Map<string, Caller>> {
  const batch = getLookupBatch(store);
  if (batch.pendingHashes?.add(tokenHash)) return batch.callersByHash;
  const hashes = batch.pendingHashes = new Set([tokenHash]);
  const runQuery = (): Promise<Map<string, Caller>> => {
    batch.pendingHashes = undefined;
    return readCallers(store, [...hashes]);
  };
  return batch.callersByHash = batch.callersByHash.then(runQuery, runQuery);
}

async function readCallers({ driver }: Store, hashes: string[]): Promise<Map<string, Caller>> {
  const query = sql<[string, string, Role, string | null, number]>`
    SELECT hash, name, role, sheet_ids, can_approve FROM _tokens
    WHERE ${buildInList(sql`hash`, "text", hashes)} AND revoked_at IS NULL`;
  const rows = await driver.read((tx) => fetchAll(tx, query));
  return new Map(rows.map(([tokenHash, name, role, sheetIds, canApprove]) => [tokenHash, {
    actor: name,
    token: tokenHash,
    ...getRights(role, canApprove === 1),
    sheetIds: sheetIds === null ? undefined : new Set(JSON.parse(sheetIds)),
  }]));
}

function assertCanManageTokens(request: RequestContext, action: string): void {
  assertWritable(request, action);
  if (!request.caller.requiresApproval) return;
  throw new KardexError("refused", `${action} cannot be proposed. Leave out --propose.`, {
    reason: "approval_required",
  });
}

async function readActiveNames(tx: Tx): Promise<string[]> {
  return (await fetchAll(tx, sql<[string]>`SELECT name FROM _tokens WHERE revoked_at IS NULL`)).flat();
}

function getTimestamp(request: RequestContext): string {
  return new Date(getCurrentTime(request)).toISOString();
}
