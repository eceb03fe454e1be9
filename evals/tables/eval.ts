/** Imports each file of a labelled set, given at most its worksheet's name, and compares the sheets with the labels. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { readDataDirectory } from "../../.scripts/flags.ts";
import { formatValue, getErrorMessage } from "../../lib/errors.ts";
import type { ImportedSheet } from "../../lib/import/report.ts";
import { normalize } from "../../lib/match/normalize.ts";
import { SheetStore, type Value } from "../../lib/mod.ts";
import { coerceValue } from "../../lib/values/mod.ts";
import { type CaseEntry, checkCase } from "./cases.ts";

const USAGE =
  "deno task eval tables --data DIR\n\nDIR holds the files and their manifest.json or cases.json.";

interface Check {
  column: string;
  /** The column's position, when it has no header. */
  index?: number;
  sum?: number;
  first?: string;
}

/** An entry of `manifest.json`. `rows`, `columns` and `checks` describe the first table. */
interface ManifestEntry {
  file: string;
  worksheet: string | null;
  tables: number;
  rows: number;
  columns: string[];
  checks: Check[];
}

type Column = ImportedSheet["columns"][number];

export async function main(args: string[]): Promise<number> {
  const data = readDataDirectory(USAGE, args);
  const listPath = ["manifest.json", "cases.json"].map((name) => join(data, name)).find((path) =>
    existsSync(path)
  );
  if (!listPath) throw new Error(USAGE);
  const manifest: (ManifestEntry | CaseEntry)[] = JSON.parse(await Deno.readTextFile(listPath));
  const directory = await Deno.makeTempDir({ prefix: "kardex-tables-" });
  let passed = 0;
  try {
    for (const [index, entry] of manifest.entries()) {
      await using store = await SheetStore.open(join(directory, `${index}.db`));
      const path = resolve(data, entry.file);
      const checking = "expected" in entry
        ? checkCase(store, path, entry)
        : findFailures(store, path, entry).then((failures) => ({ failures, reviews: [] }));
      const { failures, reviews } = await checking.catch((error) => ({
        failures: [getErrorMessage(error)],
        reviews: [],
      }));
      const status = failures.length > 0 ? "FAIL" : reviews.length > 0 ? "REVIEW" : "PASS";
      console.log([`${status} ${entry.file}`, ...failures, ...reviews].join("\n     "));
      if (failures.length === 0) passed++;
    }
  } finally {
    await Deno.remove(directory, { recursive: true });
  }
  console.log(`${passed}/${manifest.length} files have no mismatch`);
  return passed === manifest.length ? 0 : 1;
}

async function findFailures(store: SheetStore, path: string, entry: ManifestEntry): Promise<string[]> {
  const { data: { sheets } } = await store.importFile({ path, worksheet: entry.worksheet ?? undefined });
  const [sheet] = sheets;
  const { data: { count } } = await store.countRows({ sheet: sheet.slug });
  const failures: string[] = [];
  if (sheets.length !== entry.tables) failures.push(`${sheets.length} tables, not ${entry.tables}`);
  if (count !== entry.rows) failures.push(`${count} rows, not ${entry.rows}`);
  entry.columns.forEach((label, index) => {
    const actual = sheet.columns[index];
    if (!actual || !normalize(actual.label ?? actual.name).startsWith(normalize(label))) {
      failures.push(
        `column ${index + 1} is ${formatValue(actual?.label ?? actual?.name)}, not ${formatValue(label)}`,
      );
    }
  });
  for (const check of entry.checks) {
    const column = sheet.columns[check.index ?? entry.columns.indexOf(check.column)];
    const failure = column && await runCheck(store, sheet.slug, column, check);
    if (failure) failures.push(failure);
  }
  return failures;
}

async function runCheck(
  store: SheetStore,
  sheet: string,
  column: Column,
  { sum, first }: Check,
): Promise<string | undefined> {
  const { name } = column;
  if (sum !== undefined) {
    const { data } = await store.countRows({ sheet, sum: [name] });
    const actual = Number(data.sums?.[name]);
    return Math.abs(actual - sum) <= 1e-6 + Math.abs(sum) * 1e-12
      ? undefined
      : `${name} sums to ${actual}, not ${sum}`;
  }
  const { data: { rows: [row] } } = await store.query({ sheet, columns: [name], limit: 1 });
  const actual = row.at(-1) ?? null;
  return isSame(actual, first ?? "", column)
    ? undefined
    : `${name} starts with ${formatValue(actual)}, not ${formatValue(first)}`;
}

/** The expected `text` is the cell's own, so it is compared as a value of the column's type. */
function isSame(actual: Value, text: string, { type }: Column): boolean {
  if (/^0\d+$/.test(text)) return actual === text;
  return (typeof actual === "boolean" ? Number(actual) : actual) ===
    coerceValue(text, { type }, { allowPercent: true });
}
