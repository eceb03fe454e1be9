import assert from "node:assert/strict";
import { createErrorResponse } from "../../evals/harness/fake_google/server.ts";
import { type MirrorHarness, testWithMirror } from "./harness.ts";

async function listConflicts(harness: MirrorHarness) {
  await harness.sync();
  return await harness.data("list_conflicts");
}

testWithMirror(
  "user edits and new rows are coerced, versioned and attributed, and can be undone",
  async (harness) => {
    const tab = await harness.createStockSheet();
    tab.edit(1, { qty: "1,200", note: 42 });
    tab.addRow({ item: "screw", qty: 5 }, 2);
    await harness.update(1, { item: "hex bolt" });
    await harness.assertConverges(tab);
    assert.deepEqual(tab.records().slice(0, 2), [
      { _id: 1, item: "hex bolt", qty: 1200, note: "42" },
      { _id: 4, item: "screw", qty: 5 },
    ]);

    const { row, history: [edit] } = await harness.data("get_row", { sheet: "stock", id: 1 });
    assert.deepEqual([row._version, row._updated_by, edit.actor], [3, "spreadsheet", "spreadsheet"]);
    await harness.data("undo", { op: edit.op });
    await harness.assertConverges(tab);
    assert.equal(tab.records()[0].qty, 10);
  },
);

testWithMirror(
  "entered dates, booleans and options are coerced to the column type, and defaults apply",
  async (harness) => {
    const columns = [
      { name: "day", type: "date" },
      { name: "at", type: "datetime" },
      { name: "ok", type: "boolean" },
      { name: "stage", options: ["Open", "Won"], default: "Open" },
      { name: "sum", scale: 2 },
    ];
    const tab = await harness.createMirroredSheet("deals", columns);
    tab.addRow({ day: 46295, at: 46295.5, ok: true });
    tab.addRow({ day: "1 Oct 2026", ok: "no", stage: "won" });
    tab.type(2, "sum", 0.1 + 0.2, "=0.1+0.2");
    await harness.sync();
    assert.deepEqual(await harness.rows("deals"), [
      { _id: 1, day: "2026-09-30", at: "2026-09-30T12:00:00.000Z", ok: true, stage: "Open" },
      { _id: 2, day: "2026-10-01", ok: false, stage: "Won", sum: 0.3 },
    ]);
    assert.deepEqual(tab.values(true)[2], [2, 46296, "", false, "Won", "=0.1+0.2"]);
  },
);

testWithMirror(
  "a cell that both sides changed keeps the user's value until the conflict is resolved",
  async (harness) => {
    const tab = await harness.createStockSheet();
    for (const id of [1, 2, 3]) {
      tab.edit(id, { qty: 100 + id });
      await harness.update(id, { qty: 200 + id });
    }
    const open = await listConflicts(harness);
    const { id: _id, at: _at, reason: _reason, ...first } = open[0];
    assert.deepEqual(first, {
      kind: "both_changed",
      sheet: "stock",
      row_id: 1,
      column: "qty",
      base: 10,
      local: 201,
      spreadsheet: 101,
    });
    for (const [tool, args] of [["query_rows", {}], ["get_row", { id: 1 }]] as const) {
      assert.match((await harness.call(tool, { sheet: "stock", ...args })).warnings.join(), /conflict/, tool);
    }
    assert.match(
      (await harness.call("run_sql", { sql: "SELECT sum(qty) FROM Stock" })).warnings.join(),
      /3 open conflicts/,
    );
    const [[, , query]] = (await harness.data("query_rows", { sheet: "stock" })).rows;
    assert.match((await harness.call("find_rows", { query })).warnings.join(), /conflict/);

    await harness.update(1, { qty: 301, note: "still flows" });
    assert.equal((await listConflicts(harness)).length, 3);
    assert.deepEqual(tab.records()[0], { _id: 1, item: "bolt", qty: 101, note: "still flows" });

    assert.equal((await harness.call("resolve_conflict", { id: open[0].id })).error.code, "validation");
    assert.equal(
      (await harness.call("resolve_conflict", { id: open[2].id, value: "many" })).error.code,
      "validation",
    );
    await harness.data("resolve_conflict", { id: open[0].id, keep: "local" });
    await harness.data("resolve_conflict", { id: open[1].id, keep: "sheet", value: null });
    await harness.data("resolve_conflict", { id: open[2].id, value: "7" });
    assert.equal(
      (await harness.call("resolve_conflict", { id: open[0].id, keep: "sheet" })).error.code,
      "not_found",
    );
    await harness.assertConverges(tab);
    assert.deepEqual(tab.records().map(({ qty }) => qty), [301, 102, 7]);
    assert.deepEqual((await harness.call("query_rows", { sheet: "stock" })).warnings, []);
  },
);

