/** Whether the encodings match their reference, and what they save on real worksheets. */
import { exitWithUsage, readFlags, requireDirectory } from "../../.scripts/flags.ts";
import { formatValue } from "../../lib/errors.ts";
import { compareCorpus, compareExample } from "./goldens.ts";
import { measureDenseCosts, type TokenCost } from "./token_costs.ts";

const USAGE = `deno task eval encodings [--data DIR] [--tables DIR]

  --data     The golden corpus
  --tables   Files with a manifest.json`;
const MAX_SHARE_OF_ANCHOR = 0.5;

export async function main(args: string[]): Promise<number> {
  const options = { data: { type: "string" }, tables: { type: "string" } } as const;
  const { data, tables } = readFlags(USAGE, { args, options }).values;
  if (!data && !tables) exitWithUsage(USAGE, "Give --data, --tables or both.");
  for (const directory of [data, tables]) requireDirectory(USAGE, directory);
  const passed = [!data || await checkGoldens(data), !tables || await checkTokens(tables)];
  return passed.every(Boolean) ? 0 : 1;
}

async function checkGoldens(data: string): Promise<boolean> {
  const example = await compareExample(data);
  const comparisons = [...compareCorpus(data), ...example];
  const failures = comparisons.filter(({ actual, expected }) => actual !== expected);
  for (const { name, actual } of example) console.log(`${name}: ${actual} tokens`);
  for (const { name, actual, expected } of failures) {
    console.log(`FAIL ${name}: got ${formatValue(actual)}, expected ${formatValue(expected)}`);
  }
  console.log(
    `${comparisons.length - failures.length}/${comparisons.length} golden texts and estimates match`,
  );
  return failures.length === 0;
}

async function checkTokens(tables: string): Promise<boolean> {
  const costs = await measureDenseCosts(tables);
  const sum = (key: Exclude<keyof TokenCost, "file">): number =>
    costs.reduce((all, cost) => all + cost[key], 0);
  const total = { file: "all", raw: sum("raw"), anchor: sum("anchor"), auto: sum("auto") };
  const share = (part: number, whole: number): number => Number((part / whole).toFixed(3));
  console.table(Object.fromEntries([...costs, total].map(({ file, ...cost }) => {
    return [file, {
      ...cost,
      "auto/anchor": share(cost.auto, cost.anchor),
      "auto/raw": share(cost.auto, cost.raw),
    }];
  })));
  const expectations = {
    "over all files, auto takes at most half the tokens of anchor":
      total.auto <= total.anchor * MAX_SHARE_OF_ANCHOR,
    "on no file does auto take more than the raw text": costs.every(({ auto, raw }) => auto <= raw),
  };
  for (const [name, holds] of Object.entries(expectations)) console.log(`${holds ? "PASS" : "FAIL"} ${name}`);
  return Object.values(expectations).every(Boolean);
}
