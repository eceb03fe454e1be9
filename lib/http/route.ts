/** The listener's routes. Host and Origin are checked before any route receives a request. */
import type { ToolCall } from "../tools/tool.ts";

interface RoutePattern {
  method: "GET" | "POST";
  /** An exact path, or a prefix followed by `*`. */
  path: string;
}

/** A route that needs no token, and receives no store. */
export interface PublicRoute extends RoutePattern {
  public: true;
  handle(request: Request): Response | Promise<Response>;
}

/** A route that needs a bearer token, and is rate-limited. A thrown `KardexError` becomes an error envelope. */
export interface AuthenticatedRoute extends RoutePattern {
  public?: false;
  handle(authenticated: AuthenticatedRequest): Response | Promise<Response>;
}

export type Route = PublicRoute | AuthenticatedRoute;

/** One authenticated request. Its store stays open until the response has been sent. */
export interface AuthenticatedRequest {
  readonly request: Request;
  /** The token's store, caller and features. Its signal aborts when Deno detects that the client has disconnected. */
  readonly call: ToolCall;
  /** Fields for this request's log line. Never arguments or cell values. */
  readonly log: Record<string, unknown>;
  /** Reads the body. Throws status 413 if it exceeds `--max-body`. */
  readText(): Promise<string>;
  /** Streams the body without buffering it. Throws status 413 if it exceeds `maxBytes`. */
  readChunks(maxBytes: number): AsyncIterable<Uint8Array>;
  /** Counts `callCount` more calls against the token's rate limit, for a request that contains several. */
  countCalls(callCount: number): void;
}