testWithMirror(
  "a conflict id becomes invalid when the cell is edited again",
  async (harness) => {
    const tab = await harness.createStockSheet();
    tab.edit(1, { qty: 11 });
    await harness.update(1, { qty: 12 });
    const [shown] = await listConflicts(harness);
    tab.edit(1, { qty: 13 });
    const [now] = await listConflicts(harness);
    assert.deepEqual([now.base, now.spreadsheet], [10, 13]);
    assert.equal(
      (await harness.call("resolve_conflict", { id: shown.id, keep: "local" })).error.code,
      "not_found",
    );
  },
);

testWithMirror(
  "an invalid value is a conflict, which closes when the user corrects the cell",
  async (harness) => {
    const tab = await harness.createStockSheet();
    tab.edit(1, { qty: "a dozen", note: "valid" });
    tab.edit(2, { item: "" });
    tab.type(3, "note", "#REF! (Reference does not exist.)", "=Z9");
    const open = await listConflicts(harness);
    assert.deepEqual(open.map(({ kind, spreadsheet }: never) => [kind, spreadsheet]), [
      ["invalid_value", "a dozen"],
      ["invalid_value", null],
      ["invalid_value", "#REF! (Reference does not exist.)"],
    ]);
    assert.deepEqual((await harness.rows())[0], { _id: 1, item: "bolt", qty: 10, note: "valid" });
    assert.match(
      (await harness.call("resolve_conflict", { id: open[0].id, keep: "sheet" })).error.message,
      /not a number/,
    );

    tab.edit(1, { qty: 12 });
    tab.edit(2, { item: "nut" });
    tab.edit(3, { note: "" });
    await harness.assertConverges(tab);
    assert.equal((await harness.rows())[0].qty, 12);
  },
);

testWithMirror(
  "edits that violate a key or a reference become conflicts, and the other edits are merged",
  async (harness) => {
    const tab = await harness.createStockSheet({ key_column: "item", unique_key: true, key_match: "exact" });
    const uses = await harness.createMirroredSheet(
      "uses",
      [{ name: "part", references: "stock" }],
      [{ part: "washer" }],
    );
    tab.edit(1, { item: "nut", qty: 11 });
    tab.edit(2, { qty: 21 });
    tab.addRow({ item: "washer" });
    tab.addRow({ item: "screw" });
    uses.edit(1, { part: "rivet" });
    const open = await listConflicts(harness);
    assert.deepEqual(open.map(({ sheet, kind }: never) => `${sheet} ${kind}`).sort(), [
      "stock invalid_row",
      "stock invalid_value",
      "uses invalid_value",
    ]);
    assert.deepEqual(
      (await harness.rows()).map(({ item, qty }) => [item, qty]),
      [["bolt", 11], ["nut", 21], ["washer", 30], ["screw", undefined]],
    );
  },
);

testWithMirror(
  "an invalid new row is a conflict until it is completed, corrected, removed or rejected",
  async (harness) => {
    const tab = await harness.createStockSheet();
    for (const qty of [1, 2, 3, 4]) tab.addRow({ qty });
    const open = await listConflicts(harness);
    assert.deepEqual(open[0].spreadsheet, { item: null, qty: 1, note: null });
    assert.match(open[0].reason, /"item".*required/);

    tab.type(4, "item", "completed");
    await harness.data("resolve_conflict", { id: open[1].id, value: '{"item": "corrected"}' });
    await harness.data("resolve_conflict", { id: open[2].id, keep: "local" });
    tab.deleteRows(7);
    await harness.assertConverges(tab);
    const added = tab.records().slice(3).map(({ item, qty }) => [item, qty]);
    assert.deepEqual(added, [["completed", 1], ["corrected", 2]]);
  },
);

