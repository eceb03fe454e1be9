import assert from "node:assert/strict";
import * as fc from "fast-check";
import { fromCell, toCell } from "../../lib/mirror/cells.ts";
import { RateLimiter } from "../../lib/mirror/google/rate_limiter.ts";
import { COLUMN_DEFAULTS } from "../../lib/store/catalog/sheet.ts";
import { createBrokenResponse, createErrorResponse } from "../../evals/harness/fake_google/server.ts";
import { Tab } from "../../evals/harness/fake_google/tab.ts";
import { MirrorHarness, testWithMirror } from "./harness.ts";

testWithMirror(
  "a tab has a frozen header, notes, drop-downs and formats, and text stays text",
  async (harness) => {
    const tab = await harness.createMirroredSheet("orders", [
      { name: "Order code", description: "As printed" },
      { name: "status", options: ["open", "=paid"] },
      { name: "due", type: "date" },
      { name: "at", type: "datetime" },
      { name: "total", scale: 2 },
      { name: "rush", type: "boolean" },
      { name: "extra", type: "json" },
    ], [
      {
        order_code: "007",
        status: "open",
        due: "2026-09-30",
        at: "2026-09-30T18:00:00Z",
        total: 12.5,
        rush: true,
        extra: { a: 1 },
      },
      { order_code: '=HYPERLINK("x")', due: "1850-01-01" },
    ]);
    assert.deepEqual(tab.values(), [
      ["_id", "Order code", "status", "due", "at", "total", "rush", "extra"],
      [1, "007", "open", 46295, 46295.75, 12.5, true, '{"a":1}'],
      [2, '=HYPERLINK("x")', "", "1850-01-01"],
    ]);
    assert.equal(tab.cell(2, "Order code").formula, undefined);
    assert.equal(tab.frozenRows, 1);
    assert.equal(tab.cell(0, "Order code").note, "As printed");
    assert.deepEqual(tab.cell(50, "status").options, ["open", "=paid"]);
    assert.deepEqual(
      ["Order code", "due", "at", "total"].map((name) => tab.cell(50, name).numberFormat.type),
      [
        "TEXT",
        "DATE",
        "DATE_TIME",
        "NUMBER",
      ],
    );

    await harness.data("append_rows", { sheet: "orders", rows: Array(300).fill({ due: "2026-01-01" }) });
    await harness.sync();
    assert.equal(tab.cell(302, "due").numberFormat.type, "DATE");
    assert.deepEqual(
      harness.google.spreadsheet.tabs.filter((each) => !each.hidden).map(({ title }) => title),
      [
        "Sheet1",
        "orders",
      ],
    );
  },
);

testWithMirror(
  "10,000 appended rows, and then 10,000 updated ones, take at most 9 requests each",
  async (harness) => {
    const tab = await harness.createStockSheet();
    const captureRequests = async (tool: string, args: object) => {
      await harness.data(tool, { sheet: "stock", ...args });
      assert.equal((await harness.data("get_sync_status")).outbox.pending, 10_000);
      harness.restart();
      harness.google.calls.length = 0;
      await harness.sync();
      return harness.google.calls.length;
    };
    const rows = Array.from({ length: 10_000 }, (_, index) => ({
      item: `part ${index}`,
      qty: index,
      note: "new",
    }));
    assert.ok(await captureRequests("append_rows", { rows }) <= 9);
    const changes = rows.map((_, index) => ({
      _id: index + 4,
      ...(index % 2 ? { item: `piece ${index}` } : { qty: -index - 1 }),
      note: "old",
    }));
    assert.ok(
      await captureRequests("update_rows", { rows: changes, dry_run: false, expected_count: 10_000 }) <= 9,
    );
    assert.equal(tab.records().length, 10_003);
    assert.deepEqual(tab.records().at(-1), { _id: 10_003, item: "piece 9999", qty: 9999, note: "old" });
  },
);

testWithMirror(
  "repeated changes are merged, and a row added and deleted between syncs is never sent",
  async (harness) => {
    const tab = await harness.createStockSheet();
    for (let qty = 1; qty <= 5; qty++) await harness.update(2, { qty });
    assert.equal((await harness.data("get_sync_status")).outbox.pending, 1);
    await harness.data("append_rows", { sheet: "stock", rows: [{ item: "fleeting" }] });
    await harness.delete(4);
    harness.google.calls.length = 0;
    await harness.assertConverges(tab);
    const writes = harness.google.calls.flatMap(({ items }) => items).flatMap((request) =>
      request.updateCells ?? request.appendCells ?? []
    );
    assert.deepEqual(writes.map(({ rows }) => rows), [[{
      values: [{ userEnteredValue: { numberValue: 5 } }],
    }]]);
  },
);

