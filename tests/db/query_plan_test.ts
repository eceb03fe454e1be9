import assert from "node:assert/strict";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { Connection } from "../../lib/db/sqlite/connection.ts";
import { ScanClassifier } from "../../lib/db/sqlite/query_plan.ts";

testWithEnvironment("a lookup by a foreign key is a scan once a value is frequent", async (environment) => {
  const kardex = await openInProcess(environment);
  const run = async (tool, args) => assert.equal((await kardex.run(tool, args)).error, undefined);
  await run("create_sheet", {
    name: "regions",
    key_column: "name",
    unique_key: true,
    columns: [{ name: "name" }],
  });
  await run("append_rows", {
    sheet: "regions",
    rows: Array.from({ length: 100 }, (_, index) => ({ name: `R${index}` })),
  });
  const columns = [{ name: "code" }, { name: "region", references: "regions" }, { name: "note" }];
  await run("create_sheet", { name: "sales", key_column: "code", columns });
  const appendSales = (prefix, getRegion) =>
    run("append_rows", {
      sheet: "sales",
      rows: Array.from({ length: 6000 }, (_, index) => ({
        code: prefix + index,
        region: getRegion(index),
        note: "x".repeat(1000),
      })),
    });

  const connection = new Connection(environment.db, true);
  using _db = connection.db;
  const classifier = new ScanClassifier();
  const classifyLookups = () => {
    classifier.discardOutdatedPlans(connection);
    return ["code", "region"].map((name) =>
      classifier.isScan(connection, `SELECT note FROM sales WHERE ${name} = ?`)
    );
  };
  await appendSales("A", (index) => `R${index % 100}`);
  assert.deepEqual(classifyLookups(), [false, false]);
  await appendSales("B", () => "R7");
  assert.deepEqual(classifyLookups(), [false, true]);
});
