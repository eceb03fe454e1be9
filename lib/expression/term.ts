/** Terms: the typed form of an expression, which the type checker builds and the compiler renders. */
import { getColumnType, type StorageClass, type ValueRules } from "../values/mod.ts";
import type { ExpressionDialect } from "./dialect.ts";

/** A `structure` is a list or a JSON document. `null` is the type of the literal NULL. */
export type Kind = "null" | "text" | "number" | "boolean" | "date" | "datetime" | "structure";

export interface ValueType {
  readonly kind: Kind;
  /** For a number, its decimal places if they are known. */
  readonly scale?: number;
  /**
   * How the double that SQL computes represents a number:
   * - absent: it is the double nearest to the decimal value;
   * - "units": it is the value times 10^scale, a whole number, so that sums and products are exact;
   * - "approximate": it may have rounding error past the 15th digit.
   */
  readonly encoding?: "units" | "approximate";
  /** The rules of a column that the values still satisfy, such as a select's options or a currency. */
  readonly rules?: ValueRules;
  /** For text, every value that it can have, if they are known. */
  readonly possibleValues?: readonly string[];
}

/** Relates a row to the rows of table `tableId` whose `innerColumn` equals its `outerColumn`. Both are stored columns. */
export interface Link {
  readonly tableId: number;
  readonly innerColumn: string;
  readonly outerColumn: string;
}

export interface RenderContext {
  readonly dialect: ExpressionDialect;
  /** The instant that `now()` means, in the stored form of a datetime. */
  readonly now: string;
}

export type Render = (args: string[], context: RenderContext) => string;

export type TermNode =
  /** A stored column of the current row. */
  | { readonly op: "column"; readonly name: string }
  | { readonly op: "apply"; readonly render: Render }
  /** Evaluates `args[0]` with the row named `row` as the current row. */
  | { readonly op: "switch_row"; readonly row: string }
  /**
   * Evaluates `args[0]` over the rows that `link` leads to and that satisfy `args[1]`, if present. The current row is
   * then named `OUTER_ROW`. Unless `isAggregate`, at most one row matches.
   */
  | {
    readonly op: "related";
    readonly link: Link;
    readonly isAggregate: boolean;
    readonly readsOuterRow: boolean;
  };

export interface Term {
  readonly type: ValueType;
  readonly node: TermNode;
  readonly args: readonly Term[];
  /** The number of nodes and the height of the tree, with the formulas that it uses expanded. */
  readonly size: number;
  readonly depth: number;
  /** The value, if the term is a literal. */
  readonly literal?: string | number;
}

export const OUTER_ROW = "(outer)";

export const TEXT: ValueType = { kind: "text" };
export const BOOLEAN: ValueType = { kind: "boolean" };
export const DATE: ValueType = { kind: "date" };
export const DATETIME: ValueType = { kind: "datetime" };
export const INTEGER: ValueType = { kind: "number", scale: 0 };

export const NULL_TERM: Term = applySql({ kind: "null" }, [], () => "NULL");

export function createTerm(type: ValueType, node: TermNode, args: readonly Term[] = []): Term {
  const size = args.reduce((total, arg) => total + arg.size, 1);
  const depth = args.reduce((max, arg) => Math.max(max, arg.depth), 0) + 1;
  return { type, node, args, size, depth };
}

/** Creates a term whose SQL is `render` applied to the SQL of `args`. */
export function applySql(type: ValueType, args: readonly Term[], render: Render): Term {
  return createTerm(type, { op: "apply", render }, args);
}

/** Creates a call of the SQL function `name`. */
export function callSql(type: ValueType, name: string, args: readonly Term[]): Term {
  return applySql(type, args, (sql) => `${name}(${sql.join(", ")})`);
}

export function castSql(term: Term, storage: StorageClass, type: ValueType = term.type): Term {
  return applySql(type, [term], ([sql], { dialect }) => dialect.cast(sql, storage));
}

export function createTextLiteral(text: string, type: ValueType = TEXT): Term {
  const term = applySql(type, [], (_args, { dialect }) => dialect.cast(dialect.quoteLiteral(text), "text"));
  // Long text counts towards the size limit, since a formula that is used twice repeats it.
  return { ...term, literal: text, size: 1 + Math.floor(text.length / 20) };
}

/** Creates the term that reads the stored column `name`. */
export function createColumnTerm(name: string, rules: ValueRules): Term {
  const term = createTerm(getValueType(rules), { op: "column", name });
  return getColumnType(rules).storage === "integer" ? castSql(term, "real") : term;
}

/** Returns the type that a column with `rules` has in expressions. */
export function getValueType({ type, options, scale, currency }: ValueRules): ValueType {
  const rules = { type, options: options ?? undefined, currency: currency ?? undefined };
  const { shape, storage, timeResolution, isFreeText, isNumeric, getSumScale } = getColumnType(rules);
  if (shape !== "scalar") return { kind: "structure", rules };
  if (timeResolution) return timeResolution === "day" ? DATE : DATETIME;
  if (storage === "boolean") return BOOLEAN;
  if (storage === "text") return isFreeText ? TEXT : { kind: "text", rules };
  // A number keeps its rules only if they give it a unit: a currency, or the seconds of a duration.
  const hasUnit = Boolean(currency) || !isNumeric;
  return { kind: "number", scale: getSumScale?.({ scale }) ?? undefined, rules: hasUnit ? rules : undefined };
}

/** Names `type` in a message. */
export function describeType({ kind, rules }: ValueType): string {
  return kind === "structure" ? rules?.type ?? kind : kind;
}
