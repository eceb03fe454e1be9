/** The page's HTTP routes and its own tools, without a browser. */
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import type { Json } from "../../evals/harness/client.ts";
import { createTestToken, TestServer } from "../../evals/harness/http_server.ts";
import { MIN_EAGER_ROWS, MIN_INDEXED_ROWS } from "../../lib/store/indexes/adaptive_indexes.ts";
import { compressAsset } from "../../lib/web/routes.ts";
import { startOpenCommand, testWithPageBuilt, waitForValue } from "./support.ts";

const MAX_PAGE_BYTES = 100_000;

function createApiClient(baseUrl: URL | string, token: string) {
  const post = (path: string, body: BodyInit) =>
    fetch(new URL(path, baseUrl), { method: "POST", headers: { authorization: `Bearer ${token}` }, body });
  return {
    post,
    callTool: async (name: string, args: Json = {}) =>
      await (await post(`/api/tools/${name}`, JSON.stringify(args))).json(),
    uploadFile: async (name: string, body: BodyInit, args: Json = {}) =>
      await (await post(`/api/import?${new URLSearchParams({ name, args: JSON.stringify(args) })}`, body))
        .json(),
  };
}

function parseLink(link: string): [url: string, secret: string] {
  const [, url, secret] = /^(http:\/\/127\.0\.0\.1:\d+\/)#token=(\S{20,})$/.exec(link) ?? assert.fail(link);
  return [url, secret];
}

testWithPageBuilt(
  "kardex open serves a small page with a strict policy, and data only for its secret",
  async (environment) => {
    await (await environment.connectClient()).createSheet("notes", { a: "text" });
    const [url, secret] = parseLink(await startOpenCommand(environment, ["--read-only"]));
    const response = await fetch(url);
    const html = await response.text();
    const policy = response.headers.get("content-security-policy")!;
    assert.ok(compressAsset(html).length < MAX_PAGE_BYTES);
    assert.ok(!html.includes(secret));
    assert.match(policy, /^default-src 'none'; script-src 'sha256-[^ ]+' 'self';/);
    assert.doesNotMatch(policy, /unsafe|\*/);

    for (const path of [
      "tools/kardex_list_sheets",
      "tools/get_current_user",
      "import",
      "import/cancel",
      "export",
    ]) {
      const rejected = await createApiClient(url, "wrong").post(`/api/${path}`, "{}");
      assert.equal(rejected.status, 401, await rejected.text());
    }
    const { callTool, post, uploadFile } = createApiClient(url, secret);
    assert.equal((await callTool("get_current_user")).data.read_only, true);
    assert.equal((await callTool("kardex_undo", { op: 1 })).error.code, "read_only");
    assert.equal((await uploadFile("a.csv", "a\n1\n")).error.code, "read_only");
    for (const [body, reason] of [["{", "invalid_json"], ["[]", "invalid_argument"]]) {
      assert.equal((await (await post("/api/tools/kardex_list_sheets", body)).json()).error.reason, reason);
    }
  },
);

testWithPageBuilt("revisions and distributions cover only a token's sheets", async (environment) => {
  const agent = await environment.connectClient();
  const rows = [1, 2, 2, 5, null].map((n, index) => ({ n, tag: index < 3 ? "a" : `b${index}` }));
  await agent.createSheet("shared", { n: "integer", tag: "text" }, rows);
  await agent.createSheet("private", { n: "integer" }, [{ n: 1 }]);
  const token = await createTestToken(environment, "guest", "--sheets", "shared");
  const { callTool } = createApiClient((await TestServer.start(environment)).url, token);

  assert.deepEqual((await callTool("view_revisions", { since: 0 })).data, {
    op: 2,
    sheets: [{ id: 1, slug: "shared", op: 2 }],
  });
  assert.deepEqual((await callTool("view_revisions", { since: 2 })).data, { op: 2, sheets: [] });
  assert.equal((await callTool("view_distributions", { sheet: "private" })).error.code, "not_found");
  assert.deepEqual(
    (await callTool("view_distributions", { sheet: "shared", where: { _id: { lt: 6 } } })).data,
    {
      rows: 5,
      sampled: 5,
      columns: [
        { column: "n", blanks: 1, bins: [1, 2, 0, 0, 1], min: 1, max: 5 },
        {
          column: "tag",
          blanks: 0,
          top: [{ value: "a", count: 3 }, { value: "b3", count: 1 }, { value: "b4", count: 1 }],
          distinct: 3,
          singletons: 2,
        },
      ],
    },
  );
});

