/** Names the result columns as SQLite does: as they were declared or written, neither case-folded nor truncated. */
import type { ResTarget, SelectStmt } from "libpg-query";
import type pg from "pg";
import type { StoredValue } from "../../../values/column_type.ts";
import type { UserColumn, UserQuery } from "../../driver.ts";
import type { Statement } from "../batch.ts";
import { toStoredName } from "../dialect.ts";
import type { CheckedQuery } from "./guard.ts";
import {
  findSelectListStart,
  flattenTokens,
  getIdentifier,
  isIdentifier,
  splitList,
  startsClause,
  type Token,
} from "../../user_sql/tokens.ts";

/** Builds a query for the table id, column number, table name and column name of each column of `tables`. */
export function buildColumnLookup({ tables }: CheckedQuery): Statement {
  return {
    sql: `SELECT attrelid::bigint, attnum, (SELECT relname FROM pg_class WHERE oid = attrelid), attname
      FROM pg_attribute WHERE attnum > 0 AND
        attrelid = ANY (ARRAY(SELECT to_regclass(quote_ident(json_array_elements_text(?::json)))))`,
    params: [JSON.stringify([...tables])],
    reusable: true,
  };
}

export function getResultColumns(
  query: UserQuery,
  { select, tokens }: CheckedQuery & { tokens: Token[] },
  fields: pg.FieldDef[],
  attributeRows: StoredValue[][],
): UserColumn[] {
  const slugs = indexByStoredName(query.tables.map(({ name }) => name));
  const declared = new Map(
    query.tables.map(({ name, columns }) => [toStoredName(name), indexByStoredName(columns)]),
  );
  const stored = new Map(
    attributeRows.map(([table, column, ...names]) => [`${table} ${column}`, names as string[]]),
  );
  const allTokens = flattenTokens(tokens);
  const sourceNames = indexByStoredName([
    ...getIdentifiers(allTokens),
    ...declared.values().flatMap((names) => names.values()),
    ...allTokens.filter((_, index) => allTokens[index - 1]?.key === "as").map(getIdentifier),
  ]);

  const selectListNames = getSelectListNames(query.sql, tokens, select, fields.length);
  return fields.map((field, index) => {
    const name = sourceNames.get(field.name) ?? field.name;
    const [table, column] = stored.get(`${field.tableID} ${field.columnID}`) ?? [];
    if (table === undefined) return { name: selectListNames[index] ?? name };
    const origin = { table: slugs.get(table) as string, column: declared.get(table)?.get(column) ?? column };
    return { name: selectListNames[index] ?? (column === field.name ? origin.column : name), origin };
  });
}

/** Returns a function that maps a stored name to its spelling in `tokens`. */
export function createSourceNameLookup(tokens: Token[]): (name: string) => string {
  return (name) => indexByStoredName(getIdentifiers(flattenTokens(tokens))).get(name) ?? name;
}

function getIdentifiers(tokens: Token[]): string[] {
  return tokens.filter(isIdentifier).map(getIdentifier);
}

/** If several of `names` have one stored name, the last is kept. */
function indexByStoredName(names: readonly string[]): Map<string, string> {
  return new Map(names.map((name) => [toStoredName(name), name]));
}

/** Returns, by result index, each item's alias, or the source text of an expression that has none. */
function getSelectListNames(
  sql: string,
  tokens: Token[],
  select: SelectStmt,
  count: number,
): (string | undefined)[] {
  while (select.larg) select = select.larg;
  const targets = (select.targetList ?? []).map((node) => (node as { ResTarget: ResTarget }).ResTarget);
  const items = getSelectList(tokens);
  if (items.length !== targets.length) return [];

  const isStar = (item: Token[]): boolean => item.at(-1)?.key === "*";
  const [firstStar, lastStar] = [items.findIndex(isStar), items.findLastIndex(isStar)];
  const names: (string | undefined)[] = [];
  items.forEach((item, index) => {
    if (index >= firstStar && index <= lastStar) return;
    const { name, val = {} } = targets[index];
    const last = item[item.length - 1];
    const resultIndex = index > lastStar ? count - (items.length - index) : index;
    if (name !== undefined) names[resultIndex] = getIdentifier(last);
    else if (!("ColumnRef" in val)) names[resultIndex] = sql.slice(item[0].start, last.end);
  });
  return names;
}

function getSelectList(tokens: Token[]): Token[][] {
  const selectIndex = tokens.findIndex(({ key }) => key === "select");
  if (selectIndex < 0) return [];
  return splitList(tokens, findSelectListStart(tokens, selectIndex), (index) => startsClause(tokens, index));
}
