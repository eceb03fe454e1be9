import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import type { Json, TestClient } from "../../evals/harness/client.ts";
import { ENGINE } from "../../evals/harness/database.ts";
import { testWithClient } from "../../evals/harness/environment.ts";

const READ_BACK = ["csv", "tsv", "json", "jsonl", "xlsx"];
const INVOICES = [
  { vendor: "Acme, Inc.", amount: 1200.5, paid: true },
  { vendor: '=hyperlink("x")', amount: -3, paid: false },
];
const INVOICES_CSV = 'vendor,amount,paid\n"Acme, Inc.",1200.50,true\n"\'=hyperlink(""x"")",-3.00,false\n';

function addInvoices(agent: TestClient) {
  return agent.createSheet("invoices", { vendor: "text", amount: { scale: 2 }, paid: "boolean" }, INVOICES);
}

async function readValues(agent: TestClient, sheet: string) {
  return (await agent.rows(sheet)).map(({ _id, _version, ...values }) => values);
}

testWithClient(
  "a sheet, part of it, or a query is exported to a file or as text",
  async (agent, environment) => {
    await addInvoices(agent);
    const path = join(environment.directory, "out.csv");
    assert.deepEqual(await agent.data("export", { sheet: "Invoices", path: "out.csv" }), { path, rows: 2 });
    assert.equal(Deno.readTextFileSync(path), INVOICES_CSV);
    assert.equal((await agent.data("export", { sheet: "invoices" })).text, INVOICES_CSV);

    const unpaid = await agent.data("export", { sheet: "invoices", where: { paid: false }, format: "json" });
    assert.deepEqual(JSON.parse(unpaid.text), [INVOICES[1]]);
    assert.equal(
      (await agent.data("export", { sheet: "invoices", where: "amount>9999" })).text,
      "vendor,amount,paid\n",
    );
    const sql = "SELECT _id, paid, amount * 2 AS twice FROM invoices ORDER BY _id DESC";
    assert.equal((await agent.data("export", { sql })).text, "_id,paid,twice\n2,false,-6\n1,true,2401\n");
  },
);

testWithClient(
  "a large sheet reaches a file whole, and comes as text in pages of whole rows",
  async (agent, environment) => {
    const rows = Array.from({ length: 9000 }, (_, n) => ({ n, word: `wörd ${n}` }));
    await agent.createSheet("big", { n: "integer", word: "text" }, rows);
    const parse = (text: string) => text.trimEnd().split("\n").map((line) => JSON.parse(line));
    for (const from of [{ sheet: "big" }, { sql: "SELECT n, word FROM big ORDER BY n" }]) {
      const progress: number[] = [];
      const onprogress = (update: Json) => progress.push(update.progress);
      await agent.call("export", { ...from, path: "big.jsonl", overwrite: true }, { onprogress });
      assert.deepEqual(parse(Deno.readTextFileSync(join(environment.directory, "big.jsonl"))), rows);
      assert.ok(progress.length > 1);

      const paged = [];
      for (let offset = 0; offset !== null;) {
        const page: Json = await agent.ok("export", { ...from, format: "jsonl", offset });
        paged.push(...parse(page.data.text));
        assert.deepEqual([page.total, page.warnings.length], [9000, page.truncated ? 1 : 0]);
        offset = page.next_offset;
      }
      assert.deepEqual(paged, rows);
    }
  },
);

testWithClient(
  "an export replaces no file without overwrite, and stays inside the allowed directories",
  async (agent, environment) => {
    await addInvoices(agent);
    const sheet = "invoices";
    const path = join(environment.directory, "kept.csv");
    Deno.writeTextFileSync(path, "precious");
    await agent.fails("export", { sheet, path }, "refused", "file_exists");
    await agent.fails("export", { sql: "SELECT absent FROM invoices", path, overwrite: true }, "not_found");
    const reader = await environment.connectClient({ args: ["--read-only"] });
    await reader.fails("export", { sheet, path, overwrite: true }, "read_only");
    assert.equal(Deno.readTextFileSync(path), "precious");
    await reader.ok("export", { sheet, path: "new.csv" });
    await agent.ok("export", { sheet, path, overwrite: true });
    assert.equal(Deno.readTextFileSync(path), INVOICES_CSV);

    const outside = environment.cleanup.adopt(
      Deno.makeTempDirSync(),
      (directory) => Deno.removeSync(directory),
    );
    await agent.fails("export", { sheet, path: join(outside, "a.csv") }, "refused", "path_not_allowed");
    if (Deno.build.os !== "windows") {
      Deno.symlinkSync(outside, join(environment.directory, "link"));
      await agent.fails("export", { sheet, path: "link/a.csv" }, "refused", "path_not_allowed");
    }
    if (ENGINE === "sqlite") {
      await agent.fails(
        "export",
        { sheet, path: environment.db, format: "csv", overwrite: true },
        "refused",
        "protected_file",
      );
    }
  },
);

