/** Erases deleted bytes from the file. */
import { ADAPTIVE_INDEX_PREFIX, type Tx } from "../driver.ts";

/**
 * Copies `table` and its indexes to new pages, because a b-tree rebalance leaves stale copies of cells in live
 * pages. VACUUM would do the same, but Deno disables it in a process with narrowed permissions.
 */
export async function rewriteTable(tx: Tx, table: string): Promise<void> {
  const definitions = await tx.all<[string]>(
    "SELECT sql FROM sqlite_schema WHERE tbl_name = ? AND sql IS NOT NULL ORDER BY type = 'table' DESC",
    [table],
  );
  const [create, ...indexes] = definitions.flat();
  const name = tx.dialect.quoteIdentifier(table);
  const copy = [create, `INSERT INTO ${name} SELECT * FROM _scrubbed`];
  for (const statement of [
    `ALTER TABLE ${name} RENAME TO _scrubbed`,
    ...copy,
    "DROP TABLE _scrubbed",
    ...indexes,
  ]) {
    await tx.run(statement);
  }
}

/** Replaces the planner's statistics, since `sqlite_stat4` holds sampled index entries, which may have been deleted. */
export async function rebuildStatistics(tx: Tx): Promise<void> {
  await tx.run("DROP TABLE IF EXISTS sqlite_stat4");
  const names = await tx.all<[string]>(
    "SELECT name FROM sqlite_schema WHERE type = 'index' AND name GLOB ?",
    [
      `${ADAPTIVE_INDEX_PREFIX}*`,
    ],
  );
  for (const [name] of names) await tx.run(`ANALYZE ${tx.dialect.quoteIdentifier(name)}`);
}
