/**
 * A tolerant parser for the expressions of both SQL dialects. It finds operands and infers their types. It never
 * reports a syntax error, which is left to the engine.
 */
import type { StoredValue } from "../../values/column_type.ts";
import { isIsoDate } from "../../values/parsing/dates.ts";
import { createInvalidSqlError } from "./errors.ts";
import {
  type Engine,
  getIdentifier,
  isIdentifier,
  isSubquery,
  parseWordSet,
  startsWindowFrame,
  type Token,
} from "./tokens.ts";
import {
  CHOICE_FUNCTIONS,
  FIRST_ARGUMENT_FUNCTIONS,
  getCastResultType,
  getFunctionResultType,
  mergeAlternatives,
  UNKNOWN,
  type ValueInfo,
} from "./value_types.ts";

export interface Expression extends ValueInfo {
  /** A `comparison` compares its first operand with each other one. A `choice` returns one of its operands. */
  form: "column" | "constant" | "call" | "cast" | "comparison" | "arithmetic" | "choice" | "list" | "other";
  /** The name of the column, function or operator. */
  name: string;
  operands: Expression[];
  /** Offsets in the source text. */
  start: number;
  end: number;
  /** For a call: the offset that follows its opening parenthesis. */
  argumentsStart?: number;
  /** For a string literal or a placeholder. */
  value?: StoredValue;
}

/** What the parser needs from the query that contains the expression. */
export interface ExpressionContext {
  readonly engine: Engine;
  readonly placeholderValues: ReadonlyMap<Token, StoredValue>;
  /** Receives every expression, after its operands. */
  readonly expressions: Expression[];
  /** The number of `parseExpression` calls in progress, in this query and those around it. */
  readonly nesting: { depth: number };
  resolveColumn(reference: Expression, qualifier: string | undefined): ValueInfo;
  analyzeSubquery(tokens: Token[]): ValueInfo;
}

const MAX_DEPTH = 500;
const [OR, AND, NOT, EQUALITY, ORDERING, BITWISE, ADDITIVE, MULTIPLICATIVE, CONCATENATION, UNARY] = Array(10)
  .keys();
const PRECEDENCES = new Map(
  ([
    [OR, "or"],
    [AND, "and"],
    [EQUALITY, "= == <> != is in between like ilike glob regexp match similar isnull notnull"],
    [ORDERING, "< <= > >="],
    [BITWISE, "& | << >> ~ ! @ #"],
    [ADDITIVE, "+ -"],
    [MULTIPLICATIVE, "* / % ^"],
    [CONCATENATION, "|| -> ->>"],
  ] as const).flatMap(([precedence, operators]) =>
    [...parseWordSet(operators)].map((operator) => [operator, precedence] as const)
  ),
);
/** The keywords that can precede an expression, and so must not be read as its first operand. */
const LEADING_KEYWORDS = parseWordSet(
  `select distinct all from where by having limit offset on when then else and or as
  in for between placing both leading trailing`,
);
const CLOCK_KEYWORDS = parseWordSet("current_timestamp current_date localtimestamp");
/** The words that continue the name of a type or an interval, as in `timestamp with time zone`. */
const TYPE_SUFFIXES = parseWordSet(
  "precision varying with without time zone year month day hour minute second to",
);

export class ExpressionParser {
  #index = 0;

  constructor(readonly tokens: readonly Token[], readonly context: ExpressionContext) {}