testWithMirror("a delete, a merge and their undos are mirrored", async (harness) => {
  const tab = await harness.createStockSheet();
  const deleted = await harness.delete(2);
  await harness.assertConverges(tab);
  assert.deepEqual(tab.values()[2], [2]);
  await harness.data("undo", { op: deleted.op });
  await harness.assertConverges(tab);
  assert.deepEqual(tab.values()[2], [2, "nut", 20]);

  await harness.update(3, { note: "zinc" });
  const merged = await harness.data("merge_rows", {
    sheet: "stock",
    groups: [{ keep_id: 1, merge_ids: [3] }],
    dry_run: false,
  });
  await harness.assertConverges(tab);
  assert.deepEqual(tab.values().slice(1), [[1, "bolt", 10, "zinc"], [2, "nut", 20], [3]]);
  await harness.data("undo", { op: merged.op });
  await harness.assertConverges(tab);
});

testWithMirror(
  "columns that are added, renamed, retyped and dropped are mirrored, and a user's column is kept",
  async (harness) => {
    const tab = await harness.createStockSheet();
    tab.addColumn("mine", 2);
    tab.type(1, "mine", 20, "=D2*2");
    tab.patch(1, tab.column("qty"), { bold: true });
    await harness.data("add_column", {
      sheet: "stock",
      column: { name: "bin", options: ["A", "B"], default: "A" },
    });
    await harness.data("update_column", {
      sheet: "stock",
      column: "item",
      name: "part",
      description: "What it is",
    });
    await harness.data("update_column", { sheet: "stock", column: "qty", type: "text" });
    await harness.sync();
    assert.deepEqual(tab.values(true).slice(0, 2), [
      ["_id", "part", "mine", "qty", "note", "bin"],
      [1, "bolt", "=D2*2", "10", "", "A"],
    ]);
    assert.deepEqual(
      [tab.cell(0, "part").note, tab.cell(1, "qty").bold, tab.cell(1, "qty").numberFormat.type],
      ["What it is", true, "TEXT"],
    );

    tab.edit(2, { bin: "B" });
    const dropped = await harness.data("drop", { sheet: "stock", column: "bin", dry_run: false });
    await harness.sync();
    assert.deepEqual(tab.values().slice(0, 3), [
      ["_id", "part", "mine", "qty", "note"],
      [1, "bolt", 20, "10"],
      [2, "nut", "", "20"],
    ]);
    const [late] = await harness.data("list_conflicts");
    assert.deepEqual([late.kind, late.column, late.spreadsheet], ["overwritten", "bin", "B"]);
    await harness.data("resolve_conflict", { id: late.id, keep: "local" });

    await harness.data("undo", { op: dropped.op });
    tab.deleteColumn(2);
    await harness.assertConverges(tab);
  },
);

testWithMirror("a column that is dropped and added again under its name starts empty", async (harness) => {
  const tab = await harness.createStockSheet();
  await harness.data("drop", { sheet: "stock", column: "qty", dry_run: false });
  await harness.data("add_column", { sheet: "stock", column: { name: "qty" } });
  await harness.assertConverges(tab);
  assert.deepEqual(tab.records()[0], { _id: 1, item: "bolt" });
});

testWithMirror(
  "a sheet's rename, drop and undo are mirrored, and a user's tab title is kept",
  async (harness) => {
    const tab = await harness.createStockSheet();
    await harness.data("annotate", { sheet: "stock", name: "Ann's parts" });
    await harness.assertConverges(tab, "Ann's parts");
    assert.equal(tab.title, "Ann's parts");

    const { op } = await harness.data("drop", { sheet: "Ann's parts", dry_run: false });
    await harness.sync();
    assert.deepEqual([tab.title, tab.records()], ["(dropped) Ann's parts", []]);
    await harness.data("undo", { op });
    await harness.assertConverges(tab, "Ann's parts");
    assert.equal(tab.records().length, 3);

    tab.title = "Ours";
    await harness.data("annotate", { sheet: "Ann's parts", name: "stock" });
    await harness.assertConverges(tab);
    assert.equal(tab.title, "Ours");
  },
);

