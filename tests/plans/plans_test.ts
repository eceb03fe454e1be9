import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { DELETE_NEGATIVE, openShop, setQuantity } from "./support.ts";

const CONFIRM = { ...DELETE_NEGATIVE, dry_run: false, expected_count: 1 };

testWithEnvironment(
  "a confirmation never deletes a row that its dry run did not show",
  async (environment) => {
    const { agent, connect } = await openShop(environment);
    const { plan_id, sample } = await agent.data("delete_rows", DELETE_NEGATIVE);
    assert.deepEqual(sample, [{ _id: 1, _version: 1, sku: "a", qty: -1, _after: null }]);
    const other = connect({ actor: "other" });
    await other.data("update_rows", setQuantity("a", 1));
    await other.data("update_rows", setQuantity("b", -1));

    const conflict = { code: "conflict", reason: "preview_outdated" };
    assert.match(
      (await agent.fails("delete_rows", CONFIRM, conflict)).message,
      /also delete row _id 2 of stock/,
    );
    await agent.fails("apply", { plan_id }, conflict);
    assert.equal((await agent.rows("stock")).length, 2);

    await agent.data("delete_rows", DELETE_NEGATIVE);
    await agent.data("delete_rows", CONFIRM);
    // The confirmation consumed the dry run, so now only expected_count applies.
    await other.data("update_rows", setQuantity("a", -7));
    await agent.data("delete_rows", CONFIRM);
  },
);

testWithEnvironment(
  "stdio agents with one name have their own dry runs, and share their plans",
  async (environment) => {
    const { agent } = await openShop(environment);
    const [first, second] = [
      await environment.connectClient({ name: "twin" }),
      await environment.connectClient({ name: "twin" }),
    ];
    await first.ok("delete_rows", DELETE_NEGATIVE);
    await agent.data("update_rows", setQuantity("a", 1));
    await agent.data("update_rows", setQuantity("b", -1));
    const { plan_id } = await second.data("delete_rows", DELETE_NEGATIVE);
    await first.fails("delete_rows", CONFIRM, "conflict", "preview_outdated");
    assert.equal((await first.data("apply", { plan_id })).matched, 1);
  },
);

testWithEnvironment("a plan applies once, for its own caller, within a day", async (environment) => {
  const { agent, connect, store } = await openShop(environment);
  const increment = { sheet: "stock", where: { sku: "b" }, set: { qty: "qty + 1" } };
  const { plan_id, sample } = await agent.data("update_rows", increment);
  assert.deepEqual([sample[0].qty, sample[0]._after], [5, { qty: 6 }]);
  const tomorrow = { ...store, clock: () => Date.now() + 25 * 3_600_000 };
  for (const client of [connect({ actor: "other" }), connect({ token: "t" }), connect({}, tomorrow)]) {
    const error = await client.fails("apply", { plan_id }, { reason: "plan_not_found" });
    assert.ok(error.message.includes(plan_id));
  }
  const [first, second] = await Promise.all([
    agent.data("apply", { plan_id }),
    agent.data("apply", { plan_id }),
  ]);
  assert.deepEqual([second, await agent.data("apply", { plan_id })], [first, first]);
  assert.deepEqual((await agent.rows("stock"))[1], ["b", 6]);
});

testWithEnvironment("a plan freezes its clock", async (environment) => {
  const { agent, connect, store } = await openShop(environment);
  await agent.data("add_column", { sheet: "stock", column: { name: "until", type: "datetime" } });
  const lease = {
    sheet: "stock",
    where: { $or: [{ until: null }, { until: { lt: "now" } }] },
    values: { until: "now+5m" },
  };
  const { plan_id, sample } = await agent.data("update_rows", lease);
  await connect({}, { ...store, clock: () => Date.now() + 3_600_000 }).data("apply", { plan_id });
  assert.equal((await agent.rows("stock"))[0][2], sample[0]._after.until);
});