testWithMirror(
  "a row that a user deletes or clears stays stored until the conflict is resolved",
  async (harness) => {
    const tab = await harness.createStockSheet();
    tab.edit(3, { item: "", qty: "" });
    const [restorable] = tab.rows.splice(2, 1);
    tab.deleteRows(1);
    const open = await listConflicts(harness);
    assert.deepEqual(
      open.map(({ kind, spreadsheet }: never) => [kind, spreadsheet]),
      Array(3).fill(["deleted_in_sheet", null]),
    );
    assert.deepEqual([(await harness.rows()).length, tab.records()], [3, []]);

    tab.rows.splice(1, 0, restorable);
    await harness.data("resolve_conflict", {
      id: open.find(({ row_id }: never) => row_id === 1).id,
      keep: "sheet",
    });
    await harness.data("resolve_conflict", {
      id: open.find(({ row_id }: never) => row_id === 3).id,
      keep: "local",
    });
    await harness.assertConverges(tab);
    assert.deepEqual(tab.records().map(({ item }) => item), ["nut", "washer"]);
  },
);

testWithMirror("an edit of a row that is being deleted keeps the whole row in the tab", async (harness) => {
  const tab = await harness.createStockSheet();
  await harness.delete(2);
  harness.google.beforeNextWrite(() => tab.edit(2, { note: "keep this" }));
  const [conflict] = await listConflicts(harness);
  assert.deepEqual([conflict.kind, conflict.local], ["deleted_locally", null]);
  assert.deepEqual(tab.records()[1], { _id: 2, item: "nut", qty: 20, note: "keep this" });
  await harness.data("resolve_conflict", { id: conflict.id, keep: "sheet" });
  await harness.assertConverges(tab);
  assert.deepEqual(tab.records()[1], { _id: 4, item: "nut", qty: 20, note: "keep this" });
});

testWithMirror("an edit between kardex's read and its write is recorded and restored", async (harness) => {
  const tab = await harness.createStockSheet();
  await harness.update(1, { qty: 11 });
  harness.google.beforeNextWrite(() => tab.edit(1, { qty: 99 }));
  const [{ base, local, spreadsheet }] = await listConflicts(harness);
  assert.deepEqual([base, local, spreadsheet, tab.records()[0].qty], [10, 11, 99, 99]);
});

testWithMirror("writes misplaced by a concurrent sort or column insertion are repaired", async (harness) => {
  const tab = await harness.createStockSheet();
  await harness.update(1, { qty: 11 });
  harness.google.beforeNextWrite(() => tab.sort(tab.column("qty"), true));
  await harness.assertConverges(tab);

  await harness.update(2, { qty: 21 });
  await harness.data("append_rows", { sheet: "stock", rows: [{ item: "screw", qty: 1 }] });
  harness.google.beforeNextWrite(() => {
    tab.addColumn("mine", 2);
    tab.type(tab.find("_id", 2), "mine", 40, "=D3*2");
  });
  const [formula] = await listConflicts(harness);
  assert.deepEqual([formula.kind, formula.column, formula.spreadsheet], ["overwritten", "mine", "=D3*2"]);
  assert.deepEqual(
    tab.values().slice(1),
    [[3, "washer", "", 30], [2, "nut", 40, 21], [1, "bolt", "", 11], [4, "screw", "", 1]],
  );
  assert.deepEqual(await harness.data("history", { actor: "spreadsheet" }), []);
});

testWithMirror(
  "a title, moved columns, retyped headers, lost ids and a total change no data",
  async (harness) => {
    const tab = await harness.createStockSheet();
    tab.title = "Bob's list";
    tab.moveColumn(0, 3);
    tab.type(0, "item", " Item");
    tab.insertRows(0);
    tab.type(0, 0, "Stock, autumn");
    tab.edit(2, { _id: "" });
    tab.addRow({ " Item": "Total" });
    tab.type(5, "qty", 60, "=SUM(B3:B5)");
    await harness.update(3, { item: "spring" });
    assert.deepEqual(await listConflicts(harness), []);
    assert.deepEqual(tab.values(true), [
      ["Stock, autumn"],
      [" Item", "qty", "note", "_id"],
      ["bolt", 10, "", 1],
      ["nut", 20, "", 2],
      ["spring", 30, "", 3],
      ["Total", "=SUM(B3:B5)"],
    ]);
    assert.equal((await harness.rows()).length, 3);
  },
);

testWithMirror(
  "a number above the header is not an id, and a lookup in a new row does not make it a total",
  async (harness) => {
    const tab = await harness.createStockSheet();
    tab.insertRows(0);
    tab.type(0, 0, 2);
    tab.addRow({ item: "looked up" });
    tab.type(5, "qty", 7, "=VLOOKUP(B6, H2:I9, 2)");
    await harness.update(2, { qty: 21 });
    await harness.assertConverges(tab);
    assert.deepEqual([tab.values()[0], tab.records().length], [[2], 4]);
  },
);

