/** Injects a failure into one SQL statement, and dumps the resulting state. */
import type { Driver, Tx } from "../../lib/db/driver.ts";
import { KardexError } from "../../lib/errors.ts";
import type { Store } from "../../lib/store/context.ts";
import type { InProcessClient } from "../../evals/harness/in_process.ts";

export const INJECTED_MESSAGE = "The injected fault.";

/** Runs `work` with its nth step failing. `wasInjected` is false if it had fewer steps. */
export async function withFault(
  store: Store,
  nth: number,
  work: () => Promise<unknown>,
): Promise<{ error?: Error; wasInjected: boolean }> {
  const originalDriver = store.driver;
  const { driver, wasInjected } = failAtStatement(nth, originalDriver);
  // The driver is replaced in the same store object, which owns the caches.
  Object.assign(store, { driver });
  const error = await work().then(() => undefined, (error) => error);
  Object.assign(store, { driver: originalDriver });
  return { error, wasInjected: wasInjected() };
}

/** Wraps `driver` so that its `nth` step fails. A step is a statement, or the commit of a write. */
function failAtStatement(nth: number, driver: Driver) {
  let stepCount = 0;
  const countStep = () => {
    if (++stepCount === nth) throw new KardexError("unavailable", INJECTED_MESSAGE);
  };
  const wrapTransaction = (tx: Tx): Tx => {
    const methods = ["all", "run", "insert", "update"].map((name) => [name, async (...args: unknown[]) => {
      countStep();
      return await tx[name](...args);
    }]);
    return { dialect: tx.dialect, ...Object.fromEntries(methods) };
  };
  const wrapWrite = (write) => (work) =>
    write(async (tx) => {
      const result = await work(wrapTransaction(tx));
      countStep();
      return result;
    });
  const overrides = {
    read: (work) => driver.read((tx) => work(wrapTransaction(tx))),
    write: wrapWrite((work) => driver.write(work)),
    enqueueWrite: (work) => driver.enqueueWrite((write) => work(wrapWrite(write))),
  };
  return {
    wasInjected: () => stepCount >= nth,
    driver: new Proxy(driver, {
      get: (_, name) => overrides[name] ?? driver[name]?.bind?.(driver) ?? driver[name],
    }),
  };
}

/** Serializes every table and the results of cached reads, with process ids, timestamps and hashes masked. */
export async function dumpState({ store, run }: Pick<InProcessClient, "store" | "run">): Promise<string> {
  const tables = await store.driver.read(async (tx) => {
    const columns = Map.groupBy(await tx.all<string[]>(tx.dialect.storedColumns), ([table]) => table);
    const dumps = [];
    for (const [table, tableColumns] of columns) {
      const names = tableColumns.map(([, name]) => tx.dialect.quoteIdentifier(name));
      const rows = await tx.all(`SELECT ${names.join()} FROM ${tx.dialect.quoteIdentifier(table)}`);
      // An import creates this table on first use, and leaves it empty.
      if (table === "_staging" && rows.length === 0) continue;
      dumps.push([tableColumns, rows.map((row) => JSON.stringify(row)).sort()]);
    }
    return dumps;
  });
  const responses = [await run("list_sheets"), await run("find_rows", { query: "Bo Berg" })];
  return JSON.stringify([tables, responses], null, 1)
    .replaceAll(store.process, "PROCESS")
    .replace(/20\d\d-[\d-]+T[\d:]+\.\d{3}Z/g, "TIME")
    .replace(/time\\*":\d+/g, "TIME")
    .replace(/[0-9a-f]{64}/g, "HASH");
}
