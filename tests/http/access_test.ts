/** Calls every tool with each kind of token that must not access the payroll sheet. */
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { TOOLS } from "../../lib/tools/registry.ts";
import { VIEW_TOOLS } from "../../lib/web/view_tools.ts";
import { startLoopbackProvider } from "../extract/loopback_provider.ts";
import { answerCorrectly } from "../extract/scripts.ts";
import type { Json, TestClient } from "../../evals/harness/client.ts";
import { ENGINE } from "../../evals/harness/database.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { createPostgresDatabase, HAS_POSTGRES } from "../../evals/harness/postgres.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import { createTestToken, TestServer } from "../../evals/harness/http_server.ts";

/** It is in every part of the hidden sheets, and in no argument. */
const SECRET = /zanzibar/i;
const HIDDEN_NAMES = [/payroll/i, /bonus/i];
const sheet = "payroll";
const entity = "Bonus";
const file = { xlsx_path: "staff.csv" };

interface ToolCase {
  args: Json;
  /** What it does for an unrestricted caller: shows the secret, changes the sheets, or neither. */
  effect: "shows" | "changes" | "neither";
}
const expectSecret = (args: Json = {}): ToolCase => ({ args, effect: "shows" });
const expectWrite = (args: Json): ToolCase => ({ args, effect: "changes" });
const expectNeither = (args: Json = {}): ToolCase => ({ args, effect: "neither" });
const COMMIT_ARGS = { dry_run: false, expected_count: 1 };

/** `setUp` fills in a plan of the owner's. */
const PLAN_ARGS = { plan_id: "" };
const APPEND_STEP = { tool: "append_rows", args: { sheet, rows: [{ name: "Al Zanzibar" }] } };

/** In an order in which all of it succeeds for an unrestricted caller. */
const TOOL_CASES: Record<string, ToolCase[]> = {
  kardex_list_sheets: [expectSecret({ include_archived: true })],
  kardex_resolve_sheet: [expectSecret({ query: "payrol" })],
  kardex_describe_sheet: [expectSecret({ sheet }), expectNeither({ sheet: "notes" })],
  kardex_column_values: [expectSecret({ sheet, column: "name" })],
  kardex_resolve_values: [expectSecret({ sheet, column: "name", values: ["Ada Zanzibr"] })],
  kardex_find_rows: [expectSecret({ query: "Ada Zanzibr" }), expectSecret({ query: "Ada Zanzibr", sheet })],
  kardex_find_duplicates: [expectSecret({ sheet })],
  kardex_query_rows: [expectSecret({ sheet }), expectSecret({ sheet, as_of: 4 })],
  kardex_count_rows: [expectSecret({ sheet, group_by: ["name"] })],
  kardex_get_row: [expectSecret({ sheet, id: 1 })],
  kardex_run_sql: [
    expectSecret({ sql: "SELECT * FROM payroll" }),
    expectSecret({ sql: "SELECT (SELECT max(name) FROM payroll) FROM notes" }),
    expectSecret({ sql: 'WITH notes AS (SELECT name FROM "payroll") SELECT * FROM notes' }),
  ],
  kardex_history: [
    expectSecret(),
    expectSecret({ sheet }),
    expectSecret({ op: 5 }),
    expectSecret({ actor: "owner" }),
  ],
  kardex_export: [
    expectSecret({ sheet }),
    expectSecret({ sql: "SELECT * FROM payroll" }),
    expectNeither({ sheet, path: "out.csv" }),
  ],
  kardex_proposals: [expectSecret(), expectSecret({ id: 1 })],
  compress_spreadsheet: [expectNeither(file)],
  extract_orders: [expectNeither(file)],
  list_entities: [expectSecret()],
  find_records: [expectSecret({ entity })],
  get_record: [expectSecret({ entity, id: "b1" })],
  get_sync_status: [expectNeither()],
  list_conflicts: [expectSecret()],

  kardex_apply: [expectWrite(PLAN_ARGS)],
  resolve_conflict: [expectWrite({ id: 1, keep: "local" })],
  kardex_undo: [expectWrite({ op: 5 })],
  extract_records: [expectWrite({ ...file, into: sheet })],
  create_record: [expectWrite({ entity, id: "b2", data: { amount: 1 } })],
  update_record: [expectWrite({ entity, id: "b1", data: { amount: 2 } })],
  delete_record: [expectWrite({ entity, id: "b1" })],
  kardex_append_rows: [expectWrite({ sheet, rows: [{ name: "Cy" }] })],
  kardex_batch: [
    expectWrite({ steps: [{ tool: "append_rows", args: { sheet, rows: [{ name: "Al" }] } }] }),
    expectWrite({
      steps: [{ tool: "append_rows", args: { sheet, sql: "SELECT text AS name FROM notes" } }],
    }),
  ],
  kardex_import: [
    expectWrite({ sheet, text: "name,pay\nDi,4" }),
    expectWrite({ sheet: "payroll 2", text: "n\n1" }),
  ],
  kardex_update_row: [expectWrite({ sheet, id: 1, values: { pay: 9 }, expected_version: 1 })],
  kardex_update_rows: [
    expectWrite({ sheet, where: { _id: 1 }, values: { pay: 10 }, ...COMMIT_ARGS }),
    expectWrite({
      sheet: "notes",
      sql: "SELECT _id, (SELECT max(name) FROM payroll) AS text FROM notes",
      ...COMMIT_ARGS,
    }),
  ],
  kardex_match_rows: [
    expectSecret({ sheet, against: sheet, on: [{ column: "name" }] }),
    expectWrite({
      sheet: "notes",
      against: sheet,
      on: [{ column: "_id" }],
      set: { text: "against.name || '!'" },
      dry_run: false,
    }),
  ],
  kardex_merge_rows: [expectWrite({ sheet, groups: [{ keep_id: 1, merge_ids: [2] }], dry_run: false })],
  kardex_delete_rows: [expectWrite({ sheet, where: { _id: 1 }, ...COMMIT_ARGS })],
  kardex_create_sheet: [
    expectWrite({ name: "copy", columns: [{ name: "who", type: "text", references: sheet }] }),
  ],
  kardex_add_column: [
    expectWrite({ sheet, column: { name: "grade", type: "text" } }),
    expectWrite({ sheet: "notes", column: { name: "who", type: "text", references: sheet } }),
  ],
  kardex_update_column: [expectWrite({ sheet, column: "pay", name: "wage" })],
  kardex_annotate: [expectWrite({ sheet, description: "Changed" })],
  kardex_save_view: [expectWrite({ name: "wages", sql: "SELECT name FROM payroll" })],
  kardex_drop: [expectWrite({ sheet, column: "wage", dry_run: false })],
};

