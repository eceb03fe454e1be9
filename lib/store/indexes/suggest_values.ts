import type { Key } from "../sheets/keys.ts";
import type { Column, Sheet } from "../catalog/sheet.ts";
import { getColumnType } from "../../values/mod.ts";
import type { TransactionContext } from "../context.ts";
import { getValueIndex } from "./value_indexes.ts";

/** Returns the values of `column` that are similar to `value`, for an error's suggestions. */
export async function suggestValues(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  value: Key,
): Promise<string[]> {
  if (getColumnType(column).storage !== "text") return [];
  const { candidates } = (await getValueIndex(context, sheet, column, "names", [String(value)])).resolve(
    String(value),
  );
  return candidates.map((candidate) => candidate.value);
}
