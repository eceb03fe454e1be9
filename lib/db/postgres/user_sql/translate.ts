/** Translates a query so that it has the same meaning on PostgreSQL as on SQLite. */
import type { StoredValue } from "../../../values/column_type.ts";
import type { UserTable } from "../../driver.ts";
import { resolvePlaceholders } from "../../user_sql/placeholders.ts";
import {
  flattenTokens,
  getIdentifier,
  JOIN_KEYWORDS,
  parseWordSet,
  splitList,
  startsClause,
  startsWindowFrame,
  type Token,
} from "../../user_sql/tokens.ts";
import { toStoredName } from "../dialect.ts";
import { quoteExactIdentifier, quoteLiteral } from "../../quoting.ts";

/** The names with an underscore are defined in `routines/sqlite_compatibility.ts`. */
const FUNCTION_REPLACEMENTS = new Map([
  ["substr", "_substr"],
  ["sum", "_sum"],
  ["ifnull", "coalesce"],
  ["instr", "strpos"],
]);
export const TRANSLATED_FUNCTIONS: readonly string[] = [
  ...FUNCTION_REPLACEMENTS.keys(),
  "coalesce",
  "nullif",
];
/** For each aggregate, the routine through which its arguments are passed. */
const AGGREGATE_INPUTS = new Map([["sum", "_exact"], ["avg", "_exact"], ["percentile", "_percentile_input"]]);
/** For each routine, how many leading arguments are ISO text. A cast lets them be native dates and times too. */
const TIME_ARGUMENT_COUNTS = new Map([
  ...[...parseWordSet("_instant datetime add_days year quarter month week day")].map((name) =>
    [name, 1] as const
  ),
  ["days_between", 2],
]);
/** After any other word, a string is part of the syntax, as in `interval '1 day'`. */
const KEYWORDS_BEFORE_VALUE = parseWordSet(
  "select distinct all case when then else where having on and or not by like ilike",
);
const TEXT_TYPES = parseWordSet("text varchar");
const NOT_NULL_COLUMNS = parseWordSet("_id _version _created_at _updated_at");
/** Valid identifiers in SQLite that are reserved words in PostgreSQL. */
const RESERVED_WORDS = parseWordSet(
  `analyse analyze any array asymmetric authorization binary both collation column concurrently current_catalog
   current_role current_schema current_user do freeze grant initially lateral leading localtime localtimestamp only
   overlaps placing session_user similar some symmetric system_user tablesample trailing user variadic verbose`,
);

export class Translator {
  readonly #values: Map<Token, StoredValue>;
  readonly #reservedIdentifiers: Set<string>;
  readonly #hasJoin: boolean;
  readonly #hasCollateClause: boolean;
  #aliasCount = 0;

  constructor(tokens: readonly Token[], params: StoredValue[], tables: readonly UserTable[]) {
    const allTokens = flattenTokens(tokens);
    const keys = new Set(allTokens.map(({ key }) => key));
    const schemaNames = tables.flatMap(({ name, columns }) => [name, ...columns]).map(toStoredName);
    this.#values = resolvePlaceholders(allTokens, params);
    this.#reservedIdentifiers = new Set(schemaNames).intersection(RESERVED_WORDS);
    this.#hasJoin = keys.has("join");
    this.#hasCollateClause = keys.has("collate");
  }

  translate(tokens: readonly Token[]): string {
    const suffixes = new Map<Token, string>();
    const additions = [
      ...generateLikeEscapes(tokens),
      ...this.#generateNullOrders(tokens),
      ...this.#generateSubqueryAliases(tokens),
    ];
    for (const [token, suffix] of additions) {
      suffixes.set(token, (suffixes.get(token) ?? "") + suffix);
    }
    return tokens.map((token, index) =>
      (token.hasLeadingSpace ? " " : "") + this.#translateToken(tokens, index) +
      (suffixes.get(token) ?? "")
    ).join("");
  }

