/**
 * Tools that only the browser view calls, and that `tools/list` omits. They use the caller's scope like any tool, but
 * their responses are not truncated.
 */
import * as z from "zod";
import { fetchAll, sql } from "../db/sql.ts";
import { canAccessSheet, isReadOnly, runRead } from "../store/context.ts";
import { queryRows } from "../store/queries/query_rows.ts";
import { createResult, MAX_PAGE_ROWS, type Result } from "../store/result.ts";
import { pointInTime, sheet, where } from "../tools/fields.ts";
import { canApprove, decideProposal } from "../tools/proposal_tools.ts";
import { listTools } from "../tools/registry.ts";
import { defineTool, type Tool } from "../tools/tool.ts";
import { getDistributions } from "./distributions.ts";
import { previewExpression } from "./expression_preview.ts";
import { getOperationChanges, getOperationFeed } from "./operation_feed.ts";
import { parsePastedCells } from "./pasted_cells.ts";
import { getSchema } from "./schema.ts";
import { searchSheet } from "./search.ts";
import { buildViewQuery } from "./view_query.ts";

export interface CurrentUser {
  actor: string;
  read_only: boolean;
  can_approve: boolean;
  tools: string[];
}

export interface Revisions {
  /** The last operation on any sheet in the caller's scope. */
  op: number;
  /** The sheets written after `since`, each with its last operation, oldest first. */
  sheets: { id: number; slug: string; op: number }[];
}

const searchText = z.string().trim().min(1).max(1000);

export const VIEW_TOOLS: readonly Tool[] = [
  defineTool({
    name: "get_current_user",
    description: "The caller's actor name and permissions.",
    input: z.strictObject({}),
    effect: "reads",
    run: (call): Promise<Result<CurrentUser>> =>
      Promise.resolve(createResult({
        actor: call.caller.actor,
        read_only: isReadOnly(call),
        can_approve: canApprove(call),
        tools: listTools(call).map(({ name }) => name),
      })),
  }),
  defineTool({
    name: "view_revisions",
    description: "The sheets that any process has written after an operation. Cheap enough to poll.",
    input: z.strictObject({ since: z.int().min(0) }),
    effect: "reads",
    run: (call, { since }): Promise<Result<Revisions>> =>
      runRead(call, async ({ tx, catalog }) => {
        const counters = await fetchAll(
          tx,
          sql<
            [number, number]
          >`SELECT sheet_id, revision FROM _counters WHERE revision > ${since} ORDER BY revision`,
        );
        const sheets = counters.filter(([id]) => canAccessSheet(call, id))
          .map(([id, op]) => ({ id, slug: catalog.get(id).slug, op }));
        return createResult({ op: sheets.at(-1)?.op ?? since, sheets });
      }),
  }),
  defineTool({
    name: "view_outline",
    description: "A sheet's definition, without the statistics for which describe_sheet reads every row.",
    input: z.strictObject({ sheet, as_of: pointInTime }),
    effect: "reads",
    run: getSchema,
  }),
  defineTool({
    name: "view_whole_row",
    description: "One row without truncation, for editing or copying.",
    input: z.strictObject({ sheet, id: z.int(), as_of: pointInTime }),
    effect: "reads",
    run: (call, { id, ...args }) => queryRows(call, { ...args, where: { _id: id } }),
  }),
  defineTool({
    name: "view_distributions",
    description:
      "Each column's empty cells and distribution of values, from a sample if there are many rows.",
    input: z.strictObject({ sheet, where, as_of: pointInTime }),
    effect: "reads",
    run: getDistributions,
  }),
  defineTool({
    name: "view_search",
    description: "A filter for every row that matches a search text.",
    input: z.strictObject({ sheet, query: searchText, as_of: pointInTime }),
    effect: "reads",
    run: searchSheet,
  }),
  defineTool({
    name: "view_operations",
    description: "The latest operations, each with its whole effect and its first changes.",
    input: z.strictObject({
      sheet: sheet.optional(),
      row_id: z.int().optional(),
      limit: z.int().min(1).max(MAX_PAGE_ROWS),
    }),
    effect: "reads",
    run: getOperationFeed,
  }),
  defineTool({
    name: "view_changes",
    description:
      "The latest changes of one operation, with the keys of their rows and the labels of their columns.",
    input: z.strictObject({
      op: z.int(),
      sheet: sheet.optional(),
      row_id: z.int().optional(),
      limit: z.int().min(1).max(MAX_PAGE_ROWS),
    }),
    effect: "reads",
    run: getOperationChanges,
  }),
  defineTool({
    name: "view_parse_cells",
    description: "Pasted text as cell values, read as an import would read it.",
    input: z.strictObject({
      sheet,
      columns: z.array(z.string()),
      rows: z.array(z.array(z.string())).max(10_000),
      date_order: z.enum(["dmy", "mdy", "ymd"]).optional(),
      decimal: z.enum([".", ","]).optional(),
    }),
    effect: "reads",
    run: parsePastedCells,
  }),
  defineTool({
    name: "view_preview_expression",
    description: "The first values of a formula, or the rows that would fail a check.",
    input: z.strictObject({
      sheet,
      kind: z.enum(["formula", "check"]),
      expression: z.string(),
      scale: z.int().optional(),
    }),
    effect: "reads",
    run: previewExpression,
  }),
  defineTool({
    name: "view_build_query",
    description: "The SELECT for a saved view with these filters, search, sort and grouping.",
    input: z.strictObject({
      sheet,
      where: z.array(z.tuple([z.string(), z.string(), z.unknown().optional()])),
      search: searchText.optional(),
      order_by: z.string().optional(),
      group_by: z.string().optional(),
      period: z.enum(["day", "month", "quarter", "year"]).optional(),
      sum: z.array(z.string()),
    }),
    effect: "reads",
    run: buildViewQuery,
  }),
  defineTool({
    name: "decide_proposal",
    description: "Approves or rejects a proposal. The caller needs the right to approve.",
    input: z.strictObject({
      id: z.int(),
      decision: z.enum(["approve", "reject"]),
      comment: z.string().optional(),
    }),
    effect: "changes",
    // The right to approve is independent of the token's role.
    worksReadOnly: true,
    run: decideProposal,
  }),
];
