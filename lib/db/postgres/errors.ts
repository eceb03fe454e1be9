/** Classifies PostgreSQL's errors by SQLSTATE, since the server may translate its messages. */
import pg from "pg";
import { getErrorMessage, KardexError } from "../../errors.ts";
import type { Statement } from "./batch.ts";

/** SQLite's limit. The protocol allows 65,535, but `pg` decodes the count as a signed 16-bit integer. */
const MAX_PARAMETER_COUNT = 32_766;
/** In UTF-8 this stays under the 1 GB at which the server closes the connection. */
const MAX_STATEMENT_CHARACTERS = 2 ** 28;
/** Program limits, configured limits such as temp_file_limit, and statement_timeout. */
const LIMIT_SQLSTATE = /^(?:54|53400|57014)/;
/** Limits that have no SQLSTATE of their own: the parser's stack, and the size of one allocation. */
const LIMIT_MESSAGE = /^(?:memory exhausted|invalid memory alloc request size)/;
/** Transaction rollback, insufficient resources, lock timeout, system errors, and races in the server's catalog. */
const TRANSIENT_SQLSTATE = /^(?:40|53|55P03|58|XX000)/;

/** Throws if the protocol cannot carry `statement`. Sending it would break the connection. */
export function assertSendable({ sql, params = [], input = "" }: Statement): void {
  if (sql.includes("\0")) throw createNulError();
  if (params.length > MAX_PARAMETER_COUNT) {
    throw createLimitError(
      `the statement has ${params.length} parameters, and at most ${MAX_PARAMETER_COUNT} fit`,
    );
  }
  let length = sql.length + input.length;
  for (const param of params) if (typeof param === "string") length += param.length;
  if (length > MAX_STATEMENT_CHARACTERS) {
    throw createLimitError(
      `the statement has ${length} characters, and at most ${MAX_STATEMENT_CHARACTERS} fit`,
    );
  }
}

export function createConnectionLostError(
  error: unknown,
  displayUrl: string,
  isCommitting: boolean,
): KardexError {
  if (error instanceof KardexError && !isCommitting) return error;
  const outcome = isCommitting
    ? "The write may or may not have been committed: retry with the same idempotency_key, or see history."
    : "Nothing was written; try again.";
  return new KardexError(
    "unavailable",
    `The connection to ${displayUrl} was lost: ${getErrorMessage(error)}. ${outcome}`,
    { reason: isCommitting ? "commit_outcome_unknown" : "connection_lost" },
  );
}

export function isQueryCanceled(error: unknown): boolean {
  return error instanceof pg.DatabaseError && error.code === "57014";
}

export function isMissingTable(error: unknown): boolean {
  return error instanceof pg.DatabaseError && error.code === "42P01";
}

/**
 * Converts a server failure or an exceeded limit to a `KardexError`, and returns any other error as it is. If
 * `isUserSql`, timeouts and data exceptions are also returned as they are, for the cursor to describe.
 */
export function translateError(error: unknown, displayUrl: string, isUserSql: boolean): unknown {
  if (!(error instanceof pg.DatabaseError)) return error;
  const { code = "", message } = error;
  if (code === "22021" || code === "22P05") return createNulError();
  if (isUserSql && /^(?:22|57014)/.test(code)) return error;
  if (LIMIT_SQLSTATE.test(code) || LIMIT_MESSAGE.test(message)) return createLimitError(message);
  if (TRANSIENT_SQLSTATE.test(code)) {
    return new KardexError("unavailable", `${displayUrl} cannot be used: ${message}. Nothing was written.`, {
      reason: "database_unavailable",
    });
  }
  switch (code) {
    case "22003":
      return new KardexError("refused", `A computed number is out of range: ${message}.`, {
        reason: "numeric_overflow",
      });
    case "25006":
      return new KardexError("read_only", `${displayUrl} is read-only: ${message}.`, {
        reason: "database_read_only",
      });
    case "42501":
      return new KardexError(
        "refused",
        `The role lacks a grant on ${displayUrl}: ${message}. See docs/postgres.md.`,
        { reason: "insufficient_privilege" },
      );
    case "XX001":
    case "XX002":
      return new KardexError("refused", `${displayUrl} is corrupt: ${message}. Restore a backup.`, {
        reason: "database_corrupt",
      });
    default:
      return error;
  }
}

function createLimitError(cause: string): KardexError {
  return new KardexError(
    "refused",
    `The call exceeds a limit of PostgreSQL: ${cause}. Nothing was written. Split it into smaller calls.`,
    { reason: "engine_limit" },
  );
}

function createNulError(): KardexError {
  return new KardexError("validation", "Text cannot contain a NUL character.", { reason: "nul_character" });
}
