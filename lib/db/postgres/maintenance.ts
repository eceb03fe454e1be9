/** Table maintenance: planner statistics, index validity, and erasure of deleted values from disk. */
import type { Tx } from "../driver.ts";

const WORKSPACE_TABLES =
  "pg_class WHERE relnamespace = quote_ident(current_schema())::regnamespace AND relkind = 'r'";
/** Up to this size, a sequential scan is as fast as an index lookup. */
const SMALL_TABLE_PAGE_COUNT = 4;

/**
 * Analyzes the tables that have doubled in size. Autovacuum runs only once a minute, and until then the planner would
 * treat a newly loaded table as empty, and scan it for each lookup.
 */
export async function analyzeGrownTables(tx: Tx): Promise<void> {
  const grown = await tx.all<[string]>(
    `SELECT oid::regclass FROM ${WORKSPACE_TABLES} AND
       pg_relation_size(oid) / current_setting('block_size')::int > ${SMALL_TABLE_PAGE_COUNT} + 2 * relpages *
       sign(pg_stat_get_analyze_count(oid) + pg_stat_get_autoanalyze_count(oid))`,
  );
  if (grown.length > 0) await tx.run(`ANALYZE (SKIP_LOCKED) ${grown.join(", ")}`);
}

/** Describes each index that is marked invalid. The server itself verifies page checksums on every read. */
export async function findInvalidIndexes(tx: Tx): Promise<string[]> {
  const names = await tx.all<[string]>(
    `SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid AND indrelid IN (SELECT oid FROM ${WORKSPACE_TABLES})`,
  );
  return names.map(([name]) => `The index ${name} is invalid. Run REINDEX on it.`);
}

/**
 * Moves the live rows of `table` to new files. VACUUM FULL would keep the deleted rows that any older snapshot on the
 * server, even another workspace's, could still see.
 */
export async function rewriteTable(tx: Tx, table: string): Promise<void> {
  const name = tx.dialect.quoteIdentifier(table);
  // Setting a column's type, even to the same one, drops its statistics, which hold samples of its values.
  const alterClauses = await tx.all<[string]>(
    `SELECT format('ALTER %I TYPE %s', attname, atttypid::regtype) ||
       CASE WHEN attcollation = 0 THEN '' ELSE ' COLLATE ' || attcollation::regcollation END
     FROM pg_attribute WHERE attrelid = ?::text::regclass AND attnum > 0 AND NOT attisdropped`,
    [name],
  );
  await tx.run(`CREATE TABLE _scrubbed AS TABLE ${name}`);
  await tx.run(`TRUNCATE ${name}`);
  await tx.run(`ALTER TABLE ${name} ${alterClauses.join(", ")}`);
  await tx.run(`INSERT INTO ${name} TABLE _scrubbed`);
  await tx.run("DROP TABLE _scrubbed");
  await tx.run(`ANALYZE ${name}`);
}
