/** Three processes on one PostgreSQL, under load, while one is killed and the database crashes. */
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import type { Json } from "../../evals/harness/client.ts";
import { HAS_POSTGRES, startCluster } from "../../evals/harness/postgres.ts";
import { waitUntil } from "../../evals/harness/processes.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import {
  buildToolRequest,
  createTestToken,
  parseLastMessage,
  TestServer,
} from "../../evals/harness/http_server.ts";

const CLIENTS = 32;
const CALLS = 20_000;
const COUNTERS = 24;

testWithEnvironment(
  "nothing acknowledged is lost or doubled when a process dies and the database crashes",
  async (environment) => {
    const cluster = environment.cleanup.use(await startCluster());
    environment.db = cluster.url;
    const servers = await Promise.all([0, 1, 2].map(() => TestServer.start(environment)));
    const token = await createTestToken(environment, "fleet");
    const auditor = await servers[2].connectClient(token);
    await auditor.createSheet("events", { name: "text" }, [], { key_column: "name" });
    await auditor.createSheet("counters", { n: "integer" }, Array(COUNTERS).fill({ n: 0 }));

    let [calls, requestCount, retries] = [0, 0, 0];
    const ops: number[] = [];
    /** Retries as a client should: the same key, at whichever process is next. */
    async function call(tool: string, args: Json): Promise<Json> {
      const request = buildToolRequest(token, `kardex_${tool}`, args, ++calls % 2 === 0);
      for (let attempt = 0;; attempt++, retries++) {
        assert.ok(attempt < 2000, `${tool} was never answered`);
        const answer = await fetch(servers[requestCount++ % 3].url, request)
          .then(async (response) => ({ status: response.status, body: await response.text() }))
          .catch(() => undefined);
        assert.ok(!answer || [200, 503].includes(answer.status), answer?.body);
        const envelope = answer?.status === 200 && parseLastMessage(answer.body).result.structuredContent;
        if (envelope && envelope.error?.code !== "unavailable") return envelope;
        await setTimeout(20);
      }
    }
    /** Some acknowledged writes are sent again too, as if their replies had been lost. */
    async function write(tool: string, args: Json): Promise<Json> {
      const keyed = { ...args, idempotency_key: crypto.randomUUID() };
      const reply = await call(tool, keyed);
      if (!reply.ok) return reply;
      if (ops.push(reply.data.op) % 8 === 0) assert.deepEqual(await call(tool, keyed), reply);
      return reply;
    }

    const events = new Set<string>();
    const increments = Array(COUNTERS).fill(0);
    async function runClient(id: number): Promise<void> {
      for (let iteration = 0; calls < CALLS; iteration++) {
        const [name, counter] = [`${id}-${iteration}`, (id + iteration) % COUNTERS];
        const where = { sheet: "events", where: { name } };
        assert.equal((await write("append_rows", { sheet: "events", rows: [{ name }] })).data.appended, 1);
        events.add(name);
        assert.equal((await call("query_rows", where)).total, 1);
        assert.equal((await call("count_rows", where)).data.count, 1);

        const { row } = (await call("get_row", { sheet: "counters", id: counter + 1 })).data;
        const step = {
          sheet: "counters",
          id: row._id,
          values: { n: row.n + 1 },
          expected_version: row._version,
        };
        const { ok, error } = await write("update_row", step);
        if (ok) increments[counter]++;
        else assert.equal(error.code, "conflict");

        if (iteration % 5 !== 0) continue;
        assert.equal((await write("delete_rows", { ...where, dry_run: false, expected_count: 1 })).ok, true);
        events.delete(name);
      }
    }

    async function injectFailures(): Promise<void> {
      const waitForProgress = async (share: number) => {
        while (calls < CALLS * share) await setTimeout(5);
      };
      const isHealthy = async () =>
        (await fetch(servers[2].resolveUrl("/health")).then((response) => response.json())).ok;
      await waitForProgress(0.25);
      servers[0].child.kill("SIGKILL");
      servers[0] = await TestServer.start(environment);
      await waitForProgress(0.5);
      await cluster.stop("immediate");
      assert.equal(await isHealthy(), false);
      const { error } = await (await servers[2].post(token)).json();
      assert.deepEqual([error.code, /postgres/.test(error.message)], ["unavailable", false]);
      await cluster.start();
      await waitUntil(isHealthy);
      await waitForProgress(0.75);
      servers[1].child.kill("SIGTERM");
      assert.equal((await servers[1].ended).code, 0);
      servers[1] = await TestServer.start(environment);
    }

    try {
      await Promise.all([injectFailures(), ...Array.from({ length: CLIENTS }, (_, id) => runClient(id))]);
    } finally {
      calls = Infinity;
    }
    assert.ok(retries > 0);

    const stored: string[] = [];
    for (let offset = 0; offset !== null;) {
      const page = await auditor.ok("run_sql", {
        sql: "SELECT name FROM events ORDER BY _id",
        limit: 1000,
        offset,
      });
      stored.push(...page.data.rows.flat());
      offset = page.next_offset;
    }
    assert.deepEqual(stored.sort(), [...events].sort());
    assert.deepEqual(await auditor.column("counters", "n"), increments);
    // After the three that set things up, the log holds exactly the operations that were acknowledged.
    assert.deepEqual(ops.sort((a, b) => a - b), ops.map((_, index) => index + 4));
    assert.equal((await auditor.data("history", { limit: 1 }))[0].op, ops.at(-1));
    const { code, stdout, stderr } = await environment.run(["check"]);
    assert.equal(code, 0, stdout + stderr);
    for (const server of servers) assert.ok(!server.lines.join().includes(new URL(cluster.url).password));
  },
  !HAS_POSTGRES,
);
