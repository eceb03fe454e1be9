/**
 * Resolves the table and column names of a caller's SELECT, through its subqueries and CTEs. Whatever it cannot
 * resolve has the type "unknown". Confinement does not depend on the result.
 */
import type { StoredValue } from "../../values/column_type.ts";
import { createEmptySqlError, createInvalidSqlError } from "./errors.ts";
import { type Expression, type ExpressionContext, ExpressionParser } from "./expressions.ts";
import { resolvePlaceholders, type SqlParams } from "./placeholders.ts";
import { type NamedValue, Scope } from "./scope.ts";
import { type ColumnAccess, listColumnAccesses } from "./table_access.ts";
import {
  type Engine,
  findSelectListStart,
  flattenTokens,
  foldCase,
  getIdentifier,
  isIdentifier,
  isSubquery,
  JOIN_KEYWORDS,
  SET_OPERATORS,
  splitList,
  startsClause,
  type Token,
  tokenize,
} from "./tokens.ts";
import { isNumeric, isText, mergeAlternatives, UNKNOWN, type ValueType } from "./value_types.ts";

const MAX_SQL_CHARACTERS = 2_000_000;
/** Bounds the analysis of a query whose CTEs multiply `*`. */
const MAX_EXPANDED_COLUMNS = 500_000;

/** The result columns of each engine's JSON table functions. */
const FUNCTION_COLUMNS: Record<Engine, string[]> = {
  sqlite: ["key", "value", "type", "atom", "id", "parent", "fullkey", "path"],
  postgres: ["key", "value"],
};

interface TableSchema {
  name: string;
  columns: readonly { name: string; type: ValueType }[];
}

/** A call of `generate_series` in a FROM clause. */
export interface SeriesSource {
  start: number;
  /** The parenthesized arguments. */
  argumentGroup: Token;
  /** The end of the call's alias and column list, if it has them. */
  end: number;
  alias: string;
  columnName: string;
  /** Whether the arguments read an earlier item of the same FROM clause. */
  isLateral: boolean;
  references: Expression[];
}

export interface QueryAnalysis {
  sql: string;
  engine: Engine;
  /** The offsets of the statement in `sql`, without the semicolons and comments around it. */
  start: number;
  end: number;
  placeholderValues: ReadonlyMap<Token, StoredValue>;
  /** The folded text of every identifier and string. SQLite accepts a string as a table's name. */
  mentionedNames: ReadonlySet<string>;
  /** For each table that the query reads, the columns that it uses. */
  usedColumns: ReadonlyMap<string, ReadonlySet<string>>;
  /** For each SELECT, the columns that it filters, groups and sorts by. */
  columnAccesses: readonly (readonly ColumnAccess[])[];
  /** Every expression, each after its operands. */
  expressions: readonly Expression[];
  /** The select-list items without an alias, each with the name that SQLite gives it. */
  unaliasedItems: readonly { expression: Expression; name: string }[];
  series: readonly SeriesSource[];
  /** The result columns. After `*` over a table function, USING or NATURAL, they are not in the engine's order. */
  outputs: readonly NamedValue[];
}

/** `getTable` returns the table that has the case-folded `name`, if the caller can read one. */
export function analyzeQuery(
  sql: string,
  params: SqlParams,
  engine: Engine,
  getTable: (name: string) => TableSchema | undefined,
): QueryAnalysis {
  if (sql.length > MAX_SQL_CHARACTERS) {
    throw createInvalidSqlError(`sql has ${sql.length} characters, but the limit is ${MAX_SQL_CHARACTERS}.`);
  }
  if (sql.includes("\0")) throw createInvalidSqlError("sql contains a NUL character. Remove it.");
  const tokens = tokenize(sql, engine);
  const isSignificant = ({ key }: Token): boolean => key !== ";";
  const statement = tokens.slice(tokens.findIndex(isSignificant), tokens.findLastIndex(isSignificant) + 1);
  if (statement.length === 0) throw createEmptySqlError();

  const allTokens = flattenTokens(statement);
  const analyzer = new Analyzer(sql, engine, allTokens, resolvePlaceholders(allTokens, params), getTable);
  const outputs = analyzer.analyzeSelect(statement, new Scope());
  const { placeholderValues, usedColumns, expressions, unaliasedItems, series } = analyzer;
  const names = allTokens.filter((token) => isIdentifier(token) || token.kind === "text");
  return {
    sql,
    engine,
    start: statement[0].start,
    end: statement[statement.length - 1].end,
    placeholderValues,
    mentionedNames: new Set(names.map((token) => foldCase(getIdentifier(token)))),
    usedColumns,
    columnAccesses: analyzer.columnAccesses,
    expressions,
    unaliasedItems,
    series,
    outputs,
  };
}

