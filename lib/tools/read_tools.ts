import * as z from "zod";
import { listColumnValues } from "../store/queries/column_values.ts";
import { countRows } from "../store/queries/count_rows.ts";
import { describeSheet } from "../store/queries/describe_sheet.ts";
import { getRow } from "../store/queries/get_row.ts";
import { getHistory } from "../store/queries/history.ts";
import { listSheets } from "../store/queries/list_sheets.ts";
import { queryRows } from "../store/queries/query_rows.ts";
import { runSql } from "../store/queries/run_sql.ts";
import {
  count,
  flag,
  names,
  paging,
  pivot,
  pointInTime,
  ROWS_APP,
  sheet,
  sqlParams,
  text,
  where,
} from "./fields.ts";
import { defineTool } from "./tool.ts";

const selection = { sheet, where, latest_by: text, latest_order: text, as_of: pointInTime };

export const listSheetsTool = defineTool({
  name: "kardex_list_sheets",
  description:
    "Start here. Lists sheets with row counts and flags (empty, undescribed, keyless, stale, look_alike). " +
    "Among look-alikes, go by status and description, or ask.",
  input: z.strictObject({ include_archived: flag, offset: count }),
  effect: "reads",
  run: listSheets,
});

export const describeSheetTool = defineTool({
  name: "kardex_describe_sheet",
  description:
    "A sheet's key, links and columns, with types, options and stats (nulls, distinct, range, top values, " +
    "spelling variants). Read it before you filter or write.",
  input: z.strictObject({ sheet, offset: count }),
  effect: "reads",
  list: "columns",
  run: describeSheet,
});

export const columnValuesTool = defineTool({
  name: "kardex_column_values",
  description:
    "A column's distinct values with counts, most frequent first. Shows how values are really spelt.",
  input: z.strictObject({ sheet, column: z.string(), where, ...paging }),
  effect: "reads",
  run: listColumnValues,
});

export const queryRowsTool = defineTool({
  name: "kardex_query_rows",
  description:
    'Reads rows. where, here and in other tools: {"stage":"offer","city":["A","B"],"email":null,"score":{"gte":4}}, ' +
    "ANDed. Operators: eq ne gt gte lt lte in not_in contains starts_with like is_null is_not_null normalized_eq fuzzy has_any has_all. " +
    'order_by: ["-amount","name"]. In an event log, latest_by (the entity column) keeps each entity\'s latest row, ' +
    "by latest_order, before where applies. as_of (an op number or time) reads the sheet as it then stood. " +
    "limit is 50, at most 1000; if truncated, continue from next_offset. Never count or add up a page: use count_rows.",
  input: z.strictObject({ ...selection, columns: names, order_by: names, ...paging }),
  effect: "reads",
  list: "rows",
  meta: ROWS_APP,
  run: queryRows,
});

export const countRowsTool = defineTool({
  name: "kardex_count_rows",
  description:
    "Counts and exact sums over all matching rows, optionally per group_by (columns or expressions, as month(date)). distinct counts one column's values. " +
    'For "how many people/things" use distinct_keys, not rows. where, latest_by and as_of work as in query_rows.',
  input: z.strictObject({ ...selection, distinct: text, group_by: names, sum: names, ...paging }),
  effect: "reads",
  list: "groups",
  run: countRows,
});

export const getRowTool = defineTool({
  name: "kardex_get_row",
  description: "One row by _id, with its _version and recent history.",
  input: z.strictObject({ sheet, id: z.int() }),
  effect: "reads",
  run: getRow,
});

export const runSqlTool = defineTool({
  name: "kardex_run_sql",
  description:
    "One read-only SELECT, for joins and what other tools cannot express. Tables are named by slug; dates are " +
    "ISO text. Has round (decimal), median, percentile(x, 0.9), generate_series, today, now, days_between, add_days, " +
    "year/quarter/month/week/day(t), norm (ignores case, accents, punctuation). params fills :name.",
  input: z.strictObject({ sql: z.string(), params: sqlParams, pivot, ...paging }),
  effect: "reads",
  list: "rows",
  meta: ROWS_APP,
  run: runSql,
});

export const historyTool = defineTool({
  name: "kardex_history",
  description:
    "Who changed what, newest first, with before and after, schema changes included. since: after an op number, " +
    "or from a time. Gives the op for undo and as_of. summary: one entry per op. wait_seconds (max 50) waits for a " +
    "change after since; continue from next_since.",
  input: z.strictObject({
    sheet: text,
    row_id: z.int().optional(),
    actor: text,
    since: pointInTime,
    op: count,
    summary: flag,
    wait_seconds: z.number().optional(),
    ...paging,
  }),
  effect: "reads",
  run: getHistory,
});
