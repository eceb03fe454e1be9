/** Compiles one clause of a filter to SQL, with its operand coerced to the column's type. */
import { buildInList, buildLike, joinPredicates, rawSql, type Sql, sql, wrapSql } from "../../db/sql.ts";
import type { KardexError } from "../../errors.ts";
import {
  coerceValue,
  type CoercionContext,
  getColumnType,
  isBlank,
  serializeValue,
  type StoredValue,
} from "../../values/mod.ts";
import type { Operator } from "../../values/operators.ts";
import type { Column } from "../catalog/sheet.ts";
import { createRowError, resolveInput, toValidationError } from "../sheets/cells.ts";
import { buildNormalizedKey, normalizeKey } from "../sheets/keys.ts";

export const COMPARISONS = { gt: ">", gte: ">=", lt: "<", lte: "<=" } as const;
const MAX_PATTERN_CHARACTERS = 10_000;
const ISO_DATE_LENGTH = 10;

export interface Condition {
  predicate: Sql;
  /** The stored values that an equality or inequality names. */
  values?: (string | number)[];
}

/** Compiles a test of `column`, whose value is `cell`. The column's type must support `operator`. */
export function compileCondition(
  cell: Sql,
  column: Column,
  operator: Exclude<Operator, "fuzzy" | "normalized_eq">,
  operand: unknown,
  context: CoercionContext,
): Condition {
  switch (operator) {
    case "is_null":
    case "is_not_null": {
      const isAffirmed = coerceOperand({ ...column, type: "boolean" }, operand, context) !== 0;
      return {
        predicate: isAffirmed === (operator === "is_null") ? sql`${cell} IS NULL` : sql`${cell} IS NOT NULL`,
      };
    }
    case "eq":
    case "in":
    case "has_any":
      return compileEquality(cell, column, operator, operand, context);
    case "has_all": {
      const elements = coerceElements(column, listOperands(column, operator, operand), context);
      if (elements.length === 0) throw createOperatorError(column, operator, "needs at least one option");
      return { predicate: joinPredicates(elements.map((element) => buildHasElement(cell, element)), "AND") };
    }
    case "ne":
    case "not_in": {
      const { predicate, values } = compileEquality(cell, column, operator, operand, context);
      // The equality is null for an empty cell, and such a row is kept.
      return { predicate: sql`NOT coalesce(${predicate}, 1 = 0)`, values };
    }
    case "contains":
      return { predicate: buildLike(cell, `%${escapeLike(getTextOperand(column, operator, operand))}%`) };
    case "starts_with":
      return { predicate: buildLike(cell, `${escapeLike(getTextOperand(column, operator, operand))}%`) };
    case "like":
      return {
        predicate: buildLike(
          cell,
          getTextOperand(column, operator, operand).replace(/\\(?![%_\\])/g, "\\\\"),
        ),
      };
    case "gt":
    case "gte":
    case "lt":
    case "lte":
      return { predicate: compileComparison(cell, column, operator, operand, context) };
  }
}

/** Returns `operand` as the text that `operator` needs. */
export function getTextOperand(column: Column, operator: Operator, operand: unknown): string {
  const text = coerceOperand({ ...column, type: "text" }, operand, {}) as string | null;
  if (text === null) {
    throw createOperatorError(column, operator, "needs some text; use is_null for empty cells");
  }
  if (text.length <= MAX_PATTERN_CHARACTERS) return text;
  throw createOperatorError(column, operator, `takes at most ${MAX_PATTERN_CHARACTERS} characters`);
}

export function escapeLike(text: string): string {
  return text.replace(/[\\%_]/g, "\\$&");
}

export function createOperatorError(
  column: Column,
  operator: Operator,
  problem: string,
  reason: string = "invalid_operand",
): KardexError {
  return createRowError("validation", "The filter", `${operator} ${problem}.`, {
    reason,
    column: column.name,
  });
}

function listOperands(column: Column, operator: Operator, operand: unknown): unknown[] {
  if (operand === undefined) throw createOperatorError(column, operator, "needs a value");
  return Array.isArray(operand) && !isWholeValue(column, operator, operand) ? operand : [operand];
}

