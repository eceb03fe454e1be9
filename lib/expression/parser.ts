/** A precedence-climbing parser for the subset of SQL expressions that docs/formulas.md describes. */
import { formatValue } from "../errors.ts";
import { createExpressionError } from "./errors.ts";
import type { CallNode, CaseNode, Name, SyntaxNode } from "./syntax.ts";
import { type Token, tokenize } from "./tokenizer.ts";

export const MAX_NESTING_DEPTH = 50;

/** From the loosest to the tightest, as in PostgreSQL. */
const PRECEDENCE_LEVELS = [
  ["or"],
  ["and"],
  ["=", "==", "<>", "!=", "<", "<=", ">", ">=", "is", "not", "in", "between", "like"],
  ["||"],
  ["+", "-"],
  ["*", "/", "%"],
];
const COMPARISON_LEVEL = 2;
const UNARY_LEVEL = PRECEDENCE_LEVELS.length;
const SYNONYMS = new Map([["==", "="], ["!=", "<>"]]);
const CONSTANTS = new Map([["true", true], ["false", false], ["null", null]]);

/** Parses `text`, or throws a `validation` error that gives the position. */
export function parseExpression(text: string): SyntaxNode {
  return new Parser(tokenize(text)).parseAll();
}

class Parser {
  #index = 0;
  #depth = 0;

  constructor(readonly tokens: readonly Token[]) {}

  parseAll(): SyntaxNode {
    // A leading "=", as in a spreadsheet formula, is ignored.
    this.#accept("=");
    const node = this.#parseNested();
    if (this.#token.kind !== "end") throw this.#createError("an operator or the end of the expression");
    return node;
  }

  get #token(): Token {
    return this.tokens[this.#index];
  }

  /** The current token as a keyword or symbol; "" if it can be neither. */
  get #keyword(): string {
    const { kind, text } = this.#token;
    return kind === "word" || kind === "symbol" ? text.toLowerCase() : "";
  }

