/** Checks the files of a `cases.json`, which gives the expected rows, sums and values of each by header. */
import { formatValue, getErrorMessage } from "../../lib/errors.ts";
import type { ImportedSheet } from "../../lib/import/report.ts";
import type { SheetStore } from "../../lib/mod.ts";

/** An expectation that is a string is prose, which a person compares with the printed result. */
export interface CaseEntry {
  file: string;
  expected: {
    rows: number | string;
    sums?: Record<string, number | string>;
    /** The first values of each column. The key `columns` lists the headers. */
    values?: Record<string, string[]> | string;
  };
}

/** Imports the file at `path`, and returns its differences from `expected` and the results that need a person's review. */
export async function checkCase(
  store: SheetStore,
  path: string,
  { expected: { rows, sums = {}, values = {} } }: CaseEntry,
): Promise<{ failures: string[]; reviews: string[] }> {
  let sheets: ImportedSheet[];
  try {
    ({ sheets } = (await store.importFile({ path })).data);
  } catch (error) {
    if (typeof rows !== "string" || !rows.includes("refusal")) throw error;
    return { failures: [], reviews: [`refused: ${getErrorMessage(error)} Expected ${formatValue(rows)}`] };
  }
  const [{ slug: sheet, columns }] = sheets;
  const [failures, reviews]: string[][] = [[], []];
  function compare(subject: string, actual: unknown, expected: unknown): void {
    const description = `${subject}: ${JSON.stringify(actual)}, expected ${formatValue(expected)}`;
    if (typeof expected === "string") reviews.push(description);
    else if (JSON.stringify(actual) !== JSON.stringify(expected)) failures.push(description);
  }

  compare("rows", typeof rows === "string" ? sheets.map((each) => each.rows) : sheets[0].rows, rows);
  for (const [column, sum] of Object.entries(sums)) {
    const { data } = await store.countRows({ sheet, sum: [column] });
    compare(`sum of ${column}`, Object.values(data.sums ?? {})[0], sum);
  }
  if (typeof values === "string") compare("values", (await store.query({ sheet })).data.rows, values);
  for (const [column, expected] of typeof values === "string" ? [] : Object.entries(values)) {
    const actual = column === "columns"
      ? columns.map(({ name, label }) => label ?? name)
      : (await store.query({ sheet, columns: [column], limit: expected.length })).data.rows.map((row) =>
        row.at(-1)
      );
    compare(column, actual, expected);
  }
  return { failures, reviews };
}
