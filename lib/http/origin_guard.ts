/** Checks the Host header against DNS rebinding, and the Origin header against cross-site requests. */
import { isIP } from "node:net";
import { formatValue } from "../errors.ts";
import { HttpError } from "./http_error.ts";

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];
const WILDCARD_ADDRESSES = ["0.0.0.0", "[::]"];

export interface OriginOptions {
  /** Where clients reach the server through a proxy. */
  publicUrl?: URL;
  /** Additional accepted host names. */
  allowedHosts?: readonly string[];
  /** Origins that may make cross-origin requests. */
  allowedOrigins?: readonly string[];
}

export function isLoopback(url: URL): boolean {
  return LOOPBACK_NAMES.includes(url.hostname);
}

export class OriginGuard {
  readonly #hostnames: Set<string>;
  readonly #isWildcardBound: boolean;
  readonly #ownOrigins: Set<string>;
  readonly #allowedOrigins: Set<string>;

  constructor(boundUrl: URL, { publicUrl, allowedHosts = [], allowedOrigins }: OriginOptions) {
    const ownUrls = [boundUrl, ...LOOPBACK_NAMES.map((name) => new URL(`http://${name}:${boundUrl.port}`))];
    if (publicUrl) ownUrls.push(publicUrl);
    this.#hostnames = new Set([...ownUrls.map((url) => url.hostname), ...allowedHosts]);
    this.#isWildcardBound = WILDCARD_ADDRESSES.includes(boundUrl.hostname);
    this.#ownOrigins = new Set(ownUrls.map((url) => url.origin));
    this.#allowedOrigins = new Set(allowedOrigins);
  }

  /** Throws if Host or Origin is not allowed. Returns the origin of a cross-origin request, which needs CORS headers. */
  check({ headers }: Request): string | undefined {
    const host = headers.get("host")?.toLowerCase() ?? "";
    if (!this.#isAllowedHost(host.replace(/:\d+$/, ""))) {
      throw new HttpError(
        403,
        "host_not_allowed",
        `The Host ${formatValue(host)} is not allowed. Add it with --public-url or --allow-host.`,
      );
    }
    const origin = headers.get("origin");
    if (origin === null || this.#ownOrigins.has(origin)) return undefined;
    if (origin === `http://${host}` || origin === `https://${host}`) return undefined;
    if (this.#allowedOrigins.has(origin)) return origin;
    throw new HttpError(
      403,
      "origin_not_allowed",
      `The Origin ${formatValue(origin)} is not allowed. Add it with --allow-origin.`,
    );
  }

  /** DNS rebinding needs a host name, so a server bound to a wildcard address accepts any IP address. */
  #isAllowedHost(hostname: string): boolean {
    return this.#hostnames.has(hostname) ||
      (this.#isWildcardBound && isIP(hostname.replace(/^\[|\]$/g, "")) > 0);
  }
}

/** Answers the CORS preflight `request` of an allowed origin. */
export function createPreflightResponse(request: Request): Response {
  return new Response(null, {
    status: 204,
    headers: {
      "access-control-allow-methods": "GET, POST",
      "access-control-allow-headers": request.headers.get("access-control-request-headers") ?? "",
      "access-control-max-age": "600",
    },
  });
}

export function addCorsHeaders(origin: string, { headers }: Response): void {
  headers.set("access-control-allow-origin", origin);
  headers.set("access-control-expose-headers", "www-authenticate, retry-after");
  headers.append("vary", "origin");
}