testWithPageBuilt(
  "a saved view's query selects the same rows as the filter that it was built from",
  async (environment) => {
    const agent = await environment.connectClient();
    const tags = { type: "multi_select", options: ["a", "A b", 'x"a', "it's"] };
    const columns = {
      n: "integer",
      text: "text",
      price: "number",
      seen: "datetime",
      paid: "boolean",
      tags,
      email: "email",
      time: "duration",
    };
    await agent.createSheet("items", columns, [
      {
        n: 1,
        text: "100% O'Neil",
        price: -2.5,
        seen: "2026-03-01T23:59:59Z",
        paid: true,
        tags: ["a", "it's"],
        time: "1:00:00",
      },
      {
        n: 2,
        text: "a_b\\c",
        price: 1200,
        seen: "2026-03-02T00:00:00Z",
        paid: false,
        tags: ['x"a'],
        email: "Ann@example.com",
      },
      { n: 3, text: "Éclair", price: 0, tags: ["A b", "a"], time: "0:30:00" },
      { n: 4 },
    ]);
    const { callTool } = createApiClient(...parseLink(await startOpenCommand(environment)));
    const conditions = [
      ...["%", "_", "o'n", "\\", "éCL"].flatMap((
        text,
      ) => [["text", "contains", text], ["text", "starts_with", text]]),
      ...["eq", "ne", "gt", "gte", "lt", "lte"].flatMap((operator) => [
        ["price", operator, "$1,200"],
        ["price", operator, "-2.5"],
        ["seen", operator, "2026-03-01"],
        ["time", operator, "30m"],
        ["n", operator, "2"],
      ]),
      ["n", "gt", "2.5"],
      ["text", "eq", "100% O'Neil"],
      ["text", "normalized_eq", "eclair"],
      ["email", "eq", "ann@EXAMPLE.com"],
      ["paid", "eq", "true"],
      ["paid", "ne", "true"],
      ["paid", "is_null"],
      ["seen", "is_not_null"],
      ["tags", "has_any", "a"],
      ["tags", "has_any", 'x"a, A b'],
      ["tags", "has_all", "a, it's"],
    ];
    for (const condition of conditions) {
      const args = { sheet: "items", where: [condition], order_by: "-price" };
      const { data, error } = await callTool("view_build_query", { ...args, sum: [] });
      assert.equal(error, undefined, String(condition));
      const { rows } = await agent.data("run_sql", { sql: data.sql });
      assert.deepEqual(rows.map(([n]: number[]) => n), await agent.column("items", "n", args), data.sql);
    }
    for (
      const search of ["ÉCL", "o neil", "%", "1,200", "2.5", "1 March 2026", "ann@", "30m", "it's", "absent"]
    ) {
      const { data } = await callTool("view_build_query", { sheet: "items", where: [], search, sum: [] });
      const { where } = (await callTool("view_search", { sheet: "items", query: search })).data;
      const { rows } = await agent.data("run_sql", { sql: data.sql });
      assert.deepEqual(rows.map(([n]: number[]) => n), await agent.column("items", "n", { where }), data.sql);
    }
    const fuzzy = await callTool("view_build_query", {
      sheet: "items",
      where: [["text", "fuzzy", "eclar"]],
      sum: [],
    });
    assert.equal(fuzzy.error.reason, "filter_not_savable");
  },
);

