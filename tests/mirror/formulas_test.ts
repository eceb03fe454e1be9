import assert from "node:assert/strict";
import { openStore } from "../../lib/store/context.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { MirrorHarness, startGoogle, testWithMirror } from "./harness.ts";

const addFormula = (harness, name, formula) =>
  harness.data("add_column", { sheet: "stock", column: { name, formula } });

/** Creates the mirrored sheet `stock` (sheet 1), with a rollup over `moves`, which is not mirrored. */
async function createStockWithRollup(harness) {
  const tab = await harness.createStockSheet({ key_column: "item", unique_key: true });
  const columns = [{ name: "item", references: "stock" }, { name: "change", type: "integer" }];
  await harness.data("create_sheet", { name: "moves", columns });
  await addFormula(harness, "level", "qty + sum(moves.change)");
  await harness.assertConverges(tab);
  return tab;
}

testWithMirror("a formula column follows edits, other sheets and its definition", async (harness) => {
  const tab = await createStockWithRollup(harness);
  const getLevels = () => tab.records().map(({ level }) => level);
  await harness.data("append_rows", { sheet: "moves", rows: [{ item: "nut", change: -5 }] });
  assert.equal((await harness.data("get_sync_status")).outbox.pending, 1);
  tab.edit(1, { qty: 11 });
  tab.addRow({ item: "screw", qty: 4, level: 30 });
  await harness.assertConverges(tab);
  assert.deepEqual(getLevels(), [11, 15, 30, 4]);

  await harness.data("update_column", { sheet: "stock", column: "level", formula: "qty * 2" });
  await harness.assertConverges(tab);
  assert.deepEqual(getLevels(), [22, 40, 60, 8]);
  await harness.data("drop", { sheet: "stock", column: "level", dry_run: false });
  await harness.assertConverges(tab);
});

testWithMirror(
  "a value typed over a formula is replaced, and reported only within scope",
  async (harness) => {
    const tab = await createStockWithRollup(harness);
    tab.edit(2, { level: 999 });
    await harness.sync();
    assert.equal(tab.records()[1].level, 20);
    const [conflict] = await harness.data("list_conflicts");
    assert.partialDeepStrictEqual(conflict, {
      kind: "overwritten",
      row_id: 2,
      column: "level",
      spreadsheet: 999,
    });
    assert.equal((await harness.data("get_row", { sheet: "stock", id: 2 })).row._version, 1);

    const scoped = { actor: "clerk", token: "clerk", sheetIds: new Set([1]) };
    const { data } = await harness.call("list_conflicts", {}, scoped);
    assert.partialDeepStrictEqual(data, [{ column: "(hidden)", spreadsheet: null }]);
    await harness.data("resolve_conflict", { id: conflict.id, keep: "local" });
    await harness.assertConverges(tab);

    await harness.data("annotate", { sheet: "stock", mirror: false });
    assert.equal(
      (await harness.call("annotate", { sheet: "stock", mirror: true }, scoped)).error.reason,
      "scope_limited",
    );
  },
);

testWithMirror(
  "an edit that fails a check becomes a conflict, and the others are stored",
  async (harness) => {
    const tab = await harness.createStockSheet({
      checks: [{ name: "not_negative", expression: "qty >= 0" }],
    });
    tab.edit(1, { qty: -1 });
    tab.edit(2, { qty: 2 });
    await harness.sync();
    assert.deepEqual((await harness.rows()).map(({ qty }) => qty), [10, 2, 30]);
    assert.partialDeepStrictEqual(await harness.data("list_conflicts"), [{
      kind: "invalid_value",
      row_id: 1,
    }]);
  },
);

testWithEnvironment(
  "a formula that uses the clock is sent again each hour, and no more often",
  async (environment) => {
    let offset = 0;
    const start = Math.floor(Date.now() / 3_600_000) * 3_600_000;
    const store = await openStore(environment.db, { clock: () => start + offset });
    environment.cleanup.defer(() => store.driver.close());
    const harness = new MirrorHarness(store, await startGoogle(environment));
    const tab = await harness.createStockSheet();
    await addFormula(harness, "seen", "now()");
    const readAfter = async (minutes) => {
      offset = minutes * 60_000;
      await harness.sync();
      return tab.records()[0].seen;
    };
    const first = await readAfter(0);
    assert.equal(await readAfter(59), first);
    assert.ok(await readAfter(60) > first);
  },
);
