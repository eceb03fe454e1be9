import * as z from "zod";
import { undoCommand } from "../store/commands/undo/undo.ts";
import { appendRowsCommand } from "../store/commands/append_rows.ts";
import { DUPLICATE_MODES } from "../store/commands/append/planner.ts";
import { deleteRowsCommand } from "../store/commands/delete_rows.ts";
import { updateRowCommand } from "../store/commands/update_row.ts";
import { updateRowsCommand } from "../store/commands/update_rows.ts";
import {
  anyObject,
  count,
  flag,
  limit,
  names,
  pointInTime,
  sheet,
  sqlParams,
  text,
  where,
  writeArguments,
} from "./fields.ts";
import { defineCommandTool } from "./tool.ts";

export const duplicateHandling = { on_duplicate: z.enum(DUPLICATE_MODES).optional(), match_on: names };
const manyRows = { sheet, where, dry_run: flag, expected_count: count };

export const appendRowsTool = defineCommandTool({
  name: "kardex_append_rows",
  description:
    'Adds up to 10000 rows, as {"column":value} objects, or the rows of a SELECT (sql), all or nothing. Values are coerced to the column\'s type or refused; ' +
    "unknown columns are refused. on_duplicate (default warn; error under unique_key) matches on match_on, else the key; " +
    "update is an upsert. Send an idempotency_key, on any write, so that a retry cannot apply twice.",
  input: z.strictObject({
    sheet,
    rows: z.array(anyObject).optional(),
    sql: text,
    params: sqlParams,
    ...duplicateHandling,
    ...writeArguments,
  }),
  effect: "changes",
  command: appendRowsCommand,
});

export const updateRowTool = defineCommandTool({
  name: "kardex_update_row",
  description:
    "Changes cells of one row; null empties a cell. expected_version is the _version that you read. " +
    "On conflict someone else wrote first: reconsider from the row shown before you retry.",
  input: z.strictObject({
    sheet,
    id: z.int(),
    values: anyObject,
    expected_version: z.int(),
    ...writeArguments,
  }),
  effect: "changes",
  idempotent: true,
  command: updateRowCommand,
});

export const updateRowsTool = defineCommandTool({
  name: "kardex_update_rows",
  description:
    "Updates many rows atomically; never inserts. One of: where + values, or set with expressions, " +
    '{"qty":"qty - 3"}; rows, each with _id or the key, optionally _version, ' +
    "and its own values; sql, a SELECT of _id and new values named AS their columns. A dry run by default: " +
    "check matched and sample, then apply its plan_id. To claim work, add order_by and limit to where + values " +
    "with dry_run false: sample holds the claimed rows.",
  input: z.strictObject({
    ...manyRows,
    values: anyObject.optional(),
    set: anyObject.optional(),
    order_by: names,
    limit,
    rows: z.array(anyObject).optional(),
    sql: text,
    params: sqlParams,
    ...writeArguments,
  }),
  effect: "changes",
  command: updateRowsCommand,
});

export const deleteRowsTool = defineCommandTool({
  name: "kardex_delete_rows",
  description:
    "Deletes the matching rows. A dry run by default: check matched and sample, then apply its plan_id. Can be undone.",
  input: z.strictObject({ ...manyRows, ...writeArguments }),
  effect: "changes",
  idempotent: true,
  command: deleteRowsCommand,
});

export const undoTool = defineCommandTool({
  name: "kardex_undo",
  description:
    "Reverses one write (op; undo an undo to redo), or several as one: ops, or by_actor with since, which are a dry run " +
    "by default. A conflict means later work would be lost; on_conflict skip keeps it and reverses the rest.",
  input: z.strictObject({
    op: z.int().optional(),
    ops: z.array(z.int()).optional(),
    by_actor: text,
    since: pointInTime,
    on_conflict: z.enum(["error", "skip"]).optional(),
    dry_run: flag,
    ...writeArguments,
  }),
  effect: "changes",
  idempotent: true,
  command: undoCommand,
});