testWithPageBuilt(
  "uploads and downloads give no access to files, and leave none behind",
  async (environment) => {
    const temporaryDirectory = `${environment.directory}/tmp`;
    const path = `${environment.directory}/local.csv`;
    Deno.mkdirSync(temporaryDirectory);
    Deno.writeTextFileSync(path, "a\nlocal\n");
    const token = await createTestToken(environment, "clerk", "--role", "write");
    const env = { TMPDIR: temporaryDirectory, TEMP: temporaryDirectory };
    const server = await TestServer.start(environment, ["--max-body", "1"], { env });
    const { callTool, post, uploadFile } = createApiClient(server.url, token);

    const lines = Array.from({ length: 12_000 }, (_, index) => `${index + 1},${"x".repeat(100)}\n`);
    const csv = `id,text\n${lines.join("")}`;
    const imported = await uploadFile("../../Big: list.csv", new Blob([csv]).stream());
    assert.deepEqual(imported.data.sheets.map(({ name, rows }: Json) => [name, rows]), [[
      "Big list",
      12_000,
    ]]);
    assert.ok((await (await post("/api/export", '{"sheet": "Big list"}')).text()).endsWith(lines.join("")));
    const workbook = await (await post("/api/export", '{"sheet": "Big list", "format": "xlsx"}')).blob();
    assert.equal((await uploadFile("back.xlsx", workbook, { dry_run: true })).data.sheets[0].rows, 12_000);
    await (await post("/api/export", '{"sheet": "Big list"}')).body!.cancel();

    assert.equal((await callTool("kardex_import", { path })).error.code, "refused");
    await uploadFile("mine.csv", "a\nmine\n", { path, idempotency_key: "once" });
    const otherFile = await uploadFile("mine.csv", "a\nother\n", { idempotency_key: "once" });
    assert.equal(otherFile.error.reason, "idempotency_key_reused");
    const download = await post("/api/export", JSON.stringify({ sheet: "mine", path, overwrite: true }));
    assert.match(await download.text(), /\nmine\n$/);
    assert.equal(Deno.readTextFileSync(path), "a\nlocal\n");
    await waitForValue(() => Promise.resolve(readdirSync(temporaryDirectory, { recursive: true }).length), 1);
  },
);

testWithPageBuilt(
  "pasted text keeps an apostrophe that precedes a formula character",
  async (environment) => {
    const agent = await environment.connectClient();
    await agent.createSheet("notes", { text: "text" });
    const token = await createTestToken(environment, "clerk", "--role", "write");
    const { callTool } = createApiClient((await TestServer.start(environment)).url, token);
    const { data } = await callTool("view_parse_cells", {
      sheet: "notes",
      columns: ["text"],
      rows: [["'=A1"]],
    });
    assert.deepEqual(data, [{ text: "'=A1" }]);
  },
);

testWithPageBuilt("repeated sorted reads through kardex open build an index", async (environment) => {
  const agent = await environment.connectClient();
  await agent.createSheet(
    "items",
    { n: "integer" },
    Array.from({ length: MIN_INDEXED_ROWS }, (_, n) => ({ n })),
  );
  const { callTool } = createApiClient(...parseLink(await startOpenCommand(environment)));
  for (const offset of [0, 100, 200]) {
    await callTool("kardex_query_rows", { sheet: "items", order_by: ["-n"], offset });
  }
  await waitForValue(async () => (await agent.data("describe_sheet", { sheet: "items" })).indexes, [["-n"]]);
});

testWithPageBuilt(
  "the page's first sort of a large sheet builds an index, and an agent's does not",
  async (environment) => {
    const agent = await environment.connectClient();
    await agent.createSheet("items", { n: "integer" });
    await agent.ok("append_rows", {
      sheet: "items",
      sql:
        `WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < ${MIN_EAGER_ROWS}) SELECT n FROM s`,
    });
    await agent.ok("query_rows", { sheet: "items", order_by: ["n"] });
    const { callTool } = createApiClient(...parseLink(await startOpenCommand(environment)));
    await callTool("kardex_query_rows", { sheet: "items", order_by: ["-n"] });
    await waitForValue(async () => (await agent.data("describe_sheet", { sheet: "items" })).indexes, [[
      "-n",
    ]]);
  },
);

testWithPageBuilt("a match's warning names its columns, and no argument", async (environment) => {
  const agent = await environment.connectClient();
  await agent.createSheet("bank", { "Paid Out": "number" }, [{ paid_out: -5 }]);
  await agent.createSheet("bills", { total: "number" }, [{ total: 5 }]);
  const { callTool } = createApiClient(...parseLink(await startOpenCommand(environment)));
  const on = [{ column: "paid_out", against_column: "total" }];
  const { warnings } = await callTool("kardex_match_rows", { sheet: "bank", against: "bills", on });
  assert.match(warnings[0], /^Paid Out is mostly negative/);
});
