/** The extraction tools through a real MCP client, with both real SDKs talking to the loopback provider. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { buildDealerGroupWorkbook, sumRevenue } from "../../evals/examples/workbooks.ts";
import { CONCURRENT_CALLS } from "../../lib/extract/extract_grid.ts";
import type { Json, TestClient } from "../../evals/harness/client.ts";
import { createCleanEnvironment, ROOT } from "../../evals/harness/command.ts";
import {
  type TestEnvironment,
  testWithClient,
  testWithEnvironment,
} from "../../evals/harness/environment.ts";
import { type Script, startLoopbackProvider } from "./loopback_provider.ts";
import { answerCorrectly, copyRecords, createCorruptingScript, parsePromptRows } from "./scripts.ts";

const { bytes, orders: EXPECTED_ORDERS } = await buildDealerGroupWorkbook();
const DEALERS = { xlsx_path: "dealer-group.xlsx" };
const STOCK = { xlsx_path: "stock.csv" };
const STOCK_COLUMNS = { item: { type: "text", required: true }, qty: "integer", site: { default: "main" } };

async function startServer(
  environment: TestEnvironment,
  script: Script,
  kind: "anthropic" | "bedrock" = "anthropic",
  env = {},
) {
  Deno.writeFileSync(join(environment.directory, DEALERS.xlsx_path), bytes);
  Deno.writeTextFileSync(
    join(environment.directory, STOCK.xlsx_path),
    "Stock take\n\nItem;Qty\nBolt;4\nNut;9\nTotal;13\n",
  );
  const provider = environment.cleanup.use(startLoopbackProvider(script));
  return { provider, agent: await environment.connectClient({ env: { ...provider.env(kind), ...env } }) };
}

async function readAllOrders(agent: TestClient) {
  const pages: Json[] = [await agent.ok("extract_orders", DEALERS)];
  while (pages.at(-1).truncated) {
    pages.push(await agent.ok("extract_orders", { ...DEALERS, offset: pages.at(-1).next_offset }));
  }
  return { pages, orders: pages.flatMap((page) => page.data.orders).map(({ _row, ...order }) => order) };
}

for (const kind of ["anthropic", "bedrock"] as const) {
  testWithEnvironment(
    `${kind}: all orders are returned in order with bounded concurrency, and paging calls no model`,
    async (environment) => {
      const answerWithVariableDelay: Script = async (call) =>
        await setTimeout(call.prompt.length % 40, answerCorrectly(call));
      const env = { ANTHROPIC_MODEL_ID: "model-of-anthropic", BEDROCK_MODEL_ID: "model-of-bedrock" };
      const { agent, provider } = await startServer(environment, answerWithVariableDelay, kind, env);
      const { pages, orders } = await readAllOrders(agent);
      assert.deepEqual(orders, EXPECTED_ORDERS);
      assert.ok(pages.length > 1);
      for (const { data, total, warnings } of pages) {
        assert.deepEqual(
          [data.total_revenue, data.complete, total, warnings],
          [sumRevenue(EXPECTED_ORDERS), true, EXPECTED_ORDERS.length, []],
        );
      }
      assert.equal(provider.calls.length, 12);
      assert.ok(provider.peak <= CONCURRENT_CALLS);
      for (const { model, prompt } of provider.calls) {
        assert.equal(model, `model-of-${kind}`);
        assert.match(prompt, /Region: \w+\nMonth: \w+ 2026.*Order ID/s);
      }
    },
  );

  testWithEnvironment(
    `${kind}: a 429, a prose response, a truncated response, and missing and extra rows are retried`,
    async (environment) => {
      const answerWithErrors = createCorruptingScript(
        "once",
        (records) => [...records.slice(1), { ...records[0], _row: 9000 }],
      );
      let calls = 0;
      const { agent } = await startServer(environment, (call) => {
        if (++calls === 1) return { status: 429 };
        if (calls === 2) return { text: "Here are your orders!" };
        if (parsePromptRows(call.prompt).length > 25) {
          return { input: { records: copyRecords(call).slice(0, 3) }, stop: "max_tokens" };
        }
        return answerWithErrors(call);
      }, kind);
      const { pages: [{ data, warnings }], orders } = await readAllOrders(agent);
      assert.deepEqual([orders, data.complete], [EXPECTED_ORDERS, true]);
      assert.match(warnings[0], /Discarded \d+ records/);
    },
  );

  testWithEnvironment(
    `${kind}: a failing provider gives a clear error, and nothing is written`,
    async (environment) => {
      const { agent, provider } = await startServer(environment, answerCorrectly, kind);
      await agent.createSheet("stock", STOCK_COLUMNS);
      const failures: [Script, code: string, reason: string][] = [
        [() => ({ status: 429 }), "unavailable", "rate_limited"],
        [() => ({ status: 403 }), "unavailable", "invalid_credentials"],
        [() => ({ status: 404 }), "unavailable", "model_request_rejected"],
        [() => ({ text: "No.", stop: "refusal" }), "refused", "model_refused"],
        [() => ({ page: "<p>Sign in</p>" }), "unavailable", "invalid_model_response"],
        [() => ({ text: "Sure!" }), "unavailable", "invalid_model_response"],
        [() => ({ input: { records: [{ item: "Bolt" }] } }), "unavailable", "invalid_model_response"],
        [() => ({ text: "", stop: "max_tokens" }), "unavailable", "token_limit_exceeded"],
        [
          createCorruptingScript("always", (records) => records.filter(({ _row }) => _row !== 5)),
          "validation",
          "extraction_incomplete",
        ],
      ];
      for (const [script, code, reason] of failures) {
        provider.script = script;
        await agent.fails("extract_records", { ...STOCK, into: "stock" }, code, reason);
      }
      assert.deepEqual(await agent.rows("stock"), []);
    },
  );

  testWithEnvironment(`${kind}: missing credentials are named`, async (environment) => {
    // The home directory is empty and the metadata service is turned off, so the AWS chain has nowhere to look.
    const env = { ANTHROPIC_API_KEY: "", AWS_ACCESS_KEY_ID: "", AWS_SECRET_ACCESS_KEY: "" };
    const { agent, provider } = await startServer(environment, answerCorrectly, kind, env);
    await agent.fails(
      "extract_orders",
      DEALERS,
      "unavailable",
      "missing_credentials",
    );
    assert.equal(provider.calls.length, 0);
  });
}

testWithClient(
  "without LLM_PROVIDER there are no extraction tools, even with a key",
  async (_agent, environment) => {
    const agent = await environment.connectClient({ env: { ANTHROPIC_API_KEY: "unused" } });
    const { tools } = await agent.client.listTools();
    assert.deepEqual(tools.filter(({ name }) => name.startsWith("extract")), []);
    const mistyped = await environment.connectClient({ env: { LLM_PROVIDER: "other" } });
    Deno.writeTextFileSync(join(environment.directory, "a.csv"), "a,b\n1,2\n");
    await mistyped.fails("extract_orders", { xlsx_path: "a.csv" }, "unavailable", "invalid_llm_provider");
  },
);

testWithEnvironment(
  "extract_records returns the caller's columns, and accounts for the other rows",
  async (environment) => {
    const { agent } = await startServer(environment, answerCorrectly);
    const columns = [{ name: "item" }, { name: "qty", type: "integer" }];
    const { records, skipped } = await agent.data("extract_records", { ...STOCK, columns });
    assert.deepEqual(records, [{ _row: 4, item: "Bolt", qty: 4 }, { _row: 5, item: "Nut", qty: 9 }]);
    assert.deepEqual(skipped.map((note: Json) => note.row), [1, 3, 6]);
    await agent.fails("extract_records", STOCK, "validation", "columns_or_into_required");
    await agent.fails("extract_records", { ...STOCK, into: "nowhere" }, "not_found");
    await agent.fails("extract_records", { ...STOCK, columns, range: "50:60" }, "validation", "no_cells");
    await agent.fails("extract_orders", { xlsx_path: join(ROOT, "deno.json") }, "refused", /--files/);
  },
);

testWithEnvironment(
  "a range that begins inside a table keeps its first row, its header and its section headers",
  async (environment) => {
    const { agent } = await startServer(environment, answerCorrectly);
    Deno.writeTextFileSync(
      join(environment.directory, "a.csv"),
      "Item,Site\nBolt,Oslo\nNut,Rome\nPin,Bonn\nCog,Graz\n",
    );
    const columns = [{ name: "item" }];
    const { records } = await agent.data("extract_records", { xlsx_path: "a.csv", range: "3:4", columns });
    assert.deepEqual(records, [{ _row: 3, item: "Nut" }, { _row: 4, item: "Pin" }]);

    const some = (await agent.data("extract_orders", DEALERS)).orders.slice(10);
    const range = `${some[0]._row}:${some.at(-1)._row}`;
    assert.deepEqual((await agent.data("extract_orders", { ...DEALERS, range })).orders, some);
  },
);

testWithEnvironment(
  "secrets in a provider's error are redacted, and a region cannot name a host",
  async (environment) => {
    const message = "Bad key loopback-key. Signed:\nx-amz-security-token:FromAProfile/1==\nhost";
    const { agent, provider } = await startServer(environment, () => ({ status: 403, message }));
    const { error } = await agent.fails("extract_orders", STOCK, "unavailable", /Bad key \[hidden\]/);
    assert.doesNotMatch(error.message + agent.stderr, /loopback-key|FromAProfile/);

    const misled = await environment.connectClient({
      env: { ...provider.env("bedrock"), AWS_REGION: "eu-west-1.invalid/" },
    });
    await misled.fails("extract_orders", STOCK, "unavailable", "invalid_aws_region");
  },
);

testWithEnvironment(
  "into is one operation, safe to retry without the model, and can be undone",
  async (environment) => {
    const { agent, provider } = await startServer(environment, answerCorrectly);
    await agent.createSheet("stock", STOCK_COLUMNS);
    const args = { ...STOCK, into: "stock", idempotency_key: "take-1" };
    const first = await agent.data("extract_records", args);
    assert.equal(first.appended, 2);
    assert.deepEqual(await agent.data("extract_records", args), first);
    assert.equal(provider.calls.length, 1);
    assert.deepEqual(
      (await agent.rows("stock")).map(({ item, qty, site: environment }) => [item, qty, environment]),
      [
        ["Bolt", 4, "main"],
        ["Nut", 9, "main"],
      ],
    );

    const reader = await environment.connectClient({ args: ["--read-only"], env: provider.env("anthropic") });
    await reader.fails("extract_records", { ...STOCK, into: "stock" }, "read_only");
    await agent.ok("undo", { op: first.op });
    assert.deepEqual(await agent.rows("stock"), []);
  },
);

testWithEnvironment(
  "an order that stays wrong is reported, and is not in the revenue",
  async (environment) => {
    const misplaced = createCorruptingScript("always", (records) => {
      return records.map((record) =>
        record.order_id === EXPECTED_ORDERS[0].order_id ? { ...record, region: "West" } : record
      );
    });
    const { data, warnings } = await (await startServer(environment, misplaced)).agent.ok(
      "extract_orders",
      DEALERS,
    );
    assert.deepEqual(
      [data.complete, data.failed_rows, data.total_revenue],
      [false, 1, sumRevenue(EXPECTED_ORDERS.slice(1))],
    );
    assert.match(warnings[0], /Incomplete.*region is "West"/);
  },
);

testWithEnvironment(
  "a later page of a changed file is extracted again, with a warning",
  async (environment) => {
    const { agent } = await startServer(environment, answerCorrectly);
    const args = { ...STOCK, columns: [{ name: "item" }] };
    await agent.ok("extract_records", args);
    Deno.writeTextFileSync(join(environment.directory, STOCK.xlsx_path), "Item,Qty\nBolt,4\nWasher,7\n");
    const { data, warnings } = await agent.ok("extract_records", { ...args, offset: 1 });
    assert.deepEqual(data.records, [{ _row: 3, item: "Washer" }]);
    assert.match(warnings[0], /called again/);
  },
);

testWithEnvironment(
  "progress is reported, and a cancelled extraction stops calling and writes nothing",
  async (environment) => {
    const released = Promise.withResolvers<void>();
    let calls = 0;
    const { agent, provider } = await startServer(environment, async (call) => {
      if (++calls > 1) await released.promise;
      return answerCorrectly(call);
    });
    await agent.createSheet("orders", { order_id: "text", total: "number" });
    const cancel = new AbortController();
    const totals: number[] = [];
    const onprogress = ({ total }: Json) => {
      totals.push(total);
      cancel.abort();
    };
    await assert.rejects(
      agent.call("extract_records", { ...DEALERS, into: "orders" }, { signal: cancel.signal, onprogress }),
    );
    await agent.ok("list_sheets");
    released.resolve();
    await setTimeout(300);
    assert.deepEqual([totals, await agent.rows("orders")], [[EXPECTED_ORDERS.length], []]);
    assert.ok(provider.calls.length <= CONCURRENT_CALLS + 1);
  },
);

testWithEnvironment("the walk-through in docs/extract.md works as written", async (environment) => {
  const { agent } = await startServer(environment, answerCorrectly);
  const page = Deno.readTextFileSync(join(ROOT, "docs/extract.md"));
  const [compress, ask, extract] = [...page.split("## A walk-through")[1].matchAll(/```json\n(.*?)```/gs)]
    .map(([, json]) => JSON.parse(json));

  const { compressed, next_range, omitted } = await agent.data(compress.name, compress.arguments);
  assert.deepEqual([next_range, omitted], [null, null]);
  const { messages } = await agent.client.getPrompt({
    ...ask,
    arguments: { ...ask.arguments, encoding_text: compressed },
  });
  const prompt = (messages[0].content as Json).text;
  assert.ok(prompt.includes("table encoding") && prompt.endsWith(ask.arguments.question));
  const counts = prompt.split("Region: ").slice(1).map((
    part: string,
  ) => [/\w+/.exec(part)![0], part.match(/ORD-/g)!.length]);
  const [region, most] = counts.sort((a: Json, b: Json) => b[1] - a[1])[0];
  assert.ok(page.includes(`${region}, with ${most}`));

  const { data, total } = await agent.ok(extract.name, extract.arguments);
  assert.ok(page.includes(`${total} orders`) && page.includes(`\`total_revenue\` is ${data.total_revenue}`));
});

testWithEnvironment(
  "the eval passes a correct model and fails one that drops records",
  async (environment) => {
    const provider = environment.cleanup.use(startLoopbackProvider(answerCorrectly));
    const evaluate = async () => {
      const { code, stdout } = await new Deno.Command(Deno.execPath(), {
        args: ["run", "-RWE", "--allow-sys", "--allow-net=127.0.0.1", join(ROOT, "evals/eval.ts"), "extract"],
        cwd: environment.directory,
        clearEnv: true,
        env: { ...createCleanEnvironment(environment.directory), ...provider.env("anthropic") },
      }).output();
      return `${new TextDecoder().decode(stdout)}exit ${code}`;
    };
    assert.match(await evaluate(), /^(?:PASS .*\n){5}5\/5 expectations passed\nexit 0$/);
    provider.script = createCorruptingScript(
      "always",
      (records) => records.filter(({ region }) => region !== "East"),
    );
    assert.match(
      await evaluate(),
      /FAIL all four regions.*FAIL the exact count.*2\/5 expectations passed\nexit 1$/s,
    );
  },
);

testWithEnvironment(
  "a proposed extraction is approved with no model call, provider or file",
  async (environment) => {
    const { agent, provider } = await startServer(environment, answerCorrectly);
    await agent.createSheet("stock", STOCK_COLUMNS);
    const proposer = await environment.connectClient({ args: ["--propose"], env: provider.env("anthropic") });
    const { proposal_id } = await proposer.data("extract_records", { ...STOCK, into: "stock" });
    assert.deepEqual(await agent.rows("stock"), []);
    Deno.removeSync(join(environment.directory, STOCK.xlsx_path));
    const { code, stderr } = await environment.run(["proposals", "approve", String(proposal_id)]);
    assert.equal(code, 0, stderr);
    assert.deepEqual([(await agent.rows("stock")).length, provider.calls.length], [2, 1]);
  },
);
