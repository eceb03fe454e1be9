/** Validates the `decisions` argument of `match_rows`. */
import { KardexError } from "../../../errors.ts";
import type { MatchSide } from "./input.ts";

export interface Decision {
  id: number;
  /** Null or absent if the row has no match. */
  against_id?: number | null;
  /** Applies the decision to every row whose compared cells equal this row's, unless it has its own. */
  same_value?: boolean;
}

/** Returns the decided match of each decided row, both as indexes in their side. Null means no match. */
export function resolveDecisions(
  decisions: Decision[],
  side: MatchSide,
  againstSide: MatchSide,
  isOneToOne: boolean,
): Map<number, number | null> {
  const matches = new Map<number, number | null>();
  if (decisions.length === 0) return matches;
  const [indexes, againstIndexes] = [side, againstSide].map(({ ids }) =>
    new Map(ids.map((id, index) => [id, index]))
  );
  const matchesByCells = new Map<string, number | null>();
  decisions.forEach(({ id, against_id = null, same_value }, position) => {
    const rowIndex = indexes.get(id);
    const againstIndex = against_id === null ? null : againstIndexes.get(against_id);
    if (rowIndex === undefined || againstIndex === undefined) {
      const [name, rowId, selection] = rowIndex === undefined
        ? ["id", id, "sheet and where"]
        : ["against_id", against_id as number, "against and against_where"];
      throw new KardexError(
        "not_found",
        `decisions[${position}].${name} is ${rowId}, but ${selection} select no row with that _id. Use an id from review.`,
        { reason: "row_not_found", rowId, rowIndex: position },
      );
    }
    if (matches.has(rowIndex)) {
      throw new KardexError("validation", `decisions[${position}] repeats id ${id}. Decide each row once.`, {
        reason: "row_given_twice",
        rowId: id,
        rowIndex: position,
      });
    }
    matches.set(rowIndex, againstIndex);
    if (same_value) matchesByCells.set(JSON.stringify(side.rows[rowIndex]), againstIndex);
  });
  for (const [rowIndex, cells] of matchesByCells.size > 0 ? side.rows.entries() : []) {
    const againstIndex = matchesByCells.get(JSON.stringify(cells));
    if (againstIndex !== undefined) matches.getOrInsert(rowIndex, againstIndex);
  }

  const taken = new Set<number>();
  for (const [rowIndex, againstIndex] of isOneToOne ? matches : []) {
    if (againstIndex === null) continue;
    if (taken.has(againstIndex)) {
      throw new KardexError(
        "validation",
        `decisions gives against_id ${
          againstSide.ids[againstIndex]
        } to more than one row, but cardinality is ` +
          "one_to_one. Give it to one row.",
        { reason: "against_row_given_twice", rowId: side.ids[rowIndex] },
      );
    }
    taken.add(againstIndex);
  }
  return matches;
}