  /** The tokens that have not been parsed. */
  get remainingTokens(): Token[] {
    return this.tokens.slice(this.#index);
  }

  /** Parses each remaining expression, and skips the keywords and punctuation between them. */
  parseAll(): Expression[] {
    const expressions: Expression[] = [];
    while (this.#index < this.tokens.length) {
      const expression = this.parseExpression();
      if (expression) expressions.push(expression);
      else this.#index++;
    }
    return expressions;
  }

  /** Returns undefined, and consumes nothing, if no expression starts at the next token. */
  parseExpression(minPrecedence: number = OR): Expression | undefined {
    if (++this.context.nesting.depth > MAX_DEPTH) {
      throw createInvalidSqlError(`sql nests more than ${MAX_DEPTH} expressions. Simplify it.`);
    }
    let left = this.#parseOperand();
    while (left) {
      const isNegated = this.#peek() === "not";
      const operator = this.#peek(Number(isNegated));
      const precedence = operator === "null" && isNegated ? EQUALITY : PRECEDENCES.get(operator);
      if (precedence === undefined || precedence < minPrecedence) break;
      this.#index += isNegated ? 2 : 1;
      left = this.#parseOperation(left, operator, precedence);
    }
    this.context.nesting.depth--;
    return left;
  }

  #parseOperation(left: Expression, operator: string, precedence: number): Expression {
    const operands = [left];
    const parseNext = (): void => {
      const operand = this.parseExpression(precedence + 1);
      if (operand) operands.push(operand);
    };
    for (const word of operator === "is" ? ["not", "distinct", "from"] : []) this.#accept(word);
    if (operator === "similar") this.#accept("to");
    // IN without a list is part of `position(a IN b)`.
    const isComparison = operator === "in"
      ? this.#peek() === "("
      : precedence === EQUALITY || precedence === ORDERING;
    if (operator === "in" && isComparison) {
      const { inner } = this.tokens[this.#index++];
      if (isSubquery(inner)) this.context.analyzeSubquery(inner);
      else for (const item of this.#parseGroup(inner)) operands.push(item);
    } else if (!["isnull", "notnull", "null"].includes(operator)) parseNext();
    if (operator === "between" && this.#accept("and")) parseNext();

    const add = (form: Expression["form"], type: ValueInfo["type"]): Expression =>
      this.#add(form, left.start, { type }, operator, operands);
    if (isComparison) return add("comparison", "boolean");
    if (precedence === ADDITIVE || precedence === MULTIPLICATIVE) {
      return add("arithmetic", operator === "^" ? "number" : getArithmeticType(operands));
    }
    return add("other", precedence <= AND ? "boolean" : operator === "||" ? "text" : "unknown");
  }

  /** Parses a primary expression with its prefix and postfix operators. */
  #parseOperand(): Expression | undefined {
    const first = this.tokens[this.#index];
    if (!first) return undefined;
    if (["not", "-", "+", "~"].includes(first.key)) {
      this.#index++;
      const operand = this.parseExpression(first.key === "not" ? NOT : UNARY);
      const operands = operand ? [operand] : [];
      if (first.key === "not") return this.#add("other", first.start, { type: "boolean" });
      if (first.key === "+") {
        return this.#add("choice", first.start, mergeAlternatives(operands), "+", operands);
      }
      return this.#add("arithmetic", first.start, { type: getArithmeticType(operands) }, first.key, operands);
    }
    let operand = this.#parsePrimary(first);
    while (operand) {
      const extended = this.#parsePostfix(operand);
      if (!extended) break;
      operand = extended;
    }
    return operand;
  }

  #parsePostfix(operand: Expression): Expression | undefined {
    const { start } = operand;
    if (this.#accept("::")) {
      const type = getCastResultType(this.#parseTypeName(), this.context.engine);
      return this.#add("cast", start, { type }, "", [operand]);
    }
    if (this.#accept("collate")) {
      this.#index = Math.min(this.#index + 1, this.tokens.length);
      return this.#add("choice", start, mergeAlternatives([operand]), "collate", [operand]);
    }
    if (this.#accept("[")) {
      while (this.#index < this.tokens.length && !this.#accept("]")) {
        if (!this.parseExpression()) this.#index++;
      }
      return this.#add("other", start, UNKNOWN);
    }
    if (this.#peek() !== "at" || this.#peek(1) !== "time" || this.#peek(2) !== "zone") return undefined;
    this.#index += 3;
    this.parseExpression(UNARY);
    return this.#add("other", start, { type: "native_time" });
  }

  #parsePrimary(token: Token): Expression | undefined {
    if (token.kind === "other" || LEADING_KEYWORDS.has(token.key)) return undefined;
    if (startsWindowFrame(this.tokens, this.#index)) return undefined;
    this.#index++;
    const { start } = token;
    switch (token.kind) {
      case "number":
        return this.#add("constant", start, { type: /^\d+$/.test(token.text) ? "integer" : "number" });
      case "text":
        if (token.text[0] !== "'") return this.#add("other", start, UNKNOWN);
        return this.#addConstant(start, getIdentifier(token));
      case "placeholder":
        return this.#addConstant(start, this.context.placeholderValues.get(token) ?? null);
      case "group": {
        if (isSubquery(token.inner)) {
          return this.#add("other", start, this.context.analyzeSubquery(token.inner));
        }
        const items = this.#parseGroup(token.inner);
        if (items.length !== 1) return this.#add("list", start, UNKNOWN, "", items);
        // The parentheses are transparent, so that a parenthesized constant is still a constant.
        const { form, name, type, origin, textColumn, value } = items[0];
        const wrapper = this.#add(
          "choice",
          start,
          { type, origin, textColumn },
          form === "column" ? name : "",
          items,
        );
        return form === "constant" ? Object.assign(wrapper, { form, value }) : wrapper;
      }
      default:
        return this.#parseNamed(token);
    }
  }

  /** Parses what starts with the word or quoted name `token`. */
  #parseNamed(token: Token): Expression {
    const { start, key } = token;
    const { engine } = this.context;
    if (key === "case") return this.#parseCase(start);
    if (key === "null") return this.#addConstant(start, null);
    if (key === "true" || key === "false") return this.#add("constant", start, { type: "boolean" });
    if (CLOCK_KEYWORDS.has(key) && this.#peek() !== "(") {
      return this.#add("call", start, { type: getFunctionResultType(key, engine) }, key);
    }
    if (this.#peek() === "(") return this.#parseCall(token);
    if (this.#acceptTypedLiteral(key)) {
      return this.#add("other", start, { type: getCastResultType(key, engine) });
    }

    const path = [getIdentifier(token)];
    while (this.#peek() === "." && this.#index + 1 < this.tokens.length) {
      path.push(getIdentifier(this.tokens[this.#index + 1]));
      this.#index += 2;
    }
    const reference = this.#add("column", start, UNKNOWN, path.at(-1));
    const { type, origin, textColumn } = this.context.resolveColumn(reference, path.at(-2));
    return Object.assign(reference, { type, origin, textColumn });
  }

  /** Consumes the rest of a literal such as `interval '1' day` or `x'00'`, whose first word is `key`. */
  #acceptTypedLiteral(key: string): boolean {
    let offset = 0;
    while (TYPE_SUFFIXES.has(this.#peek(offset))) offset++;
    const literal = this.tokens[this.#index + offset];
    const isPrefix = this.context.engine === "postgres" || (key === "x" && !literal?.hasLeadingSpace);
    if (literal?.kind !== "text" || !isPrefix) return false;
    this.#index += offset + 1;
    while (key === "interval" && TYPE_SUFFIXES.has(this.#peek())) this.#index++;
    return true;
  }

  #parseCall({ start, key: name }: Token): Expression {
    const { engine } = this.context;
    const { inner, start: groupStart } = this.tokens[this.#index++];
    if (isSubquery(inner)) {
      this.context.analyzeSubquery(inner);
      return this.#add("other", start, name === "exists" ? { type: "boolean" } : UNKNOWN, name);
    }
    const keywordIndex = inner.findIndex(({ key }) => key === (name === "cast" ? "as" : "order"));
    const operands = this.#parseGroup(keywordIndex < 0 ? inner : inner.slice(0, keywordIndex));
    if (name === "cast") {
      return this.#add(
        "cast",
        start,
        { type: getCastResultType(inner[keywordIndex + 1]?.key, engine) },
        "",
        operands,
      );
    }
    if (keywordIndex >= 0) this.#parseGroup(inner.slice(keywordIndex));
    this.#parseCallClauses();
    const call = this.#add("call", start, getCallResult(name, operands, engine), name, operands);
    return Object.assign(call, { argumentsStart: groupStart + 1 });
  }

  #parseCallClauses(): void {
    if (this.#peek() === "within" && this.#peek(1) === "group") this.#index++;
    for (const keyword of ["group", "filter", "over"]) {
      const next = this.tokens[this.#index + 1];
      if (
        this.#peek() !== keyword || !(next?.kind === "group" || (keyword === "over" && isIdentifier(next)))
      ) continue;
      this.#parseGroup(next.inner);
      this.#index += 2;
    }
  }

  #parseCase(start: number): Expression {
    const subject = this.parseExpression();
    const [conditions, results]: Expression[][] = [[], []];
    while (["when", "then", "else"].includes(this.#peek())) {
      const list = this.tokens[this.#index++].key === "when" ? conditions : results;
      const expression = this.parseExpression();
      if (expression) list.push(expression);
    }
    this.#accept("end");
    if (subject) this.#add("comparison", start, UNKNOWN, "=", [subject, ...conditions]);
    return this.#add("choice", start, mergeAlternatives(results), "case", results);
  }

  /** Returns the first word of the type's name. */
  #parseTypeName(): string {
    const name = this.#peek();
    if (name !== "") this.#index++;
    while (this.#peek() === "(" || TYPE_SUFFIXES.has(this.#peek())) this.#index++;
    return name;
  }

  #parseGroup(tokens: readonly Token[]): Expression[] {
    return new ExpressionParser(tokens, this.context).parseAll();
  }

  #peek(offset: number = 0): string {
    return this.tokens[this.#index + offset]?.key ?? "";
  }

  #accept(key: string): boolean {
    if (this.#peek() !== key) return false;
    this.#index++;
    return true;
  }

  #addConstant(start: number, value: StoredValue): Expression {
    const numberType = Number.isInteger(value) ? "integer" : "number";
    const type = value === null
      ? "null"
      : typeof value === "number"
      ? numberType
      : isIsoDate(value)
      ? "date"
      : "text";
    return Object.assign(this.#add("constant", start, { type }), { value });
  }

  /** Records an expression that ends with the last consumed token. */
  #add(
    form: Expression["form"],
    start: number,
    { type, origin, textColumn }: ValueInfo,
    name: string = "",
    operands: Expression[] = [],
  ): Expression {
    const expression = {
      form,
      name,
      operands,
      start,
      end: this.tokens[this.#index - 1].end,
      type,
      origin,
      textColumn,
    };
    this.context.expressions.push(expression);
    return expression;
  }
}

function getArithmeticType(operands: readonly Expression[]): ValueInfo["type"] {
  if (operands.some(({ type }) => type === "native_time")) return "native_time";
  return operands.every(({ type }) => type === "integer") ? "integer" : "number";
}

function getCallResult(name: string, operands: Expression[], engine: Engine): ValueInfo {
  if (CHOICE_FUNCTIONS.has(name)) return mergeAlternatives(operands);
  if (FIRST_ARGUMENT_FUNCTIONS.has(name)) return mergeAlternatives(operands.slice(0, 1));
  if (name === "iif" || name === "if") return mergeAlternatives(operands.slice(1, 3));
  const argumentType = operands[0]?.type;
  if (name === "add_days") {
    return { type: argumentType === "date" || argumentType === "datetime" ? argumentType : "text" };
  }
  if (name === "sum" && (argumentType === "integer" || argumentType === "boolean")) {
    return { type: "integer" };
  }
  // With modifiers, date() is kardex's own function on PostgreSQL, and returns text as it does on SQLite.
  return { type: name === "date" && operands.length > 1 ? "date" : getFunctionResultType(name, engine) };
}
