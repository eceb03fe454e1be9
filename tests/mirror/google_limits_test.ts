/** Google's restrictions on Tables, drop-downs, request size and cell count. */
import assert from "node:assert/strict";
import { createErrorResponse } from "../../evals/harness/fake_google/server.ts";
import { type MirrorHarness, testWithMirror } from "./harness.ts";

function getUpdateSizes({ google }: MirrorHarness): number[] {
  return google.calls.filter(({ items }) => items.some((request) => request.duplicateSheet)).map((
    { bytes },
  ) => bytes);
}

/** Appends about 600 kB of rows to the stock sheet, and clears the record of calls. */
async function appendLargeRows(harness: MirrorHarness): Promise<void> {
  const rows = Array.from({ length: 60 }, (_, index) => ({ item: `part ${index}`, note: "é".repeat(5000) }));
  await harness.data("append_rows", { sheet: "stock", rows });
  harness.google.calls.length = 0;
}

async function assertCurrent(harness: MirrorHarness): Promise<void> {
  await harness.sync();
  const { outbox, last_error } = await harness.data("get_sync_status");
  assert.deepEqual([outbox, last_error], [{ pending: 0, failed: 0 }, null]);
}

testWithMirror("rows are appended to a tab that was converted to a Table", async (harness) => {
  const columns = [
    { name: "stage", options: ["open"] },
    { name: "due", type: "date" },
    { name: "paid", type: "date" },
  ];
  const tab = await harness.createMirroredSheet("deals", columns);
  tab.convertToTable(["stage", "due"]);
  await harness.data("append_rows", { sheet: "deals", rows: Array(150).fill({ stage: "open" }) });
  await harness.assertConverges(tab, "deals");
  assert.equal(tab.records().length, 150);
  assert.equal(tab.cell(150, "paid").numberFormat.type, "DATE", "an untyped column is still formatted");
});

testWithMirror("a typed Table column can be renamed, retyped and dropped", async (harness) => {
  const tab = await harness.createStockSheet();
  tab.convertToTable(["item", "qty", "note"]);
  await harness.data("update_column", {
    sheet: "stock",
    column: "qty",
    name: "amount",
    type: "text",
    description: "Boxes",
  });
  await harness.data("drop", { sheet: "stock", column: "note", dry_run: false });
  await harness.assertConverges(tab);
  assert.deepEqual([tab.values()[0], tab.cell(0, "amount").note], [["_id", "item", "amount"], "Boxes"]);

  harness.google.calls.length = 0;
  await harness.update(1, { amount: "11" });
  await harness.assertConverges(tab);
  assert.equal(getUpdateSizes(harness).length, 1, "rejected styles are not sent again");
});

testWithMirror("the retries for rejected styles do not grow with the number of columns", async (harness) => {
  const names = Array.from({ length: 20 }, (_, index) => `c${index}`);
  const tab = await harness.createMirroredSheet("wide", names.map((name) => ({ name, options: ["a"] })));
  tab.convertToTable(names);
  await harness.data("append_rows", { sheet: "wide", rows: Array(150).fill({ c0: "a" }) });
  harness.google.calls.length = 0;
  await harness.assertConverges(tab, "wide");
  assert.ok(getUpdateSizes(harness).length <= 6);
});

testWithMirror("styles are dropped after a rejection that names no request", async (harness) => {
  harness.google.intercept = ({ items }, handle) =>
    items.some((request) => request.repeatCell) ? createErrorResponse(400, "Invalid argument.") : handle();
  await harness.assertConverges(await harness.createStockSheet());
});

testWithMirror("drop-down options that look like numbers, dates or booleans stay text", async (harness) => {
  const options = ["007", "1/2", "50%", "$5", "1e3", "May 5", "TRUE", "+1", "'quoted", "Tier 1", "open"];
  const tab = await harness.createMirroredSheet("codes", [
    { name: "code", options },
    { name: "ok", type: "boolean" },
  ]);
  assert.deepEqual([tab.cell(1, "code").options, tab.cell(1, "ok").options], [options, [true, false]]);
  const sent = JSON.stringify(harness.google.calls);
  assert.ok(sent.includes('"Tier 1"') && sent.includes('"open"'), "plain text is not quoted");
});