const ALL_CASES = Object.entries(TOOL_CASES).flatMap(([tool, cases]) =>
  cases.map((each) => ({ tool, ...each, label: `${tool} ${JSON.stringify(each.args)}` }))
);

/** A server with every optional tool, and sheets of which only "notes" is not secret. */
async function setUp(environment: TestEnvironment): Promise<{ server: TestServer; owner: TestClient }> {
  const properties = {
    id: { type: "string", primary: true },
    amount: { type: "number", nullable: true },
    zanzibar: { type: "string", nullable: true },
  };
  const config = join(environment.directory, "entities.json");
  Deno.writeTextFileSync(
    config,
    JSON.stringify({ entities: [{ name: entity, tableName: "bonuses", properties }] }),
  );
  Deno.writeTextFileSync(join(environment.directory, file.xlsx_path), "name,pay\nEd,5\nFay,6\n");
  const env = environment.cleanup.use(startLoopbackProvider(answerCorrectly)).env("anthropic");
  const server = await TestServer.start(environment, ["--config", config, "--files", environment.directory], {
    env,
  });

  const owner = await server.connectClient(await createTestToken(environment, "owner"));
  await owner.createSheet("notes", { text: "text" });
  const rows = [{ name: "Ada Zanzibar", pay: 1 }, { name: "ada zanzibar", pay: 2 }];
  const about = { key_column: "name", description: "Zanzibar office" };
  await owner.createSheet(sheet, { name: "text", pay: "integer", zanzibar: "text" }, rows, about);
  assert.equal((await owner.data("append_rows", { sheet, rows: [{ name: "Bo Zanzibar" }] })).op, 5);
  await owner.ok("append_rows", { sheet: "notes", rows: [{ text: "Ada" }] });
  await owner.ok("create_record", { entity, id: "b1", data: { zanzibar: "Zanzibar" } });
  await owner.ok("batch", { steps: [APPEND_STEP], propose: "For the Zanzibar office" });
  const preview = await owner.data("update_rows", { sheet, where: { _id: 2 }, values: { pay: 3 } });
  PLAN_ARGS.plan_id = preview.plan_id;
  const detail = JSON.stringify({ header: "x", sheet: "Zanzibar", reason: "Overwritten.", at: "2026-01-01" });
  await (await openInProcess(environment)).store.driver.write((tx) =>
    tx.run("INSERT INTO _mirror_conflicts SELECT 1, id, 0, 'overwritten', ? FROM _sheets WHERE slug = ?", [
      detail,
      sheet,
    ])
  );
  return { server, owner };
}

