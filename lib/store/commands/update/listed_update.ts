/** `update_rows` with `rows`: each item names its row by `_id` or by the key. */
import { type ErrorCode, formatValue, type KardexError } from "../../../errors.ts";
import { formatStoredValue } from "../../../values/mod.ts";
import { isPlainObject } from "../../../values/parsing/json.ts";
import type { Column, Sheet } from "../../catalog/sheet.ts";
import type { TransactionContext } from "../../context.ts";
import { suggestValues } from "../../indexes/suggest_values.ts";
import {
  assertRowCount,
  type CellReader,
  createRowError,
  locateInputRow,
  type RowLocation,
} from "../../sheets/cells.ts";
import {
  createKeyMatchError,
  findKeyMatches,
  getKeyMatchMode,
  type Key,
  type KeyMatch,
  normalizeKey,
  requireKeyColumn,
} from "../../sheets/keys.ts";
import { PerRowUpdatePlan, type UpdatePlan } from "./update_plan.ts";

export async function planListedUpdate(
  context: TransactionContext,
  reader: CellReader,
  rows: readonly Record<string, unknown>[],
): Promise<UpdatePlan> {
  assertRowCount(rows);
  const { sheet } = reader.target;
  const items = rows.map((row, index) => {
    const locate = (): RowLocation => locateInputRow(index);
    const { _id: id, _version: version, ...cells } = isPlainObject(row) ? row : {} as Record<string, unknown>;
    const values = reader.readChanges(cells, locate);
    if (id !== undefined) return { id, version, values, locate };
    const column = requireKeyColumn(sheet, `rows[${index}] has no _id`);
    const { [column.id]: key = null, ...otherValues } = values;
    if (key === null || Object.keys(otherValues).length === 0) {
      throw createRowError(
        "validation",
        locate(),
        `it needs an _id or the key ${formatValue(column.name)}, and a new value.`,
        { reason: "row_not_identified" },
      );
    }
    return { key, column, version, values: otherValues, locate };
  });

  const normalizedKeys = items.flatMap(({ key, column }) => column ? [normalizeKey(column, key)] : []);
  const matches = normalizedKeys.length > 0
    ? await findKeyMatches(context, sheet, normalizedKeys)
    : undefined;
  const plan = new PerRowUpdatePlan();
  for (const { id, key, column, version, values, locate } of items) {
    const rowId = column
      ? await resolveRowId(
        context,
        sheet,
        column,
        key,
        matches?.get(normalizeKey(column, key)) ?? [],
        locate(),
      )
      : id;
    plan.add(rowId, version, values, locate);
  }
  return plan;
}

/** Returns the id of the one row with `key`. `variants` are the stored keys with the same normalized form. */
async function resolveRowId(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  key: Key,
  variants: KeyMatch[],
  location: RowLocation,
): Promise<number> {
  const mode = getKeyMatchMode(sheet, column);
  const matches = mode === "normalized" ? variants : variants.filter((variant) => variant.key === key);
  if (matches.length === 1 && matches[0].rowCount === 1) return matches[0].firstId;
  const createError = (
    code: ErrorCode,
    problem: string,
    reason: string,
    suggestions?: string[],
  ): KardexError =>
    createRowError(code, location, `${formatStoredValue(key, column)} ${problem}.`, {
      reason,
      column: column.name,
      suggestions,
    });
  if (matches.length > 0) {
    throw createError("conflict", "is in several rows. Name the one to update by _id", "ambiguous_key");
  }
  if (variants.length > 0 && mode === null) throw createKeyMatchError(sheet, location, key, variants[0].key);
  const suggestions = await suggestValues(context, sheet, column, key);
  throw createError("not_found", "is in no row, and update_rows never inserts", "key_not_found", suggestions);
}
