/** What formulas cost: reading and sorting by a rollup, and writing to a sheet that has formulas. */
import type { TestClient } from "../../harness/client.ts";
import { type Bench, callTool, getPercentile, measureTime } from "../bench.ts";

const CHILDREN_PER_PARENT = 10;
const BALANCE = "sum(invoices.amount) filter (where invoices.status = 'unpaid')";
/** Two ways to write the sorted page by hand. The faster one is the baseline. */
const HAND_WRITTEN_SORTS = [
  `SELECT v._id, v.code, v.region,
     (SELECT coalesce(sum(i.amount), 0) FROM invoices i WHERE i.vendor = v.code AND i.status = 'unpaid') AS balance
   FROM vendors v ORDER BY balance DESC, v._id`,
  `SELECT v._id, v.code, v.region, coalesce(t.total, 0) AS balance FROM vendors v
   LEFT JOIN (SELECT vendor, sum(amount) AS total FROM invoices WHERE status = 'unpaid' GROUP BY vendor) t
   ON t.vendor = v.code ORDER BY balance DESC, v._id`,
];

type Call = (iteration: number) => [tool: string, args: Record<string, unknown>];

export async function run(bench: Bench): Promise<void> {
  const parentCount = bench.quick ? 2000 : 100_000;
  await using client = await bench.connectClient(bench.getPath("formulas.db"), ["--sql-timeout", "120"]);
  await createSheets(client, parentCount);
  const getParentId = (iteration: number): number => 1 + iteration * 7919 % parentCount;

  const readRow = (columns: string[]): Call => (iteration) => [
    "query_rows",
    { sheet: "vendors", where: { _id: getParentId(iteration) }, columns },
  ];
  const [plainRead, rollupRead] = await measureInterleaved(client, 501, [
    readRow(["code", "region"]),
    readRow(["code", "region", "balance"]),
  ]);

  const [rollupSort, ...handWrittenSorts] = await measureInterleaved(client, 5, [
    (offset) => ["query_rows", { sheet: "vendors", order_by: ["-balance"], limit: 50, offset }],
    ...HAND_WRITTEN_SORTS.map(
      (sql): Call => (offset) => ["run_sql", { sql: `${sql} LIMIT 50 OFFSET ${offset}` }],
    ),
  ]);
  const handWrittenSort = Math.min(...handWrittenSorts);

  const appendRow = (sheet: string): Call => (iteration) => [
    "append_rows",
    { sheet, rows: [{ vendor: `V${getParentId(iteration)}`, amount: 12.5, status: "unpaid" }] },
  ];
  const [plainWrite, formulaWrite] = await measureInterleaved(client, 501, [
    appendRow("plain_invoices"),
    appendRow("invoices"),
  ]);

  const rows: [string, number, number, number][] = [
    ["one row with its rollup, over a plain read", rollupRead, plainRead, 2],
    ["sorting by the rollup, over hand-written SQL", rollupSort, handWrittenSort, 1.5],
    ["a one-row write with formulas, over one without", formulaWrite, plainWrite, 1.1],
  ];
  bench.printTable(
    `Formulas over ${parentCount} parent and ${parentCount * CHILDREN_PER_PARENT} child rows, median ms`,
    ["call", "with formulas", "baseline"],
    rows.map(([label, measured, baseline]) => [label, measured, baseline]),
  );
  for (const [label, measured, baseline, atMost] of rows) {
    bench.checkTarget(label, measured / baseline, { atMost });
  }
}

/** `plain_invoices` has the same rows as `invoices`, but no formula reads it. */
async function createSheets(client: TestClient, parentCount: number): Promise<void> {
  const vendors = Array.from({ length: parentCount }, (_, index) => ({
    code: `V${index + 1}`,
    region: `R${index % 20}`,
  }));
  await client.createSheet("vendors", { code: "text", region: "text" }, vendors, {
    key_column: "code",
    unique_key: true,
    key_match: "exact",
  });
  const invoices = Array.from({ length: parentCount * CHILDREN_PER_PARENT }, (_, index) => ({
    vendor: `V${1 + index * 48_271 % parentCount}`,
    amount: index * 7907 % 99_991 / 100,
    status: index % 3 === 0 ? "paid" : "unpaid",
  }));
  const columns = {
    vendor: { type: "text", references: "vendors" },
    amount: { type: "number", scale: 2 },
    status: { type: "select", options: ["unpaid", "paid"] },
  };
  await client.createSheet("plain_invoices", columns, invoices);
  await client.createSheet("invoices", {
    ...columns,
    gross: { formula: "amount * 1.2", scale: 2 },
    region: { formula: "vendor.region" },
  }, invoices);
  await client.ok("add_column", { sheet: "vendors", column: { name: "balance", formula: BALANCE } });
}

/** Returns each call's median time in milliseconds. The calls alternate, so drift affects all of them alike. */
async function measureInterleaved(
  client: TestClient,
  iterationCount: number,
  calls: Call[],
): Promise<number[]> {
  const times = calls.map((): number[] => []);
  for (let iteration = 0; iteration < iterationCount; iteration++) {
    for (const [index, getCall] of calls.entries()) {
      const [tool, args] = getCall(iteration);
      times[index].push(
        await measureTime(() => callTool(client, tool, args)),
      );
    }
  }
  return times.map((each) => getPercentile(each, 50));
}
