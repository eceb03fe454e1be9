import assert from "node:assert/strict";
import { ENGINE } from "../../evals/harness/database.ts";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";

const createRange = (count: number) => [...Array(count).keys()];

testWithEnvironment(
  "eight processes started together on a new database each make 200 writes, and none is lost",
  async (environment) => {
    const clients = await Promise.all(
      createRange(8).map((n) => environment.connectClient({ name: `writer ${n}` })),
    );
    const created = await Promise.all(
      clients.map((client) =>
        client.call("create_sheet", { name: "log", columns: [{ name: "k" }], key_column: "k" })
      ),
    );
    assert.deepEqual(
      created.map((reply) => reply.error?.code ?? "ok").sort(),
      [...Array(7).fill("conflict"), "ok"],
    );

    const ops = await Promise.all(clients.map(async (client, n) => {
      const writerOps = [];
      for (const i of createRange(200)) {
        writerOps.push((await client.data("append_rows", { sheet: "log", rows: [{ k: `${n}-${i}` }] })).op);
      }
      return writerOps;
    }));
    assert.equal(new Set(ops.flat()).size, 1600);
    const { distinct_keys, groups } = await clients[0].data("count_rows", {
      sheet: "log",
      group_by: "_created_by",
    });
    assert.deepEqual([distinct_keys, groups.map(({ count }) => count)], [1600, Array(8).fill(200)]);
    assert.equal((await environment.run(["check"])).code, 0);
  },
);

testWithEnvironment("version-checked increments of one counter add up exactly", async (environment) => {
  const clients = await Promise.all(createRange(4).map(() => environment.connectClient()));
  await clients[0].createSheet("counter", { n: "integer" }, [{ n: 0 }]);
  await Promise.all(clients.map(async (client) => {
    let [row] = await client.rows("counter");
    for (let done = 0; done < 50;) {
      const reply = await client.call("update_row", {
        sheet: "counter",
        id: 1,
        values: { n: row.n + 1 },
        expected_version: row._version,
      });
      assert.ok(reply.ok || reply.error.code === "conflict", JSON.stringify(reply));
      done += Number(reply.ok);
      row = reply.data.row;
    }
  }));
  assert.deepEqual(await clients[0].rows("counter"), [{ _id: 1, _version: 201, n: 200 }]);
});

testWithClient(
  "parallel calls to one process all commit, and no read sees a partial batch",
  async (client) => {
    await client.createSheet("t", { n: "integer" });
    const replies = await Promise.all(
      createRange(120).map((i) =>
        i % 2
          ? client.data("count_rows", { sheet: "t", where: "n>=0" })
          : client.data("append_rows", { sheet: "t", rows: createRange(10).map((n) => ({ n })) })
      ),
    );
    assert.ok(replies.every((reply) => (reply.rows ?? reply.appended) % 10 === 0));
    assert.equal((await client.data("count_rows", { sheet: "t" })).rows, 600);
  },
);

testWithEnvironment(
  "after SIGKILL during writes, every acknowledged batch is stored, and no batch is partial",
  async (environment) => {
    const reader = await environment.connectClient();
    await reader.createSheet("t", { batch: "text", n: "integer" }, [], { key_column: "batch" });
    const acknowledged: string[] = [];
    for (const round of createRange(Number(Deno.env.get("KARDEX_KILL_ROUNDS") ?? 4))) {
      await Promise.all(
        createRange(3).map(async (writer) => {
          await using client = await environment.connectClient();
          for (let i = 0;; i++) {
            if (i === 2) setTimeout(() => Deno.kill(client.pid, "SIGKILL"), (round * 7 + writer * 13) % 40);
            const batch = `${round}/${writer}/${i}`;
            const reply = await client.call("append_rows", {
              sheet: "t",
              rows: createRange(200).map((n) => ({ batch, n })),
            }).catch(() => undefined);
            if (!reply) break;
            assert.ok(reply.ok, JSON.stringify(reply));
            acknowledged.push(batch);
          }
        }),
      );
    }
    const sql = "SELECT batch FROM t GROUP BY batch HAVING count(*) <> 200";
    assert.deepEqual((await reader.data("run_sql", { sql })).rows, []);
    assert.equal(
      (await reader.data("count_rows", { sheet: "t", where: { batch: acknowledged } })).rows,
      acknowledged.length * 200,
    );
    assert.equal((await environment.run(["check"])).code, 0);
  },
);

testWithEnvironment("the WAL stays bounded while five processes read and write", async (environment) => {
  const clients = await Promise.all(createRange(5).map(() => environment.connectClient()));
  await clients[0].createSheet("t", { text: "text" });
  let maxWalBytes = 0;
  await Promise.all(clients.map(async (client) => {
    for (const i of createRange(150)) {
      await client.ok("append_rows", { sheet: "t", rows: [{ text: String(i).repeat(60_000) }] });
      await client.ok("count_rows", { sheet: "t", where: { _version: 1 } });
      maxWalBytes = Math.max(maxWalBytes, Deno.statSync(`${environment.db}-wal`).size);
    }
  }));
  assert.ok(
    Deno.statSync(environment.db).size > 90e6 && maxWalBytes < 45e6,
    `the WAL reached ${maxWalBytes} bytes`,
  );
}, ENGINE !== "sqlite");