testWithMirror("scattered updates are sent in requests of at most 8 MB", async (harness) => {
  const columns = [..."abcdefg"].map((name) => ({ name, type: "integer" }));
  const rows = Array.from({ length: 7000 }, (_, index) => ({ b: index % 2 }));
  const tab = await harness.createMirroredSheet("wide", columns);
  for (let batch = 0; batch < 4; batch++) await harness.data("append_rows", { sheet: "wide", rows });
  await harness.sync();
  const values = { a: 1, c: 1, e: 1, g: 1 };
  await harness.data("update_rows", {
    sheet: "wide",
    where: { b: 1 },
    values,
    dry_run: false,
    expected_count: 14_000,
  });
  harness.google.calls.length = 0;
  await assertCurrent(harness);
  const sizes = getUpdateSizes(harness);
  assert.ok(sizes.length === 2 && sizes[0] > 7_000_000 && sizes[0] <= 8_000_000, String(sizes));
  assert.equal(tab.records().filter(({ g }) => g === 1).length, 14_000);
});

for (const status of [400, 413, 503]) {
  testWithMirror(
    `a large batch that fails with HTTP ${status} is halved, even across a restart`,
    async (harness) => {
      const tab = await harness.createStockSheet();
      await appendLargeRows(harness);
      if (status === 400) harness.google.maxRequestBytes = 200_000;
      else {
        harness.google.intercept = ({ bytes }, handle) =>
          bytes > 200_000 ? new Response("<html>", { status }) : handle();
      }
      let sentRowCount = 0;
      for (let attempt = 0; attempt < 3; attempt++) {
        harness.restart();
        await harness.mirror.sync();
        sentRowCount += harness.mirror.sentRowCount;
      }
      const [first, second, third, ...others] = getUpdateSizes(harness);
      assert.ok(second <= first / 2 && third <= second / 2 && others.every((size) => size <= 200_000));
      assert.deepEqual([sentRowCount, tab.records().length], [60, 63]);

      Object.assign(harness.google, { maxRequestBytes: Infinity, intercept: undefined });
      await appendLargeRows(harness);
      await assertCurrent(harness);
      assert.equal(getUpdateSizes(harness).length, 1, "the limit is reset once the tab is up to date");
    },
  );
}

testWithMirror("a new tab's first batch is halved too", async (harness) => {
  harness.google.maxRequestBytes = 200_000;
  const rows = Array(60).fill({ note: "é".repeat(5000) });
  const tab = await harness.createMirroredSheet("notes", [{ name: "note" }], rows);
  assert.deepEqual([tab.title, tab.records().length], ["notes", 60]);
});

testWithMirror("a single row over the size limit pauses its tab with Google's message", async (harness) => {
  await harness.createStockSheet();
  harness.google.maxRequestBytes = 20_000;
  await harness.update(1, { note: "x".repeat(30_000) });
  await harness.sync();
  assert.match((await harness.data("get_sync_status")).sheets[0].paused, /payload size exceeds/);
});

testWithMirror(
  "the cell limit is Google's own, and leaves capacity for the tab's snapshot",
  async (harness) => {
    const other = harness.google.spreadsheet.tabs[0];
    other.columnCount = 15_000_000 / other.rows.length;
    const tab = await harness.createStockSheet();
    await harness.assertConverges(tab);

    // 2,000 rows of 4 columns fit in the remaining 12,000 cells once, but not twice.
    other.columnCount = (20_000_000 - 12_000) / other.rows.length;
    await harness.data("append_rows", { sheet: "stock", rows: Array(2000).fill({ item: "more" }) });
    await harness.sync();
    assert.match(
      (await harness.data("get_sync_status")).sheets[0].paused,
      /Delete unused rows.*20000000 cells/,
    );
    assert.equal(tab.records().length, 3);

    other.columnCount = 1;
    await assertCurrent(harness);
    assert.equal(tab.records().length, 2003);
  },
);