testWithMirror(
  "a user's tab of the same name is not modified, and unmirrored sheets are not sent",
  async (harness) => {
    const theirs = new Tab(7, "Stock", 5);
    theirs.type(0, 0, "mine");
    harness.google.spreadsheet.tabs.push(theirs);
    await harness.data("create_sheet", { name: "private", columns: [{ name: "secret" }] });
    const tab = await harness.createStockSheet();
    assert.deepEqual([tab.title, theirs.values()], ["stock (2)", [["mine"]]]);
    assert.doesNotMatch(JSON.stringify(harness.google.calls), /private|secret/);

    await harness.data("annotate", { sheet: "stock", mirror: false });
    await harness.update(1, { qty: 0 });
    await harness.sync();
    assert.equal(tab.records()[0].qty, 10);
    await harness.data("annotate", { sheet: "stock", mirror: true });
    await harness.assertConverges(tab);
  },
);

for (const outcome of ["lost", "late", "twice"]) {
  testWithMirror(`an append whose request or reply is ${outcome} is delivered once`, async (harness) => {
    const tab = await harness.createStockSheet();
    await harness.data("append_rows", { sheet: "stock", rows: [{ item: "screw" }] });
    let arrive: (() => Response) | undefined;
    harness.google.intercept = (call, handle) => {
      if (call.kind !== "update" || arrive) return handle();
      arrive = handle;
      if (outcome !== "late") handle();
      return outcome === "twice" ? handle() : createBrokenResponse();
    };
    await harness.mirror.sync();
    harness.restart();
    await harness.assertConverges(tab);
    assert.equal(arrive?.().status, 400);
    assert.equal(tab.records().length, 4);
  });
}

testWithMirror("a sync that loses its lease commits nothing", async (harness) => {
  const tab = await harness.createStockSheet();
  await harness.data("append_rows", { sheet: "stock", rows: [{ item: "screw" }] });
  harness.google.beforeNextWrite(async () => {
    const other = new MirrorHarness(harness.store, harness.google);
    assert.equal((await other.mirror.sync()).outcome, "busy");
    await harness.store.driver.write((tx) => tx.run("UPDATE _mirror SET lease_until = 0"));
    await other.sync();
  });
  assert.equal((await harness.mirror.sync()).outcome, "busy");
  await harness.assertConverges(tab);
  assert.equal(tab.records().length, 4);
});

testWithMirror(
  "the delay grows exponentially while Google fails, and syncing resumes afterwards",
  async (harness) => {
    const tab = await harness.createStockSheet();
    await harness.update(1, { qty: 1 });
    harness.google.intercept = () => createErrorResponse(503, "The service is currently unavailable.");
    const delays: number[] = [];
    for (let round = 0; round < 5; round++) {
      assert.equal((await harness.mirror.sync()).outcome, "failed");
      const [[schedule]] = await harness.store.driver.read((tx) =>
        tx.all<[string]>("SELECT schedule FROM _mirror")
      );
      delays.push(JSON.parse(schedule).restMs);
    }
    assert.ok(delays.every((rest, index) => index === 0 || rest > 1.4 * delays[index - 1]), String(delays));
    harness.google.intercept = undefined;
    await harness.assertConverges(tab);
  },
);

Deno.test("the rate limiter allows at most 60 requests in any minute", async () => {
  await fc.assert(
    fc.property(
      fc.array(fc.oneof(fc.constant(0), fc.nat(3000), fc.nat(90_000)), { minLength: 200 }),
      (gaps) => {
        const rateLimiter = new RateLimiter();
        let now = 0;
        const sent = [...gaps, ...Array(100).fill(0)].map((gap) =>
          now += gap + rateLimiter.reserve("read", now + gap)
        );
        return sent.every((position, index) => index < 60 || position - sent[index - 60] > 60_000);
      },
    ),
    { seed: 1, numRuns: 30 },
  );
});

Deno.test("a stored value round-trips through its cell", async () => {
  const instant = fc.date({ min: new Date("1000-01-01"), max: new Date("9999-12-31"), noInvalidDate: true })
    .map((date) => date.toISOString());
  const cases = fc.oneof(
    fc.tuple(fc.constant("datetime"), instant),
    fc.tuple(fc.constant("date"), instant.map((text) => text.slice(0, 10))),
    fc.tuple(fc.constant("text"), fc.string({ minLength: 1 })),
    fc.tuple(fc.constant("number"), fc.double({ min: 1e-9, max: 1e15, noNaN: true })),
    fc.tuple(fc.constant("boolean"), fc.constantFrom(0, 1)),
    fc.tuple(fc.constant("json"), fc.array(fc.string()).map((value) => JSON.stringify(value))),
  );
  await fc.assert(
    fc.property(cases, ([type, stored]) => {
      const column = { ...COLUMN_DEFAULTS, id: 1, name: "x", type };
      assert.equal(fromCell(toCell(stored, column), column), stored);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