testWithMirror(
  "a number that the spreadsheet rounds to 15 digits is not an edit",
  async (harness) => {
    const tab = await harness.createMirroredSheet("ratios", [{ name: "x", type: "number" }], [{ x: 1 / 3 }]);
    tab.edit(1, { x: 0.333333333333333 });
    await harness.sync();
    assert.deepEqual(
      [await harness.rows("ratios"), tab.records()[0].x],
      [[{ _id: 1, x: 1 / 3 }], 0.333333333333333],
    );
  },
);

testWithMirror(
  "undoing a column drop restores its values after a user deleted the column",
  async (harness) => {
    const tab = await harness.createStockSheet();
    const { op } = await harness.data("drop", { sheet: "stock", column: "qty", dry_run: false });
    tab.deleteColumn(tab.column("qty"));
    await harness.assertConverges(tab);
    await harness.data("undo", { op });
    await harness.assertConverges(tab);
    assert.equal(tab.records()[0].qty, 10);
  },
);

testWithMirror(
  "a user-entered id is replaced, even if it equals the next row id",
  async (harness) => {
    const tab = await harness.createStockSheet();
    tab.addRow({ _id: 4, item: "theirs" });
    await harness.data("append_rows", { sheet: "stock", rows: [{ item: "ours" }] });
    await harness.assertConverges(tab);
    assert.deepEqual((await harness.rows()).slice(3), [{ _id: 4, item: "ours" }, { _id: 5, item: "theirs" }]);
  },
);

testWithMirror(
  "an ambiguous layout pauses only its tab, reports the cause, and resumes when corrected",
  async (harness) => {
    const tab = await harness.createStockSheet();
    const other = await harness.createMirroredSheet("other", [{ name: "n", type: "integer" }], [{ n: 0 }]);
    const disruptions: [RegExp, () => void][] = [
      [/Rows 2 and 5 have the same _id, 1/, () => tab.addRow({ _id: 1, item: "pasted" })],
      [/header "qty" is missing/, () => tab.type(0, "qty", "amount")],
      [/header "_id" is missing/, () => tab.type(0, "_id", "")],
      [/Two columns have the header "qty"/, () => tab.type(0, "note", "qty")],
      [/above the header/, () => tab.moveRow(0, 2)],
      [/left out the _id column/, () => [1, 2, 3].forEach((row) => tab.type(row, "_id", 4 - row))],
    ];
    for (const [round, [reason, muddle]] of disruptions.entries()) {
      const undo = tab.checkpoint();
      muddle();
      const disrupted = tab.values();
      await harness.update(2, { note: `round ${round}` });
      await harness.update(1, { n: round + 1 }, "other");
      const stored = await harness.rows();
      await harness.sync();
      const { last_error, outbox, sheets } = await harness.data("get_sync_status");
      assert.match(last_error, reason);
      assert.deepEqual([outbox, sheets[1]], [{ pending: 1, failed: 1 }, { sheet: "other", pending: 0 }]);
      assert.deepEqual(
        [tab.values(), await harness.rows(), other.records()[0].n],
        [disrupted, stored, round + 1],
      );
      undo();
      await harness.assertConverges(tab);
    }
  },
);

testWithMirror("edits of an archived sheet become conflicts", async (harness) => {
  const tab = await harness.createStockSheet();
  await harness.data("annotate", { sheet: "stock", status: "archived" });
  tab.edit(1, { qty: 0 });
  const [{ id, reason }] = await listConflicts(harness);
  assert.match(reason, /archived/);
  assert.equal((await harness.call("resolve_conflict", { id, keep: "sheet" })).error.code, "refused");
});