testWithClient("conflicting arguments are refused", async (agent) => {
  await addInvoices(agent);
  await agent.fails("export", {}, "validation", "sheet_or_sql_required");
  await agent.fails("export", { sql: "SELECT 1", where: "a=1" }, "validation", "where_with_sql");
  await agent.fails("export", { sheet: "invoices", format: "xlsx" }, "validation", "path_required");
  await agent.fails(
    "export",
    { sheet: "invoices", path: "a.csv", offset: 1 },
    "validation",
    "offset_with_path",
  );
  await agent.fails(
    "export",
    { sheet: "invoices", path: "absent/a.csv" },
    "not_found",
    "directory_not_found",
  );
  await agent.fails("export", { sql: "DELETE FROM invoices", path: "a.csv" }, "read_only");
  await agent.ok("append_rows", { sheet: "invoices", rows: [{ vendor: "x".repeat(50_000) }] });
  await agent.fails("export", { sheet: "invoices", offset: 2 }, "validation", "row_too_large");
});

testWithClient(
  "the export command writes the file that it is given, wherever that is",
  async (agent, environment) => {
    await addInvoices(agent);
    const directory = environment.cleanup.adopt(
      Deno.makeTempDirSync(),
      (path) => Deno.removeSync(path, { recursive: true }),
    );
    const path = join(directory, "out.csv");
    assert.match(
      (await environment.run(["export", "invoices", path])).stdout,
      /^Exported 2 rows to .*out\.csv\.\n$/,
    );
    assert.equal(Deno.readTextFileSync(path), INVOICES_CSV);
    const again = await environment.run(["export", "invoices", path]);
    assert.deepEqual([again.code, /overwrite/.test(again.stderr)], [1, true]);
    const some = await environment.run([
      "export",
      "invoices",
      path,
      "--where",
      '{"paid":true}',
      "--overwrite",
      "--json",
    ]);
    assert.equal(JSON.parse(some.stdout).data.rows, 1);
    await environment.run(["export", "--sql", "SELECT count(*) AS n FROM invoices", path, "--overwrite"]);
    assert.equal(Deno.readTextFileSync(path), "n\n2\n");
    assert.deepEqual([...Deno.readDirSync(directory)].map(({ name }) => name), ["out.csv"]);
  },
);

const TYPED = {
  id: "integer",
  note: "text",
  amount: "number",
  paid: "boolean",
  day: "date",
  at: "datetime",
  extra: "json",
};
const EDGE_CASE_TEXTS = [
  "=1+1",
  "-5",
  "+47 22",
  "@a",
  "'=x",
  "'plain",
  "007",
  "NA",
  " padded ",
  'say "hi"',
  "a,b;c\td",
  "x\r\ny",
  "Total",
  "_x0041_",
  "日本語",
  "12",
  "true",
];
const instant = fc.date({ min: new Date("1800-01-01"), max: new Date("2200-01-01"), noInvalidDate: true })
  .map((date) => date.toISOString());
const typedRows = fc.array(
  fc.record({
    note: fc.option(
      fc.oneof(fc.constantFrom(...EDGE_CASE_TEXTS), fc.string({ unit: "grapheme", minLength: 1 })),
    ),
    amount: fc.option(
      fc.oneof(fc.integer().map((n) => n / 1000), fc.double({ min: -1e15, max: 1e15, noNaN: true })),
    ),
    paid: fc.option(fc.boolean()),
    day: fc.option(instant.map((text) => text.slice(0, 10))),
    at: fc.option(instant),
    extra: fc.constantFrom<Json>(null, { a: [1, "b"] }, [], "text", "1", -1, true),
  }),
  { minLength: 1, maxLength: 25, size: "max" },
);

testWithClient(
  "export then import into a sheet of the same columns returns the same values",
  async (agent) => {
    let iteration = 0;
    const property = fc.asyncProperty(typedRows, async (rows) => {
      const sheet = `iteration${iteration++}`;
      await agent.createSheet(sheet, TYPED, rows.map((row, id) => ({ id, ...row })));
      const stored = await readValues(agent, sheet);
      for (const format of READ_BACK) {
        const [path, copy] = [`${sheet}.${format}`, `${sheet}_${format}`];
        await agent.ok("export", { sheet, path });
        await agent.createSheet(copy, TYPED);
        await agent.ok("import", { path, sheet: copy });
        assert.deepEqual({ [format]: await readValues(agent, copy) }, { [format]: stored });
      }
    });
    await fc.assert(property, { seed: 11, numRuns: 12, endOnFailure: true });
  },
);

testWithClient("export then import as a new sheet returns the same values", async (agent) => {
  const rows = EDGE_CASE_TEXTS.map((note, id) => ({
    id,
    note,
    amount: id * -1.125,
    paid: id % 2 === 0,
    day: `2026-03-${10 + id}`,
    at: `2026-03-04T05:06:${10 + id}.789Z`,
  }));
  const { extra: _extra, ...columns } = TYPED;
  await agent.createSheet("source", columns, rows);
  for (const format of READ_BACK) {
    await agent.ok("export", { sheet: "source", path: `source.${format}` });
    await agent.ok("import", { path: `source.${format}`, sheet: format });
    assert.deepEqual(
      { [format]: await readValues(agent, format) },
      { [format]: await readValues(agent, "source") },
    );
  }
});
