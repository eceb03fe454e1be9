/** Files large enough to be streamed and staged. */
import { runCommand } from "../../lib/store/transaction/runner.ts";
import assert from "node:assert/strict";
import { unzipSync, zipSync } from "fflate";
import { join } from "node:path";
import { buildDealerGroupWorkbook } from "../../evals/examples/workbooks.ts";
import { importFile } from "../../lib/import/import_file.ts";
import { Staging } from "../../lib/store/mutations/staging.ts";
import { ID } from "../../lib/store/catalog/sheet.ts";
import { openStore } from "../../lib/store/context.ts";
import { appendRowsCommand } from "../../lib/store/commands/append_rows.ts";
import type { Json } from "../../evals/harness/client.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import {
  buildHeaderXml,
  buildRawXlsx,
  generateLines,
  importAndRead,
  testWithFiles,
  writeFixture,
} from "./import_support.ts";

const ROWS = 40_000;
const BODY = generateLines(
  ROWS,
  (index) => `k${index},"two\r\nlines é",${index % 10},0${index % 9 + 1}/02/2026`,
);
const CSV = `key,note,amount,day\n${BODY}`;

async function listStagedTables(environment: TestEnvironment) {
  const { driver } = await openStore(environment.db);
  try {
    return (await driver.read((tx) => tx.all("SELECT name FROM _staging"))).flat();
  } finally {
    await driver.close();
  }
}

testWithFiles(
  "a large file is staged, reports progress, and passes check and undo",
  async (agent, environment) => {
    const path = writeFixture(
      environment,
      "big.csv",
      `Ledger\n\n${CSV}k0,again,0,01/02/2026\nTotal,,${ROWS * 4.5},\n`,
    );
    const seen: number[] = [];
    const onprogress = ({ progress }: Json) => seen.push(progress);
    const { data } = await agent.call(
      "import",
      { path, key_column: "key", date_order: "dmy" },
      { onprogress },
    );
    const [{ rows, duplicates, skipped }] = data.sheets;
    assert.deepEqual(
      [rows, duplicates, skipped.map((entry: Json) => entry.row)],
      [ROWS + 1, 1, [1, ROWS + 5]],
    );
    assert.ok(seen.length > 0 && seen.every((percent, index) => index === 0 || percent > seen[index - 1]));

    const counted = await agent.data("count_rows", {
      sheet: "big",
      sum: ["amount"],
      where: { note: "two\r\nlines é" },
    });
    assert.deepEqual([counted.count, counted.sums.amount], [ROWS, ROWS * 4.5]);
    assert.deepEqual(await agent.column("big", "day", { where: { key: "k39999" } }), ["2026-02-04"]);
    assert.equal((await environment.run(["check"])).code, 0);
    await agent.ok("undo", { op: data.op });
    assert.deepEqual([await agent.data("list_sheets"), await listStagedTables(environment)], [[], []]);
  },
);

testWithFiles(
  "the last row of a large file can change every type that its start suggested",
  async (agent, environment) => {
    const endings: [string, Json[]][] = [
      ["z,x,007,2026-03-01", ["k0", "two\r\nlines é", "0", "01/02/2026"]],
      ["z,x,1.5,02/25/2026", ["k0", "two\r\nlines é", 0, "2026-01-02"]],
      ["z,x,unpaid,25/02/2026", ["k0", "two\r\nlines é", 0, "2026-02-01", null]],
    ];
    for (const [last, first] of endings) {
      const { sheet } = await agent.data("import", {
        path: writeFixture(environment, "late.csv", `${CSV}${last}\n`),
      }).then((
        { sheets },
      ) => ({ sheet: sheets[0] }));
      const { rows } = await agent.data("query_rows", { sheet: sheet.slug, limit: 1 });
      assert.deepEqual([sheet.rows, rows[0].slice(2)], [ROWS + 1, first]);
    }
    assert.deepEqual(await listStagedTables(environment), []);
  },
);

testWithFiles(
  "a large file with section headers and a second table reads as a small one does",
  async (agent, environment) => {
    const block = (region: string) =>
      `Region: ${region}\nn,v\n${generateLines(20_000, (index) => `a${index},1`)}Total,20000\n\n`;
    const path = writeFixture(
      environment,
      "blocks.csv",
      `${block("West")}${block("East")}code,rate,since\nx,0.5,2026-01-01\n`,
    );
    const { sheets } = await agent.data("import", { path, sheet: "blocks" });
    assert.deepEqual(sheets.map((sheet: Json) => sheet.rows), [40_000, 1]);
    assert.deepEqual(
      await agent.data("column_values", {
        sheet: "blocks",
        column: "region",
        where: { _id: { gt: 19_999 } },
      }),
      [
        { value: "East", count: 20_000 },
        { value: "West", count: 1 },
      ],
    );
  },
);

