import { getEntryUrl } from "../../../entries.ts";
import { KardexError } from "../../../errors.ts";
import type { UserQuery, UserRows } from "../../driver.ts";
import { Semaphore } from "../semaphore.ts";
import { createTimeoutError } from "../../user_sql/errors.ts";
import {
  CHILD_ENV_VARIABLES,
  type ChildRequest,
  type ChildResponse,
  type LauncherCommand,
  type LauncherEvent,
} from "./protocol.ts";

const MAX_CHILDREN = 4;
/** Launchers that were started before their database was opened, by path. */
const launchers = new Map<string, Worker>();

/**
 * Starts the launcher for the database at `path` with permission to run only this executable, so that the caller can
 * revoke its own run permission. Without this call, the launcher starts on first use with the process's permissions.
 */
export function reserveSqlLauncher(path: string): void {
  launchers.set(
    path,
    startLauncher(path, { permissions: { run: [Deno.execPath()], env: CHILD_ENV_VARIABLES } }),
  );
}

function startLauncher(path: string, deno?: { permissions: Deno.PermissionOptions }): Worker {
  // The path is fixed here, as the Worker's name, so no later message can point a child at another file.
  return new Worker(getEntryUrl("launcher"), { type: "module", name: path, deno } as WorkerOptions);
}

/** Runs callers' queries. Each running query has a child process to itself, and one idle child is kept for reuse. */
export class UserSqlClient {
  #launcher?: Worker;
  #lastChildId = 0;
  readonly #idleChildIds: number[] = [];
  readonly #permits = new Semaphore(MAX_CHILDREN);
  readonly #listeners = new Map<number, (event: LauncherEvent) => void>();

  constructor(readonly path: string) {}

  async run(query: UserQuery, signal?: AbortSignal): Promise<UserRows> {
    const [page] = await Array.fromAsync(this.#readResponses("page", query, signal));
    return page;
  }

  stream(query: UserQuery, signal?: AbortSignal): AsyncIterable<UserRows> {
    return this.#readResponses("stream", query, signal);
  }

  async close(): Promise<void> {
    const children = [...this.#idleChildIds.splice(0), ...this.#listeners.keys()];
    await Promise.all(children.map((child) => this.#killChild(child)));
    (this.#launcher ?? launchers.get(this.path))?.terminate();
    launchers.delete(this.path);
  }

  async *#readResponses(
    kind: "page" | "stream",
    query: UserQuery,
    signal?: AbortSignal,
  ): AsyncGenerator<UserRows> {
    using _permit = await this.#permits.acquire();
    const child = this.#idleChildIds.pop() ?? ++this.#lastChildId;
    let isFinished = false;
    let remainingMs = query.timeoutSeconds * 1000;
    try {
      for (let request: ChildRequest = { kind, query }; !isFinished; request = { kind: "next" }) {
        const startTime = performance.now();
        const response = await this.#sendRequest(child, request, remainingMs, query.timeoutSeconds, signal);
        remainingMs -= performance.now() - startTime;
        isFinished = "error" in response || response.done;
        if ("error" in response) {
          throw new KardexError(response.error.code, response.error.message, response.error);
        }
        yield response;
      }
    } finally {
      if (isFinished && this.#idleChildIds.length === 0) this.#idleChildIds.push(child);
      else await this.#killChild(child);
    }
  }

  async #sendRequest(
    child: number,
    request: ChildRequest,
    remainingMs: number,
    timeoutSeconds: number,
    signal?: AbortSignal,
  ): Promise<ChildResponse> {
    signal?.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<LauncherEvent>();
    const timer = setTimeout(() => reject(createTimeoutError(timeoutSeconds)), remainingMs);
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    try {
      this.#sendCommand({ child, line: JSON.stringify(request) }, resolve);
      const event = await promise;
      if ("line" in event) return JSON.parse(event.line);
      throw new KardexError("refused", `The query was stopped: ${event.ended}.`, {
        reason: "sql_process_ended",
      });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      this.#listeners.delete(child);
    }
  }

  #killChild(child: number): Promise<void> {
    const pending = this.#listeners.get(child);
    return new Promise((resolve) =>
      this.#sendCommand({ child, kill: true }, (event) => {
        if ("line" in event) return;
        this.#listeners.delete(child);
        pending?.(event);
        resolve();
      })
    );
  }

  #sendCommand(command: LauncherCommand, listener: (event: LauncherEvent) => void): void {
    if (!this.#launcher) {
      this.#launcher = launchers.get(this.path) ?? startLauncher(this.path);
      launchers.delete(this.path);
      this.#launcher.onmessage = ({ data }: MessageEvent<LauncherEvent>) =>
        this.#listeners.get(data.child)?.(data);
    }
    this.#listeners.set(command.child, listener);
    this.#launcher.postMessage(command);
  }
}
