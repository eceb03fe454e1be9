import { getErrorMessage, KardexError, truncateText } from "../../errors.ts";
import { tryParseJson } from "../../values/parsing/json.ts";

const MAX_QUOTED_LENGTH = 400;
const TIMEOUT_MS = 180_000;
export const RETRY_NOTICE = "Changes are kept, and the request will be retried.";

/** A failure to use Google's API. The message never contains a key or a token. */
export class GoogleError extends KardexError {
  /** `status` is the HTTP status of the Sheets API response. `requestIndex` is the request of a batch that it rejected. */
  constructor(reason: string, message: string, readonly status?: number, readonly requestIndex?: number) {
    super("unavailable", message, { reason });
  }
}

export interface JsonResponse {
  status: number;
  /** Undefined if the response is not JSON. */
  body: unknown;
}

/** Sends one request. Redirects are not followed, because the request carries a credential. */
export async function fetchJson(url: URL, init: RequestInit, signal?: AbortSignal): Promise<JsonResponse> {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(url, {
      ...init,
      redirect: "manual",
      signal: signal ? AbortSignal.any([signal, timeout.signal]) : timeout.signal,
    });
    return { status: response.status, body: tryParseJson(await response.text()) };
  } catch (error) {
    signal?.throwIfAborted();
    const problem = timeout.signal.aborted
      ? `no response in ${TIMEOUT_MS / 1000} seconds.`
      : describeFetchError(error);
    throw new GoogleError(
      "google_unreachable",
      `Cannot connect to Google (${url.host}): ${problem} ${RETRY_NOTICE}`,
    );
  } finally {
    clearTimeout(timer);
  }
}

/** Returns the cause of a `fetch` failure, without the request URL, which may contain tab titles. */
function describeFetchError(error: unknown): string {
  const cause = getErrorMessage((error as Error).cause ?? error).replace(
    /^error sending request .*?for url \(\S*\): /,
    "",
  );
  const remedy = /certificate/i.test(cause)
    ? " Behind a TLS proxy, add its root certificate to the system store, or set DENO_CERT to its PEM file."
    : "";
  return `${truncateText(cause, MAX_QUOTED_LENGTH)}.${remedy}`;
}

/** Formats Google's error `message`, with `secrets` redacted. */
export function formatGoogleError(message: unknown, secrets: readonly string[]): string {
  if (typeof message !== "string") return "";
  const redacted = secrets.reduce((text, secret) => text.replaceAll(secret, "[hidden]"), message);
  return ` Google says: ${truncateText(redacted, MAX_QUOTED_LENGTH)}`;
}

/** Parses a URL to which credentials will be sent. Errors give `settingName`, since `text` may be a secret. */
export function parseSecureUrl(text: string, settingName: string): URL {
  const url = URL.parse(text);
  const loopback = url?.protocol === "http:" && ["127.0.0.1", "localhost", "[::1]"].includes(url.hostname);
  if (url && (url.protocol === "https:" || loopback)) return url;
  throw new GoogleError(
    "insecure_url",
    `${settingName} must be an https URL, or an http URL on a loopback address.`,
  );
}
