import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { testWithEnvironment } from "../../evals/harness/environment.ts";

const CONTRACT_TOOLS =
  `list_sheets resolve_sheet describe_sheet column_values resolve_values find_rows find_duplicates query_rows count_rows get_row
  run_sql history create_sheet add_column update_column annotate append_rows update_row update_rows delete_rows undo drop merge_rows import export
  batch apply proposals save_view match_rows`
    .split(/\s+/).map((name) => `kardex_${name}`).concat("compress_spreadsheet");

function assertFlatSchema(schema, path: string) {
  assert.deepEqual(
    Object.keys(schema).filter((key) =>
      !/^(type|description|enum|items|properties|required|additionalProperties)$/.test(key)
    ),
    [],
    path,
  );
  assert.equal(typeof schema.type, "string", path);
  if (schema.type === "array") assertFlatSchema(schema.items, `${path}[]`);
  if (schema.properties) assert.equal(schema.additionalProperties, false, path);
  for (const [name, inner] of Object.entries(schema.properties ?? {})) {
    assertFlatSchema(inner, `${path}.${name}`);
  }
}

for (const legacy of [false, true]) {
  const generation = legacy ? "legacy" : "2026-07-28";
  testWithEnvironment(
    `a ${generation} client gets the contract's tools, within its limits`,
    async (environment) => {
      const client = await environment.connectClient({ legacy });
      const { tools } = await client.client.listTools();
      assert.deepEqual(tools.map(({ name }) => name).sort(), CONTRACT_TOOLS.sort());
      assert.ok(tools.length <= 31, `tools/list has ${tools.length} tools`);
      const tokenCount = countTokens(JSON.stringify(tools));
      assert.ok(tokenCount <= 6500, `tools/list has ${tokenCount} tokens`);
      assert.ok(client.client.getInstructions().length < 2048);
    },
  );

  testWithEnvironment(
    `a ${generation} client gets flat schemas, titles and annotations`,
    async (environment) => {
      const { client } = await environment.connectClient({ legacy });
      const { tools } = await client.listTools();
      for (const { name, title, description, inputSchema, annotations, outputSchema, _meta } of tools) {
        assert.match(title, /^[A-Z][A-Za-z ]+$/);
        assert.equal(_meta?.["ui/resourceUri"], Object(_meta?.ui).resourceUri);
        assertFlatSchema(inputSchema, name);
        assert.ok(description.length <= 2048 && outputSchema === undefined, name);
        for (const hint of ["readOnlyHint", "destructiveHint", "idempotentHint"]) {
          assert.equal(typeof annotations[hint], "boolean", name);
        }
      }
    },
  );

  testWithEnvironment(`a ${generation} client's name is the default actor`, async (environment) => {
    const client = await environment.connectClient({ legacy, name: "bookkeeper" });

    await client.createSheet("t", { a: "text" }, [{ a: "x" }]);
    assert.deepEqual(
      (await client.data("history")).map(({ actor }) => actor),
      ["bookkeeper", "bookkeeper"],
    );
  });

  testWithEnvironment(`a ${generation} client gets a suggestion for an unknown tool`, async (environment) => {
    const client = await environment.connectClient({ legacy });
    await assert.rejects(client.call("qeury_rows"), { code: -32602, message: /kardex_query_rows/ });
  });
}

testWithEnvironment("--read-only lists no write, and refuses each", async (environment) => {
  await (await environment.connectClient()).createSheet("t", { a: "text" }, [{ a: "x" }]);
  const client = await environment.connectClient({ args: ["--read-only"] });
  const listed = (await client.client.listTools()).tools.map(({ name }) => name);
  assert.deepEqual([listed.length, listed.includes("kardex_append_rows")], [16, false]);
  for (const name of CONTRACT_TOOLS.filter((each) => !listed.includes(each))) {
    await client.fails(name, {}, "read_only", "read_only_server");
  }
  assert.deepEqual((await client.data("run_sql", { sql: "SELECT a FROM t" })).rows, [["x"]]);
});

testWithEnvironment(
  "the server answers malformed lines and pending requests, then exits when stdin closes",
  async (environment) => {
    const call = (id, name) => ({
      jsonrpc: "2.0",
      id,
      method: "tools/call",
      params: { name, arguments: {} },
    });
    const initializeParams = {
      protocolVersion: "2025-06-18",
      capabilities: {},
      clientInfo: { name: "pipe", version: "1" },
    };
    const lines = [
      { jsonrpc: "2.0", id: 1, method: "initialize", params: initializeParams },
      { id: 2 },
      call(3, "kardex_list_sheets"),
    ].map((line) => JSON.stringify(line));
    const { code, stdout } = await environment.run([], { stdin: `${lines.join("\r\n")}\nnot json\n` });
    const responses = stdout.trim().split("\n").map((line) => JSON.parse(line));
    assert.equal(code, 0);
    assert.deepEqual(responses.map(({ id, error }) => `${id} ${error?.code ?? "ok"}`).sort(), [
      "1 ok",
      "2 -32600",
      "3 ok",
      "undefined -32700",
    ]);
  },
);

testWithEnvironment(
  "a malformed tools/call gets a JSON-RPC error",
  async (environment) => {
    const server = environment.spawn([]);
    const [input, output] = [server.stdin.getWriter(), createInterface(Readable.fromWeb(server.stdout))];
    const responses = output[Symbol.asyncIterator]();
    const getResponse = async (message: object) => {
      await input.write(new TextEncoder().encode(`${JSON.stringify(message)}\n`));
      return JSON.parse((await responses.next()).value);
    };
    const params = {
      protocolVersion: "2025-06-18",
      capabilities: {},
      clientInfo: { name: "pipe", version: "1" },
    };
    await getResponse({ jsonrpc: "2.0", id: 0, method: "initialize", params });
    const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "kardex_list_sheets" } };
    assert.ok((await getResponse(call)).result);
    for (
      const defect of [{ jsonrpc: "1.0" }, { id: 2 ** 53 }, { params: { ...call.params, arguments: [] } }]
    ) {
      assert.ok((await getResponse({ ...call, ...defect })).error, JSON.stringify(defect));
    }
    await input.close();
    await server.status;
  },
);
