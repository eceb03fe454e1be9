import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";

testWithClient("a queue with expiring leases and a waiting worker", async (producer, environment) => {
  await producer.createSheet("tasks", {
    job: "text",
    owner: "text",
    lease_until: "datetime",
    done_at: "datetime",
  });
  const worker = await environment.connectClient();
  const claim = (client, owner: string, lease = "now+5m") =>
    client.data("update_rows", {
      sheet: "tasks",
      where: { done_at: null, $or: [{ lease_until: null }, { lease_until: { lt: "now" } }] },
      values: { owner, lease_until: lease },
      limit: 1,
      dry_run: false,
    });
  const finish = ({ _id, _version }) => ({
    sheet: "tasks",
    id: _id,
    values: { done_at: "now" },
    expected_version: _version,
  });

  const empty = await claim(worker, "worker 1");
  assert.deepEqual(empty.sample, []);
  const waiting = worker.data("history", {
    sheet: "tasks",
    since: empty.op,
    summary: true,
    wait_seconds: 50,
  });
  await producer.ok("append_rows", { sheet: "tasks", rows: [{ job: "send invoice" }] });
  assert.equal((await waiting)[0].action, "append_rows");

  const [expired] = (await claim(worker, "worker 1", "now-1m")).sample;
  const [current] = (await claim(producer, "worker 2")).sample;
  assert.deepEqual([current._id, current.owner], [expired._id, "worker 2"]);
  assert.deepEqual((await claim(worker, "worker 1")).sample, []);
  await worker.fails("update_row", finish(expired), "conflict");
  await producer.ok("update_row", finish(current));
});

testWithClient("one agent is rolled back, and a person's correction is kept", async (client) => {
  const invoices = [1, 2, 3].map((n) => ({ number: `INV-${n}`, status: "open" }));
  await client.createSheet("invoices", { number: "text", status: "text" }, invoices);
  const sheet = "invoices";
  const asAgent = { sheet, actor: "billing", dry_run: false };
  await client.ok("update_rows", {
    ...asAgent,
    where: { status: "open" },
    values: { status: "void" },
    expected_count: 3,
  });
  await client.ok("append_rows", {
    sheet,
    actor: "billing",
    rows: [{ number: "INV-1", status: "duplicate" }],
  });
  await client.ok("delete_rows", { ...asAgent, where: { _id: 3 }, expected_count: 1 });
  await client.ok("update_row", {
    sheet,
    actor: "ada",
    id: 2,
    values: { status: "paid" },
    expected_version: 2,
  });

  const since = "2001-01-01T09:00:00Z";
  assert.equal((await client.ok("history", { actor: "billing", since, summary: true })).total, 3);
  const preview = await client.data("undo", { by_actor: "billing", since, on_conflict: "skip" });
  assert.partialDeepStrictEqual(preview.skipped, [{ row_id: 2, column: "status", later_actor: "ada" }]);
  assert.equal((await client.rows(sheet)).at(-1).status, "duplicate");
  await client.ok("apply", { plan_id: preview.plan_id });
  assert.deepEqual(await client.column(sheet, "status"), ["open", "paid", "open"]);
});
