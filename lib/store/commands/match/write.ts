/** Applies the `set` argument of `match_rows` to the matched rows. */
import { buildRowsSelect, fetchAll, joinSql, rawSql, sql } from "../../../db/sql.ts";
import { formatValue, KardexError } from "../../../errors.ts";
import type { StoredValue } from "../../../values/mod.ts";
import type { Sheet } from "../../catalog/sheet.ts";
import type { TransactionContext } from "../../context.ts";
import { type Assignments, compileAssignments } from "../../sheets/assignments.ts";
import { CellReader, locateStoredRow, type RowLocation } from "../../sheets/cells.ts";
import { iterateBatches } from "../../sheets/batches.ts";
import { quoteTable } from "../../sheets/rows.ts";
import type { SheetContext } from "../../sheets/sheet_context.ts";
import { PerRowUpdatePlan, type UpdatePlan } from "../update/update_plan.ts";

const AGAINST_ALIAS = "_against";
const PAIR_COLUMNS = [
  { name: "_row_id", storage: "integer" },
  { name: "_against_id", storage: "integer" },
] as const;

/** A row and its match, with the versions that were compared. */
export type VersionedMatch = [id: number, version: number, againstId: number, againstVersion: number];

export function compileSet(
  context: TransactionContext,
  target: SheetContext,
  against: Sheet,
  set: Record<string, unknown>,
): Assignments {
  return compileAssignments(context, target, set, { name: "against", sheet: against, alias: AGAINST_ALIAS });
}

/** `change` is a verb phrase that says what happened to the row `rowId`. */
export function createChangedRowError(
  sheet: Sheet,
  rowId: number,
  change: string,
  reason: string,
): KardexError {
  return new KardexError(
    "conflict",
    `Row _id ${rowId} of sheet ${
      formatValue(sheet.name)
    } ${change} after it was matched. Nothing was written. ` +
      "Call match_rows again.",
    { reason, rowId, data: { sheet: sheet.slug } },
  );
}

function assertUnchanged(sheet: Sheet, rowId: number, expected: number, actual: number | null): void {
  if (actual === expected) return;
  throw createChangedRowError(
    sheet,
    rowId,
    actual === null ? "was deleted" : "was changed",
    "version_mismatch",
  );
}

/** Evaluates `set` for each of `matches`. Throws a conflict if a row on either side has another version by now. */
export async function planMatchedUpdate(
  context: TransactionContext,
  target: SheetContext,
  against: Sheet,
  set: Record<string, unknown>,
  matches: VersionedMatch[],
): Promise<UpdatePlan> {
  const { columns, selectList, readResult } = compileSet(context, target, against, set);
  const [table, alias] = [quoteTable(target.sheet), rawSql(AGAINST_ALIAS)];
  const reader = new CellReader(target);
  const plan = new PerRowUpdatePlan();
  for await (const batch of iterateBatches(context, matches, selectList.length)) {
    const pairs = buildRowsSelect(PAIR_COLUMNS, batch.map(([id, , againstId]) => [id, againstId]));
    const rows = await fetchAll(
      context.tx,
      sql<[number | null, number | null, ...StoredValue[]]>`
        SELECT ${table}._version, ${alias}._version, ${joinSql(selectList)} FROM (${pairs}) AS _pairs
        LEFT JOIN ${table} ON ${table}._id = _pairs._row_id
        LEFT JOIN ${quoteTable(against)} AS ${alias} ON ${alias}._id = _pairs._against_id
        ORDER BY _pairs._row_id`,
    );
    rows.forEach(([actualVersion, actualAgainstVersion, ...cells], index) => {
      const [id, version, againstId, againstVersion] = batch[index];
      assertUnchanged(target.sheet, id, version, actualVersion);
      assertUnchanged(against, againstId, againstVersion, actualAgainstVersion);
      const locate = (): RowLocation => locateStoredRow(id);
      const values = columns.map(({ id }, index) => [id, readResult(reader, index, cells[index], locate)]);
      plan.add(id, version, Object.fromEntries(values), locate);
    });
  }
  reader.reportWarnings();
  return plan;
}
