/** Parses every form of `where` into a tree of clauses. */
import { formatValue, KardexError } from "../../errors.ts";
import { suggestSimilar } from "../../match/suggest.ts";
import { type Operator, OPERATORS } from "../../values/operators.ts";
import { isPlainObject } from "../../values/parsing/json.ts";

/** `{stage: "offer"}`, `{score: {gte: 4}}`, `"score>=4"`, or a list of triples and strings. */
export type Where = Record<string, unknown> | string | readonly unknown[];

export interface Clause {
  column: string;
  operator: Operator;
  operand: unknown;
  /** True for the operand of `"score>=4"`, which is a string only because of the syntax. */
  isUnquoted?: boolean;
}

/** Conditions that must all hold. An `$or` holds if any of its branches does. */
export type Conjunction = (Clause | { branches: Conjunction[] })[];

const MAX_CLAUSES = 200;
const MAX_DEPTH = 10;
const SYMBOLS: Record<string, Operator> = {
  "~~": "fuzzy",
  "~=": "normalized_eq",
  "!=": "ne",
  "<>": "ne",
  "<=": "lte",
  ">=": "gte",
  "==": "eq",
  "=": "eq",
  "<": "lt",
  ">": "gt",
};
const SYMBOL = /~~|~=|!=|<>|<=|>=|==|=|<|>/;
const SECOND_CONDITION = /\s(?:and|or|&&)\s+[\p{L}\d_]+\s*(?:~~|~=|!=|[=<>])/iu;
const OPERATORS_BY_NAME: ReadonlyMap<string, Operator> = new Map([
  ...OPERATORS.map((operator): [string, Operator] => [operator, operator]),
  ...Object.entries(SYMBOLS),
  ["nin", "not_in"],
]);

export function parseWhere(where: Where | undefined): Conjunction {
  const conditions = where === undefined ? [] : parseConjunction(where, 0);
  const clauses = listClauses(conditions);
  if (clauses.length <= MAX_CLAUSES) return conditions;
  throw createFilterError(
    `has ${clauses.length} conditions, and the limit is ${MAX_CLAUSES}`,
    "too_many_conditions",
  );
}

/** Returns the clauses of `conditions`, including those inside `$or`. */
export function listClauses(conditions: Conjunction): Clause[] {
  return conditions.flatMap((condition) =>
    "branches" in condition ? condition.branches.flatMap(listClauses) : condition
  );
}

function parseConjunction(where: unknown, depth: number): Conjunction {
  const items = Array.isArray(where) && !isTriple(where) ? where : [where];
  return items.flatMap((item) => parseItem(item, depth));
}

function parseDisjunction(filters: unknown, depth: number): Conjunction {
  if (depth >= MAX_DEPTH) throw createFilterError(`nests $or more than ${MAX_DEPTH} deep`, "filter_too_deep");
  const branches = Array.isArray(filters) ? filters.map((filter) => parseConjunction(filter, depth + 1)) : [];
  // An empty branch would match every row.
  if (branches.length > 0 && branches.every((branch) => branch.length > 0)) return [{ branches }];
  throw createFilterError(`has ${formatValue(filters)} as $or, which takes a list of non-empty filters`);
}

function parseItem(item: unknown, depth: number): Conjunction {
  if (typeof item === "string" && /^\s*[[{]/.test(item)) return parseConjunction(parseJson(item), depth);
  if (typeof item === "string") return item.trim() === "" ? [] : [parseComparison(item)];
  if (isPlainObject(item)) {
    return Object.entries(item).flatMap(([column, test]) =>
      column === "$or" ? parseDisjunction(test, depth) : parseColumnTest(column, test)
    );
  }
  if (Array.isArray(item) && typeof item[0] === "string" && (item.length === 2 || item.length === 3)) {
    return [{ column: item[0], operator: parseOperator(item[1], item[0]), operand: item[2] }];
  }
  throw createFilterError(`holds ${formatValue(item)}, which is not a condition`);
}

function parseJson(text: string): Where {
  try {
    return JSON.parse(text);
  } catch {
    throw createFilterError(`${formatValue(text)} is not valid JSON`);
  }
}

function parseColumnTest(column: string, test: unknown): Clause[] {
  if (!isPlainObject(test)) return [{ column, operator: Array.isArray(test) ? "in" : "eq", operand: test }];
  const entries = Object.entries(test);
  if (entries.length === 0) throw createFilterError(`has no operator for ${formatValue(column)}`);
  return entries.map(([name, operand]) => ({ column, operator: parseOperator(name, column), operand }));
}

function parseComparison(text: string): Clause {
  const symbol = SYMBOL.exec(text);
  if (!symbol || symbol.index === 0) throw createFilterError(`has no operator in ${formatValue(text)}`);
  const operand = text.slice(symbol.index + symbol[0].length).trim();
  if (SECOND_CONDITION.test(operand)) {
    throw createFilterError(`joins conditions inside ${formatValue(text)}; list them one by one`);
  }
  const isQuoted = /^"[^"]*"$|^'[^']*'$/.test(operand);
  return {
    column: text.slice(0, symbol.index).trim(),
    operator: SYMBOLS[symbol[0]],
    operand: /^null$/i.test(operand) ? null : isQuoted ? operand.slice(1, -1) : operand,
    isUnquoted: !isQuoted,
  };
}

function isTriple(list: readonly unknown[]): boolean {
  return typeof list[1] === "string" && OPERATORS_BY_NAME.has(list[1]);
}

function parseOperator(name: unknown, column: string): Operator {
  const operator = typeof name === "string" ? OPERATORS_BY_NAME.get(name.toLowerCase()) : undefined;
  if (operator) return operator;
  throw new KardexError(
    "validation",
    `${formatValue(name)} on ${formatValue(column)} is not an operator. Use one of: ${OPERATORS.join(", ")}.`,
    {
      reason: "unknown_operator",
      column,
      suggestions: typeof name === "string" ? suggestSimilar(name, OPERATORS) : [],
    },
  );
}

function createFilterError(problem: string, reason: string = "invalid_filter"): KardexError {
  return new KardexError(
    "validation",
    `The filter ${problem}. Write it like {"stage": "offer", "score": {"gte": 4}}.`,
    { reason },
  );
}
