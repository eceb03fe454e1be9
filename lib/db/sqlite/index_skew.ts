import { quoteExactIdentifier as quote } from "../quoting.ts";
import type { Connection } from "./connection.ts";

/** A value that fills a twentieth of a table is missed by fewer than one in twenty such samples. */
const SAMPLE_SIZE = 64;
const MAX_ROWS_PER_VALUE = 5000;
/** Its multiples spread evenly over a range, without following a period in the data. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** Estimates, from a sample of rows, whether one value of a sheet's one-column `index` matches thousands of rows. */
export function hasFrequentValue(connection: Connection, index: string): boolean {
  const [[table, column]] = connection.allSync<[string, string]>(
    "SELECT tbl_name, info.name FROM sqlite_schema, pragma_index_info(?1) AS info WHERE sqlite_schema.name = ?1",
    [index],
  ).map((names) => names.map(quote));
  const [[lastId]] = connection.allSync<[number]>(`SELECT coalesce(max(_id), 0) FROM ${table}`);
  if (lastId <= MAX_ROWS_PER_VALUE) return false;
  const selectExcessRow = `SELECT 1 FROM ${table}
    WHERE ${column} IS (SELECT ${column} FROM ${table} WHERE _id >= ? ORDER BY _id LIMIT 1)
    LIMIT 1 OFFSET ${MAX_ROWS_PER_VALUE}`;
  for (let sample = 0; sample < SAMPLE_SIZE; sample++) {
    if (connection.allSync(selectExcessRow, [sample * GOLDEN_RATIO % 1 * lastId]).length > 0) return true;
  }
  return false;
}
