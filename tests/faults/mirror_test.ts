/** Injects a failure at each SQL statement of resolve_conflict, and of a sync. */
import assert from "node:assert/strict";
import { retireTabs } from "../../lib/mirror/rebind.ts";
import { Lease } from "../../lib/mirror/lease.ts";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import { runRead } from "../../lib/store/context.ts";
import type { Tab } from "../../evals/harness/fake_google/tab.ts";
import { type MirrorHarness, testWithMirror } from "../mirror/harness.ts";
import type { Json } from "../../evals/harness/client.ts";
import { dumpState, INJECTED_MESSAGE, withFault } from "./injection.ts";

interface Decision {
  /** Leaves one conflict open. */
  cause(harness: MirrorHarness, tab: Tab): unknown;
  args: Json;
  /** The quantities afterwards, by id. */
  expectedQuantities: number[];
}

async function createBothChangedConflict(harness: MirrorHarness, tab: Tab): Promise<void> {
  tab.edit(1, { qty: 11 });
  await harness.update(1, { qty: 12 });
  await harness.sync();
}

const DECISIONS: Record<string, Decision> = {
  "a cell to the spreadsheet value": {
    cause: createBothChangedConflict,
    args: { keep: "sheet" },
    expectedQuantities: [11, 20, 30],
  },
  "a cell to the local value": {
    cause: createBothChangedConflict,
    args: { keep: "local" },
    expectedQuantities: [12, 20, 30],
  },
  "a cell of a deleted row": {
    cause: (harness, tab) => createBothChangedConflict(harness, tab).then(() => harness.delete(1)),
    args: { value: "13" },
    expectedQuantities: [20, 30, 13],
  },
  "a user's deletion": {
    cause: (_, tab) => tab.deleteRows(1),
    args: { keep: "sheet" },
    expectedQuantities: [20, 30],
  },
  "a corrected new row": {
    cause: (_, tab) => tab.addRow({ qty: 40 }),
    args: { value: { item: "screw" } },
    expectedQuantities: [10, 20, 30, 40],
  },
};

async function assertConsistent({ store }: MirrorHarness): Promise<void> {
  assert.deepEqual((await checkDatabase({ store, caller: { actor: "test" } })).problems, []);
}

for (const [name, { cause, args, expectedQuantities }] of Object.entries(DECISIONS)) {
  testWithMirror(
    `resolving ${name} is atomic, whichever statement fails`,
    async (harness) => {
      const tab = await harness.createStockSheet();
      await cause(harness, tab);
      await harness.sync();
      const [{ id }] = await harness.data("list_conflicts");
      const getState = () =>
        dumpState({ store: harness.store, run: (tool, args) => harness.call(tool, args) });
      const decide = () => harness.data("resolve_conflict", { id, ...args, idempotency_key: "once" });

      const before = await getState();
      for (let nth = 1;; nth++) {
        const { error } = await withFault(harness.store, nth, decide);
        if (!error) {
          assert.ok(nth > 3, "no statement was made to fail");
          break;
        }
        assert.ok(error.message.includes(INJECTED_MESSAGE), `step ${nth}: ${error.stack}`);
        assert.equal(await getState(), before, `step ${nth}`);
      }
      await harness.assertConverges(tab);
      assert.deepEqual((await harness.rows()).map(({ qty }) => qty), expectedQuantities);
      await assertConsistent(harness);
    },
  );
}

/** Creates pending work marked with `iteration`. Returns a function that asserts it was applied exactly once. */
type Work = (harness: MirrorHarness, tab: Tab, iteration: number) => Promise<() => Promise<void>>;

const ROUNDS: Record<string, Work> = {
  async "merges edits and sends writes"(harness, tab, iteration) {
    tab.edit(1, { qty: iteration });
    tab.addRow({ item: `theirs ${iteration}` });
    await harness.update(2, { qty: iteration });
    await harness.data("append_rows", { sheet: "stock", rows: [{ item: `ours ${iteration}` }] });
    return async () => {
      await harness.assertConverges(tab);
      const [bolt, nut, , ...added] = await harness.rows();
      assert.deepEqual([bolt.qty, bolt.item, nut.qty], [iteration, "bolt", iteration]);
      assert.deepEqual(added.slice(2 * iteration - 2).map(({ item }) => item), [
        `ours ${iteration}`,
        `theirs ${iteration}`,
      ]);
    };
  },

  async "overwrites an edit and repairs it"(harness, tab, iteration) {
    await harness.update(1, { note: `ours ${iteration}` });
    harness.google.beforeNextWrite(() => tab.edit(1, { note: `theirs ${iteration}` }));
    return async () => {
      const [{ id, local, spreadsheet }, ...others] = await harness.data("list_conflicts");
      assert.deepEqual([local, spreadsheet, others], [`ours ${iteration}`, `theirs ${iteration}`, []]);
      assert.equal(tab.records()[0].note, `theirs ${iteration}`);
      await harness.data("resolve_conflict", { id, keep: "sheet" });
      await harness.assertConverges(tab);
    };
  },

  async "creates a tab"(harness) {
    const { spreadsheet } = harness.google;
    const getStockTabs = () => spreadsheet.tabs.filter(({ title }) => title.startsWith("stock"));
    spreadsheet.tabs = spreadsheet.tabs.filter((tab) => !getStockTabs().includes(tab));
    const lease = await Lease.acquire(harness.store) as Lease;
    await retireTabs(
      lease,
      await runRead({ store: harness.store, caller: { actor: "test" } }, ({ catalog }) => catalog.live),
    );
    await lease.release();
    return async () => {
      assert.equal(getStockTabs().length, 1);
      await harness.assertConverges(getStockTabs()[0]);
    };
  },
};

for (const [name, createWork] of Object.entries(ROUNDS)) {
  testWithMirror(
    `a sync that ${name} is completed by the next, whichever statement fails`,
    async (harness) => {
      const tab = await harness.createStockSheet();
      // Shrink the tab to make snapshots cheap.
      tab.rows.length = 5;
      let nth = 0;
      for (let faultInjected = true; faultInjected;) {
        const assertCompleted = await createWork(harness, tab, ++nth);
        const outcome = await withFault(harness.store, nth, async () => {
          const round = await harness.mirror.sync();
          if (round.outcome === "failed") throw round.error;
        });
        faultInjected = outcome.wasInjected;
        assert.equal(outcome.error?.message, faultInjected ? INJECTED_MESSAGE : undefined, `step ${nth}`);
        // Expire a lease whose release failed, instead of waiting for it.
        await harness.store.driver.write((tx) => tx.run("UPDATE _mirror SET lease_until = 0"));
        await harness.sync();
        await assertCompleted();
      }
      assert.ok(nth > 20, "too few statements were made to fail");
      await assertConsistent(harness);
    },
  );
}
