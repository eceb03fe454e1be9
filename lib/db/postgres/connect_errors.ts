/** Classifies the failures of opening a connection. */
import pg from "pg";
import { getErrorMessage, KardexError } from "../../errors.ts";

/** Invalid authorization, an unknown database, and a missing CONNECT privilege. */
const REJECTED_SQLSTATE = /^(?:28|3D000|42501)/;
/** PgBouncer reports these under the SQLSTATE of a protocol violation, and never translates them. */
const POOLER_REJECTION = /authentication failed|no such (?:database|user)/;
/** `pg` gives this error no code. */
const NO_TLS_MESSAGE = "The server does not support SSL connections";
const CERTIFICATE_ERROR = /CERT|UNABLE_TO_VERIFY|certificate/;

/** Whether `error` could have been caused by using TLS, or by not using it. */
export function mayDependOnTls(error: unknown): boolean {
  // 28000 is a rejection by pg_hba.conf, whose entries can require or forbid TLS.
  if (error instanceof pg.DatabaseError) return error.code === "28000";
  if (error instanceof KardexError || error instanceof AggregateError) return false;
  return !["connect", "getaddrinfo"].includes(Object(error).syscall);
}

/** Returns `refused` if a retry with the same URL must fail too, and otherwise `unavailable`. */
export function translateConnectError(thrown: unknown, displayUrl: string): KardexError {
  const prefix = `Cannot connect to ${displayUrl}`;
  if (thrown instanceof KardexError) return thrown.withPrefix(prefix);
  // A host name with several addresses fails with one error for each.
  const error = thrown instanceof AggregateError ? thrown.errors[0] : thrown;
  const { code = "" } = Object(error);
  const cause = getErrorMessage(error).replace(/\.$/, "");
  const createRefusedError = (reason: string, remedy: string): KardexError =>
    new KardexError("refused", `${prefix}: ${cause}. ${remedy}`, { reason });

  if (error instanceof pg.DatabaseError) {
    if (REJECTED_SQLSTATE.test(code) || POOLER_REJECTION.test(cause)) {
      return createRefusedError(
        "connection_rejected",
        "Check the user, password, database and sslmode in the URL.",
      );
    }
  } else if (cause === NO_TLS_MESSAGE) {
    return createRefusedError(
      "tls_not_supported",
      "Enable TLS on the server, or remove sslmode from the URL.",
    );
  } else if (CERTIFICATE_ERROR.test(`${code} ${cause}`)) {
    return createRefusedError(
      "certificate_not_trusted",
      "Connect by a host name in the certificate, and add sslrootcert=FILE to the URL with your provider's CA " +
        "certificate. To encrypt without verifying, as psql does, use sslmode=require&uselibpqcompat=true.",
    );
  }
  return new KardexError("unavailable", `${prefix}: ${cause}. Nothing was written.`, {
    reason: "connection_failed",
  });
}
