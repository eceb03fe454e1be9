/** A large import decides its duplicates without the lock, and must end just as `append_rows` does under it. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import type { Driver } from "../../lib/db/driver.ts";
import { importFile } from "../../lib/import/import_file.ts";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import type { Json } from "../../evals/harness/client.ts";
import { type InProcessClient, openInProcess } from "../../evals/harness/in_process.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";

/** Padding makes a few hundred rows into several batches. */
const PADDING = Array.from({ length: 147 }, (_, index) => `p${index}`);
const HEADER = ["code", "n", "note", ...PADDING];
const ROWS = 500;

const formatCsv = (rows: Json[]) =>
  [HEADER, ...rows.map((row) => HEADER.map((name) => row[name] ?? ""))].map((cells) => cells.join()).join(
    "\n",
  );

async function createSheet(
  { run }: InProcessClient,
  name: string,
  settings: Json,
  rows: Json[],
  note: Json = {},
) {
  const columns = [
    { name: "code" },
    { name: "n", type: "integer" },
    { name: "note", default: "none", ...note },
    ...PADDING.map((name) => ({ name })),
  ];
  assert.ok((await run("create_sheet", { name, columns, ...settings })).ok);
  if (rows.length > 0) assert.ok((await run("append_rows", { sheet: name, rows })).ok);
}

function stored({ store }: InProcessClient, sheet: string) {
  return store.driver.read((tx) => tx.all(`SELECT _id, code, n, note FROM ${sheet} ORDER BY _id`));
}

const createNumberedRows = (from: number, count: number, note = "a") =>
  Array.from({ length: count }, (_, index) => ({ code: `k${from + index}`, n: 1, note }));

testWithEnvironment(
  "a staged import ends as append_rows does, under every rule for duplicates",
  async (environment) => {
    const kardex = await openInProcess(environment);
    const cases = fc.record({
      settings: fc.constantFrom(
        {},
        { key_column: "code" },
        { key_column: "code", unique_key: true },
        { key_column: "n" },
      ),
      key_match: fc.constantFrom(undefined, "exact", "normalized"),
      on_duplicate: fc.constantFrom(undefined, "warn", "skip", "skip", "update", "update", "error"),
      match_on: fc.constantFrom(undefined, ["code"], ["code", "n"]),
      distinct: fc.constantFrom(40, 600, 100_000),
      hasVariants: fc.boolean(),
      seed: fc.integer(),
    });
    let [made, succeeded] = [0, 0];
    await fc.assert(
      fc.asyncProperty(
        cases,
        async ({ settings, key_match, on_duplicate, match_on, distinct, hasVariants, seed }) => {
          const row = fc.record({
            code: fc.tuple(fc.noBias(fc.nat(distinct)), fc.nat(30)).map(([code, odd]) =>
              odd === 7 ? undefined : `${hasVariants && odd === 9 ? "K" : "k"}${code}`
            ),
            n: fc.nat(2),
            note: fc.constantFrom("a", "b", undefined),
          });
          const rows = JSON.parse(
            JSON.stringify(await Array.fromAsync(await fc.sample(row, { numRuns: ROWS, seed }))),
          );
          const [imported, appended] = [`imported${++made}`, `appended${made}`];
          for (const name of [imported, appended]) {
            await createSheet(kardex, name, { ...settings, key_match }, createNumberedRows(0, 30));
          }

          const rules = { on_duplicate, match_on };
          const args = { ...rules, sheet: imported, text: formatCsv(rows), header_rows: 1 };
          const dryRun = await kardex.run("import", { ...args, dry_run: true });
          const actual = await kardex.run("import", args);
          const expected = await kardex.run("append_rows", { ...rules, sheet: appended, rows });
          assert.deepEqual(
            [actual.error?.code, dryRun.error?.code],
            [expected.error?.code, expected.error?.code],
          );
          assert.deepEqual(await stored(kardex, imported), await stored(kardex, appended));
          if (!expected.ok) {
            return;
          }
          succeeded++;
          for (const { data: { sheets: [{ rows, duplicates }] } } of [actual, dryRun]) {
            assert.deepEqual([rows, duplicates], [expected.data.appended, expected.data.duplicates]);
          }
          const [ours, theirs] = await Promise.all(
            [imported, appended].map((sheet) => kardex.run("count_rows", { sheet })),
          );
          assert.deepEqual(ours.data, theirs.data);
        },
      ),
      { seed: 4, numRuns: Number(Deno.env.get("KARDEX_FUZZ_RUNS") ?? 24), endOnFailure: true },
    );
    assert.ok(succeeded > 5);
    assert.deepEqual((await checkDatabase(kardex)).problems, []);
  },
);

