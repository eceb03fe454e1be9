/**
 * The statements that start a transaction. They apply every setting that kardex relies on with transaction scope,
 * since a pooler may give the next transaction a different session, and this session to a different client.
 *
 * Locks on the workspace's `_format` table order its transactions across processes. Readers take ACCESS SHARE. A writer
 * takes EXCLUSIVE, which blocks other writers until it commits, so operation numbers follow commit order.
 */
import type { Statement } from "./batch.ts";
import { KEEP_ALIVE_SECONDS } from "./connection.ts";
import { quoteExactIdentifier } from "../quoting.ts";

/** "query" runs a caller's SQL. "migration" takes no lock, since `_format` may not exist yet. */
export type TransactionKind = "read" | "write" | "query" | "migration";

const SETTINGS = {
  standard_conforming_strings: "on",
  extra_float_digits: 1,
  DateStyle: "ISO",
  TimeZone: "UTC",
  client_min_messages: "error",
  // JIT compilation takes longer than most of these queries, and cannot be cancelled.
  jit: "off",
  random_page_cost: 1.1,
  cursor_tuple_fraction: 1,
  default_statistics_target: 20,
  // Releases the locks of a client whose host has disappeared after a minute, where the default is over two hours.
  tcp_keepalives_idle: KEEP_ALIVE_SECONDS,
  tcp_keepalives_interval: 10,
  tcp_keepalives_count: 3,
};
/** Matches the `version()` of servers that accept client_connection_check_interval. Others reject any value but 0. */
const DETECTS_DISCONNECTION = "linux|^PostgreSQL (?!14).*(darwin|bsd)";

/** Its first result column is the backend's process id. */
export const APPLY_SETTINGS: Statement = toReusable(
  `SELECT pg_backend_pid(),
    ${Object.entries(SETTINGS).map(([name, value]) => `set_config('${name}', '${value}', true)`).join(", ")},
    CASE WHEN version() ~ '${DETECTS_DISCONNECTION}' THEN set_config('client_connection_check_interval', '250ms', true) END,
    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`,
);
export const READ_GENERATION: Statement = toReusable("SELECT generation, tableoid::bigint FROM _format");

/** SET and LOCK take no snapshot, so a reader's snapshot is taken once it holds its lock. */
export function buildPreamble(schema: string, kind: TransactionKind, timeoutSeconds?: number): Statement[] {
  const isReadOnly = kind === "read" || kind === "query";
  const start = [
    `BEGIN ISOLATION LEVEL ${isReadOnly ? "REPEATABLE READ READ ONLY" : "READ COMMITTED"}`,
    // Unless it is listed, pg_temp is searched first, and another client of a pooler may have left tables there.
    `SET LOCAL search_path = ${quoteExactIdentifier(schema)}, pg_temp`,
    "SET LOCAL lock_timeout = '120s'",
  ].map(toReusable);
  if (kind === "migration") return [...start, APPLY_SETTINGS];
  const lock = toReusable(`LOCK TABLE _format IN ${isReadOnly ? "ACCESS SHARE" : "EXCLUSIVE"} MODE`);
  // The timeout is set last, so that it does not include the wait for the lock.
  const timeout = timeoutSeconds
    ? [toReusable(`SET LOCAL statement_timeout = ${Math.ceil(timeoutSeconds * 1000)}`)]
    : [];
  return [...start, lock, APPLY_SETTINGS, READ_GENERATION, ...timeout];
}

function toReusable(sql: string): Statement {
  return { sql, reusable: true };
}
