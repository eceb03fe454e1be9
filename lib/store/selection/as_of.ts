/** Opens a sheet's rows as they stand, or as they stood after an earlier operation. */
import { formatValue, KardexError } from "../../errors.ts";
import { getKeyColumn, ID } from "../catalog/sheet.ts";
import { type PointInTime, resolveAsOf } from "../changelog/point_in_time.ts";
import { getCurrentTime, type TransactionContext } from "../context.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import type { Where } from "./parse_where.ts";
import { findRowsByKey } from "./past_row_ids.ts";
import { PastRowSource, readPastState } from "./past_source.ts";
import { openPastViewSource } from "./past_view.ts";
import { findEqualityValues } from "./point_lookup.ts";
import { RowSource } from "./row_source.ts";
import { openViewSource } from "./view_source.ts";

/**
 * With `asOf`, sets `target.sheet` to the definition of that time. If the caller will read only rows that match
 * `where`, passing it lets the source leave out others.
 */
export async function openRowSource(
  context: TransactionContext,
  target: SheetContext,
  asOf?: PointInTime,
  where?: Where,
): Promise<RowSource> {
  const { sheet } = target;
  if (asOf === undefined) {
    return sheet.view ? await openViewSource(context, target, sheet.view) : new RowSource(context, sheet);
  }
  const { op, time } = await resolveAsOf(context.tx, asOf, getCurrentTime(context.request));
  const past = await readPastState(context, op, time);
  const sheetThen = past.catalog.all.get(sheet.id);
  if (!sheetThen || sheetThen.dropped) {
    throw new KardexError(
      "not_found",
      `Sheet ${formatValue(sheet.name)} did not exist as of ${
        formatValue(asOf)
      }. See history for its operations.`,
      { reason: "sheet_not_found" },
    );
  }
  if (sheetThen.view) return await openPastViewSource(context, target, sheetThen.view, past);
  target.rewind(sheetThen, past);
  // A source without a query lets its readers use the table directly, where formulas would have their current values.
  if (!past.changedSheetIds.has(sheet.id) && sheetThen.formulas.length === 0) {
    return new PastRowSource(context, target, past);
  }
  const key = getKeyColumn(sheetThen);
  const keys = key && findEqualityValues(target, where, key);
  const idsByKey = keys && await findRowsByKey(context, sheet, keys, op);
  // A key that matches nothing gets suggestions, which come from all rows.
  const rowIds = findEqualityValues(target, where, ID) as number[] | undefined ??
    (idsByKey?.length ? idsByKey : undefined);
  return await PastRowSource.rebuild(context, target, past, rowIds);
}
