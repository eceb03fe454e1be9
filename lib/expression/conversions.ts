/** Implicit and explicit conversions between the types of terms. */
import { formatValue } from "../errors.ts";
import { listSuggestions } from "../match/suggest.ts";
import { coerceValue, CoercionError, getColumnType, type ValueRules } from "../values/mod.ts";
import { MAX_SCALE } from "../values/numbers.ts";
import {
  createNumberLiteral,
  getCommonScale,
  getCommonUnit,
  toPlainNumber,
  toSqlInteger,
  toUnits,
} from "./arithmetic.ts";
import { createTypeError } from "./errors.ts";
import {
  applySql,
  castSql,
  createTextLiteral,
  DATE,
  DATETIME,
  describeType,
  getValueType,
  type Kind,
  type Term,
  TEXT,
  type ValueType,
} from "./term.ts";
import { MIDNIGHT } from "../values/parsing/dates.ts";

/** Returns `term` if it has `kind`, and types a NULL. Otherwise throws an error that names `subject`. */
export function requireKind(term: Term, kind: Kind, subject: string, offset: number): Term {
  if (term.type.kind === "null") return createTypedNull(term, { kind });
  if (term.type.kind === kind) return term;
  const hint = isTemporal(term.type) && kind === "number" ? "; use add_days() or days_between()" : "";
  throw createTypeError(offset, `${subject} needs ${kind}, not ${describeType(term.type)}${hint}`);
}

/** Returns `term` as a date or datetime, parsing a text literal. */
export function requireTemporal(term: Term, subject: string, offset: number): Term {
  const temporal = parseLiteral(term, DATE, offset);
  return isTemporal(temporal.type) ? temporal : requireKind(temporal, "date", subject, offset);
}

/**
 * Converts `terms` to one type, as the operands of a comparison or the results of a CASE need. Text literals are
 * parsed as the type of the other terms, and dates become datetimes if there is a datetime.
 */
export function unifyTerms(terms: readonly Term[], subject: string, offset: number): Term[] {
  const anchor = terms.find((term) => term.type.kind !== "null" && typeof term.literal !== "string");
  let typed = terms.map((term) => anchor ? parseLiteral(term, anchor.type, offset) : term);
  if (typed.some(({ type }) => type.kind === "datetime")) typed = typed.map(promoteDate);

  const values = typed.filter(({ type }) => type.kind !== "null");
  if (values.length === 0) return typed;
  const [{ type: first }] = values;
  const mismatch = values.find(({ type }) => describeType(type) !== describeType(first));
  if (mismatch) {
    throw createTypeError(
      offset,
      `${subject} mixes ${describeType(first)} and ${describeType(mismatch.type)}`,
    );
  }

  const isShared = values.every(({ type }) => JSON.stringify(type.rules) === JSON.stringify(first.rules));
  const type: ValueType = first.kind === "number"
    ? { kind: first.kind, scale: getCommonScale(values), rules: getCommonUnit(values, offset) }
    : first.kind === "structure"
    ? { kind: first.kind, rules: { ...first.rules as ValueRules, options: listPossibleValues(values) } }
    : {
      kind: first.kind,
      rules: isShared ? first.rules : undefined,
      possibleValues: listPossibleValues(values),
    };
  return typed.map((term) =>
    term.type.kind === "null" ? createTypedNull(term, type) : { ...toPlainNumber(term), type }
  );
}

/** As `unifyTerms`, for an equality: literals must be valid options, and email addresses ignore case. */
export function unifyForEquality(terms: readonly Term[], subject: string, offset: number): Term[] {
  const rules = terms.find(({ type }) => type.kind === "text" && type.rules)?.type.rules;
  const operands = terms.map((term) =>
    rules?.options && typeof term.literal === "string"
      ? createTextLiteral(coerceLiteral(term.literal, rules, offset) as string)
      : term
  );
  const unified = unifyTerms(operands, subject, offset);
  const normalizer = rules && getColumnType(rules).keyNormalizer;
  return normalizer?.isAlwaysApplied
    ? unified.map((term) => applySql(TEXT, [term], ([sql]) => normalizer.buildSql(sql)))
    : unified;
}

/** Converts `term` to text, as `||` does. */
export function convertToText(term: Term, subject: string, offset: number): Term {
  const { kind, scale } = term.type;
  if (kind === "number") {
    const render = ([value]: string[]): string => `_number_text(${value}, ${scale ?? 0})`;
    return applySql(TEXT, [toPlainNumber(term)], render);
  }
  if (kind === "boolean") {
    const render = ([value]: string[]): string =>
      `CASE ${value} WHEN 1 = 1 THEN 'true' WHEN 1 = 0 THEN 'false' END`;
    return castSql(applySql(TEXT, [term], render), "text");
  }
  return { ...isTemporal(term.type) ? term : requireKind(term, "text", subject, offset), type: TEXT };
}