class Analyzer {
  readonly usedColumns = new Map<string, Set<string>>();
  readonly columnAccesses: ColumnAccess[][] = [];
  readonly expressions: Expression[] = [];
  readonly unaliasedItems: { expression: Expression; name: string }[] = [];
  readonly series: SeriesSource[] = [];
  readonly #seriesByColumn = new Map<NamedValue, SeriesSource>();
  readonly #nesting = { depth: 0 };
  #expandedColumnCount = 0;
  #bareNameCounts?: Map<string, number>;

  constructor(
    readonly sql: string,
    readonly engine: Engine,
    readonly allTokens: readonly Token[],
    readonly placeholderValues: ReadonlyMap<Token, StoredValue>,
    readonly getTable: (name: string) => TableSchema | undefined,
  ) {}

  /** Returns the result columns. `onFirstArm` gets those of the first SELECT, before a recursive one is analyzed. */
  analyzeSelect(tokens: Token[], outer: Scope, onFirstArm?: (outputs: NamedValue[]) => void): NamedValue[] {
    const scope = new Scope(outer);
    let armStart = tokens[0]?.key === "with" ? this.#analyzeWith(tokens, scope) : 0;
    let outputs: NamedValue[] | undefined;
    for (let index = armStart; index <= tokens.length; index++) {
      if (index < tokens.length && !(SET_OPERATORS.has(tokens[index].key) && startsClause(tokens, index))) {
        continue;
      }
      if (["all", "distinct"].includes(tokens[armStart]?.key)) armStart++;
      const armOutputs = this.#analyzeArm(tokens.slice(armStart, index), scope);
      if (!outputs) onFirstArm?.(armOutputs);
      outputs = outputs ? mergeOutputs(outputs, armOutputs) : armOutputs;
      this.#countColumns(outputs);
      armStart = index + 1;
    }
    return outputs ?? [];
  }