testWithMirror("a scoped token sees no status or conflicts of other sheets", async (harness) => {
  const tab = await harness.createStockSheet();
  await harness.createMirroredSheet("other", [{ name: "n" }]);
  tab.edit(1, { qty: "many" });
  const [{ id }] = await listConflicts(harness);
  tab.addRow({ _id: 1, item: "pasted" });
  await harness.update(2, { qty: 0 });
  await harness.sync();

  const limited = { actor: "bot", token: "t", sheetIds: new Set([2]) };
  const { data } = await harness.call("get_sync_status", {}, limited);
  assert.deepEqual(
    [data.conflicts, data.last_error, data.outbox, data.sheets.length],
    [0, null, {
      pending: 0,
      failed: 0,
    }, 1],
  );
  harness.google.intercept = () => createErrorResponse(400, "Unable to parse range: 'stock'");
  await harness.mirror.sync();
  assert.match((await harness.data("get_sync_status")).last_error, /stock/);
  assert.match(
    (await harness.call("get_sync_status", {}, limited)).data.last_error,
    /^The mirror is failing[^']*$/,
  );
  assert.equal((await harness.call("list_conflicts", {}, limited)).total, 0);
  assert.equal(
    (await harness.call("resolve_conflict", { id, keep: "local" }, limited)).error.code,
    "not_found",
  );
  assert.equal(
    (await harness.call("resolve_conflict", { id, keep: "local" }, { actor: "bot", readOnly: true })).error
      .code,
    "read_only",
  );
});

testWithMirror(
  "a new row with a running balance, a share or a sequence number is not a total",
  async (harness) => {
    const columns = ["n", "amount", "balance"].map((name) => ({ name, type: "number" }));
    const tab = await harness.createMirroredSheet("ledger", columns, [{ n: 1, amount: 5, balance: 5 }]);
    tab.addRow({ n: 2, amount: 7 });
    tab.type(2, "balance", 12, "=SUM(C$2:C3)");
    tab.addRow({ amount: 8 });
    tab.type(3, "n", 3, "=MAX(B2:B3)+1");
    tab.addRow({ n: 4, amount: 20 });
    tab.type(4, "balance", 0.5, "=C5/SUM(C:C)");
    await harness.assertConverges(tab, "ledger");
    assert.deepEqual((await harness.rows("ledger")).map(({ n }) => n), [1, 2, 3, 4]);
  },
);

testWithMirror(
  "checkboxes and formulas that are filled down create no rows until one has data",
  async (harness) => {
    const columns = [{ name: "task" }, { name: "done", type: "boolean" }, { name: "cost", type: "number" }];
    const tab = await harness.createMirroredSheet("tasks", columns, [{ task: "plan", done: true }]);
    for (let index = 2; index < 20; index++) {
      tab.type(index, "done", false);
      tab.type(index, "cost", index % 2 ? 0 : "#N/A", `=VLOOKUP(B${index + 1}, Rates!A:B, 2)`);
    }
    tab.type(3, "task", "build");
    assert.deepEqual(await listConflicts(harness), []);
    assert.deepEqual(await harness.rows("tasks"), [
      { _id: 1, task: "plan", done: true },
      { _id: 2, task: "build", done: false, cost: 0 },
    ]);
  },
);

testWithMirror("a new row's value in a column that is being dropped is recorded", async (harness) => {
  const tab = await harness.createStockSheet();
  tab.addRow({ item: "pin", qty: 41 });
  await harness.data("drop", { sheet: "stock", column: "qty", dry_run: false });
  const [{ kind, row_id, column, spreadsheet }] = await listConflicts(harness);
  assert.deepEqual([kind, row_id, column, spreadsheet], ["overwritten", 4, "qty", 41]);
});

testWithMirror(
  "a header cleared by a misplaced write is restored in a tab with no rows",
  async (harness) => {
    const columns = ["a", "b", "c", "d"].map((name) => ({ name }));
    const tab = await harness.createMirroredSheet("wide", columns, [{ a: "1", b: "2", c: "3", d: "4" }]);
    await harness.delete(1, "wide");
    harness.google.beforeNextWrite(() => {
      tab.deleteRows(1);
      tab.insertRows(0);
    });
    await harness.assertConverges(tab, "wide");
    assert.deepEqual(tab.values(), [[], ["_id", "a", "b", "c", "d"]]);
  },
);

testWithMirror(
  "formulas are kept, and literal values are rewritten in canonical form",
  async (harness) => {
    const columns = [{ name: "code" }, { name: "qty", type: "integer" }, { name: "stage", options: ["Won"] }];
    const tab = await harness.createMirroredSheet("deals", columns, [{ code: "a" }, { code: "b" }]);
    tab.type(1, "code", 42, "=6*7");
    tab.type(1, "qty", "12", '=LEFT("12 boxes", 2)');
    tab.type(1, "stage", "won", '=LOWER("WON")');
    tab.edit(2, { code: 42, qty: "12", stage: "won" });
    tab.addRow({ qty: 1 });
    tab.type(3, "code", true, "=1<2");
    await harness.sync();
    const stored = { code: "42", qty: 12, stage: "Won" };
    assert.deepEqual(await harness.rows("deals"), [
      { _id: 1, ...stored },
      { _id: 2, ...stored },
      { _id: 3, code: "TRUE", qty: 1 },
    ]);
    assert.deepEqual(tab.values(true).slice(1), [
      [1, "=6*7", '=LEFT("12 boxes", 2)', '=LOWER("WON")'],
      [2, "42", 12, "Won"],
      [3, "=1<2", 1],
    ]);

    tab.type(1, "code", 43, "=6*7");
    await harness.update(1, { qty: 13 }, "deals");
    assert.deepEqual(await listConflicts(harness), []);
    assert.equal((await harness.rows("deals"))[0].code, "43");
    assert.deepEqual(tab.values(true)[1], [1, "=6*7", 13, '=LOWER("WON")']);
  },
);

for (const synced of ["before", "after"]) {
  testWithMirror(
    `a cell's conflict can be resolved ${synced} its row's deletion is synced`,
    async (harness) => {
      const tab = await harness.createStockSheet();
      for (const id of [1, 2, 3]) {
        tab.edit(id, { qty: 100 + id });
        await harness.update(id, { qty: 200 + id });
      }
      await harness.sync();
      for (const id of [1, 2, 3]) await harness.delete(id);
      if (synced === "after") await harness.sync();
      const [bolt, nut, washer] = await harness.data("list_conflicts");
      assert.match(bolt.reason, /row has since been deleted/);

      const { warnings } = await harness.call("resolve_conflict", { id: bolt.id, keep: "sheet" });
      assert.match(warnings.join(), /Row 1 .* row 4/);
      await harness.data("resolve_conflict", { id: nut.id, value: "7" });
      await harness.data("resolve_conflict", { id: washer.id, keep: "local" });
      await harness.assertConverges(tab);
      assert.deepEqual(tab.records(), [{ _id: 4, item: "bolt", qty: 101 }, { _id: 5, item: "nut", qty: 7 }]);
    },
  );
}

testWithMirror(
  "a deleted row that a cell resolution reinserts keeps its other conflicts",
  async (harness) => {
    const tab = await harness.createStockSheet();
    tab.edit(1, { qty: "many", note: "theirs" });
    await harness.update(1, { note: "ours" });
    const [, note] = await listConflicts(harness);
    await harness.delete(1);
    await harness.data("resolve_conflict", { id: note.id, keep: "sheet" });
    const [qty] = await listConflicts(harness);
    assert.deepEqual([qty.row_id, qty.local, qty.spreadsheet], [4, 10, "many"]);
    assert.deepEqual(tab.records()[0], { _id: 4, item: "bolt", qty: "many", note: "theirs" });
  },
);

testWithMirror("a cell's conflict on a row that both sides deleted reinserts nothing", async (harness) => {
  const tab = await harness.createStockSheet();
  tab.edit(1, { qty: "many" });
  await harness.sync();
  await harness.delete(1);
  tab.deleteRows(1);
  const [{ id }] = await listConflicts(harness);
  assert.equal((await harness.call("resolve_conflict", { id, value: "7" })).error.code, "not_found");
  await harness.data("resolve_conflict", { id, keep: "sheet" });
  await harness.assertConverges(tab);
  assert.equal(tab.records().length, 2);
});

testWithMirror(
  "multi_select, email, url and duration cells round-trip, and invalid ones conflict",
  async (harness) => {
    const columns = [
      { name: "tags", type: "multi_select", options: ["vip", "new"] },
      ...["email", "url", "duration"].map((type) => ({ name: type, type })),
    ];
    const row = {
      tags: ["vip", "new"],
      email: "Ann@example.com",
      url: "https://example.com",
      duration: "12:00:00",
    };
    const tab = await harness.createMirroredSheet("leads", columns, [row]);
    assert.deepEqual(tab.values()[1], [1, "vip, new", row.email, row.url, 0.5]);
    tab.edit(1, { tags: "new", email: "not an address", duration: 1.25 });
    assert.deepEqual((await listConflicts(harness)).map(({ column }: never) => column), ["email"]);
    assert.deepEqual(await harness.rows("leads"), [{ _id: 1, ...row, tags: ["new"], duration: "30:00:00" }]);
  },
);
