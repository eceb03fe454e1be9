/** The migration from format 1 to format 2. */
import type { Tx } from "./driver.ts";
import { migrateChangeLog } from "./format_2_log.ts";
import { buildPlanTables } from "./plan_tables.ts";

export async function migrateToFormat2(tx: Tx): Promise<void> {
  await migrateChangeLog(tx);
  await tx.run(`ALTER TABLE _columns ADD COLUMN type_origin ${tx.dialect.getColumnType("text")}`);
  await renormalizeEmailKeys(tx);
  await addComputedDefinitions(tx);
  for (const statement of buildPlanTables(tx.dialect)) await tx.run(statement);
  await createAdaptiveIndexTable(tx);
  await addCellRevisions(tx);
}

/** `cell_revisions` is the JSON of `CellRevisions`. Format 1 did not record what each operation left unchanged. */
async function addCellRevisions(tx: Tx): Promise<void> {
  await tx.run(`ALTER TABLE _counters ADD COLUMN cell_revisions ${tx.dialect.getColumnType("text")}`);
  await tx.run(`UPDATE _counters SET cell_revisions = '{"all":' || revision || '}'`);
}

/** `terms` is a JSON array of `IndexTerm`, and `used_at` is in milliseconds since the epoch. */
function createAdaptiveIndexTable(tx: Tx): Promise<void> {
  const [text, integer] = [tx.dialect.getColumnType("text"), tx.dialect.getColumnType("integer")];
  return tx.run(`CREATE TABLE _adaptive_indexes (
    sheet_id ${integer} NOT NULL, name ${text} NOT NULL, terms ${text} NOT NULL, used_at ${integer} NOT NULL,
    PRIMARY KEY (sheet_id, name)
  )`);
}

async function addComputedDefinitions(tx: Tx): Promise<void> {
  const text = tx.dialect.getColumnType("text");
  await tx.run(`ALTER TABLE _sheets ADD COLUMN formulas ${text} NOT NULL DEFAULT '[]'`);
  await tx.run(`ALTER TABLE _sheets ADD COLUMN checks ${text} NOT NULL DEFAULT '[]'`);
  await tx.run(`ALTER TABLE _sheets ADD COLUMN view_definition ${text}`);
  await tx.run(`ALTER TABLE _columns ADD COLUMN currency ${text}`);
}

/** Format 1 ignored the punctuation of a text key that is an email address. Format 2 ignores only its case. */
async function renormalizeEmailKeys(tx: Tx): Promise<void> {
  const sheets = await tx.all<[id: number, slug: string, dropped: number, keyName: string]>(
    `SELECT s.id, s.slug, s.dropped, c.name FROM _sheets s
     JOIN _columns c ON c.sheet_id = s.id AND c.id = s.key_column WHERE c.type = 'text'`,
  );
  for (const [id, slug, dropped, keyName] of sheets) {
    const key = `trim(${tx.dialect.quoteIdentifier(keyName)})`;
    const emailRows = `FROM ${tx.dialect.quoteIdentifier(dropped ? `_dropped_${id}` : slug)}
      WHERE ${key} LIKE '%_@_%' AND ${key} NOT LIKE '% %'`;
    await tx.run(`DELETE FROM _keys_${id} WHERE row_id IN (SELECT _id ${emailRows})`);
    await tx.run(`INSERT INTO _keys_${id} SELECT lower_any(${key}), _id ${emailRows}`);
  }
}
