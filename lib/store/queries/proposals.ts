import { buildInList, fetchAll, rawSql, sql } from "../../db/sql.ts";
import { countFittingItems, MAX_EMBEDDED_LIST_BYTES } from "../../response_size.ts";
import { type RequestContext, runRead, type TransactionContext } from "../context.ts";
import type { PreviewEntry } from "../plans/preview.ts";
import { listVisibleProposals, type ProposalStatus, readPreview } from "../plans/proposals.ts";
import { createResult, getPageCounts, type ListResult, type PageArgs, parsePagination } from "../result.ts";

export interface ProposalsArgs extends PageArgs {
  id?: number;
  status?: ProposalStatus;
}

export interface SerializedProposal {
  id: number;
  status: ProposalStatus;
  action: string;
  reason: string | null;
  proposed_by: string;
  proposed_at: string;
  decided_by: string | null;
  decided_at: string | null;
  comment: string | null;
  op: number | null;
  summary: string;
  /** With `id`: one page of the changes, which the envelope's counts then refer to. */
  preview?: PreviewEntry[];
}

const FIELDS = [
  "id",
  "status",
  "action",
  "reason",
  "proposed_by",
  "proposed_at",
  "decided_by",
  "decided_at",
  "comment",
  "op",
  "summary",
] as const;

/** Lists the visible proposals, newest first. With `args.id`, `limit` and `offset` page that proposal's preview. */
export function listProposals(
  request: RequestContext,
  args: ProposalsArgs,
): Promise<ListResult<SerializedProposal[]>> {
  return runRead(request, async (context) => {
    const { limit, offset } = parsePagination(args);
    const ids = (await listVisibleProposals(request, context.tx, args.id))
      .filter(({ status }) => status === (args.status ?? status)).map(({ id }) => id);
    if (args.id === undefined || ids.length === 0) {
      const proposals = await readProposals(context, ids.slice(offset, offset + limit));
      return { ...createResult(proposals), ...getPageCounts(offset, proposals.length, ids.length) };
    }
    const [proposal] = await readProposals(context, ids);
    const entries = await readPreview(context.tx, args.id);
    const page = entries.slice(offset, offset + limit);
    const preview = page.slice(0, Math.max(1, countFittingItems(page, MAX_EMBEDDED_LIST_BYTES)));
    return {
      ...createResult([{ ...proposal, preview }]),
      ...getPageCounts(offset, preview.length, entries.length),
    };
  });
}

/** Does not check that the proposals with `ids` are visible. */
export async function readProposals(
  { tx }: TransactionContext,
  ids: readonly number[],
): Promise<SerializedProposal[]> {
  const rows = await fetchAll(
    tx,
    sql`SELECT ${rawSql(FIELDS.join(", "))} FROM _proposals WHERE ${
      buildInList(sql`id`, "integer", ids)
    } ORDER BY id DESC`,
  );
  return rows.map((row) =>
    Object.fromEntries(FIELDS.map((name, index) => [name, row[index]])) as unknown as SerializedProposal
  );
}
