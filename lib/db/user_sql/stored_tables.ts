import { formatValue, KardexError } from "../../errors.ts";
import type { StoredValue } from "../../values/column_type.ts";
import type { UserQuery } from "../driver.ts";

export const LIVE_SHEETS_QUERY = "SELECT slug, id FROM _sheets WHERE dropped = 0";

/**
 * A query's snapshot is later than the catalog that it was prepared from. In between, the name of one of its
 * `storedTables` may have passed to a sheet outside the caller's scope. `liveSheets` is the result of
 * `LIVE_SHEETS_QUERY` in the query's snapshot.
 */
export function assertSameSheets({ storedTables }: UserQuery, liveSheets: readonly StoredValue[][]): void {
  const currentIds = new Map(liveSheets as [string, number][]);
  const replaced = storedTables.find(({ name, sheetId }) => (currentIds.get(name) ?? sheetId) !== sheetId);
  if (!replaced) return;
  throw new KardexError(
    "unavailable",
    `The sheet ${formatValue(replaced.name)} was dropped while the query waited. Retry.`,
    {
      reason: "schema_changed",
    },
  );
}
