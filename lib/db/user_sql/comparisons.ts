/** Dates and datetimes are stored as text, so a comparison is correct only if all of its operands have the same form. */
import { formatValue, KardexError } from "../../errors.ts";
import { CoercionError } from "../../values/coercion_error.ts";
import { MIDNIGHT, parseDate, toInstant } from "../../values/parsing/dates.ts";
import type { Expression } from "./expressions.ts";
import { parseWordSet } from "./tokens.ts";
import { isDatetimeText, isNumeric, isText } from "./value_types.ts";

const STORED_SHAPE = `0000-00-00${MIDNIGHT}`;
const ORDERING_OPERATORS = parseWordSet("< <= > >= between");
const PATTERN_OPERATORS = parseWordSet("like ilike glob regexp match similar");
const PERIOD_EXAMPLES = new Map([["quarter", "2026-Q1"], ["month", "2026-03"], ["week", "2026-W09"]]);

export interface OperandEditor {
  setConstant(constant: Expression, value: string): void;
  wrap(operand: Expression, prefix: string, suffix: string): void;
}

/** Converts `operands`, which `operator` compares, to one form, or throws if the comparison cannot be correct. */
export function alignOperands(
  operator: string,
  operands: readonly Expression[],
  editor: OperandEditor,
): void {
  const [first] = operands;
  if (first.form === "list") {
    for (const index of first.operands.keys()) {
      alignOperands(operator, operands.flatMap((row) => row.operands[index] ?? []), editor);
    }
    return;
  }
  if (PATTERN_OPERATORS.has(operator)) return alignPattern(operands, editor);

  const variables = operands.filter(({ form }) => form !== "constant");
  const hasNativeTime = variables.some(({ type }) => type === "native_time");
  const isInstant = variables.some(isDatetimeText) || (hasNativeTime && variables.some(isText));
  if (!isInstant && !variables.some(({ type }) => type === "date")) {
    return assertComparable(operator, operands);
  }

  const column = variables.find((operand) => operand.textColumn !== undefined)?.textColumn;
  // An operand such as `coalesce(until, 'never')` may be compared with text that is no datetime.
  const isStrict = variables.some(({ type }) => type === "date" || type === "datetime");
  for (const operand of operands) {
    if (isStrict && isNumeric(operand)) throw createFormError(operand.value ?? "a number", column, isInstant);
    if (operand.form === "constant") {
      if (typeof operand.value !== "string") continue;
      const converted = toComparableForm(operand.value, isInstant) ?? (isStrict ? undefined : operand.value);
      if (converted === undefined) throw createFormError(operand.value, column, isInstant);
      if (converted !== operand.value) editor.setConstant(operand, converted);
    } else if (isInstant && operand.type === "date") editor.wrap(operand, "(", ` || '${MIDNIGHT}')`);
    else if (isInstant && operand.type !== "datetime" && !isQuantifier(operand)) {
      editor.wrap(operand, "_instant(", ")");
    }
  }
}

/** `= ANY (…)` looks like a call, and cannot be wrapped in another. */
function isQuantifier({ form, name }: Expression): boolean {
  return form !== "column" && ["any", "some", "all"].includes(name);
}

/** Lets a pattern such as '2026-09-30 14%' match the "T" of a datetime. */
function alignPattern([subject, pattern]: readonly Expression[], editor: OperandEditor): void {
  if (subject.type !== "datetime" || typeof pattern?.value !== "string") return;
  editor.setConstant(pattern, pattern.value.replace(/^(\d{4}-\d\d-\d\d) /, "$1T"));
}

/**
 * Returns `text` in the form that compares correctly with datetimes (if `isInstant`) or dates. A bare date is its
 * midnight. A prefix of the stored form, such as "2026-09", already compares correctly.
 */
function toComparableForm(text: string, isInstant: boolean): string | undefined {
  try {
    const parsed = parseDate(text);
    if (parsed) return isInstant ? toInstant(parsed) : toInstant(parsed).replace(MIDNIGHT, "");
  } catch (error) {
    if (!(error instanceof CoercionError)) throw error;
  }
  return STORED_SHAPE.startsWith(text.replace(/\d/g, "0")) ? text : undefined;
}

function createFormError(
  value: string | number,
  column: string | undefined,
  isInstant: boolean,
): KardexError {
  const [noun, example, clock] = isInstant
    ? ["datetime", "2026-09-30T14:00:00.000Z", "now()"]
    : ["date", "2026-09-30", "today()"];
  const subject = column === undefined ? `a ${noun}` : `the ${noun} column ${formatValue(column)}`;
  return new KardexError(
    "validation",
    `sql compares ${subject} with ${formatValue(value)}, which is not an unambiguous ${noun}. ` +
      `Use the form '${example}', or ${clock} or add_days(${clock}, -7).`,
    { reason: "invalid_date", column },
  );
}

/** Rejects a comparison of text with a number, which SQLite would answer in text order. */
function assertComparable(operator: string, operands: readonly Expression[]): void {
  if (!operands.some(isNumeric)) return;
  const period = operands.find(({ form, name }) => form === "call" && PERIOD_EXAMPLES.has(name));
  if (period) {
    throw new KardexError(
      "validation",
      `sql compares ${period.name}() with a number, but it returns text such as '${
        PERIOD_EXAMPLES.get(period.name)
      }'.`,
      { reason: "invalid_date" },
    );
  }
  const column = operands.find(({ textColumn }) => textColumn !== undefined)?.textColumn;
  if (column !== undefined && ORDERING_OPERATORS.has(operator)) {
    throw createTextColumnError(`${operator.toUpperCase()} with a number`, column);
  }
}

export function createTextColumnError(operation: string, column: string): KardexError {
  return new KardexError(
    "validation",
    `sql uses ${operation} on the column ${formatValue(column)}, which holds text. ` +
      "Change its type to number with update_column; for dates, use days_between().",
    { reason: "text_as_number", column },
  );
}