/** Converts `term` to the values of a column with `rules`, rounding a number to its scale. */
export function convertTerm(term: Term, rules: ValueRules, offset: number): Term {
  const type = getValueType(rules);
  const subject = `the type ${rules.type}`;
  const source = parseLiteral(term, type, offset);
  switch (type.kind) {
    case "number": {
      const number = requireKind(source, "number", subject, offset);
      getCommonUnit([number, { ...number, type }].filter((each) => each.type.rules?.currency), offset);
      const rounded = type.scale === undefined ? toPlainNumber(number) : toUnits(number, type.scale);
      return { ...rounded, type: { ...type, encoding: rounded.type.encoding } };
    }
    case "text":
      if (type.rules) assertValuesAreValid(source, rules, offset);
      return { ...convertToText(source, subject, offset), type };
    case "date":
      return applySql(
        DATE,
        [requireTemporal(source, subject, offset)],
        ([value]) => `substr(${value}, 1, 10)`,
      );
    case "datetime":
      return promoteDate(requireTemporal(source, subject, offset));
    default: {
      const [unified] = unifyTerms([source, { ...source, type, literal: undefined }], subject, offset);
      if (type.kind === "structure") assertValuesAreValid(source, rules, offset);
      return { ...unified, type };
    }
  }
}

/** SQL cannot validate a value, so this throws unless the type of `term` shows that it always satisfies `rules`. */
function assertValuesAreValid(term: Term, rules: ValueRules, offset: number): void {
  const hasOptions = getColumnType(rules).settings.includes("options");
  if (hasOptions && !rules.options) {
    throw createTypeError(
      offset,
      `CAST cannot give the type ${rules.type}; set the column's type and options instead`,
    );
  }
  if (term.type.kind === "null" || (!hasOptions && term.type.rules?.type === rules.type)) return;
  const values = listPossibleValues([term]);
  if (!values) {
    throw createTypeError(
      offset,
      `the result may not be a valid ${rules.type}; use the type text, or store it with the set argument of ` +
        "update_rows, which validates each value",
    );
  }
  for (const value of values) {
    const stored = coerceLiteral(value, hasOptions ? { ...rules, type: "select" } : rules, offset);
    if (stored === value) continue;
    throw createTypeError(offset, `${formatValue(value)} must be written ${formatValue(stored)}`);
  }
}

/** Returns every text value or list element that `terms` can have, or undefined if that is not known. */
function listPossibleValues(terms: readonly Term[]): string[] | undefined {
  const lists = terms.map(({ literal, type }) =>
    typeof literal === "string" ? [literal] : type.possibleValues ?? type.rules?.options
  );
  return lists.every(Boolean) ? [...new Set(lists.flat() as string[])] : undefined;
}

/** Returns the rules of a column that can hold every value of `type`. */
export function inferRules({ kind, scale, rules }: ValueType): ValueRules {
  if (kind === "null") throw createTypeError(0, "the result is always NULL, so it has no type");
  if (kind !== "number") return rules ?? { type: kind as Exclude<Kind, "null" | "structure"> };
  if (rules && !getColumnType(rules).isNumeric) return rules;
  if (scale === 0 && !rules) return { type: "integer" };
  return {
    type: "number",
    scale: scale !== undefined && scale <= MAX_SCALE ? scale : null,
    currency: rules?.currency,
  };
}

/** Converts `term`, a result of `convertTerm` with `rules`, to the stored form of that column type. */
export function toStoredForm(term: Term, rules: ValueRules): Term {
  const { storage } = getColumnType(rules);
  if (storage === "integer") return toSqlInteger(term);
  // Adding zero turns the negative zero of a rounded or multiplied number into zero.
  if (storage === "real") return applySql(term.type, [toPlainNumber(term)], ([value]) => `(${value} + 0)`);
  return castSql(term, storage);
}

/** Returns the stored form of `text` in a column with `rules`, or throws a type error at `offset`. */
export function coerceLiteral(text: string, rules: ValueRules, offset: number): string | number {
  try {
    const stored = coerceValue(text, rules);
    if (stored === null) throw new CoercionError("is blank; use IS NULL to test for an empty cell");
    return stored;
  } catch (error) {
    if (!(error instanceof CoercionError)) throw error;
    throw createTypeError(
      offset,
      `${formatValue(text)} ${error.message}`,
      listSuggestions(error.alternatives),
    );
  }
}

/** Parses a text literal that stands where a date, datetime or duration is expected. Other terms are unchanged. */
function parseLiteral(term: Term, expected: ValueType, offset: number): Term {
  if (typeof term.literal !== "string" || term.type.kind !== "text") return term;
  if (isTemporal(expected)) {
    const instant = coerceLiteral(term.literal, { type: "datetime" }, offset) as string;
    return instant.endsWith(MIDNIGHT)
      ? createTextLiteral(instant.slice(0, 10), DATE)
      : createTextLiteral(instant, DATETIME);
  }
  if (expected.kind !== "number" || !expected.rules) return term;
  return createNumberLiteral(String(coerceLiteral(term.literal, expected.rules, offset)));
}

function promoteDate(term: Term): Term {
  return term.type.kind === "date"
    ? applySql(DATETIME, [term], ([date]) => `(${date} || '${MIDNIGHT}')`)
    : term;
}

function isTemporal({ kind }: ValueType): boolean {
  return kind === "date" || kind === "datetime";
}

function createTypedNull(term: Term, type: ValueType): Term {
  if (type.kind === "number") return castSql(term, "real", { scale: 0, ...type });
  return castSql(term, type.kind === "boolean" ? "boolean" : "text", type);
}
