/** Classifies SQLite's errors by their fixed messages, since Deno's `node:sqlite` gives no result code. */
import { getErrorMessage, KardexError } from "../../errors.ts";

/** How long a call waits for another connection's lock. */
export const BUSY_TIMEOUT_MS = 120_000;

const BUSY_PATTERN = /database (?:table |schema )?is locked|locking protocol/;
const UNAVAILABLE_PATTERN =
  /disk is full|disk I\/O error|readonly database|unable to open database|out of memory/;
const CORRUPT_PATTERN = /disk image is malformed|malformed database schema/;
/** The messages for the limits in https://sqlite.org/limits.html. */
const LIMIT_PATTERN =
  /^(?:too many |at most \d+ tables|variable number must|expression tree is too large|recursion limit|parser stack overflow|string or blob too big|statement too long|LIKE or GLOB pattern too complex)/i;

export function isBusyError(error: unknown): boolean {
  return !(error instanceof KardexError) && BUSY_PATTERN.test(getErrorMessage(error));
}

/** Converts a failure of the file at `path`, or an exceeded limit, to a `KardexError`. Returns other errors as they are. */
export function translateError(error: unknown, path: string): unknown {
  if (error instanceof KardexError) return error;
  const message = getErrorMessage(error);
  if (message.includes("file is not a database")) return createForeignFileError(path);
  if (message === "integer overflow") {
    return new KardexError("refused", "The sum is too large to be exact.", { reason: "numeric_overflow" });
  }
  if (LIMIT_PATTERN.test(message)) {
    return new KardexError(
      "refused",
      `The call exceeds a limit of SQLite: ${message}. Nothing was written. Split it into smaller calls.`,
      { reason: "engine_limit" },
    );
  }
  if (CORRUPT_PATTERN.test(message)) {
    return new KardexError("refused", `The database ${path} is corrupt: ${message}. Restore a backup.`, {
      reason: "database_corrupt",
    });
  }
  if (!UNAVAILABLE_PATTERN.test(message) && !BUSY_PATTERN.test(message)) return error;
  const hint = message.includes("unable to open")
    ? " Its directory may be missing or read-only: SQLite creates -wal and -shm files there, even to read."
    : "";
  return new KardexError(
    "unavailable",
    `The database ${path} cannot be used: ${message}.${hint} Nothing was written.`,
    { reason: "database_unavailable" },
  );
}

export function createForeignFileError(path: string): KardexError {
  return new KardexError(
    "refused",
    `${path} is not a kardex database, and was left untouched. Choose another --db.`,
    { reason: "foreign_database" },
  );
}