testWithFiles("a large file is matched against an existing sheet", async (agent, environment) => {
  const args = { path: writeFixture(environment, "big.csv", CSV), sheet: "big", date_order: "dmy" };
  assert.equal((await agent.data("import", { ...args, dry_run: true })).sheets[0].rows, ROWS);
  await agent.ok("import", args);
  writeFixture(environment, "big.csv", `${CSV}new,x,1,01/02/2026\n`);
  const { sheet } = await importAndRead(agent, {
    ...args,
    on_duplicate: "skip",
    match_on: ["key", "amount"],
  });
  assert.deepEqual([sheet.rows, sheet.duplicates], [1, ROWS]);
});

testWithFiles("an error at the end of a large file leaves nothing behind", async (agent, environment) => {
  await agent.fails(
    "import",
    { path: writeFixture(environment, "big.csv", `${CSV}z,"open,1\n`) },
    "validation",
    /Row 40002 has an unclosed/,
  );
  const args = {
    path: writeFixture(environment, "big.csv", `${CSV}z,x,many,\n`),
    types: { amount: "integer" },
  };
  await agent.fails("import", args, "validation", /Row 40002, column "amount"/);
  assert.deepEqual([await agent.data("list_sheets"), await listStagedTables(environment)], [[], []]);
});

testWithFiles(
  "other writers are served during an import, which can be cancelled",
  async (agent, environment) => {
    const other = await environment.connectClient();
    await agent.createSheet("notes", { note: "text" });
    const path = writeFixture(environment, "big.csv", CSV + BODY.repeat(24));
    const started = Promise.withResolvers<void>();
    const cancel = new AbortController();
    const onprogress = ({ progress }: Json) => progress > 36 && started.resolve();
    const importing = agent.call("import", { path }, { onprogress, signal: cancel.signal });

    await Promise.race([started.promise, importing]);
    for (const writer of [agent, other]) {
      await writer.ok("append_rows", { sheet: "notes", rows: [{ note: "meanwhile" }] });
    }
    assert.equal((await listStagedTables(environment)).length, 1);
    cancel.abort();
    await assert.rejects(importing);
    for (let tries = 0; (await listStagedTables(environment)).length > 0; tries++) {
      assert.ok(tries < 1000, "the staged table was not dropped");
      await new Promise((resume) => setTimeout(resume, 20));
    }
    assert.deepEqual((await agent.data("list_sheets")).map((sheet: Json) => [sheet.name, sheet.rows]), [[
      "notes",
      2,
    ]]);
  },
);

testWithEnvironment("what a killed import staged is dropped by a later one", async (environment) => {
  const store = await openStore(environment.db);
  environment.cleanup.defer(() => store.driver.close());
  const load = () => importFile({ store, caller: { actor: "test" } }, { text: CSV }, (path) => path);
  await load();
  await store.driver.write(async (tx) => {
    await tx.run("CREATE TABLE _staged_left (a text)");
    await tx.run("INSERT INTO _staging VALUES ('_staged_left', 'killed', '2020-01-01T00:00:00.000Z')");
  });
  await load();
  assert.deepEqual(await listStagedTables(environment), []);
  await assert.rejects(store.driver.read((tx) => tx.all("SELECT * FROM _staged_left")));
});

testWithEnvironment(
  "a large import into an existing sheet lets others write to that sheet meanwhile",
  async (environment) => {
    const other = await environment.connectClient();
    const note = { type: "text", required: true };
    await other.createSheet("big", {
      key: "text",
      note,
      amount: "integer",
      day: "text",
      by: { type: "text", default: "file" },
    });
    const store = await openStore(environment.db);
    environment.cleanup.defer(() => store.driver.close());
    const load = (text: string, progress?: () => void) =>
      importFile({ store, caller: { actor: "test" }, progress }, { text, sheet: "big" }, (path) => path);
    await assert.rejects(load(`${CSV}z,,1,x\n`), /Row 40002.*note/);

    // The process's writes take turns, so this one comes first only if the import has not taken the lock.
    let meanwhile: Promise<Json> | undefined;
    const { data } = await load(CSV, () => {
      meanwhile ??= runCommand({ store, caller: { actor: "other" } }, appendRowsCommand, {
        sheet: "big",
        rows: [{ note: "meanwhile" }],
      });
    });
    assert.ok((await meanwhile).data.op < data.op!);
    await load(CSV);
    const { count, sums } = await other.data("count_rows", {
      sheet: "big",
      where: { by: "file" },
      sum: ["amount"],
    });
    assert.deepEqual([count, sums.amount], [2 * ROWS + 1, ROWS * 9]);
    assert.deepEqual(await other.column("big", "key", { limit: 2 }), [null, "k0"]);
    assert.equal((await environment.run(["check"])).code, 0);
    await other.ok("undo", { op: data.op });
    assert.deepEqual(
      [(await other.data("count_rows", { sheet: "big" })).count, await listStagedTables(environment)],
      [ROWS + 1, []],
    );
  },
);

