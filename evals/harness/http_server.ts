/** A kardex HTTP server on a free loopback port, with helpers that call it. */
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { type Json, TestClient } from "./client.ts";
import type { RunOptions, TestEnvironment } from "./environment.ts";

export const SERVE = ["--transport", "streamable-http"];
const REVISION = "2026-07-28";

export class TestServer implements AsyncDisposable {
  /** The lines of stderr. */
  readonly lines: string[] = [];
  /** Resolves when stderr has been read to its end. */
  readonly ended: Promise<Deno.CommandStatus>;
  url = "";
  readonly #listening = Promise.withResolvers<void>();
  readonly #clients = new AsyncDisposableStack();

  private constructor(readonly child: Deno.ChildProcess) {
    this.ended = this.#readLog();
  }

  /** `child` is a starting server with piped stderr. */
  static async attach(child: Deno.ChildProcess): Promise<TestServer> {
    const server = new TestServer(child);
    await Promise.race([server.#listening.promise, server.ended]);
    assert.ok(server.url, server.lines.join("\n"));
    return server;
  }

  static async start(
    environment: TestEnvironment,
    args: string[] = [],
    options?: RunOptions,
  ): Promise<TestServer> {
    return environment.cleanup.use(
      await TestServer.attach(environment.spawn([...SERVE, "--port", "0", ...args], options)),
    );
  }

  get log(): Json[] {
    return this.lines.map((line) => JSON.parse(line));
  }

  resolveUrl(path: string): URL {
    return new URL(path, this.url);
  }

  /** Connects an MCP client with `token`. `legacy` selects the 1.x SDK. */
  async connectClient(token: string, legacy: boolean = false): Promise<TestClient> {
    const info = { name: "client", version: "1.0.0" };
    const options = { requestInit: { headers: { authorization: `Bearer ${token}` } } };
    const client: Json = legacy
      ? new LegacyClient(info)
      : new Client(info, { versionNegotiation: { mode: { pin: REVISION } } });
    await client.connect(
      new (legacy ? LegacyTransport : StreamableHTTPClientTransport)(this.resolveUrl(""), options),
    );
    return this.#clients.use(new TestClient(client));
  }

  /** Sends one tool call without the SDK, so that a test can inspect the HTTP status and headers. */
  post(token: string | undefined, name: string = "kardex_list_sheets", args: Json = {}): Promise<Response> {
    return fetch(this.url, buildToolRequest(token, name, args));
  }

  /** Sends one tool call without the SDK, and returns its envelope. */
  async callTool(token: string, name: string, args: Json): Promise<Json> {
    const body = await (await this.post(token, name, args)).text();
    return parseLastMessage(body).result?.structuredContent ?? assert.fail(body);
  }

  async getStatus(token: string | undefined, name?: string, args?: Json): Promise<number> {
    const response = await this.post(token, name, args);
    await response.body?.cancel();
    return response.status;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#clients.disposeAsync();
    await this.child[Symbol.asyncDispose]();
    await this.ended;
  }

  async #readLog(): Promise<Deno.CommandStatus> {
    for await (const line of createInterface({ input: Readable.from(this.child.stderr) })) {
      this.lines.push(line);
      if (this.url || !line.includes('"event":"listening"')) continue;
      this.url = JSON.parse(line).url;
      this.#listening.resolve();
    }
    return await this.child.status;
  }
}

export interface ToolRequest {
  method: "POST";
  headers: Record<string, string>;
  body: string;
}

/** Builds a `tools/call` as a client of revision 2026-07-28 sends it or, with `legacy`, one of 2025-11-25. */
export function buildToolRequest(
  token: string | undefined,
  name: string,
  args: Json,
  legacy: boolean = false,
): ToolRequest {
  const _meta = legacy ? undefined : {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientInfo": { name: "client", version: "1.0.0" },
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  return {
    method: "POST",
    headers: {
      "content-type": "application/json",
      "accept": "application/json, text/event-stream",
      "mcp-protocol-version": legacy ? "2025-11-25" : REVISION,
      ...(!legacy && { "mcp-method": "tools/call", "mcp-name": name }),
      ...(token && { authorization: `Bearer ${token}` }),
    },
    body: JSON.stringify({
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params: { name, arguments: args, _meta: { ..._meta, progressToken: 1 } },
    }),
  };
}

/** Parses the last JSON-RPC message of a response `body`, which is JSON or an event stream. */
export function parseLastMessage(body: string): Json {
  return JSON.parse(/^[{[]/.test(body) ? body : body.slice(body.lastIndexOf("\ndata: ") + "\ndata: ".length));
}

export async function createTestToken(
  environment: TestEnvironment,
  name: string,
  ...flags: string[]
): Promise<string> {
  const { code, stdout, stderr } = await environment.run(["token", "create", name, ...flags]);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}
