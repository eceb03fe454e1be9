/** Writes the example workbooks and prints a summary of each. */
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { readFlags } from "../../.scripts/flags.ts";
import { buildDealerGroupWorkbook, buildSampleOrdersWorkbook, sumRevenue } from "./workbooks.ts";

const USAGE = "deno task eval examples [--out DIR]";

export async function main(args: string[]): Promise<number> {
  const { out: outputDirectory } =
    readFlags(USAGE, { args, options: { out: { type: "string", default: "evals/out" } } }).values;
  const examples = {
    "sample-orders.xlsx": await buildSampleOrdersWorkbook(),
    "dealer-group.xlsx": await buildDealerGroupWorkbook(),
  };
  await mkdir(outputDirectory, { recursive: true });
  for (const [name, { bytes, orders }] of Object.entries(examples)) {
    await writeFile(join(outputDirectory, name), bytes);
    console.log(
      `${join(outputDirectory, name)}: ${orders.length} orders, revenue ${sumRevenue(orders).toFixed(2)}`,
    );
    for (const [region, regionOrders] of Map.groupBy(orders, (order) => order.region)) {
      console.log(
        `  ${region}: ${regionOrders.length} orders, revenue ${sumRevenue(regionOrders).toFixed(2)}`,
      );
    }
  }
  return 0;
}
