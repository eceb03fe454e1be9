/** The stored format. Migration n takes a database from format n to n + 1; a released one never changes. */
import { KardexError } from "../errors.ts";
import type { Dialect, Tx } from "./driver.ts";
import { migrateToFormat2 } from "./format_2.ts";
import { buildMirrorTables } from "./mirror_tables.ts";

export type Migration = (tx: Tx) => Promise<void>;

export const MIGRATIONS: readonly Migration[] = [
  async (tx) => {
    for (const statement of [...buildStoreTables(tx.dialect), ...buildMirrorTables(tx.dialect)]) {
      await tx.run(statement);
    }
  },
  migrateToFormat2,
];

/** Throws if format `found` is newer than `latest`, or needs a migration that `readOnly` forbids. */
export function checkFormat(found: number, latest: number, readOnly: boolean, name: string): void {
  if (found > latest) {
    throw new KardexError(
      "refused",
      `${name} has format ${found}, and this kardex reads up to ${latest}. Upgrade kardex.`,
      { reason: "format_too_new" },
    );
  }
  if (found < latest && readOnly) {
    throw new KardexError(
      "read_only",
      `${name} must be set up or upgraded. Open it once without --read-only.`,
      { reason: "migration_required" },
    );
  }
}

function buildStoreTables(dialect: Dialect): string[] {
  const text = dialect.getColumnType("text");
  const integer = dialect.getColumnType("integer");
  return [
    // One row. Readers compare `schema_op` with the catalog that they have cached.
    `CREATE TABLE _state (schema_op ${integer} NOT NULL)`,
    `INSERT INTO _state VALUES (0)`,

    // `revision` is the last operation that touched the sheet.
    // `repeated_keys` is 0 only while no two rows can have the same normalized key.
    `CREATE TABLE _sheets (
      id ${integer} PRIMARY KEY, slug ${text} NOT NULL, name ${text} NOT NULL, description ${text},
      aliases ${text} NOT NULL, status ${text} NOT NULL, key_column ${integer}, unique_key ${integer} NOT NULL,
      key_match ${text}, time_column ${integer}, mirror ${integer} NOT NULL, entity ${text}, dropped ${integer} NOT NULL
    )`,
    `CREATE TABLE _counters (
      sheet_id ${integer} PRIMARY KEY, revision ${integer} NOT NULL, row_count ${integer} NOT NULL,
      next_row_id ${integer} NOT NULL, next_column_id ${integer} NOT NULL, repeated_keys ${integer} NOT NULL
    )`,
    `CREATE TABLE _columns (
      sheet_id ${integer} NOT NULL, id ${integer} NOT NULL, name ${text} NOT NULL, label ${text}, type ${text} NOT NULL,
      description ${text}, required ${integer} NOT NULL, options ${text}, default_value ${text}, scale ${integer},
      references_sheet ${integer}, PRIMARY KEY (sheet_id, id)
    )`,

    `CREATE TABLE _operations (
      op ${integer} PRIMARY KEY, at ${text} NOT NULL, actor ${text} NOT NULL, claimed_actor ${text},
      process ${text} NOT NULL, action ${text} NOT NULL, undoes ${integer}
    )`,
    // Images are JSON objects keyed by column id. An append is a range of ids with a checksum and no images.
    // Every other change has last_row_id 0, and a change of schema has row_id 0 too.
    `CREATE TABLE _changes (
      op ${integer} NOT NULL, seq ${integer} NOT NULL, sheet_id ${integer} NOT NULL, kind ${text} NOT NULL,
      row_id ${integer} NOT NULL, last_row_id ${integer} NOT NULL, checksum ${integer}, old_image ${text}, new_image ${text},
      PRIMARY KEY (op, seq)
    )${dialect.clustered}`,
    `CREATE INDEX _changes_by_row ON _changes (sheet_id, last_row_id, row_id)`,

    // The saved responses of writes that carried an idempotency key.
    `CREATE TABLE _replies (
      token ${text} NOT NULL, actor ${text} NOT NULL, idempotency_key ${text} NOT NULL, fingerprint ${text} NOT NULL,
      op ${integer} PRIMARY KEY, at ${text} NOT NULL, reply ${text} NOT NULL
    )`,
    `CREATE UNIQUE INDEX _replies_by_key ON _replies (idempotency_key, actor, token)`,
    `CREATE INDEX _replies_by_time ON _replies (at)`,

    // `sheet_ids` is a JSON array, or null for every sheet.
    `CREATE TABLE _tokens (
      hash ${text} PRIMARY KEY, name ${text} NOT NULL, role ${text} NOT NULL, sheet_ids ${text},
      created_at ${text} NOT NULL, revoked_at ${text}
    )`,
  ];
}