  #translateToken(tokens: readonly Token[], index: number): string {
    const [token, before, after]: [Token, Token?, Token?] = [
      tokens[index],
      tokens[index - 1],
      tokens[index + 1],
    ];
    switch (token.kind) {
      case "placeholder": {
        const value = this.#values.get(token) ?? null;
        return typeof value === "string" ? this.#applyCollation(quoteLiteral(value)) : `(${value ?? "NULL"})`;
      }
      case "text":
        return isValue(before, after) ? this.#applyCollation(token.text) : token.text;
      case "name":
        return before?.key === "collate"
          ? token.text
          : quoteExactIdentifier(toStoredName(getIdentifier(token)));
      case "group":
        return `(${
          this.#translateArguments(isColumnList(tokens, index) ? "" : before?.key ?? "", token.inner)
        })`;
      case "word":
        if (token.key === "like") return "ILIKE";
        if (after?.kind === "group") return translateFunctionName(token, after.inner);
        if (before?.key === "::" && TEXT_TYPES.has(token.key) && after?.key !== "[") return "_c_text::text";
        return this.#reservedIdentifiers.has(token.key) || toStoredName(token.key) !== token.key
          ? quoteExactIdentifier(toStoredName(token.text))
          : token.text;
      default:
        return token.key === "==" ? "=" : token.text;
    }
  }

  /**
   * Without a collation, `constant` would be ordered and case-mapped by the database's locale. It is not a bound
   * parameter, because a constant takes its type from its context in more places.
   */
  #applyCollation(constant: string): string {
    return this.#hasCollateClause ? `(${constant})` : `(${constant} COLLATE "C")`;
  }

  /** Translates the tokens in the parentheses that follow `word`. */
  #translateArguments(word: string, inner: Token[]): string {
    const inputFunction = AGGREGATE_INPUTS.get(word);
    if (inputFunction) {
      const quantifier = inner[0]?.key === "distinct" || inner[0]?.key === "all" ? inner[0].text : "";
      return `${quantifier} ${inputFunction}(${this.translate(inner.slice(quantifier ? 1 : 0))})`;
    }
    const timeArgumentCount = TIME_ARGUMENT_COUNTS.get(word);
    if (timeArgumentCount && inner.length > 0) {
      return splitList(inner).map((item, index) =>
        index < timeArgumentCount ? `(${this.translate(item)})::text COLLATE "C"` : this.translate(item)
      ).join(",");
    }
    const type = word === "cast" ? getCastType(inner) : undefined;
    if (type === undefined) return this.translate(inner);
    const value = this.translate(inner.slice(0, -2));
    // The domain gives the collation, which the cast back to plain text keeps.
    if (type === "text") return `CAST(${value} AS _c_text) AS text`;
    return type === "real" ? `${value} AS float8` : value;
  }

  /** SQLite sorts NULL as the smallest value, and PostgreSQL as the largest. */
  *#generateNullOrders(tokens: readonly Token[]): Generator<[Token, string]> {
    for (let index = 1; index < tokens.length; index++) {
      if (tokens[index - 1].key !== "order" || tokens[index].key !== "by") continue;
      const isEnd = (end: number): boolean => startsClause(tokens, end) || startsWindowFrame(tokens, end);
      for (const term of splitList(tokens, index + 1, isEnd)) {
        const last = term.at(-1);
        if (!last || term.at(-2)?.key === "nulls") continue;
        const hasDirection = last.key === "desc" || last.key === "asc";
        // A NULLS clause would prevent the use of the primary key's index.
        if (term.length === (hasDirection ? 2 : 1) && NOT_NULL_COLUMNS.has(term[0].key) && !this.#hasJoin) {
          continue;
        }
        yield [last, last.key === "desc" ? " NULLS LAST" : " NULLS FIRST"];
      }
    }
  }

  /** Before version 16, a subquery in FROM must have a name. */
  *#generateSubqueryAliases(tokens: readonly Token[]): Generator<[Token, string]> {
    let clause: string | undefined;
    for (const [index, token] of tokens.entries()) {
      if (token.key === "select" || (clause && startsClause(tokens, index))) clause = token.key;
      const isSource = clause === "from" && ["from", "join", ","].includes(tokens[index - 1].key) &&
        ["select", "with", "values"].includes(token.inner[0]?.key);
      if (!isSource) continue;
      const unnamed = index + 1 === tokens.length || JOIN_KEYWORDS.has(tokens[index + 1].key) ||
        startsClause(tokens, index + 1);
      if (unnamed) yield [token, ` AS _subquery_${++this.#aliasCount}`];
    }
  }
}

/** In SQLite's LIKE, a backslash is an ordinary character. */
function* generateLikeEscapes(tokens: readonly Token[]): Generator<[Token, string]> {
  for (const [index, token] of tokens.entries()) {
    if (token.key !== "like" || ["any", "all", "some", "case"].includes(tokens[index + 1]?.key)) continue;
    // The pattern is operands joined by operators, so it ends before a comma or a word that follows an operand.
    const isEnd = (end: number): boolean =>
      tokens[end].key === "," || tokens[end].key === ";" ||
      (end > index + 1 && tokens[end].kind === "word" && tokens[end - 1].kind !== "other");
    const [pattern] = splitList(tokens, index + 1, isEnd);
    const isPlain = pattern.length > 0 && pattern.every(({ key }) => key !== "case");
    if (isPlain && tokens[index + 1 + pattern.length]?.key !== "escape") {
      yield [pattern[pattern.length - 1], " ESCAPE ''"];
    }
  }
}

/** Whether the group at `index` lists the columns of a CTE or an alias, as in `WITH week (n) AS` or `AS week (n)`. */
function isColumnList(tokens: readonly Token[], index: number): boolean {
  if (tokens[index - 2]?.key === "as") return true;
  return tokens[index + 1]?.key === "as" && ["(", "materialized", "not"].includes(tokens[index + 2]?.key);
}

function translateFunctionName({ key, text }: Token, inner: Token[]): string {
  if (key === "cast" && getCastType(inner) === "integer") return "_integer";
  return FUNCTION_REPLACEMENTS.get(key) ?? text;
}

/** Returns the target type of a CAST whose native rounding or ordering differs from SQLite's. */
function getCastType(inner: Token[]): "integer" | "real" | "text" | undefined {
  const type = inner.at(-2)?.key === "as" ? inner[inner.length - 1].key : "";
  if (type === "integer" || type === "int" || type === "bigint") return "integer";
  if (TEXT_TYPES.has(type)) return "text";
  return type === "real" ? type : undefined;
}

/** Whether a string between `before` and `after` is a value. It is not in `U&'…'` or `extract('year' FROM …)`. */
function isValue(before: Token | undefined, after: Token | undefined): boolean {
  if (!before) return after?.key !== "from";
  return before.kind === "other" ? before.key !== "&" : KEYWORDS_BEFORE_VALUE.has(before.key);
}
