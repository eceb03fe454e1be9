import { formatValue, formatValueList } from "../../errors.ts";
import { getTopCandidates } from "../../match/search.ts";
import type { Column } from "../catalog/sheet.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import { loadValueIndex, type RowSource } from "./row_source.ts";

const MAX_VALUES = 20;
const MAX_SUGGESTIONS = 5;

/** Returns the stored values that a `fuzzy` filter for `query` matches, and warns unless it is one exact match. */
export async function findFuzzyValues(
  source: RowSource,
  target: SheetContext,
  column: Column,
  query: string,
): Promise<string[]> {
  const index = await loadValueIndex(source, column, "names", [query]);
  const resolution = index.resolve(query, MAX_VALUES);
  const { status, candidates } = resolution;
  if (status === "none") {
    target.suggestions.push(...candidates.slice(0, MAX_SUGGESTIONS).map((candidate) => candidate.value));
    return [];
  }
  const chosen = getTopCandidates(resolution);
  // The variants of an email address may be different addresses.
  const values = [
    ...new Set(chosen.flatMap(({ value }) => value.includes("@") ? value : index.findVariants(value))),
  ];
  if (chosen.length === MAX_VALUES) {
    target.warnings.push(
      `More values of ${column.name} may be as close as these ${MAX_VALUES}. Try contains.`,
    );
  }
  if (status !== "exact" || values.length > 1) {
    target.warnings.push(
      `The fuzzy filter on ${column.name} is ${status}: ${formatValue(query)} was taken as ${
        formatValueList(values)
      }.`,
    );
  }
  return values;
}
