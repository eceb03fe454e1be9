/** The HTTP server. A request passes the Host and Origin checks, authentication and rate limiting, then its route. */
import { isIPv6 } from "node:net";
import { formatValue, getErrorMessage, KardexError, truncateText } from "../errors.ts";
import { LimitedRequest } from "./limited_request.ts";
import type { AuthContext, Authenticator } from "./authenticator.ts";
import { addCorsHeaders, createPreflightResponse, OriginGuard, type OriginOptions } from "./origin_guard.ts";
import { DEFAULT_LIMITS, type Limits, RateLimiter } from "./limits.ts";
import type { Log } from "./log.ts";
import { buildChallengeHeader, createErrorResponse, HttpError } from "./http_error.ts";
import type { Route } from "./route.ts";

const DEFAULT_HOST = "127.0.0.1";
const SHUTDOWN_TIMEOUT_MS = 30_000;
const MAX_LOGGED_PATH_LENGTH = 200;

// A compiled executable ignores --unstable-no-legacy-abort. The abort after a response is harmless, but Deno's
// warning about it would put a line in the log that is not JSON.
const { warn } = console;
console.warn = (...data: unknown[]): void => {
  if (!String(data[0]).startsWith("Deno.serve: request.signal aborts")) warn(...data);
};

export interface ListenerOptions extends OriginOptions {
  host?: string;
  /** 0, the default, takes a free port. */
  port?: number;
  /** The first that matches is used. */
  routes: readonly Route[];
  authenticator: Authenticator;
  limits?: Limits;
  /** Without one, requests are not logged. */
  log?: Log;
}

export class Listener {
  /** The bound address and port. */
  readonly url: URL;
  readonly #options: ListenerOptions;
  readonly #server: Deno.HttpServer<Deno.NetAddr>;
  readonly #originGuard: OriginGuard;
  readonly #limiter: RateLimiter;

  constructor(options: ListenerOptions) {
    const { host = DEFAULT_HOST, port = 0, limits = DEFAULT_LIMITS } = options;
    this.#options = options;
    this.#limiter = new RateLimiter(limits);
    try {
      this.#server = Deno.serve(
        { hostname: host, port, onListen: () => {} },
        (request, info) => this.#handleRequest(request, info),
      );
    } catch (error) {
      throw new KardexError(
        "unavailable",
        `Cannot listen on ${host}, port ${port}: ${getErrorMessage(error)}`,
        { reason: "listen_failed" },
      );
    }
    this.url = new URL(`http://${isIPv6(host) ? `[${host}]` : host}:${this.#server.addr.port}`);
    this.#originGuard = new OriginGuard(this.url, options);
  }

  /**
   * Serves until SIGINT or SIGTERM, then stops accepting requests and waits for the open ones. Returns false if
   * some were still open after SHUTDOWN_TIMEOUT_MS or at a second signal.
   */
  async serveUntilStopped(): Promise<boolean> {
    let onSignal = (): void => {};
    const waitForSignal = (): Promise<false> => new Promise((resolve) => onSignal = () => resolve(false));
    const signals = Deno.build.os === "windows" ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM"];
    for (const signal of signals) Deno.addSignalListener(signal as Deno.Signal, () => onSignal());

    await waitForSignal();
    this.#options.log?.write("stopping");
    setTimeout(() => onSignal(), SHUTDOWN_TIMEOUT_MS);
    return await Promise.race([this.#server.shutdown().then(() => true), waitForSignal()]);
  }

  async #handleRequest(request: Request, info: Deno.ServeHandlerInfo<Deno.NetAddr>): Promise<Response> {
    const startTime = performance.now();
    const path = getRequestPath(request);
    const log: Record<string, unknown> = {
      method: request.method,
      path: truncateText(path, MAX_LOGGED_PATH_LENGTH),
      address: info.remoteAddr.hostname,
    };
    const resources = new DisposableStack();
    let corsOrigin: string | undefined;
    let response: Response;
    try {
      corsOrigin = this.#originGuard.check(request);
      response = corsOrigin && request.method === "OPTIONS"
        ? createPreflightResponse(request)
        : await this.#routeRequest(request, path, log, resources);
    } catch (error) {
      log.error ??= getLoggedCause(error);
      response = createErrorResponse(error, request.signal.aborted);
    }
    if (corsOrigin) addCorsHeaders(corsOrigin, response);

    log.status = response.status;
    const onCompleted = (): void => {
      resources.dispose();
      log.ms = Math.round((performance.now() - startTime) * 10) / 10;
      this.#options.log?.write("request", log);
    };
    info.completed.then(onCompleted, onCompleted);
    return response;
  }

  async #routeRequest(
    request: Request,
    path: string,
    log: Record<string, unknown>,
    resources: DisposableStack,
  ): Promise<Response> {
    const routes = this.#options.routes.filter((route) => matchesPath(route, path));
    if (routes.length === 0) {
      throw new KardexError("not_found", `There is no route ${formatValue(path)}.`, {
        reason: "route_not_found",
      });
    }
    const method = request.method === "HEAD" ? "GET" : request.method;
    const route = routes.find((each) => each.method === method);
    if (route?.public) return await route.handle(request);
    if (routes.every((each) => each.public)) throw createMethodNotAllowedError(routes);

    const { call, rateLimitKey, workspace, release } = await this.#authenticate(request, log);
    if (release) resources.defer(release);
    log.workspace = workspace;
    log.caller = call.caller.actor;
    if (!route) throw createMethodNotAllowedError(routes);
    const cancellableCall = { ...call, signal: request.signal };
    const usage = this.#limiter.getUsage(rateLimitKey);
    return await route.handle(
      resources.use(new LimitedRequest(request, cancellableCall, log, usage)),
    );
  }

  async #authenticate(request: Request, log: Record<string, unknown>): Promise<AuthContext> {
    const { authenticator } = this.#options;
    const token = /^bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
    const authContext = token && await authenticator.authenticate(token, request).catch((error) => {
      if (error instanceof HttpError) throw error;
      // The cause can name the database, and the caller is not authenticated, so it goes only to the log.
      log.error = getErrorMessage(error);
      throw new KardexError(
        "unavailable",
        "The token cannot be checked now, and nothing was done. Try again.",
        { reason: "authentication_unavailable" },
      );
    });
    if (authContext) return authContext;

    const challenge = { error: token && "invalid_token", ...authenticator.getChallenge?.(request) };
    const message = token
      ? "The token is unknown, revoked or expired."
      : "Send a token as Authorization: Bearer TOKEN. `kardex token create NAME` makes one.";
    throw new HttpError(401, challenge.error ?? "missing_token", message, buildChallengeHeader(challenge));
  }
}

/** Avoids `new URL`, which would throw on a malformed Host before OriginGuard could reject it. */
function getRequestPath({ url }: Request): string {
  return /^\w+:\/\/[^/]*([^?#]*)/.exec(url)?.[1] ?? "";
}

/** Returns the message of `error`, or only its code if the message could contain cell values. */
function getLoggedCause(error: unknown): string {
  const mayQuoteCells = error instanceof KardexError && !(error instanceof HttpError) &&
    error.code !== "unavailable";
  return mayQuoteCells ? error.code : getErrorMessage(error);
}

function matchesPath(route: Route, path: string): boolean {
  return route.path.endsWith("*") ? path.startsWith(route.path.slice(0, -1)) : path === route.path;
}

function createMethodNotAllowedError(routes: readonly Route[]): HttpError {
  const allow = [...new Set(routes.map((route) => route.method))].join(", ");
  return new HttpError(405, "method_not_allowed", `This path accepts only ${allow}.`, { allow });
}
