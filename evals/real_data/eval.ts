/** Sends three public CSV files through `append_rows`, with each generation of the MCP client, and checks the answers. */
// @ts-types="@types/papaparse"
import Papa from "papaparse";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readDataDirectory } from "../../.scripts/flags.ts";
import type { Json, TestClient } from "../harness/client.ts";
import { TestEnvironment } from "../harness/environment.ts";

const USAGE = `deno task eval real_data --data DIR

DIR holds the files and their manifest.json. KARDEX_TEST_COMMAND names an installed kardex.`;

const FILES: Record<string, Record<string, string>> = {
  "world-cities": { geonameid: "integer" },
  "northwind-customers": {},
  "northwind-orders": { orderID: "integer", orderDate: "date", shippedDate: "date", freight: "number" },
};

type Expect = (label: string, actual: unknown, expected: unknown) => void;
type CsvRow = Record<string, string | null>;

export async function main(args: string[]): Promise<number> {
  const data = readDataDirectory(USAGE, args);
  let failures = 0;
  for (const legacy of [false, true]) {
    console.log(`\n${legacy ? "Legacy client" : "Client for revision 2026-07-28"}`);
    await using environment = await TestEnvironment.create();
    await checkFiles(await environment.connectClient({ legacy }), data, (label, actual, expected) => {
      const passed = isDeepStrictEqual(actual, expected);
      failures += Number(!passed);
      console.log(
        `${passed ? "PASS" : "FAIL"} ${label}: ${JSON.stringify(actual)}${
          passed ? "" : `, not ${JSON.stringify(expected)}`
        }`,
      );
    });
  }
  return failures === 0 ? 0 : 1;
}

async function checkFiles(client: TestClient, directory: string, expect: Expect): Promise<void> {
  const manifest: Json[] = JSON.parse(Deno.readTextFileSync(join(directory, "manifest.json")));
  const loaded: Record<string, CsvRow[]> = {};
  for (const [sheet, types] of Object.entries(FILES)) {
    const entry = manifest.find(({ file }) => file === `${sheet}.csv`);
    const transform = (cell: string): string | null => cell === "NULL" ? null : cell;
    loaded[sheet] = Papa.parse<CsvRow>(Deno.readTextFileSync(join(directory, entry.file)), {
      header: true,
      skipEmptyLines: true,
      transform,
    }).data;
    await client.createSheet(
      sheet,
      Object.fromEntries(entry.columns.map((name: string) => [name, types[name] ?? "text"])),
      loaded[sheet],
    );

    expect(`${sheet}: rows`, (await client.data("count_rows", { sheet })).rows, entry.rows);
    for (const { column, sum, first } of entry.checks) {
      if (sum === undefined) {
        expect(`${sheet}: first ${column}`, (await client.column(sheet, column, { limit: 1 }))[0], first);
      } else {
        const { sums } = await client.data("count_rows", { sheet, sum: [column] });
        expect(`${sheet}: sum of ${column}`, sums[column], sum);
      }
    }
  }

  const germanCustomerIds = new Set(
    loaded["northwind-customers"].filter((row) => row.country === "Germany").map((row) => row.customerID),
  );
  const sql =
    "SELECT count(*) FROM northwind_orders JOIN northwind_customers USING (customerID) WHERE country = 'Germany'";
  const orders = loaded["northwind-orders"].filter((row) => germanCustomerIds.has(row.customerID)).length;
  expect("a join: orders from Germany", (await client.data("run_sql", { sql })).rows, [[orders]]);

  const [{ status, candidates }] = await client.data("resolve_values", {
    sheet: "world-cities",
    column: "name",
    values: ["sao paolo"],
  });
  expect(`"sao paolo" (${status})`, [candidates[0].value, status === "exact"], ["São Paulo", false]);
}