async function runAllCases(
  environment: TestEnvironment,
  runRestrictedCalls: (server: TestServer) => Promise<void>,
): Promise<void> {
  const { server, owner } = await setUp(environment);
  const listed = (await owner.client.listTools()).tools;
  const names = new Set([...listed, ...TOOLS].map(({ name }) => name));
  assert.deepEqual(
    Object.keys(TOOL_CASES).sort(),
    [...names].sort(),
    "every tool needs an entry in TOOL_CASES",
  );

  const state = async () => [
    await owner.ok("history"),
    await owner.ok("list_conflicts"),
    readdirSync(environment.directory),
  ];
  const before = await state();
  await runRestrictedCalls(server);
  assert.deepEqual(await state(), before);

  // The same calls by an unrestricted caller, so that none of the refusals above was for a mistake in its arguments.
  for (const { tool, args, effect, label } of ALL_CASES) {
    const reply = await owner.ok(tool, args);
    if (effect === "shows") assert.match(JSON.stringify(reply), SECRET, label);
    if (effect === "changes") assert.ok(reply.data.op > 0, label);
  }
}

/** A reply may repeat a name that the caller sent, and says nothing else of what is hidden. */
function assertNothingLeaks(reply: Json, args: Json, label: string): void {
  const text = JSON.stringify(reply);
  for (const word of [SECRET, ...HIDDEN_NAMES.filter((name) => !name.test(JSON.stringify(args)))]) {
    assert.doesNotMatch(text, word, label);
  }
  assert.deepEqual(
    reply.suggestions.filter((each: string) => HIDDEN_NAMES.some((name) => name.test(each))),
    [],
  );
}

testWithEnvironment(
  "no tool serves a missing or revoked token, writes for a reader, or leaves a scope",
  async (environment) => {
    await runAllCases(environment, async (server) => {
      const revoked = await createTestToken(environment, "revoked");
      assert.equal(await server.getStatus(revoked), 200);
      await environment.run(["token", "revoke", "revoked"]);
      const reader = await server.connectClient(
        await createTestToken(environment, "reader", "--role", "read"),
      );
      const scopedToken = await createTestToken(environment, "scoped", "--sheets", "notes");
      const scoped = [await server.connectClient(scopedToken), await server.connectClient(scopedToken, true)];

      for (const { tool, args, effect, label } of ALL_CASES) {
        for (const token of [undefined, revoked]) {
          assert.equal(await server.getStatus(token, tool, args), 401, label);
        }
        if (effect === "changes" || args.path) {
          await reader.fails(tool, args, "read_only");
        } else await reader.ok(tool, args);
        for (const client of scoped) {
          const reply = await client.call(tool, args);
          assertNothingLeaks(reply, args, label);
          assert.ok(effect !== "changes" || ["not_found", "refused"].includes(reply.error?.code), label);
        }
      }

      const typos = [
        ["query_rows", { sheet: "payrol" }],
        ["run_sql", { sql: "SELECT * FROM payrol" }],
        ["run_sql", { sql: "SELECT zanzibr FROM notes" }],
        ["find_records", { entity: "Bonu" }],
      ] as const;
      for (const [tool, args] of typos) {
        assertNothingLeaks(await scoped[0].call(tool, args), args, tool);
      }
      assert.equal((await scoped[0].data("get_sync_status")).conflicts, 0);
      assert.deepEqual(await scoped[0].column("notes", "text"), ["Ada"]);

      const catalog = ENGINE === "sqlite"
        ? ["sqlite_schema", "pragma_table_list"]
        : ["pg_class", "information_schema.tables"];
      for (const table of ["_tokens", "_changes", "_replies", "_sheets", "_columns", ...catalog]) {
        for (const client of [reader, scoped[0]]) {
          assert.equal((await client.call("run_sql", { sql: `SELECT * FROM ${table}` })).ok, false, table);
        }
      }
    });
  },
);

testWithEnvironment("no tool writes for a token with the propose role", async (environment) => {
  await runAllCases(environment, async (server) => {
    const proposer = await server.connectClient(
      await createTestToken(environment, "proposer", "--role", "propose"),
    );
    for (const { tool, args, effect, label } of ALL_CASES) {
      if (args.path) {
        await proposer.fails(tool, { ...args, path: file.xlsx_path, overwrite: true }, "refused");
      } else if (effect !== "changes") await proposer.ok(tool, args);
      // These two depend on the owner: on its plan, and on a column that it renames.
      else if (tool === "kardex_apply" || args.column === "wage") {
        await proposer.fails(tool, args, "not_found");
      } else {
        const { op, proposal_id } = await proposer.data(tool, args);
        assert.ok(op === null && proposal_id > 0, label);
      }
    }
  });
});

