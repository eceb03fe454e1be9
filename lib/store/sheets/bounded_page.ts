/** Reads a page of rows without transferring more long cells than the caller can use. */
import { joinSql, rawSql, type Sql, sql, sumSql } from "../../db/sql.ts";
import type { StoredValue } from "../../values/mod.ts";
import { MAX_BATCH_BYTES } from "./batches.ts";

export interface PageQuery {
  /** `size`, for a cell that can be long, is the SQL for its length in bytes. */
  cells: readonly { value: Sql; size?: Sql }[];
  limit: number;
  /** The page ends with the row that takes its text past this size. */
  maxBytes: number;
  /** Selects `selectList` from the first `limit` rows. It may run twice, and must give the same order. */
  fetch(selectList: Sql, limit: number): Promise<StoredValue[][]>;
}

/** `isTruncated` is true if `maxBytes` ended the page. */
export async function fetchBoundedPage(
  { cells, limit, maxBytes, fetch }: PageQuery,
): Promise<{ rows: StoredValue[][]; isTruncated: boolean }> {
  const values = joinSql(cells.map(({ value }) => value));
  const sizes = cells.flatMap(({ size }) => size ? sql`coalesce(${size}, 0)` : []);
  if (sizes.length === 0 || maxBytes === Infinity) {
    return { rows: await fetch(values, limit), isTruncated: false };
  }

  // The first statement omits long cells. Most pages have none, and need no second one.
  const maxCellBytes = Math.floor(MAX_BATCH_BYTES / limit);
  const threshold = rawSql(String(maxCellBytes));
  const shortValues = cells.map(({ value, size }) =>
    size ? sql`CASE WHEN ${size} <= ${threshold} THEN ${value} END` : value
  );
  const rows = await fetch(joinSql([...shortValues, sumSql(sizes)]), limit);
  let [rowCount, hasLongRow] = [0, false];
  for (let totalBytes = 0; rowCount < rows.length && totalBytes <= maxBytes; rowCount++) {
    const bytes = rows[rowCount].pop() as number;
    totalBytes += bytes;
    hasLongRow ||= bytes > maxCellBytes;
  }
  return {
    rows: hasLongRow ? await fetch(values, rowCount) : rows.slice(0, rowCount),
    isTruncated: rowCount < rows.length,
  };
}