testWithEnvironment("plans of drop, merge_rows and import notice what changed", async (environment) => {
  const { agent } = await openShop(environment);
  const path = join(environment.directory, "more.csv");
  Deno.writeTextFileSync(path, "sku,qty\nc,1\nd,2\n");
  const cases = [
    ["drop", { sheet: "stock" }, () => agent.data("update_rows", setQuantity("b", 6))],
    [
      "merge_rows",
      { sheet: "stock", groups: [{ keep_id: 1, merge_ids: [2] }] },
      () => agent.data("update_rows", setQuantity("b", 7)),
    ],
    [
      "import",
      { path, sheet: "stock", dry_run: true },
      () => Deno.writeTextFileSync(path, "sku,qty\nc,1\nd,3\n"),
    ],
  ];
  for (const [tool, args, change] of cases) {
    const outdated = await agent.data(tool, args);
    await change();
    await agent.fails("apply", { plan_id: outdated.plan_id }, { code: "conflict" });
    const { op } = await agent.data("apply", { plan_id: (await agent.data(tool, args)).plan_id });
    await agent.data("undo", { op });
  }
});

testWithEnvironment("a plan of more than 10,000 rows is exact too", async (environment) => {
  const { agent } = await openShop(environment);
  const path = join(environment.directory, "many.csv");
  Deno.writeTextFileSync(
    path,
    `sku,qty\n${Array.from({ length: 16_000 }, (_, index) => `k${index},7`).join("\n")}`,
  );
  await agent.data("apply", {
    plan_id: (await agent.data("import", { path, sheet: "stock", dry_run: true })).plan_id,
  });
  for (const [tool, args] of [["update_rows", { values: { qty: 8 } }], ["delete_rows", {}]]) {
    const call = { sheet: "stock", where: { _id: { gt: 2 } }, ...args };
    const outdated = await agent.data(tool, call);
    await agent.data("update_rows", setQuantity("k9000", 0));
    await agent.fails("apply", { plan_id: outdated.plan_id }, { reason: "preview_outdated" });
    assert.equal(
      (await agent.data("apply", { plan_id: (await agent.data(tool, call)).plan_id })).matched,
      16_000,
    );
  }
  assert.equal((await agent.rows("stock")).length, 2);
});

testWithEnvironment(
  "under random other writes, apply makes the previewed changes or none",
  async (environment) => {
    const { agent, connect } = await openShop(environment);
    const other = connect({ actor: "other" });
    const qty = fc.integer({ min: 0, max: 5 });
    const upsert = fc.record({ sku: fc.constantFrom("a", "b", "c", "d", "e"), qty });
    const outcomes = new Set();
    for (
      const [lt, isDelete, rows] of await fc.sample(
        fc.tuple(qty, fc.boolean(), fc.array(upsert, { maxLength: 2 })),
        { seed: 5, numRuns: 80 },
      )
    ) {
      const call = { sheet: "stock", where: { qty: { lt } } };
      const { plan_id, sample } =
        await (isDelete
          ? agent.data("delete_rows", call)
          : agent.data("update_rows", { ...call, set: { qty: "qty + 2" } }));
      const writes = rows.map((row) =>
        other.data("append_rows", { sheet: "stock", rows: [row], on_duplicate: "update" })
      );
      const { ok, data, error } = await agent.run("apply", { plan_id });
      await Promise.all(writes);
      outcomes.add(ok);
      if (!ok) {
        assert.equal(error.code, "conflict");
        assert.equal(
          (await agent.data("history", { actor: "agent", since: (await Promise.all(writes))[0].op })).length,
          0,
        );
        continue;
      }
      const changes = (await agent.data("history", { op: data.op })).map((
        { row_id, before, after },
      ) => [row_id, before.qty, after?.qty]);
      assert.deepEqual(changes.reverse(), sample.map(({ _id, qty, _after }) => [_id, qty, _after?.qty]));
    }
    assert.equal(outcomes.size, 2);
  },
);

testWithEnvironment("a plan of merge_rows conflicts if another row would be kept", async (environment) => {
  const { agent } = await openShop(environment);
  await agent.data("create_sheet", { name: "people", columns: [{ name: "name" }] });
  await agent.data("append_rows", { sheet: "people", rows: ["Bo", "Al", "Al"].map((name) => ({ name })) });
  const { plan_id } = await agent.data("merge_rows", { sheet: "people", duplicates_by: ["name"] });
  const rows = [{ _id: 1, name: "Al" }, { _id: 2, name: "Bo" }];
  await agent.data("update_rows", { sheet: "people", rows, dry_run: false, expected_count: 2 });
  await agent.fails("apply", { plan_id }, { reason: "preview_outdated", row_id: 3 });
});