testWithEnvironment("no tool lets one workspace's token access another workspace", async (environment) => {
  if (ENGINE !== "postgres") {
    environment.db = environment.cleanup.use(await createPostgresDatabase()).location;
  }
  const token = await createTestToken(environment, "owner", "--workspace", "rival");
  await runAllCases(environment, async (server) => {
    const otherTenant = await server.connectClient(token);
    await otherTenant.createSheet("notes", { text: "text" }, [{ text: "Ours" }]);
    const relabelled = token.replace("_rival_", "_default_");
    for (const { tool, args, label } of ALL_CASES) {
      assert.equal(await server.getStatus(relabelled, tool, args), 401, label);
      // The config's and the mirror's tools exist only in the server's own workspace.
      if (!TOOLS.some(({ name }) => name === tool)) {
        await assert.rejects(otherTenant.call(tool, args), { code: -32602 }, label);
        continue;
      }
      const reply = await otherTenant.call(tool, args);
      // An import makes it a payroll of its own, which later replies may name.
      assert.doesNotMatch(JSON.stringify(reply), SECRET, label);
      if (args.xlsx_path) assert.equal(reply.ok, false, label);
    }
    const [[schema]] = await (await openInProcess(environment)).store.driver.read((tx) =>
      tx.all("SELECT current_schema()")
    );
    assert.equal((await otherTenant.call("run_sql", { sql: `SELECT * FROM "${schema}".payroll` })).ok, false);
  });
}, !HAS_POSTGRES);

const VIEW_CASES: Record<string, ToolCase> = {
  get_current_user: expectNeither(),
  view_revisions: expectNeither({ since: 0 }),
  view_outline: expectSecret({ sheet }),
  view_whole_row: expectSecret({ sheet, id: 1 }),
  view_distributions: expectSecret({ sheet }),
  view_search: expectSecret({ sheet, query: "Ada Zanzibr" }),
  view_operations: expectSecret({ sheet, limit: 10 }),
  view_changes: expectSecret({ sheet, op: 5, limit: 10 }),
  view_parse_cells: expectSecret({ sheet, columns: ["zanzibr"], rows: [["x"]] }),
  view_preview_expression: expectSecret({ sheet, kind: "formula", expression: "name" }),
  view_build_query: expectSecret({ sheet, where: [], sum: [] }),
};

testWithEnvironment("the browser view's routes enforce the same tokens and scopes", async (environment) => {
  assert.deepEqual(
    [...Object.keys(VIEW_CASES), "decide_proposal"].sort(),
    VIEW_TOOLS.map(({ name }) => name).sort(),
  );
  const { server } = await setUp(environment);
  const reader = await createTestToken(environment, "reader", "--role", "read");
  const scoped = await createTestToken(environment, "scoped", "--sheets", "notes");
  const proposer = await createTestToken(environment, "proposer", "--role", "propose");
  const cases: [string, ToolCase][] = [
    ...Object.entries(VIEW_CASES).map(([name, each]): [string, ToolCase] => [`/api/tools/${name}`, each]),
    ["/api/tools/kardex_query_rows", expectSecret({ sheet })],
    ["/api/export", expectSecret({ sheet })],
    [`/api/import?args=${encodeURIComponent(JSON.stringify({ sheet }))}`, expectWrite({ name: "Cy" })],
  ];
  for (const [path, { args, effect }] of cases) {
    const send = (token: string) =>
      fetch(server.resolveUrl(path), {
        method: "POST",
        headers: { authorization: `Bearer ${token}` },
        body: JSON.stringify(args),
      });
    assert.equal((await send("")).status, 401, path);
    const [forReader, forScoped] = [await (await send(reader)).text(), await (await send(scoped)).json()];
    assert.match(
      forReader,
      { shows: SECRET, changes: /"code":"read_only"/, neither: /"ok":true/ }[effect],
      path,
    );
    const forProposer = await (await send(proposer)).text();
    assert.match(
      forProposer,
      { shows: SECRET, changes: /"op":null,"proposal_id"/, neither: /"ok":true/ }[effect],
      path,
    );
    assert.equal(forScoped.ok, effect === "neither", path);
    assertNothingLeaks(forScoped, [path, args], path);
  }

  // The import above left a pending proposal. Only a token made with --approve may decide it, whatever its role.
  const approver = await createTestToken(environment, "approver", "--role", "read", "--approve");
  for (const token of [reader, scoped, proposer, approver]) {
    const response = await fetch(server.resolveUrl("/api/tools/decide_proposal"), {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify({ id: 1, decision: "reject" }),
    });
    assert.equal(
      (await response.json()).error?.reason,
      token === approver ? undefined : "approval_not_permitted",
    );
  }
});
