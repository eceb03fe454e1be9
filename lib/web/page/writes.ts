/** Calls to tools that write. */
import type { CellValue } from "../../values/mod.ts";
import { callTool } from "./api.ts";
import { findColumnTitle, getRowName } from "./format.ts";
import { ApiError, type Arguments, type Reply } from "./reply.ts";
import { fetchRevisions } from "./revisions.ts";
import { navigateTo } from "./route.ts";
import { fetchRow, fetchSchema } from "./sheet/reads.ts";

/** `op` is null if the write is a proposal that waits for approval. */
export interface WriteResult {
  op: number | null;
}

/** Calls `tool`, and then fetches the revisions without waiting for the next poll. */
export async function callWriteTool<Data = WriteResult>(tool: string, args: Arguments): Promise<Reply<Data>> {
  try {
    return await callTool<Data>(tool, args);
  } catch (error) {
    // If the names cannot be fetched, the error is displayed without them.
    if (error instanceof ApiError) await addDisplayNames(error, args).catch(() => {});
    throw error;
  } finally {
    fetchRevisions();
  }
}

/** The result of a dry run. */
export interface Planned {
  plan_id: string;
}

/** Makes exactly the changes that the dry run `preview` computed, or fails. A retry writes once. */
export function applyPlan<Data = WriteResult>(preview: Planned): Promise<Reply<Data>> {
  return callWriteTool("kardex_apply", { plan_id: preview.plan_id });
}

/** Navigates to `sheet`, which the call that returned `reply` created or wrote, unless that is only a proposal. */
export async function openWrittenSheet(
  reply: Reply<WriteResult>,
  sheet: string | undefined = reply.resolved.sheet,
): Promise<void> {
  if (reply.data.op === null) return;
  await fetchRevisions();
  navigateTo({ sheet });
}

/** Sets the names of the column and the row that `error` concerns. `callArgs` are the failed call's arguments. */
async function addDisplayNames(error: ApiError, callArgs: Arguments): Promise<void> {
  const { column, row_id, row_index, step } = error.fields;
  const args = (callArgs.steps as { args: Arguments }[] | undefined)?.[step ?? -1]?.args ?? callArgs;
  const sheet = error.data.sheet ?? args.sheet;
  if (typeof sheet !== "string" || (column ?? row_id ?? row_index) === undefined) return;

  const schema = await fetchSchema(sheet);
  error.columnTitle = column && findColumnTitle(schema.columns, column);

  const inputRow = (args.rows as Record<string, CellValue>[] | undefined)?.[row_index ?? -1];
  const id = inputRow ? inputRow._id as number | undefined : row_id;
  const storedRow = id === undefined ? undefined : await fetchRow(sheet, id);
  if (storedRow) error.rowName = getRowName(schema, storedRow.cells, `row ${id}`);
  else if (inputRow) {
    error.rowName = getRowName(schema, new Map(Object.entries(inputRow)), `new row ${row_index! + 1}`);
  }
}
