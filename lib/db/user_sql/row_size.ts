import type { StoredValue } from "../../values/column_type.ts";

/** Returns the size of `row` in the unit of `UserQuery.characters`. */
export function countRowCharacters(row: readonly StoredValue[]): number {
  let characterCount = 0;
  for (const cell of row) characterCount += typeof cell === "string" ? cell.length + 1 : 2;
  return characterCount;
}
