import assert from "node:assert/strict";
import * as fc from "fast-check";
import { TestEnvironment, testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";
import { openShop } from "./support.ts";

const step = (tool, args) => ({ tool, args });
const append = (sheet, ...rows) => step("append_rows", { sheet, rows });
const createOrders = step("kardex_create_sheet", {
  name: "orders",
  key_column: "no",
  columns: [{ name: "no", type: "integer" }, { name: "sku", references: "stock" }],
});

testWithClient("recipe: an order, its lines and the stock change together or not at all", async (client) => {
  const checks = [{ name: "in_stock", expression: "qty >= 0" }];
  await client.createSheet("stock", { sku: "text", qty: "integer" }, [{ sku: "bolt", qty: 5 }], {
    key_column: "sku",
    unique_key: true,
    checks,
  });
  await client.createSheet("orders", { no: "text" }, [], { key_column: "no", unique_key: true });
  await client.createSheet("lines", {
    order_no: { references: "orders" },
    sku: { references: "stock" },
    qty: "integer",
  });
  const placeOrder = (no) => ({
    steps: [
      append("orders", { no }),
      step("update_rows", {
        sheet: "stock",
        where: { sku: "bolt" },
        set: { qty: "qty - 3" },
        expected_count: 1,
      }),
      append("lines", { order_no: no, sku: "bolt", qty: 3 }),
    ],
    dry_run: false,
    idempotency_key: no,
  });
  const readState = async () => [
    await client.column("orders", "no"),
    await client.column("lines", "qty"),
    await client.column("stock", "qty"),
  ];

  const first = await client.data("batch", placeOrder("A1"));
  assert.deepEqual(await client.data("batch", placeOrder("A1")), first);
  await client.fails("batch", placeOrder("A2"), "validation", { step: 1, row_id: 1 });
  assert.deepEqual(await readState(), [["A1"], [3], [2]]);
  await client.ok("undo", { op: first.op });
  assert.deepEqual(await readState(), [[], [], [5]]);
});

testWithEnvironment(
  "steps see earlier steps, and constraints are checked at the end",
  async (environment) => {
    const { agent } = await openShop(environment);
    const { op, steps } = await agent.data("batch", {
      dry_run: false,
      steps: [
        createOrders,
        append("orders", { no: 1, sku: "c" }),
        append("stock", { sku: "c" }),
        step("add_column", { sheet: "stock", column: { name: "bin", default: "A" } }),
        step("update_row", { sheet: "stock", id: 3, values: { sku: "d", qty: 1 }, expected_version: 2 }),
        step("update_rows", { sheet: "orders", where: { sku: "d" }, values: { no: 2 }, expected_count: 1 }),
      ],
    });
    assert.deepEqual(steps.map((data) => data.op), new Array(6).fill(op));
    assert.deepEqual(await agent.rows("orders"), [[2, "d"]]);

    const deleteParent = step("delete_rows", { sheet: "stock", where: { sku: "d" }, expected_count: 1 });
    const deleteChild = step("delete_rows", { sheet: "orders", where: { no: 2 }, expected_count: 1 });
    await agent.data("batch", { steps: [deleteParent, deleteChild], dry_run: false });
    assert.deepEqual(await agent.rows("orders"), []);
  },
);

testWithEnvironment("an error names its step, and nothing is written", async (environment) => {
  const { agent } = await openShop(environment);
  await agent.data("batch", { steps: [createOrders, append("orders", { no: 1, sku: "a" })] });
  const valid = append("stock", { sku: "z", qty: 1 });
  const cases = [
    [append("stock", { sku: "c", qty: "many" }), { reason: "invalid_value", column: "qty", row_index: 0 }],
    [append("stock", { sku: "c", qty: 1 }, { sku: "d" }), { reason: "value_required", row_index: 1 }],
    [append("orders", { no: 2, sku: "nope" }), { reason: "reference_not_found" }],
    [step("update_row", { sheet: "stock", id: 2, values: { sku: "z" }, expected_version: 1 }), {
      reason: "duplicate_key",
    }],
    [step("update_row", { sheet: "stock", id: 2, values: { qty: 1 }, expected_version: 9 }), {
      reason: "version_mismatch",
    }],
    [step("delete_rows", { sheet: "stock", where: { sku: "a" }, expected_count: 1 }), {
      reason: "row_referenced",
    }],
    [step("delete_rows", { sheet: "stock", where: { sku: "b" } }), { reason: "expected_count_required" }],
    [step("update_rows", { sheet: "stock", sql: "SELECT _id, 0 AS qty FROM stock" }), {
      reason: "sql_after_write",
    }],
    [step("undo", { op: 1 }), { reason: "invalid_step_tool" }],
    [step("query_rows", { sheet: "stock" }), { reason: "invalid_step_tool" }],
    [step("drop", { sheet: "orders", dry_run: false }), { reason: "invalid_step_argument" }],
    [step("append_rows", { shet: "stock" }), { code: "validation" }],
  ];
  for (const [invalid, expected] of cases) {
    const steps = [valid, invalid, append("stock", { sku: "y", qty: 1 })];
    await agent.fails("batch", { steps, dry_run: false }, { ...expected, step: 1 });
  }
  await agent.fails("batch", { steps: new Array(101).fill(valid) }, { reason: "invalid_step_count" });
  assert.deepEqual(await agent.rows("stock"), [["a", -1], ["b", 5]]);
});

testWithEnvironment(
  "a batch is a dry run if any step would be, and its plan applies",
  async (environment) => {
    const { agent } = await openShop(environment);
    const preview = await agent.data("batch", {
      steps: [
        createOrders,
        append("stock", { sku: "c", qty: 1 }),
        step("update_rows", { sheet: "stock", where: { sku: "c" }, set: { qty: "qty + 1" } }),
      ],
    });
    assert.deepEqual([preview.dry_run, preview.op, preview.steps[1].op], [true, null, null]);
    assert.equal((await agent.rows("stock")).length, 2);

    // Other writes shift the ids of the new sheet and row, which a plan does not compare.
    await agent.data("batch", {
      steps: [
        step("create_sheet", { name: "notes", columns: [{ name: "text" }] }),
        append("stock", { sku: "x", qty: 0 }),
      ],
    });
    await agent.data("apply", { plan_id: preview.plan_id });
    assert.deepEqual((await agent.rows("stock")).at(-1), ["c", 2]);
  },
);

const sku = fc.constantFrom("a", "b", "c", "d");
const qty = fc.integer({ min: -2, max: 9 });
const randomStep = fc.oneof(
  fc.tuple(sku, qty).map(([sku, qty]) =>
    step("append_rows", { sheet: "stock", rows: [{ sku, qty }], on_duplicate: "update" })
  ),
  fc.tuple(qty, sku).map(([no, sku]) => append("orders", { no, sku })),
  fc.tuple(sku, sku).map(([from, to]) =>
    step("update_rows", { sheet: "stock", where: { sku: from }, values: { sku: to }, limit: 9 })
  ),
  qty.map((gte) =>
    step("update_rows", { sheet: "stock", where: { qty: { gte } }, set: { qty: "qty * 2 + 1" }, limit: 9 })
  ),
  sku.map((sku) => step("delete_rows", { sheet: "stock", where: { sku }, expected_count: 1 })),
  sku.map((sku) => step("delete_rows", { sheet: "orders", where: { sku }, expected_count: 1 })),
  qty.map((value) =>
    step("add_column", { sheet: "orders", column: { name: "extra", type: "integer", default: value } })
  ),
  fc.constant(step("update_column", { sheet: "orders", column: "extra", type: "text" })),
  fc.constant(step("drop", { sheet: "orders", column: "extra" })),
);

Deno.test({
  name: "a batch equals its steps run one by one, and its undo restores the earlier state",
  sanitizeResources: false,
  sanitizeOps: false,
}, async () => {
  await using first = await TestEnvironment.create();
  await using second = await TestEnvironment.create();
  const [single, batched] = [(await openShop(first)).agent, (await openShop(second)).agent];
  for (const client of [single, batched]) await client.data("batch", { steps: [createOrders] });
  const readState = async (client) => [await client.rows("stock"), await client.rows("orders")];
  const rounds = await fc.sample(fc.array(randomStep, { minLength: 2, maxLength: 8 }), {
    seed: 17,
    numRuns: Number(Deno.env.get("KARDEX_FUZZ_RUNS") ?? 40),
  });
  for (const candidates of rounds) {
    const steps = [];
    for (const { tool, args } of candidates) {
      const hasDryRun = ["update_rows", "delete_rows", "drop"].includes(tool);
      if ((await single.run(tool, { ...args, ...(hasDryRun && { dry_run: false }) })).ok) {
        steps.push({ tool, args });
      }
    }
    if (steps.length === 0) continue;
    const before = await readState(batched);
    const { op } = await batched.data("batch", { steps, dry_run: false });
    assert.deepEqual(await readState(batched), await readState(single), JSON.stringify(steps));
    const undo = await batched.data("undo", { op });
    assert.deepEqual(await readState(batched), before, JSON.stringify(steps));
    await batched.data("undo", { op: undo.op });
    assert.deepEqual(await readState(batched), await readState(single), JSON.stringify(steps));
  }
});

testWithEnvironment("merge_rows finds duplicates in what earlier steps created", async (environment) => {
  const { agent } = await openShop(environment);
  const merge = (column) => step("merge_rows", { sheet: "notes", duplicates_by: [column] });
  const createNotes = step("create_sheet", { name: "notes", columns: [{ name: "text" }] });
  const duplicates = append("notes", { text: "Hello" }, { text: "hello" });
  await agent.data("batch", { steps: [createNotes, duplicates, merge("text")], dry_run: false });
  assert.deepEqual(await agent.rows("notes"), [["Hello"]]);

  // On PostgreSQL, ALTER TABLE blocks readers on other connections until the batch commits.
  const addColumn = step("add_column", { sheet: "notes", column: { name: "topic", default: "greeting" } });
  const steps = [addColumn, append("notes", { text: "Hi" }), merge("topic")];
  await agent.data("batch", { steps, dry_run: false });
  assert.deepEqual(await agent.rows("notes"), [["Hello", "greeting"]]);
});
