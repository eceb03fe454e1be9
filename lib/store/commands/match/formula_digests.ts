/** Detects changes to the formula values that `match_rows` compared or filtered on, which `_version` does not show. */
import { computeSha256 } from "../../../hash.ts";
import { ID } from "../../catalog/sheet.ts";
import type { TransactionContext } from "../../context.ts";
import { listClauses, parseWhere, type Where } from "../../selection/parse_where.ts";
import { readRowBatches } from "../../sheets/batches.ts";
import { getRowId } from "../../sheets/rows.ts";
import type { SheetContext } from "../../sheets/sheet_context.ts";
import { createChangedRowError } from "./write.ts";

const DIGEST_LENGTH = 10;

/** A hash of some formula cells in each of some rows. A plan stores it, so it is plain JSON. */
export interface FormulaDigests {
  columnIds: number[];
  /** By row id. It is empty if `columnIds` is. */
  digests: Record<number, string>;
}

/** Returns the ids of the formula columns of `target` that `names` or `where` name. */
export function findFormulaIds(target: SheetContext, names: string[], where: Where | undefined): number[] {
  const columns = [...names, ...listClauses(parseWhere(where)).map(({ column }) => column)]
    .map((name) => target.getColumn(name));
  return [...new Set(columns.filter(({ computed }) => computed).map(({ id }) => id))];
}

export async function readFormulaDigests(
  context: TransactionContext,
  target: SheetContext,
  columnIds: number[],
  rowIds: number[],
): Promise<FormulaDigests> {
  const digests: FormulaDigests["digests"] = {};
  if (columnIds.length === 0) return { columnIds, digests };
  const columns = target.computed.listReadableColumns().filter(({ id }) => columnIds.includes(id));
  for await (const rows of readRowBatches(context, target.sheet, rowIds, [ID, ...columns])) {
    for (const row of rows) {
      digests[getRowId(row)] = computeSha256(JSON.stringify(row)).slice(0, DIGEST_LENGTH);
    }
  }
  return { columnIds, digests };
}

/** Returns the digests of only `rowIds`. */
export function pickFormulaDigests({ columnIds, digests }: FormulaDigests, rowIds: number[]): FormulaDigests {
  const entries = columnIds.length === 0 ? [] : rowIds.map((id) => [id, digests[id]]);
  return { columnIds, digests: Object.fromEntries(entries) };
}

/** Throws a conflict if a row in `expected` has other formula values by now. */
export async function assertFormulasUnchanged(
  context: TransactionContext,
  target: SheetContext,
  expected: FormulaDigests,
): Promise<void> {
  const rowIds = Object.keys(expected.digests).map(Number);
  const { digests } = await readFormulaDigests(context, target, expected.columnIds, rowIds);
  const changedId = rowIds.find((id) => digests[id] !== expected.digests[id]);
  if (changedId !== undefined) {
    throw createChangedRowError(
      target.sheet,
      changedId,
      "got another formula value",
      "formula_value_changed",
    );
  }
}