/** Returns a view of `driver` in which each write first awaits `getPending()`. */
function delayWrites(driver: Driver, getPending: () => unknown): Driver {
  const write: Driver["write"] = async (work, options) => {
    await getPending();
    return await driver.write(work, options);
  };
  return new Proxy(driver, {
    get(target, key: keyof Driver) {
      const value = key === "write" ? write : target[key];
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
}

const CONCURRENT_WRITES: Record<string, [tool: string, args: Json]> = {
  "another key is appended": ["append_rows", { rows: [{ code: "other" }] }],
  "one of its new keys is appended": ["append_rows", { rows: [{ code: "k400", note: "theirs" }] }],
  "a matched row is deleted": ["delete_rows", { where: { code: "k3" }, dry_run: false, expected_count: 1 }],
  "a matched row is edited": ["update_row", { id: 4, values: { note: "theirs" }, expected_version: 1 }],
  "a matched row gets another key": ["update_row", { id: 4, values: { code: "z" }, expected_version: 1 }],
  "the sheet's key changes": ["annotate", { key_column: "n" }],
};

for (const [event, [tool, args]] of Object.entries(CONCURRENT_WRITES)) {
  testWithEnvironment(`while an import looks for duplicates, ${event}`, async (environment) => {
    const kardex = await openInProcess(environment);
    const rows = [...createNumberedRows(0, ROWS), { code: "k450", n: 2 }];
    for (const on_duplicate of ["skip", "update"] as const) {
      const [imported, appended] = [`imported_${on_duplicate}`, `appended_${on_duplicate}`];
      for (const name of [imported, appended]) {
        await createSheet(kardex, name, { key_column: "code" }, createNumberedRows(0, 30));
      }
      const rules = { on_duplicate, match_on: ["code"] };

      // Each transaction of the import starts after the other write, which comes first unless the lock was taken before.
      let other: Promise<Json> | undefined;
      const progress = () => other ??= kardex.run(tool, { sheet: imported, ...args });
      const driver = delayWrites(kardex.store.driver, () => other);
      const { data } = await importFile(
        { ...kardex, store: { ...kardex.store, driver }, progress },
        { ...rules, sheet: imported, text: formatCsv(rows) },
        String,
      );
      assert.ok((await other).data.op < data.op!);

      await kardex.run(tool, { sheet: appended, ...args });
      await kardex.run("append_rows", { ...rules, sheet: appended, rows });
      assert.deepEqual(await stored(kardex, imported), await stored(kardex, appended));
    }
    assert.deepEqual((await checkDatabase(kardex)).problems, []);
  });
}

testWithEnvironment(
  "a staged import's references are checked, and a broken one is named by its row",
  async (environment) => {
    const kardex = await openInProcess(environment);
    await kardex.run("create_sheet", { name: "notes", columns: [{ name: "note" }], key_column: "note" });
    await kardex.run("append_rows", { sheet: "notes", rows: [{ note: "a" }, { note: "none" }] });
    await createSheet(kardex, "linked", { key_column: "code" }, createNumberedRows(0, 30), {
      references: "notes",
    });
    const load = (rows: Json[], dry_run = false) =>
      kardex.run("import", { sheet: "linked", text: formatCsv(rows), on_duplicate: "skip", dry_run });

    for (const dry_run of [true, false]) {
      const { error } = await load(
        [...createNumberedRows(0, ROWS), ...createNumberedRows(ROWS, 2, "b")],
        dry_run,
      );
      assert.match(error.message, /Row 502, column "note": "b" is not/);
    }
    assert.equal((await load(createNumberedRows(0, ROWS))).data.sheets[0].rows, ROWS - 30);
    assert.equal((await stored(kardex, "linked")).length, ROWS);
  },
);

testWithEnvironment(
  "the rows of a staged sheet have their author's name as text, and can be edited",
  async (environment) => {
    const kardex = await openInProcess(environment);
    const actor = String.raw`o'hara?\'); --`;
    const args = {
      sheet: "fresh",
      text: formatCsv([...createNumberedRows(0, 900), ...createNumberedRows(0, 5)]),
      actor,
    };
    const { data } = await kardex.run("import", { ...args, key_column: "code", on_duplicate: "skip" });
    assert.deepEqual([data.sheets[0].rows, data.sheets[0].duplicates], [900, 5]);
    await kardex.run("update_row", { sheet: "fresh", id: 1, values: { n: 5 }, expected_version: 1 });
    const columns = ["_created_by", "_updated_by"];
    const { rows } = (await kardex.run("query_rows", { sheet: "fresh", columns, limit: 2 })).data;
    assert.deepEqual(rows, [[1, 2, actor, "test"], [2, 1, actor, actor]]);
    assert.deepEqual((await checkDatabase(kardex)).problems, []);
  },
);
