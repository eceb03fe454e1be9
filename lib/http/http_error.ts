import { type ErrorCode, KardexError } from "../errors.ts";
import { toErrorEnvelope } from "../tools/envelope.ts";

const STATUS_BY_CODE: Record<ErrorCode, number> = {
  not_found: 404,
  validation: 400,
  conflict: 409,
  refused: 403,
  read_only: 403,
  unavailable: 503,
};

/** A `refused` error with an explicit HTTP `status` and response `headers`. */
export class HttpError extends KardexError {
  constructor(
    readonly status: number,
    reason: string,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super("refused", message, { reason });
  }
}

/** Builds the WWW-Authenticate header of RFC 6750 from the `parameters` that have a value. */
export function buildChallengeHeader(parameters: Record<string, string | undefined>): Record<string, string> {
  const pairs = Object.entries({ realm: "kardex", ...parameters })
    .filter((pair): pair is [string, string] => Boolean(pair[1]))
    // The RFC allows only printable ASCII, without quotes and backslashes.
    .map(([name, value]) => `${name}="${value.replace(/[^ -~]|["\\]/g, "")}"`);
  return { "www-authenticate": `Bearer ${pairs.join(", ")}` };
}

/** Returns the error envelope for `thrown`, with the corresponding HTTP status. */
export function createErrorResponse(thrown: unknown, isCancelled: boolean): Response {
  const envelope = toErrorEnvelope(thrown, isCancelled);
  if (thrown instanceof HttpError) return Response.json(envelope, thrown);
  if (!(thrown instanceof KardexError)) return Response.json(envelope, { status: isCancelled ? 499 : 500 });
  const headers = thrown.code === "unavailable" ? { "retry-after": "1" } : undefined;
  return Response.json(envelope, { status: STATUS_BY_CODE[thrown.code], headers });
}
