import assert from "node:assert/strict";
import type { TestClient } from "../../evals/harness/client.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { createTestToken, TestServer } from "../../evals/harness/http_server.ts";
import { createPostgresDatabase, HAS_POSTGRES } from "../../evals/harness/postgres.ts";

const NEW_SHEET = { name: "notes", columns: [{ name: "text" }] };
const UNKNOWN_TOOL = { code: -32602 };

async function listToolNames({ client }: TestClient): Promise<string[]> {
  return (await client.listTools()).tools.map(({ name }) => name).sort();
}

testWithEnvironment("--tools lists and allows only the named tools", async (environment) => {
  const client = await environment.connectClient({
    args: ["--tools", "list_sheets, kardex_run_sql", "--tools", "compress_spreadsheet"],
    env: { KARDEX_TOOLS: "create_sheet" },
  });
  assert.deepEqual(await listToolNames(client), [
    "compress_spreadsheet",
    "kardex_list_sheets",
    "kardex_run_sql",
  ]);
  await assert.rejects(client.call("create_sheet", NEW_SHEET), UNKNOWN_TOOL);
  assert.deepEqual(await client.data("list_sheets"), []);
});

testWithEnvironment(
  "KARDEX_TOOLS applies to kardex call, and mcp-config passes it on",
  async (environment) => {
    const env = { KARDEX_TOOLS: "list_sheets,history" };
    const { stdout } = await environment.run(["call", "create_sheet", JSON.stringify(NEW_SHEET)], { env });
    assert.equal(JSON.parse(stdout).error.reason, "tool_not_found");
    const { args } = JSON.parse((await environment.run(["mcp-config"], { env })).stdout).mcpServers.kardex;
    assert.equal(args[args.indexOf("--tools") + 1], env.KARDEX_TOOLS);
  },
);

testWithEnvironment(
  "a server does not start with an empty, misspelt or unconfigured tool",
  async (environment) => {
    const cases = {
      "": /--tools is ""/,
      "qeury_rows": /Did you mean kardex_query_rows/,
      "get_record": /get_record/,
    };
    for (const [tools, expected] of Object.entries(cases)) {
      const { code, stderr } = await environment.run(["--tools", tools]);
      assert.equal(code, 1);
      assert.match(stderr, expected);
    }
  },
);

testWithEnvironment(
  "--tools applies to every workspace, and to the browser's routes",
  async (environment) => {
    environment.db = environment.cleanup.use(await createPostgresDatabase()).location;
    const server = await TestServer.start(environment, ["--tools", "list_sheets"]);
    for (const workspace of ["default", "acme"]) {
      const token = await createTestToken(environment, "ana", "--workspace", workspace);
      const client = await server.connectClient(token, workspace === "acme");
      assert.deepEqual(await listToolNames(client), ["kardex_list_sheets"]);
      await assert.rejects(client.call("create_sheet", NEW_SHEET), UNKNOWN_TOOL);
      for (const path of ["/api/tools/kardex_create_sheet", "/api/import?name=a.csv", "/api/export"]) {
        const request = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: "{}" };
        const { error } = await (await fetch(server.resolveUrl(path), request)).json();
        assert.equal(error.reason, "tool_not_found", path);
      }
    }
  },
  !HAS_POSTGRES,
);
