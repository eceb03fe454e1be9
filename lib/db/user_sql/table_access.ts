/** Finds the table columns that one SELECT filters, groups and sorts by. A wrong guess costs only an unused index. */
import type { Expression } from "./expressions.ts";
import type { NamedValue } from "./scope.ts";
import { splitList, startsClause, type Token } from "./tokens.ts";

export interface ColumnAccess {
  table: string;
  column: string;
  kind: "equality" | "range" | "group" | "ascending" | "descending";
}

const COMPARISON_KINDS: Record<string, ColumnAccess["kind"]> = {
  "=": "equality",
  "==": "equality",
  "<": "range",
  "<=": "range",
  ">": "range",
  ">=": "range",
  between: "range",
  in: "range",
};

/** `clauseTokens` follow the FROM clause, `expressions` were parsed from them, and `outputs` are the result columns. */
export function listColumnAccesses(
  clauseTokens: readonly Token[],
  expressions: readonly Expression[],
  outputs: readonly NamedValue[],
): ColumnAccess[] {
  const expressionsByStart = new Map(expressions.map((expression) => [expression.start, expression]));
  const accesses: ColumnAccess[] = [];
  for (const [index, { key }] of clauseTokens.entries()) {
    if (!startsClause(clauseTokens, index)) continue;
    if (key === "where") {
      const conditions = [expressionsByStart.get(clauseTokens[index + 1]?.start)];
      for (const condition of conditions) {
        if (condition?.name === "and") conditions.push(...condition.operands);
        else if (condition?.form === "comparison") accesses.push(...getComparisonAccess(condition));
      }
    }
    if (key !== "group" && key !== "order") continue;
    for (const term of splitList(clauseTokens, index + 2, (end) => startsClause(clauseTokens, end))) {
      const expression = expressionsByStart.get(term[0]?.start);
      const origin = term[0]?.kind === "number"
        ? outputs[Number(term[0].text) - 1]?.origin
        : expression?.form === "column" && expression.origin;
      // An index cannot order by the terms that follow an expression.
      if (!origin) break;
      const direction = term.some((token) => token.key === "desc") ? "descending" : "ascending";
      accesses.push({ ...origin, kind: key === "group" ? "group" : direction });
    }
  }
  return accesses;
}

function getComparisonAccess({ name, operands }: Expression): ColumnAccess[] {
  const columns = operands.filter(({ form }) => form === "column");
  const [origin, kind] = [columns[0]?.origin, COMPARISON_KINDS[name]];
  return columns.length === 1 && origin && kind ? [{ ...origin, kind }] : [];
}