/** Whether `operand` is one value of `column` that happens to be an array. */
function isWholeValue(column: Column, operator: Operator, operand: unknown): boolean {
  return Array.isArray(operand) && (operator === "eq" || operator === "ne") &&
    getColumnType(column).shape !== "scalar";
}

/** Returns the distinct options that `operands` name in the list `column`. */
function coerceElements(column: Column, operands: unknown[], context: CoercionContext): string[] {
  const lists = operands.map((operand) =>
    serializeValue(coerceOperand(column, operand, context), column.type)
  );
  return [...new Set(lists.flatMap((list) => list as string[] | null ?? []))];
}

function buildHasElement(cell: Sql, element: string): Sql {
  return wrapSql(cell, (dialect, list) => dialect.hasElement(list, dialect.quoteLiteral(element)));
}

/** Matches any value that `operand` lists, with a fixed number of SQL parameters. A list matches if it has the value. */
function compileEquality(
  cell: Sql,
  column: Column,
  operator: Operator,
  operandOrList: unknown,
  context: CoercionContext,
): Condition {
  const { storage, timeResolution, shape, keyNormalizer } = getColumnType(column);
  const operands = listOperands(column, operator, operandOrList);
  const testsElements = shape === "list" && !isWholeValue(column, operator, operandOrList);
  const values: (string | number)[] = [];
  const days: [first: string | number, last: string | number][] = [];
  let includesNull = false;
  for (const operand of operands) {
    const day = timeResolution === "millisecond" ? coerceRange(column, operand, context) : undefined;
    if (day) days.push(day);
    else {
      const value = coerceOperand(column, operand, context);
      if (value === null) includesNull = true;
      else values.push(keyNormalizer?.isAlwaysApplied ? normalizeKey(column, value) : value);
    }
  }

  const predicates = includesNull ? [sql`${cell} IS NULL`] : [];
  if (testsElements) {
    predicates.push(
      ...coerceElements(column, operands, context).map((element) => buildHasElement(cell, element)),
    );
    return { predicate: joinPredicates(predicates, "OR") };
  }
  if (keyNormalizer?.isAlwaysApplied) cell = buildNormalizedKey(column, cell);
  if (values.length === 1) predicates.push(sql`${cell} = ${values[0]}`);
  if (values.length > 1) predicates.push(buildInList(cell, storage, values));
  if (days.length === 1) predicates.push(sql`${cell} BETWEEN ${days[0][0]} AND ${days[0][1]}`);
  if (days.length > 1) {
    const dates = days.map(([first]) => String(first).slice(0, ISO_DATE_LENGTH));
    predicates.push(buildInList(sql`substr(${cell}, 1, ${rawSql(String(ISO_DATE_LENGTH))})`, "text", dates));
  }
  return { predicate: joinPredicates(predicates, "OR"), values };
}

function compileComparison(
  cell: Sql,
  column: Column,
  operator: keyof typeof COMPARISONS,
  operand: unknown,
  context: CoercionContext,
): Sql {
  if (isBlank(operand, column.type)) {
    throw createOperatorError(column, operator, "needs a value; use is_null for empty cells");
  }
  // "After a day" is after its last instant, and "above 3.5" in an integer column is above 3.
  const bound = coerceRange(column, operand, context)?.[operator === "gt" || operator === "lte" ? 1 : 0];
  return sql`${cell} ${rawSql(COMPARISONS[operator])} ${bound ?? coerceOperand(column, operand, context)}`;
}

function coerceRange(
  column: Column,
  operand: unknown,
  context: CoercionContext,
): [first: string | number, last: string | number] | undefined {
  try {
    return getColumnType(column).coerceRange(resolveInput(operand, column, context), column, context);
  } catch (error) {
    throw toValidationError(error, "The filter", column, operand);
  }
}

function coerceOperand(column: Column, operand: unknown, context: CoercionContext): StoredValue {
  try {
    return coerceValue(resolveInput(operand, column, context), column, context);
  } catch (error) {
    throw toValidationError(error, "The filter", column, operand);
  }
}
