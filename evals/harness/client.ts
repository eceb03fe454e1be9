/** A real MCP client, of either SDK generation, which asserts the envelope's invariants on every call. */
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";

// deno-lint-ignore no-explicit-any
export type Json = any;

export interface LaunchOptions {
  command: string;
  args: string[];
  cwd?: string;
  env?: Record<string, string>;
  /** The client's own name, which is the default author of its writes. */
  name?: string;
  /** Use the 1.x SDK and the `initialize` handshake, and not revision 2026-07-28. */
  legacy?: boolean;
}

export class TestClient implements AsyncDisposable {
  stderr = "";

  constructor(readonly client: Client, readonly pid?: number) {}

  static async launch({ name = "agent", legacy, ...server }: LaunchOptions): Promise<TestClient> {
    const info = { name, version: "1.0.0" };
    const client = legacy
      ? new LegacyClient(info) as unknown as Client
      : new Client(info, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
    const transport =
      new (legacy ? LegacyTransport as unknown as typeof StdioClientTransport : StdioClientTransport)({
        ...server,
        stderr: "pipe",
      });
    let stderr = "";
    transport.stderr?.on("data", (chunk) => stderr += chunk);
    await client.connect(transport).catch((error) => assert.fail(`${error.message}\n${stderr}`));
    return Object.defineProperty(new TestClient(client, transport.pid ?? undefined), "stderr", {
      get: () => stderr,
    });
  }

  /** Sends a `tools/call` request for the tool `name`, and returns the MCP result unchecked. */
  sendRequest(name: string, args: Json, options?: Json): Promise<Json> {
    const request = { name, arguments: args };
    return this.client instanceof Client
      ? this.client.callTool(request, options)
      : (this.client as LegacyClient).callTool(request, undefined, options);
  }

  /** Calls `tool` and returns its envelope. `tool` may omit the `kardex_` prefix. */
  async call(tool: string, args: Json = {}, options?: Json): Promise<Json> {
    const name = UNPREFIXED.test(tool) ? tool : `kardex_${tool}`;
    const result = await this.sendRequest(name, args, options);
    const [{ text }] = result.content;
    const envelope = JSON.parse(text);
    assert.deepEqual(result.structuredContent, envelope);
    assert.notEqual(envelope.error?.reason, "internal_error", `${text.slice(0, 600)}\n${this.stderr}`);
    assert.equal(result.isError ?? false, !envelope.ok);
    assert.ok(Buffer.byteLength(text) <= 40_000, "the response exceeds 40,000 bytes");
    return envelope;
  }

  /** Asserts that the call succeeds, and returns its envelope. */
  async ok(tool: string, args?: Json): Promise<Json> {
    const envelope = await this.call(tool, args);
    assert.ok(envelope.ok, `${tool}: ${JSON.stringify(envelope.error)}\n${this.stderr}`);
    return envelope;
  }

  async data(tool: string, args?: Json): Promise<Json> {
    return (await this.ok(tool, args)).data;
  }

  /**
   * Returns the envelope of a call that must fail with `code`. `expected` is the error's `reason`, some of its fields,
   * or a pattern for its message.
   */
  async fails(
    tool: string,
    args: Json,
    code: string,
    expected: string | Record<string, unknown> | RegExp = {},
  ): Promise<Json> {
    const envelope = await this.call(tool, args);
    assert.equal(
      envelope.error?.code,
      code,
      `${tool}: ${JSON.stringify(envelope).slice(0, 600)}\n${this.stderr}`,
    );
    const { error } = envelope;
    if (expected instanceof RegExp) assert.match(error.message, expected);
    else {
      assert.deepEqual(error, {
        ...error,
        ...typeof expected === "string" ? { reason: expected } : expected,
      });
    }
    return envelope;
  }

  /** Returns one page of `query_rows` on `sheet`, as objects. */
  async rows(sheet: string, args: Json = {}): Promise<Json[]> {
    const { columns, rows } = await this.data("query_rows", { sheet, limit: 1000, ...args });
    return rows.map((row: Json[]) => Object.fromEntries(row.map((cell, index) => [columns[index], cell])));
  }

  /** Returns the column `name` of one page of `query_rows`. */
  async column(sheet: string, name: string, args: Json = {}): Promise<Json[]> {
    return (await this.rows(sheet, args)).map((row) => row[name]);
  }

  /** Creates a sheet from `{name: type}` or `{name: definition}`, and appends any rows. */
  async createSheet(
    name: string,
    columns: Record<string, Json>,
    rows: Json[] = [],
    settings: Json = {},
  ): Promise<void> {
    const specs = Object.entries(columns).map(([name, spec]) => ({
      name,
      ...(typeof spec === "string" ? { type: spec } : spec),
    }));
    await this.ok("create_sheet", { name, columns: specs, ...settings });
    for (let start = 0; start < rows.length; start += 10_000) {
      await this.ok("append_rows", { sheet: name, rows: rows.slice(start, start + 10_000) });
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.client.close();
  }
}

const UNPREFIXED =
  /^(?:kardex_|compress_|extract_|get_sync|list_conflicts|resolve_conflict|list_entities|\w+_records?$)/;
