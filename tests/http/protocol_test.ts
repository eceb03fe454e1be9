import assert from "node:assert/strict";
import type { Json } from "../../evals/harness/client.ts";
import { COMMAND, ROOT } from "../../evals/harness/command.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { HAS_PROC, listChildProcesses, waitUntil } from "../../evals/harness/processes.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import {
  buildToolRequest,
  createTestToken,
  parseLastMessage,
  TestServer,
} from "../../evals/harness/http_server.ts";

testWithEnvironment(
  "clients of both protocol generations get the stdio results over HTTP, and progress",
  async (environment) => {
    const token = await createTestToken(environment, "agent");
    const [server, stdio] = [await TestServer.start(environment), await environment.connectClient()];
    await stdio.createSheet("notes", { text: "text" }, [{ text: 'a "quoted"\n  line 😀' }]);
    for (const legacy of [false, true]) {
      const client = await server.connectClient(token, legacy);
      assert.deepEqual((await client.client.listTools()).tools, (await stdio.client.listTools()).tools);
      for (const sheet of ["notes", "nots"]) {
        assert.deepEqual(
          await client.call("query_rows", { sheet }),
          await stdio.call("query_rows", { sheet }),
        );
      }
      assert.equal(
        (await client.client.readResource({ uri: "sheet://examples/sample-orders" })).contents.length,
        1,
      );

      const steps: unknown[] = [];
      const text = `n\n${Array.from({ length: 30_000 }, (_, n) => n).join("\n")}`;
      const imported = await client.call(
        "import",
        { text, sheet: `numbers ${legacy}` },
        { onprogress: (step: unknown) => steps.push(step) },
      );
      assert.equal(imported.data.sheets[0].rows, 30_000);
      assert.ok(steps.length > 0);
    }
  },
);

testWithEnvironment("a body that is not a JSON-RPC message gets status 400", async (environment) => {
  const token = await createTestToken(environment, "agent");
  const server = await TestServer.start(environment);
  for (const body of ["", "{", "null", "[]", "7"]) {
    const response = await fetch(server.url, { ...buildToolRequest(token, "x", {}), body });
    assert.deepEqual([response.status, typeof (await response.json()).error.code], [400, "number"], body);
  }
});

testWithEnvironment("a shutdown completes open requests, and accepts no new ones", async (environment) => {
  const token = await createTestToken(environment, "agent");
  const [server, local] = [await TestServer.start(environment), await openInProcess(environment)];
  await local.run("create_sheet", { name: "notes", columns: [{ name: "n", type: "integer" }] });

  // While this process holds the write lock, the server's writes stay pending.
  const [locked, unlock] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const lockHolder = local.store.driver.write(async (tx) => {
    await tx.all("SELECT 1");
    locked.resolve();
    await unlock.promise;
  });
  await locked.promise;
  const append = buildToolRequest(token, "kardex_append_rows", { sheet: "notes", rows: [{ n: 1 }] }, true);
  const withProgress = JSON.parse(append.body);
  withProgress.params._meta = { progressToken: 1 };
  const plain = fetch(server.url, append);
  const streamed = fetch(server.url, { ...append, body: JSON.stringify(withProgress) });
  for (let iteration = 0; iteration < 20; iteration++) await server.getStatus(token);

  server.child.kill("SIGTERM");
  await waitUntil(() => server.log.some(({ event }) => event === "stopping"));
  await assert.rejects(server.post(token));
  unlock.resolve();
  await lockHolder;
  for (const response of [await plain, await streamed]) {
    assert.equal(parseLastMessage(await response.text()).result.structuredContent.data.appended, 1);
  }
  assert.equal((await server.ended).code, 0);
  assert.deepEqual([server.log.at(-1).event, server.log.at(-1).finished], ["stopped", true]);
  assert.equal((await local.run("count_rows", { sheet: "notes" })).data.count, 2);
}, Deno.build.os === "windows");

const ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";

testWithEnvironment(
  "a slow call is answered, and is cancelled if its client disconnects",
  async (environment) => {
    const token = await createTestToken(environment, "agent");
    const [strict, longTimeoutServer] = [
      await TestServer.start(environment, ["--sql-timeout", "1.2"]),
      await TestServer.start(environment, ["--sql-timeout", "600"]),
    ];
    const args = { sql: ENDLESS + " ".repeat(5000) };
    await Promise.all([false, true].map(async (legacy) => {
      await (await strict.connectClient(token, legacy)).fails("run_sql", args, "refused", /timeout/);
    }));

    await Promise.all([false, true].flatMap((legacy) =>
      [undefined, 1].map(async (progressToken) => {
        const request = buildToolRequest(token, "kardex_run_sql", args, legacy);
        const message = JSON.parse(request.body);
        message.params._meta = { ...message.params._meta, progressToken };
        const options = { ...request, body: JSON.stringify(message), signal: AbortSignal.timeout(500) };
        await assert.rejects(fetch(longTimeoutServer.url, options).then((response) => response.text()));
      })
    ));
    await waitUntil(() => longTimeoutServer.log.filter(({ rpc }) => rpc === "tools/call").length === 4);
    await waitUntil(() => !HAS_PROC || listChildProcesses(longTimeoutServer.child.pid).length === 0);
  },
);

Deno.test(
  "the stdio server loads nothing of the HTTP server",
  { ignore: COMMAND !== Deno.execPath() },
  async () => {
    const args = ["info", "--json", "lib/cli/commands/serve.ts"];
    const { stdout } = await new Deno.Command(Deno.execPath(), { args, cwd: ROOT }).output();
    const { roots, modules } = JSON.parse(new TextDecoder().decode(stdout));
    const loaded = new Set<string>(roots);
    for (const specifier of loaded) {
      const { dependencies = [] } = modules.find((module: Json) => module.specifier === specifier) ?? {};
      for (const { code, isDynamic } of dependencies) if (code && !isDynamic) loaded.add(code.specifier);
    }
    assert.ok([...loaded].some((specifier) => specifier.endsWith("/mcp/stdio.ts")));
    assert.deepEqual([...loaded].filter((specifier) => /\/lib\/http\/|http\.ts$|jose/.test(specifier)), []);
  },
);