  /** Parses an operand and all following operators of at least `minLevel`. */
  #parseNested(minLevel: number = 0): SyntaxNode {
    if (++this.#depth > MAX_NESTING_DEPTH) {
      throw createExpressionError(
        this.#token.start,
        "expression_too_deep",
        `the nesting exceeds the limit of ${MAX_NESTING_DEPTH} levels`,
      );
    }
    let node = this.#parseOperand();
    for (;;) {
      const level = PRECEDENCE_LEVELS.findIndex((operators) => operators.includes(this.#keyword));
      if (level < minLevel) break;
      node = this.#parseInfix(node, level);
    }
    this.#depth--;
    return node;
  }

  #parseInfix(left: SyntaxNode, level: number): SyntaxNode {
    const { start } = this.#token;
    const build = (operator: string, ...operands: SyntaxNode[]): SyntaxNode => ({
      kind: "operator",
      start,
      operator,
      operands,
    });
    const parseRight = (): SyntaxNode => this.#parseNested(level + 1);

    const isTest = this.#accept("is");
    const isNegated = this.#accept("not");
    let node: SyntaxNode;
    if (isTest) {
      const test = this.#expect("null", "true", "false");
      node = build(`is ${test}`, left);
    } else {
      const operator = isNegated ? this.#expect("in", "between", "like") : this.#expect(this.#keyword);
      if (operator === "in") {
        this.#expect("(");
        node = build(operator, left, ...this.#parseList());
        this.#expect(")");
      } else if (operator === "between") {
        const low = parseRight();
        this.#expect("and");
        node = build(operator, left, low, parseRight());
      } else node = build(SYNONYMS.get(operator) ?? operator, left, parseRight());
    }
    return isNegated ? build("not", node) : node;
  }

  #parseOperand(): SyntaxNode {
    const { kind, text, start } = this.#token;
    if (kind === "number" || kind === "string") {
      this.#index++;
      return { kind: kind === "number" ? "numeral" : kind, start, text };
    }
    const constant = CONSTANTS.get(this.#keyword);
    if (constant !== undefined) {
      this.#index++;
      return { kind: "constant", start, value: constant };
    }
    if (this.#accept("not")) {
      return { kind: "operator", start, operator: "not", operands: [this.#parseNested(COMPARISON_LEVEL)] };
    }
    if (this.#accept("-")) {
      return { kind: "operator", start, operator: "negate", operands: [this.#parseNested(UNARY_LEVEL)] };
    }
    if (this.#accept("+")) return this.#parseNested(UNARY_LEVEL);
    if (this.#accept("case")) return this.#parseCase(start);
    if (this.#accept("(")) {
      const node = this.#parseNested();
      this.#expect(")");
      return node;
    }
    if (this.#keyword === "select") {
      throw createExpressionError(
        start,
        "syntax_error",
        "a subquery is not supported; use a lookup such as vendor.region, or a rollup such as sum(invoices.amount)",
      );
    }

    const names = [this.#parseName("a value, a column or a function")];
    if (kind === "word" && this.#accept("(")) {
      return text.toLowerCase() === "cast"
        ? this.#parseCast(start)
        : this.#parseCall(text.toLowerCase(), start);
    }
    // `invoices.*` is the same as `invoices`.
    while (this.#accept(".") && !this.#accept("*")) names.push(this.#parseName("a column"));
    return { kind: "path", start, names };
  }

  #parseCall(name: string, start: number): CallNode {
    const call: CallNode = { kind: "call", start, name, args: [], isDistinct: this.#accept("distinct") };
    if (!this.#accept("*") && this.#keyword !== ")") call.args = this.#parseList();
    this.#expect(")");
    if (this.#accept("via")) call.via = this.#parseName("a references column");
    if (this.#accept("filter")) {
      this.#expect("(");
      this.#expect("where");
      call.filter = this.#parseNested();
      this.#expect(")");
    }
    if (!call.via && this.#accept("via")) call.via = this.#parseName("a references column");
    return call;
  }

  #parseCast(start: number): SyntaxNode {
    const operand = this.#parseNested();
    this.#expect("as");
    const typeName = this.#parseName("a type");
    this.#expect(")");
    return { kind: "cast", start, operand, typeName };
  }

  #parseCase(start: number): CaseNode {
    const node: CaseNode = { kind: "case", start, branches: [] };
    if (this.#keyword !== "when") node.subject = this.#parseNested();
    this.#expect("when");
    do {
      const condition = this.#parseNested();
      this.#expect("then");
      node.branches.push({ condition, result: this.#parseNested() });
    } while (this.#accept("when"));
    if (this.#accept("else")) node.fallback = this.#parseNested();
    this.#expect("end");
    return node;
  }

  #parseList(): SyntaxNode[] {
    const nodes = [this.#parseNested()];
    while (this.#accept(",")) nodes.push(this.#parseNested());
    return nodes;
  }

  #parseName(expected: string): Name {
    const { kind, text, start, end } = this.#token;
    if (kind !== "word" && kind !== "quoted_name") throw this.#createError(expected);
    this.#index++;
    return { text, start, end };
  }

  #accept(keyword: string): boolean {
    if (this.#keyword !== keyword) return false;
    this.#index++;
    return true;
  }

  /** Consumes and returns one of `keywords`. */
  #expect(...keywords: string[]): string {
    const keyword = this.#keyword;
    if (!keywords.includes(keyword)) {
      throw this.#createError(keywords.map((each) => `"${each.toUpperCase()}"`).join(" or "));
    }
    this.#index++;
    return keyword;
  }

  #createError(expected: string): Error {
    const { kind, text, start } = this.#token;
    const found = kind === "end" ? "the expression ends" : `found ${formatValue(text)}`;
    return createExpressionError(start, "syntax_error", `expected ${expected}, but ${found}`);
  }
}
