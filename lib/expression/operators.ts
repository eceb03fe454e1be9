/** The type rules and SQL of each operator. */
import { addNumbers, computeRemainder, divideNumbers, multiplyNumbers, negateNumber } from "./arithmetic.ts";
import { convertToText, requireKind, unifyForEquality, unifyTerms } from "./conversions.ts";
import { createTypeError } from "./errors.ts";
import { applySql, BOOLEAN, callSql, createTextLiteral, describeType, type Term, TEXT } from "./term.ts";

/** Checks the types of `operands`, and returns the term for `operator`, which stands at `offset` in the text. */
export function applyOperator(operator: string, operands: Term[], offset: number): Term {
  const keyword = operator.toUpperCase();
  const subject = operator === "negate" ? "-" : keyword;
  const getBooleans = (): Term[] => operands.map((term) => requireKind(term, "boolean", subject, offset));
  const compare = (terms: Term[]): Term => applySql(BOOLEAN, terms, ([a, b]) => `(${a} ${operator} ${b})`);

  switch (operator) {
    case "and":
    case "or":
      return compare(getBooleans());
    case "not":
      return applySql(BOOLEAN, getBooleans(), ([value]) => `(NOT ${value})`);
    case "is null":
      return applySql(BOOLEAN, operands, ([value]) => `(${value} IS NULL)`);
    case "is true":
      return applySql(BOOLEAN, getBooleans(), ([value]) => `coalesce(${value}, 1 = 0)`);
    case "is false":
      return applySql(BOOLEAN, getBooleans(), ([value]) => `coalesce(NOT ${value}, 1 = 0)`);
    case "=":
    case "<>":
      if (operands.some(({ type }) => type.kind === "null")) {
        throw createTypeError(offset, `${operator} NULL is never true; use IS NULL or IS NOT NULL`);
      }
      return compare(unifyForEquality(operands, subject, offset));
    case "in":
      return applySql(
        BOOLEAN,
        unifyForEquality(operands, subject, offset),
        ([value, ...list]) => `(${value} IN (${list.join(", ")}))`,
      );
    case "<":
    case "<=":
    case ">":
    case ">=":
      return compare(unifyForOrder(operands, subject, offset));
    case "between":
      return applySql(
        BOOLEAN,
        unifyForOrder(operands, subject, offset),
        ([value, low, high]) => `(${value} BETWEEN ${low} AND ${high})`,
      );
    case "like":
      return applyLike(operands, offset);
    case "||": {
      const texts = operands.map((term) => convertToText(term, subject, offset));
      return applySql(TEXT, texts, ([a, b]) => `(${a} || ${b})`);
    }
    default:
      return applyArithmetic(
        operator,
        operands.map((term) => requireKind(term, "number", subject, offset)),
        offset,
      );
  }
}

/** As `unifyTerms`, for an operation that needs an order. */
export function unifyForOrder(terms: readonly Term[], subject: string, offset: number): Term[] {
  const unified = unifyTerms(terms, subject, offset);
  const { type } = unified[0];
  if (type.kind !== "structure" && type.kind !== "boolean" && type.kind !== "null") return unified;
  throw createTypeError(offset, `${subject} needs numbers, dates or text, not ${describeType(type)}`);
}

function applyArithmetic(operator: string, [left, right]: Term[], offset: number): Term {
  switch (operator) {
    case "negate":
      return negateNumber(left);
    case "+":
      return addNumbers(left, right, offset);
    case "-":
      return addNumbers(left, negateNumber(right), offset);
    case "*":
      return multiplyNumbers(left, right);
    case "/":
      return divideNumbers(left, right);
    default:
      return computeRemainder(left, right, offset);
  }
}

/** LIKE ignores case, as the `like` filter does. A backslash is an ordinary character. */
function applyLike([value, { literal: pattern }]: Term[], offset: number): Term {
  if (typeof pattern !== "string") {
    throw createTypeError(offset, "LIKE needs a literal pattern, such as 'INV-%'");
  }
  const operands = [
    convertToText(value, "LIKE", offset),
    createTextLiteral(pattern.replaceAll("\\", "\\\\")),
  ];
  return applySql(
    BOOLEAN,
    operands.map((term) => callSql(TEXT, "lower_any", [term])),
    ([text, escaped], { dialect }) => dialect.matchPattern(text, escaped, pattern.length),
  );
}
