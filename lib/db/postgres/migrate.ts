import { formatValue, KardexError } from "../../errors.ts";
import type { DriverOptions, Tx } from "../driver.ts";
import { checkFormat, type Migration } from "../format.ts";
import { Transaction, type Workspace } from "./transaction.ts";
import { quoteExactIdentifier } from "../quoting.ts";

const MIN_SERVER_VERSION = 14;
/** "KRDX": the first key of the advisory lock that serializes a schema's migrations. */
const LOCK_CLASS = 0x4b524458;
/** `norm()` follows the Unicode tables of V8, so its SQL form is regenerated when they may have changed. */
const UNICODE_SOURCE = Deno.version.v8.split(".", 2).join(".");

interface SchemaState {
  hasSchema: boolean;
  format: number;
  unicodeSource?: string;
}

export function getSchemaName(workspace: string): string {
  if (/^[\w-]{1,56}$/.test(workspace)) return `kardex_${workspace}`;
  throw new KardexError(
    "validation",
    `The workspace ${formatValue(workspace)} must be 1 to 56 letters, digits, "_" or "-".`,
    { reason: "invalid_workspace_name" },
  );
}

/** Creates or upgrades a workspace. Writes nothing to a schema that is not kardex's, or has a newer format. */
export async function migrate(
  workspace: Workspace,
  migrations: readonly Migration[],
  { readOnly = false, existing, workspace: name }: DriverOptions,
): Promise<void> {
  const latest = migrations.length;
  const title = `${formatValue(name)} in ${workspace.server.displayUrl}`;
  const needsMigration = ({ format, unicodeSource }: SchemaState): boolean => {
    if (format === 0 && existing) {
      throw new KardexError("not_found", `There is no workspace ${title}.`, {
        reason: "workspace_not_found",
      });
    }
    checkFormat(format, latest, readOnly, `Workspace ${title}`);
    return !readOnly && (format < latest || unicodeSource !== UNICODE_SOURCE);
  };

  const tx = new Transaction(workspace, "migration");
  try {
    if (!needsMigration(await readSchemaState(tx, workspace))) return;
    await tx.run("SELECT pg_advisory_xact_lock(?, hashtext(?))", [LOCK_CLASS, workspace.schema]);
    // Another process may have migrated meanwhile. Locking a table refreshes this transaction's catalog cache.
    await tx.run("SELECT FROM pg_catalog.pg_namespace LIMIT 0");
    const state = await readSchemaState(tx, workspace);
    if (!needsMigration(state)) return;

    if (!state.hasSchema) await tx.run(`CREATE SCHEMA ${quoteExactIdentifier(workspace.schema)}`);
    if (state.format === 0) {
      await tx.run("CREATE TABLE _format (version bigint, unicode_source text, generation bigint)");
      await tx.run("INSERT INTO _format VALUES (0, NULL, txid_current())");
    }
    await tx.run("LOCK TABLE _format IN EXCLUSIVE MODE");
    await (await import("./routines/install.ts")).installRoutines(tx);
    for (const migration of migrations.slice(state.format)) await migration(tx);
    await tx.run("UPDATE _format SET version = ?, unicode_source = ?", [latest, UNICODE_SOURCE]);
    await tx.commit();
  } finally {
    await tx.end();
  }
}

async function readSchemaState(tx: Tx, { schema, server }: Workspace): Promise<SchemaState> {
  type CatalogRow = [
    version: number,
    encoding: string,
    schemaId: string | null,
    relationCount: number,
    formatTableCount: number,
  ];
  const [[version, encoding, schemaId, relationCount, formatTableCount]] = await tx.all<CatalogRow>(
    `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'), min(n.oid),
       count(t.oid), count(*) FILTER (WHERE t.relname = '_format')
     FROM pg_namespace n LEFT JOIN pg_class t ON t.relnamespace = n.oid WHERE n.nspname = ?`,
    [schema],
  );
  if (version < MIN_SERVER_VERSION || encoding !== "UTF8") {
    throw new KardexError(
      "refused",
      `${server.displayUrl} is PostgreSQL ${version} in ${encoding}. kardex needs ${MIN_SERVER_VERSION} or later, in UTF8.`,
      { reason: "unsupported_server" },
    );
  }
  if (relationCount === 0) return { hasSchema: schemaId !== null, format: 0 };
  if (formatTableCount === 0) {
    throw new KardexError(
      "refused",
      `Schema ${schema} in ${server.displayUrl} is not kardex's, and was left untouched. Choose another --workspace.`,
      { reason: "foreign_database" },
    );
  }
  const [[format, unicodeSource]] = await tx.all<[number, string]>(
    `SELECT version, unicode_source FROM ${quoteExactIdentifier(schema)}._format`,
  );
  return { hasSchema: true, format, unicodeSource };
}
