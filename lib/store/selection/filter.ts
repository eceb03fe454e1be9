/** Compiles a `where` argument to a predicate. */
import { buildInList, joinPredicates, type Sql } from "../../db/sql.ts";
import { KardexError } from "../../errors.ts";
import { type CoercionContext, getColumnType } from "../../values/mod.ts";
import { getCurrentTime } from "../context.ts";
import { buildNormalizedKeyPredicate } from "../sheets/keys.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import { compileCondition, createOperatorError, getTextOperand } from "./conditions.ts";
import { addEqualityDiagnostics, assertNotNumericComparison, type TextEquality } from "./diagnostics.ts";
import { findFuzzyValues } from "./fuzzy_values.ts";
import { type Clause, type Conjunction, listClauses, parseWhere, type Where } from "./parse_where.ts";
import { findVariants, hasKeyTable, type RowSource } from "./row_source.ts";

export interface Filter {
  predicate: Sql;
  /** Warns of variants that the filter missed and, if `matchCount` is 0, suggests similar values. */
  addDiagnostics(matchCount: number, options?: { isExhaustive?: boolean }): Promise<void>;
}

export function compileFilter(
  source: RowSource,
  target: SheetContext,
  where: Where | undefined,
): Promise<Filter> {
  return compileClauses(source, target, parseWhere(where));
}

/** Like `compileFilter`, but throws if `where` is empty or fuzzy. */
export function compileWriteFilter(
  source: RowSource,
  target: SheetContext,
  where: Where | undefined,
): Promise<Filter> {
  const conditions = parseWhere(where);
  if (excludesNothing(conditions)) {
    throw new KardexError(
      "refused",
      'The filter is empty, so it would match every row. If that is meant, use {"_id": {"gte": 1}}.',
      { reason: "empty_filter" },
    );
  }
  if (listClauses(conditions).some((clause) => clause.operator === "fuzzy")) {
    throw new KardexError(
      "refused",
      "A write cannot use a fuzzy filter. Call resolve_values, then filter on the stored spelling.",
      { reason: "fuzzy_write_filter" },
    );
  }
  return compileClauses(source, target, conditions);
}

function excludesNothing(conditions: Conjunction): boolean {
  return conditions.every((condition) => {
    if ("branches" in condition) return condition.branches.some(excludesNothing);
    const { operator, operand } = condition;
    return (operator === "not_in" || operator === "ne") && Array.isArray(operand) && operand.length === 0;
  });
}

async function compileClauses(
  source: RowSource,
  target: SheetContext,
  conditions: Conjunction,
): Promise<Filter> {
  const equalities: TextEquality[] = [];
  const compileConjunction = async (conjunction: Conjunction): Promise<Sql> => {
    const predicates: Sql[] = [];
    for (const condition of conjunction) {
      if ("branches" in condition) {
        const branches: Sql[] = [];
        for (const branch of condition.branches) branches.push(await compileConjunction(branch));
        predicates.push(joinPredicates(branches, "OR"));
      } else predicates.push(await compileClause(source, target, condition, equalities));
    }
    return joinPredicates(predicates, "AND");
  };
  return {
    predicate: await compileConjunction(conditions),
    async addDiagnostics(matchCount, { isExhaustive = false } = {}) {
      for (const equality of equalities) {
        await addEqualityDiagnostics(source, target, equality, matchCount, isExhaustive);
      }
    },
  };
}

/** Appends to `equalities` if `clause` compares free text for equality. */
async function compileClause(
  source: RowSource,
  target: SheetContext,
  clause: Clause,
  equalities: TextEquality[],
): Promise<Sql> {
  const { operator, operand } = clause;
  const column = target.getColumn(clause.column);
  const cell = source.getColumnSql(column);
  const type = getColumnType(column);
  if (!type.operators.includes(operator)) {
    const problem = `does not apply to type ${column.type}; use one of ${type.operators.join(", ")}`;
    throw createOperatorError(column, operator, problem, "unsupported_operator");
  }
  if (operator === "fuzzy") {
    return buildInList(
      cell,
      "text",
      await findFuzzyValues(source, target, column, getTextOperand(column, operator, operand)),
    );
  }
  if (operator === "normalized_eq") {
    const text = getTextOperand(column, operator, operand);
    equalities.push({ column, values: [text], kind: "normalized" });
    return buildInList(cell, "text", (await findVariants(source, column, text)).map(({ value }) => value));
  }

  if (type.isFreeText) await assertNotNumericComparison(source, column, clause);
  const context: CoercionContext = { now: getCurrentTime(source.context.request) };
  const { predicate, values } = compileCondition(cell, column, operator, operand, context);
  if (context.warning) target.warnings.push(`In the filter on ${column.name}, ${context.warning}.`);
  const kind = operator === "eq" || operator === "in" ? "equal" : "not_equal";
  if (values && type.isFreeText) equalities.push({ column, values: values as string[], kind });
  // The key table has an index on the normalized values, which the column itself has not.
  const canUseKeyTable = kind === "equal" && type.keyNormalizer?.isAlwaysApplied &&
    hasKeyTable(source, column);
  return canUseKeyTable && values?.length === [operand].flat().length
    ? buildNormalizedKeyPredicate(source.sheet, values)
    : predicate;
}
