import { checkFormat, type Migration } from "../format.ts";
import type { Connection } from "./connection.ts";
import { createForeignFileError } from "./errors.ts";

/** "KRDX", in the file header. */
const APPLICATION_ID = 0x4b524458;

/** Creates or upgrades the format. Nothing is written to a file that is foreign or newer. */
export async function migrate(
  connection: Connection,
  migrations: readonly Migration[],
  path: string,
  readOnly: boolean,
): Promise<void> {
  const latestFormat = migrations.length;
  const storedFormat = readFormat(connection, path);
  checkFormat(storedFormat, latestFormat, readOnly, path);
  if (readOnly) return;
  connection.allSync("PRAGMA journal_mode = WAL");
  if (storedFormat === latestFormat) return;

  connection.runSync("BEGIN IMMEDIATE");
  // Another process may have migrated the file before this one got the lock.
  const currentFormat = readFormat(connection, path);
  checkFormat(currentFormat, latestFormat, readOnly, path);
  for (const migration of migrations.slice(currentFormat)) await migration(connection);
  connection.db.exec(
    `PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${latestFormat}; COMMIT`,
  );
}

function readFormat(connection: Connection, path: string): number {
  const [[application, version, objectCount]] = connection.allSync<number[]>(
    `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
     FROM pragma_application_id, pragma_user_version`,
  );
  const isEmpty = application === 0 && version === 0 && objectCount === 0;
  if (!isEmpty && application !== APPLICATION_ID) throw createForeignFileError(path);
  return version;
}
