/** Scores `extract_orders` on the messy example, with the configured provider. */
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readFlags } from "../../.scripts/flags.ts";
import { readSettings } from "../../lib/cli/settings.ts";
import { KardexError } from "../../lib/errors.ts";
import { extractOrders, type Orders } from "../../lib/extract/extract.ts";
import { FileAccess } from "../../lib/file_access.ts";
import { openStore } from "../../lib/store/context.ts";
import { buildDealerGroupWorkbook } from "../examples/workbooks.ts";
import { gradeExtraction } from "./expectations.ts";

const USAGE = "deno task eval extract [--env FILE]\n\nThis calls a live model, at your expense.";

export async function main(args: string[]): Promise<number> {
  const { env } = readFlags(USAGE, { args, options: { env: { type: "string" } } }).values;
  const { variables } = readSettings({ env });
  if (!variables.LLM_PROVIDER) {
    console.error('Set LLM_PROVIDER to "anthropic" or "bedrock", with its credentials. See docs/extract.md.');
    return 2;
  }
  const { bytes, orders: truth } = await buildDealerGroupWorkbook();
  const { orders, total_revenue } = await extractFrom(bytes, variables).catch((error) => {
    if (!(error instanceof KardexError)) throw error;
    console.error(`extract_orders failed: ${error.message}`);
    return { orders: [], total_revenue: 0 };
  });
  const verdicts = gradeExtraction(orders, total_revenue, truth);
  for (const { name, passed, detail } of verdicts) {
    console.log(`${passed ? "PASS" : "FAIL"} ${name}: ${detail}`);
  }
  const passes = verdicts.filter((verdict) => verdict.passed).length;
  console.log(`${passes}/${verdicts.length} expectations passed`);
  return passes === verdicts.length ? 0 : 1;
}

async function extractFrom(
  workbook: Uint8Array,
  variables: Record<string, string | undefined>,
): Promise<Orders> {
  await using cleanUp = new AsyncDisposableStack();
  const directory = cleanUp.adopt(
    await mkdtemp(join(tmpdir(), "kardex-eval-")),
    (path) => rm(path, { recursive: true }),
  );
  const store = cleanUp.adopt(await openStore(join(directory, "eval.db")), ({ driver }) => driver.close());
  const xlsx_path = join(directory, "dealer-group.xlsx");
  await writeFile(xlsx_path, workbook);
  const features = { files: new FileAccess({ directories: [directory] }), variables };
  const { data, warnings } = await extractOrders(
    { store, features, caller: { actor: "eval" } },
    { xlsx_path },
  );
  for (const warning of warnings) console.error(`warning: ${warning}`);
  return data;
}