  /** Adds the CTEs of the WITH clause that starts `tokens` to `scope`, and returns the index after the clause. */
  #analyzeWith(tokens: Token[], scope: Scope): number {
    const hasKeyword = tokens[1]?.key === "recursive";
    const isRecursive = hasKeyword || this.engine === "sqlite";
    let index = hasKeyword ? 1 : 0;
    do {
      const [name, columnList] = [tokens[index + 1], tokens[index + 2]];
      for (index += 3; index < tokens.length && tokens[index].kind !== "group";) index++;
      if (index >= tokens.length) return tokens.length;
      const define = (outputs: NamedValue[]): void =>
        scope.addCte(getIdentifier(name), renameColumns(outputs, columnList));
      define(this.analyzeSelect(tokens[index++].inner, scope, isRecursive ? define : undefined));
    } while (tokens[index]?.key === ",");
    return index;
  }

  /** Analyzes one operand of a set operator. The last one includes the query's ORDER BY and LIMIT. */
  #analyzeArm(tokens: Token[], outer: Scope): NamedValue[] {
    const scope = new Scope(outer);
    const [first] = tokens;
    if (first?.kind === "group") return this.analyzeSelect(first.inner, outer);
    if (first?.key === "values") return this.#analyzeValues(tokens, scope);
    if (first?.key === "table") {
      this.#analyzeFrom(tokens.slice(1, 2), scope);
      return this.#useColumns(scope.getColumns());
    }
    const findClause = (start: number): number => {
      while (start < tokens.length && !startsClause(tokens, start)) start++;
      return start;
    };
    const listStart = findSelectListStart(tokens, 0);
    const listEnd = findClause(listStart);
    const fromEnd = tokens[listEnd]?.key === "from" ? findClause(listEnd + 1) : listEnd;
    this.#analyzeFrom(tokens.slice(listEnd + 1, fromEnd), scope);
    const outputs = splitList(tokens.slice(listStart, listEnd)).flatMap((item) =>
      this.#analyzeItem(item, scope)
    );
    scope.addAliases(outputs);
    const clauseTokens = tokens.slice(fromEnd);
    const expressions = this.#createParser([...tokens.slice(0, listStart), ...clauseTokens], scope)
      .parseAll();
    this.columnAccesses.push(listColumnAccesses(clauseTokens, expressions, outputs));
    return outputs;
  }

  #analyzeValues(tokens: Token[], scope: Scope): NamedValue[] {
    const rows = tokens.filter(({ kind }) => kind === "group").map(({ inner }) =>
      this.#createParser(inner, scope).parseAll().map((value, index): NamedValue => ({
        ...mergeAlternatives([value]),
        name: `column${index + 1}`,
      }))
    );
    return rows.length === 0 ? [] : rows.reduce(mergeOutputs);
  }

  #analyzeItem(tokens: Token[], scope: Scope): NamedValue[] {
    if (tokens.at(-1)?.key === "*") {
      return this.#useColumns(
        scope.getColumns(tokens.length >= 3 ? getIdentifier(tokens[tokens.length - 3]) : undefined),
      );
    }
    const parser = this.#createParser(tokens, scope);
    const expression = parser.parseExpression();
    if (!expression) return [];
    const { type, origin, textColumn, form, start, end } = expression;
    const alias = parser.remainingTokens.at(-1);
    // More than `AS name` remains only after syntax that the parser does not know.
    if (parser.remainingTokens.length > 2) {
      parser.parseAll();
      return [{ ...UNKNOWN, name: getIdentifier(alias as Token) }];
    }
    const name = alias
      ? getIdentifier(alias)
      : form === "column"
      ? expression.name
      : this.sql.slice(start, end);
    if (!alias) this.unaliasedItems.push({ expression, name });
    return [{ name, type, origin, textColumn, expression }];
  }

  #analyzeFrom(tokens: Token[], scope: Scope): void {
    const conditions: Token[] = [];
    for (let index = 0; index < tokens.length; index++) {
      index = this.#analyzeSource(tokens, index, scope);
      for (; index < tokens.length && tokens[index].key !== "," && tokens[index].key !== "join"; index++) {
        conditions.push(tokens[index]);
      }
    }
    if (conditions.some(({ key }) => key === "natural")) this.#useColumns(scope.getColumns());
    this.#createParser(conditions, scope).parseAll();
  }

  /** Adds the FROM item at `index` to `scope`, and returns the index that follows its alias. */
  #analyzeSource(tokens: Token[], index: number, scope: Scope): number {
    if (tokens[index].key === "lateral" && index + 1 < tokens.length) index++;
    const first = tokens[index];
    while (tokens[index + 1]?.key === "." && index + 2 < tokens.length) index += 2;
    const name = foldCase(getIdentifier(tokens[index++]));
    const argumentGroup = first.kind !== "group" && tokens[index]?.kind === "group"
      ? tokens[index++]
      : undefined;
    const hasOrdinality = tokens[index]?.key === "with" && tokens[index + 1]?.key === "ordinality";
    if (hasOrdinality) index += 2;
    if (tokens[index]?.key === "as") index++;
    const hasAlias = isIdentifier(tokens[index]) && !JOIN_KEYWORDS.has(tokens[index].key);
    const alias = hasAlias ? getIdentifier(tokens[index++]) : name;
    const columnList = hasAlias && tokens[index]?.kind === "group" ? tokens[index++] : undefined;

    let columns: NamedValue[];
    if (first.kind === "group" && !isSubquery(first.inner)) {
      this.#analyzeFrom(first.inner, scope);
      return index;
    } else if (first.kind === "group") columns = this.analyzeSelect(first.inner, scope);
    else if (!argumentGroup) columns = scope.getCte(name) ?? this.#getTableColumns(name);
    else {
      const referenceCount = scope.referenceCount;
      const argumentInfo = mergeAlternatives(this.#createParser(argumentGroup.inner, scope).parseAll());
      if (name === "generate_series" && !hasOrdinality) {
        const columnName = columnList?.inner[0]
          ? getIdentifier(columnList.inner[0])
          : this.#nameSeriesColumn(alias);
        const isLateral = scope.referenceCount > referenceCount;
        const { start } = first;
        const column = { type: isNumeric(argumentInfo) ? argumentInfo.type : UNKNOWN.type, name: columnName };
        const series = {
          start,
          argumentGroup,
          end: tokens[index - 1].end,
          alias,
          columnName,
          isLateral,
          references: [],
        };
        this.series.push(series);
        this.#seriesByColumn.set(column, series);
        scope.addSource(alias, [column]);
        return index;
      }
      columns = FUNCTION_COLUMNS[this.engine].map((name) => ({ ...UNKNOWN, name }));
    }
    if (columnList) this.#useColumns(columns);
    scope.addSource(alias, this.#countColumns(renameColumns(columns, columnList)));
    return index;
  }

  /** PostgreSQL names the column of a series after its `alias`, and SQLite calls it `value`. A query may use either. */
  #nameSeriesColumn(alias: string): string {
    const counts = this.#bareNameCounts ??= countBareNames(this.allTokens);
    const definitionCount = alias === "generate_series" ? 0 : 1;
    const usesAlias = (counts.get(foldCase(alias)) ?? 0) > definitionCount;
    return !usesAlias && counts.has("value") ? "value" : alias;
  }

  #getTableColumns(name: string): NamedValue[] {
    const table = this.getTable(name);
    if (!table) return [];
    this.usedColumns.getOrInsert(table.name, new Set());
    return table.columns.map((column) => ({
      ...column,
      origin: { table: table.name, column: column.name },
      textColumn: isText(column) ? column.name : undefined,
    }));
  }

  #useColumns(columns: NamedValue[]): NamedValue[] {
    for (const { origin } of this.#countColumns(columns)) {
      if (origin) this.usedColumns.get(origin.table)?.add(origin.column);
    }
    return columns;
  }

  #countColumns(columns: NamedValue[]): NamedValue[] {
    this.#expandedColumnCount += columns.length;
    if (this.#expandedColumnCount <= MAX_EXPANDED_COLUMNS) return columns;
    throw createInvalidSqlError(
      `sql expands to more than ${MAX_EXPANDED_COLUMNS} column references. Simplify it.`,
    );
  }

  #createParser(tokens: readonly Token[], scope: Scope): ExpressionParser {
    const context: ExpressionContext = {
      engine: this.engine,
      placeholderValues: this.placeholderValues,
      expressions: this.expressions,
      nesting: this.#nesting,
      analyzeSubquery: (inner) => this.analyzeSelect(inner, scope)[0] ?? UNKNOWN,
      resolveColumn: (reference, qualifier) => {
        const { name } = reference;
        const matches = this.#useColumns(name === "*" ? [] : scope.resolve(name, qualifier));
        // On PostgreSQL, a table's alias or `alias.*` stands for its whole row.
        if (matches.length === 0) this.#useColumns(scope.getColumns(name === "*" ? qualifier : name));
        this.#seriesByColumn.get(matches[0])?.references.push(reference);
        return matches.length === 0 ? UNKNOWN : { ...mergeAlternatives(matches), origin: matches[0].origin };
      },
    };
    return new ExpressionParser(tokens, context);
  }
}

function mergeOutputs(first: NamedValue[], second: NamedValue[]): NamedValue[] {
  return first.map(({ name, origin }, index) => ({
    ...mergeAlternatives([first[index], second[index] ?? UNKNOWN]),
    name,
    origin,
  }));
}

/** Applies the names in `columnList`, if it is a parenthesized list. */
function renameColumns(columns: NamedValue[], columnList: Token | undefined): NamedValue[] {
  if (columnList?.kind !== "group") return columns;
  const names = columnList.inner.filter(({ key }) => key !== ",").map(getIdentifier);
  return [
    ...names.map((name, index) => ({ ...columns[index] ?? UNKNOWN, name })),
    ...columns.slice(names.length),
  ];
}

/** Counts the identifiers among `tokens` that are neither a qualifier nor a function's name. */
function countBareNames(tokens: readonly Token[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const [index, token] of tokens.entries()) {
    if (!isIdentifier(token) || tokens[index + 1]?.key === "." || tokens[index + 1]?.kind === "group") {
      continue;
    }
    const name = foldCase(getIdentifier(token));
    counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  return counts;
}
