/** Appends rows inside an operation, batch by batch. */
import type { Sheet } from "../../catalog/sheet.ts";
import { MAX_CHECKED_KEYS, warnOfSimilarKeys } from "../../indexes/similar_keys.ts";
import { insertRows } from "../../mutations/rows.ts";
import type { Operation } from "../../operation.ts";
import type { RowLocation } from "../../sheets/cells.ts";
import type { Key } from "../../sheets/keys.ts";
import type { StoredRow } from "../../sheets/rows.ts";
import type { SheetContext } from "../../sheets/sheet_context.ts";
import { applyUpdatePlan } from "../update/update_plan.ts";
import { type AppendCounts, AppendPlanner, type DuplicateArgs, type NewRows } from "./planner.ts";

export interface AppendOutcome extends AppendCounts {
  /** The first of the appended rows' consecutive ids. */
  firstId: number;
}

/** Appends `batches` to `target` under `args.on_duplicate`, and adds the warnings to `target`. */
export async function appendRowBatches(
  operation: Operation,
  target: SheetContext,
  args: DuplicateArgs,
  batches: Iterable<NewRows> | AsyncIterable<NewRows>,
): Promise<AppendOutcome> {
  const { sheet } = target;
  const planner = new AppendPlanner(target, args);
  const { finder } = planner;
  const firstId = (await operation.getCounters(sheet.id)).nextRowId;
  let [appended, updated] = [0, 0];
  for await (const batch of batches) {
    const keys = planner.normalizeKeys(batch.rows);
    const endId = planner.countsOccurrences ? firstId : undefined;
    const variants = await finder?.findMatches(operation, batch.rows, keys, endId) ?? new Map();
    if (finder?.isByKey && keys.length <= MAX_CHECKED_KEYS) {
      const newRows = batch.rows.filter((_, index) => keys[index] !== null && !variants.has(keys[index]));
      await warnOfSimilarKeys(operation, target, [
        ...new Set(newRows.map((row) => finder.getExactKey(row) as Key)),
      ]);
    }

    const [nextRowId, mayRecur] = [firstId + appended, hasEqualKeys(keys)];
    const plan = planner.planBatch(batch, keys, { variants, nextRowId, mayRecur: () => mayRecur });
    const { insertIndexes, hasDuplicates } = plan;
    const checkedKeys = planner.checksKeys
      ? { normalizedKeys: insertIndexes.map((index) => keys[index]), hasDuplicates }
      : undefined;
    await insertRows(operation, sheet, plan.inserts, checkedKeys);
    await recordRowLocations(operation, sheet, nextRowId, bindRowLocator(batch, insertIndexes));
    appended += insertIndexes.length;
    updated += await updateMatchedRows(operation, sheet, plan.updates);
  }
  target.warnings.push(...planner.getWarnings(operation.request));
  return { appended, updated, duplicates: planner.duplicateCount, firstId };
}

/** Returns a function that locates a batch's inserted row by its offset. It holds no reference to the rows. */
export function bindRowLocator(
  { getRowLabel }: NewRows,
  insertIndexes: readonly number[],
): (offset: number) => RowLocation {
  return (offset) => getRowLabel(insertIndexes[offset]);
}

/** Lets constraint errors name the rows from `firstId` on by their position in the input. */
export async function recordRowLocations(
  operation: Operation,
  sheet: Sheet,
  firstId: number,
  locateRow: (offset: number) => RowLocation,
): Promise<void> {
  (await operation.touch(sheet.id)).appends.push({ firstId, locateRow });
}

/** Applies `updates`, which are by row id, and returns the number of changed rows. */
export function updateMatchedRows(
  operation: Operation,
  sheet: Sheet,
  updates: Map<number, StoredRow>,
): Promise<number> {
  return applyUpdatePlan(operation, sheet, {
    ids: [...updates.keys()],
    getValues: (id) => updates.get(id) as StoredRow,
  });
}

/** Sorting is several times faster than hashing a thousand new strings into a set. */
function hasEqualKeys(keys: readonly (Key | null)[]): boolean {
  return keys.filter((key) => key !== null).sort().some((key, index, sorted) =>
    index > 0 && key === sorted[index - 1]
  );
}
