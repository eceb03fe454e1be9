/**
 * Splits a caller's SQL into tokens and parenthesized groups. Confinement does not depend on this tokenizer: each
 * engine checks the final text with its own parser.
 */
import type { Dialect } from "../driver.ts";
import { createInvalidSqlError } from "./errors.ts";

export type Engine = Dialect["engine"];

const MAX_NESTING_DEPTH = 200;
const STRING = /'[^']*'(?:'[^']*')*/;
const QUOTED_NAME = /"[^"]*"(?:"[^"]*")*|`[^`]*`/;
const COMMON_PATTERNS = {
  blank: /\s+|--[^\n]*|\/\*[^]*?(?:\*\/|$)/,
  text: STRING,
  name: QUOTED_NAME,
  placeholder: /\?\d*|[:@$][\p{L}\d_]+/u,
  word: /[\p{L}_][\p{L}\p{M}\p{N}_$]*/u,
  number: /\.?\d[\w.]*(?:(?<=[eE])[+-]\d+)?/,
  other: /::|[=<>!]=|<>|<<|>>|\|\||->>?|[^]/u,
};
const KINDS = Object.keys(COMMON_PATTERNS) as (keyof typeof COMMON_PATTERNS)[];
const POSTGRES_STRING = /[eE]'(?:[^'\\]|\\[^]|'')*'|(?<tag>\$(?:[\p{L}_][\p{L}\d_]*)?\$)[^]*?\k<tag>/u;
const TOKEN_PATTERNS: Record<Engine, RegExp> = {
  sqlite: combinePatterns({ name: /\[[^\]\[]*\]/ }),
  postgres: combinePatterns({ text: POSTGRES_STRING }),
};

export interface Token {
  kind: Exclude<keyof typeof COMMON_PATTERNS, "blank"> | "group";
  /** The source text. For a group, "(". */
  text: string;
  /** `text`, in lower case for a word, for comparison with keywords and punctuation. */
  key: string;
  /** Whether whitespace or a comment precedes the token. */
  hasLeadingSpace: boolean;
  start: number;
  end: number;
  /** The tokens between a group's parentheses. */
  inner: Token[];
}

/** The keywords that end a select list or a FROM clause. */
const CLAUSE_KEYWORDS = parseWordSet("from where group having window order limit offset fetch ;");
export const SET_OPERATORS: ReadonlySet<string> = parseWordSet("union intersect except");
/** The tokens that can follow a FROM item and are not its alias. */
export const JOIN_KEYWORDS: ReadonlySet<string> = parseWordSet(
  ", on using join inner left right full cross natural",
);

export function parseWordSet(words: string): ReadonlySet<string> {
  return new Set(words.trim().split(/\s+/));
}

function combinePatterns(additions: Partial<typeof COMMON_PATTERNS>): RegExp {
  const alternatives = KINDS.map((kind) =>
    `(?<${kind}>${additions[kind] ? `${additions[kind].source}|` : ""}${COMMON_PATTERNS[kind].source})`
  );
  return new RegExp(alternatives.join("|"), "gu");
}

export function tokenize(sql: string, engine: Engine): Token[] {
  const topLevel: Token[] = [];
  const openGroups: Token[] = [];
  let hasLeadingSpace = false;
  for (const { 0: text, index: start, groups = {} } of sql.matchAll(TOKEN_PATTERNS[engine])) {
    const kind = KINDS.find((candidate) => groups[candidate] !== undefined) ?? "other";
    const end = start + text.length;
    if (text === ")" && openGroups.length > 0) (openGroups.pop() as Token).end = end;
    else if (kind !== "blank") {
      const key = kind === "word" ? text.toLowerCase() : text;
      const token: Token = {
        kind: text === "(" ? "group" : kind,
        text,
        key,
        hasLeadingSpace,
        start,
        end,
        inner: [],
      };
      (openGroups.at(-1)?.inner ?? topLevel).push(token);
      if (text === "(" && openGroups.push(token) > MAX_NESTING_DEPTH) {
        throw createInvalidSqlError(`sql nests more than ${MAX_NESTING_DEPTH} parentheses. Simplify it.`);
      }
    }
    hasLeadingSpace = kind === "blank";
  }
  if (openGroups.length > 0) {
    throw createInvalidSqlError(`sql has an unclosed "(" at character ${openGroups[0].start + 1}.`);
  }
  return topLevel;
}

/** Returns `tokens` and the contents of their groups, in source order. */
export function flattenTokens(tokens: readonly Token[], output: Token[] = []): Token[] {
  for (const token of tokens) {
    output.push(token);
    flattenTokens(token.inner, output);
  }
  return output;
}

export function isIdentifier(token: Token | undefined): boolean {
  return token?.kind === "word" || token?.kind === "name";
}

/** Returns the text of an identifier or a plain string literal, without its quotes. */
export function getIdentifier({ kind, text }: Token): string {
  return kind === "name" || kind === "text" ? text.slice(1, -1).replaceAll(text[0].repeat(2), text[0]) : text;
}

/** Both engines ignore the case of ASCII letters in identifiers, and of no others. */
export function foldCase(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** Whether `tokens`, the contents of a group, are a subquery. */
export function isSubquery(tokens: readonly Token[]): boolean {
  const [first, second] = tokens;
  if (first?.kind === "group") return isSubquery(first.inner) && (!second || startsClause(tokens, 1));
  return ["select", "with", "values", "table"].includes(first?.key);
}

/** Whether a clause of a SELECT starts at `index`. */
export function startsClause(tokens: readonly Token[], index: number): boolean {
  const [previous, key] = [tokens[index - 1]?.key, tokens[index].key];
  if (previous === "." || previous === "as" || previous === "within") return false;
  if (previous === "distinct" && key === "from") return false;
  return CLAUSE_KEYWORDS.has(key) || SET_OPERATORS.has(key);
}

/** Whether the frame of a window definition starts at `index`. Its keywords are also valid column names. */
export function startsWindowFrame(tokens: readonly Token[], index: number): boolean {
  if (!["rows", "range", "groups"].includes(tokens[index].key)) return false;
  const boundIndex = tokens[index + 1]?.key === "between" ? index + 2 : index + 1;
  return ["unbounded", "current", "interval"].includes(tokens[boundIndex]?.key) ||
    ["preceding", "following"].includes(tokens[boundIndex + 1]?.key);
}

/** Returns the comma-separated items from `start` up to the first index for which `isEnd` is true. */
export function splitList(
  tokens: readonly Token[],
  start: number = 0,
  isEnd: (index: number) => boolean = () => false,
): Token[][] {
  const items: Token[][] = [[]];
  for (let index = start; index < tokens.length && !isEnd(index); index++) {
    if (tokens[index].key === ",") items.push([]);
    else items[items.length - 1].push(tokens[index]);
  }
  return items;
}

/** Returns the index of the first item of the select list that follows the SELECT keyword at `selectIndex`. */
export function findSelectListStart(tokens: readonly Token[], selectIndex: number): number {
  let start = selectIndex + 1;
  if (tokens[start]?.key === "distinct" || tokens[start]?.key === "all") start++;
  return tokens[start]?.key === "on" ? start + 2 : start;
}