testWithFiles(
  "a workbook that is streamed gives the same rows as when it is buffered",
  async (agent, environment) => {
    const regions = generateLines(3000, (index) => {
      const region = index % 3 === 0 ? `<c t="str"><v>R${index}</v></c>` : "<c/>";
      return `<row>${region}<c t="str"><v>n${index}</v></c><c><v>${index % 7}</v></c></row>`;
    });
    const merges = generateLines(1000, (index) => `<mergeCell ref="A${3 * index + 2}:A${3 * index + 4}"/>`);
    const merged = buildRawXlsx(
      `<sheetData>${
        buildHeaderXml("region", "name", "n")
      }${regions}</sheetData><mergeCells>${merges}</mergeCells>`,
    );
    const padding = new Uint8Array(65 * 2 ** 20);
    for (const [index, bytes] of [merged, (await buildDealerGroupWorkbook()).bytes].entries()) {
      const padded = zipSync({ ...unzipSync(bytes), "padding.bin": [padding, { level: 1 }] });
      const exports = [];
      for (const [sheet, content] of [[`held${index}`, bytes], [`streamed${index}`, padded]] as const) {
        const [{ range, skipped, columns }] =
          (await agent.data("import", { sheet, path: writeFixture(environment, "book.xlsx", content) }))
            .sheets;
        await agent.ok("export", { sheet, path: `${sheet}.csv` });
        exports.push([
          range,
          skipped,
          columns,
          Deno.readTextFileSync(join(environment.directory, `${sheet}.csv`)),
        ]);
      }
      assert.deepEqual(exports[1], exports[0]);
    }
    assert.deepEqual(await agent.column("streamed0", "region", { where: { name: "n2999" } }), ["R2997"]);
  },
);

testWithFiles("two imports of one file at once make two sheets", async (agent, environment) => {
  const path = writeFixture(environment, "twice.csv", CSV);
  const replies = await Promise.all([agent.ok("import", { path }), agent.ok("import", { path })]);
  assert.deepEqual(replies.map(({ data }) => data.sheets[0].name).sort(), ["twice", "twice 2"]);
  assert.match(replies.flatMap(({ warnings }) => warnings).join(), /exists, so this is "twice 2"/);
});

testWithEnvironment(
  "staged tables are dropped after a fill has failed in the background",
  async (environment) => {
    const { driver } = await openStore(environment.db);
    try {
      const staging = new Staging(driver);
      const staged = await staging.create([{ ...ID, id: 1, name: "v" }]);
      await staging.add(staged, [[1]]);
      await staging.flush(staged);
      // Row 1 comes again, in a batch large enough for the background. Its failure may be heard only later.
      const rows = Array.from({ length: 100_001 }, () => [1]);
      await staging.add({ ...staged, rowCount: 0 }, rows).catch(() => {});
      await staging.discard();
    } finally {
      await driver.close();
    }
    assert.deepEqual(await listStagedTables(environment), []);
  },
);

testWithFiles(
  "rows of long texts are written in several batches, directly or staged",
  async (agent, environment) => {
    for (const [sheet, rowCount] of [["direct", 30], ["staged", 20_000]] as const) {
      const body = generateLines(
        rowCount,
        (index) => `k${index},${"text ".repeat(index < 30 ? 60_000 : 1)}.`,
      );
      await agent.ok("import", { path: writeFixture(environment, `${sheet}.csv`, `key,note\n${body}`) });
      const { rows } = await agent.data("run_sql", {
        sql: `SELECT count(*), sum(length(note)) FROM ${sheet} WHERE key = 'k' || (_id - 1)`,
      });
      assert.deepEqual(rows, [[rowCount, 30 * 300_001 + (rowCount - 30) * 6]]);
    }
    await environment.run(["check"]);
  },
);
