/**
 * Composable SQL. A value that is interpolated into the `sql` template becomes a bound parameter, and a nested `Sql`
 * is spliced in. Nothing is rendered until a transaction runs the statement, so callers need no `Dialect`.
 */
import type { StorageClass, StoredValue } from "../values/column_type.ts";
import { BOUNDED_HINT, type Dialect, type Fragment, type PhysicalColumn, type Tx } from "./driver.ts";

/** A statement or a part of one. `Row` is the type of a result row. */
export class Sql<Row = StoredValue[]> {
  declare readonly rowType?: Row;

  /** `render` returns the text, and appends the values of its placeholders to `params` in order. */
  constructor(readonly render: (dialect: Dialect, params: StoredValue[]) => string) {}
}

export function sql<Row = StoredValue[]>(
  strings: TemplateStringsArray,
  ...values: readonly (Sql<unknown> | Fragment | StoredValue)[]
): Sql<Row> {
  return new Sql((dialect, params) => {
    let text = strings[0];
    for (let index = 0; index < values.length; index++) {
      const value = values[index];
      if (value instanceof Sql) text += value.render(dialect, params);
      else if (typeof value === "object" && value !== null) {
        text += value.sql;
        for (const param of value.params) params.push(param);
      } else {
        text += "?";
        params.push(value);
      }
      text += strings[index + 1];
    }
    return text;
  });
}

/** Splices `text` in as it is. It must never hold a caller's input. */
export function rawSql(text: string): Sql {
  return new Sql(() => text);
}

export function quoteIdentifier(name: string): Sql {
  return new Sql((dialect) => dialect.quoteIdentifier(name));
}

export function joinSql(parts: readonly Sql<unknown>[], separator: string = ", "): Sql {
  return new Sql((dialect, params) => parts.map((part) => part.render(dialect, params)).join(separator));
}

/** A LIMIT clause. `rowCount` is not bound, since SQLite would then prepare the statement again for each run. */
export function buildLimit(rowCount: number): Sql {
  return rawSql(`LIMIT ${BigInt(rowCount)}`);
}

export const TRUE: Sql = rawSql("1 = 1");
export const FALSE: Sql = rawSql("1 = 0");

/** PostgreSQL plans a join for each `IN` list of a conjunction, which takes minutes for hundreds of them. */
const MAX_PLANNED_CONJUNCTS = 12;

/** Joins `predicates` as a balanced tree, since SQLite limits an expression's depth and a flat list is a chain. */
export function joinPredicates(predicates: readonly Sql[], operator: "AND" | "OR"): Sql {
  if (operator === "OR" || predicates.length <= MAX_PLANNED_CONJUNCTS) {
    return joinBalanced(predicates, operator);
  }
  // `coalesce` keeps the value of the remaining predicates, and makes the planner treat them as one filter.
  const remainder = sql`coalesce(${joinBalanced(predicates.slice(MAX_PLANNED_CONJUNCTS), operator)}, NULL)`;
  return joinBalanced([...predicates.slice(0, MAX_PLANNED_CONJUNCTS), remainder], operator);
}

/** Adds any number of `terms`. */
export function sumSql(terms: readonly Sql[]): Sql {
  return joinBalanced(terms, "+");
}

const IDENTITY_ELEMENTS = { AND: TRUE, OR: FALSE, "+": rawSql("0") };

function joinBalanced(operands: readonly Sql[], operator: keyof typeof IDENTITY_ELEMENTS): Sql {
  if (operands.length <= 1) return operands[0] ?? IDENTITY_ELEMENTS[operator];
  const middle = operands.length >> 1;
  const halves = [operands.slice(0, middle), operands.slice(middle)];
  return sql`(${joinSql(halves.map((half) => joinBalanced(half, operator)), ` ${operator} `)})`;
}

/** Applies one of the dialect's functions to `expression`, which the function must use exactly once. */
export function wrapSql(expression: Sql, wrap: (dialect: Dialect, expression: string) => string): Sql {
  return new Sql((dialect, params) => wrap(dialect, expression.render(dialect, params)));
}

/** Tests whether `expression` is one of `values`, with one parameter however many there are. */
export function buildInList(expression: Sql, storage: StorageClass, values: readonly StoredValue[]): Sql {
  return buildInJsonArray(expression, storage, JSON.stringify(values));
}

/** Like `buildInList`, for the text of a JSON array. */
export function buildInJsonArray(expression: Sql, storage: StorageClass, json: string): Sql {
  return new Sql((dialect, params) => {
    const text = dialect.inList(expression.render(dialect, params), storage);
    params.push(json);
    return text;
  });
}

/** Selects `rows`, which are in no table, as `columns`. */
export function buildRowsSelect(
  columns: readonly PhysicalColumn[],
  rows: readonly (readonly StoredValue[])[],
): Sql {
  return new Sql((dialect, params) => {
    params.push(JSON.stringify(rows));
    return dialect.jsonRows(columns);
  });
}

/** A case-insensitive LIKE, with backslash as the escape character of `pattern`. */
export function buildLike(expression: Sql, pattern: string): Sql {
  return new Sql((dialect, params) => {
    const fragment = dialect.like(expression.render(dialect, params), pattern);
    params.push(...fragment.params);
    return fragment.sql;
  });
}

/** The SQL counterpart of `normalize`. */
export function buildNormalized(expression: Sql): Sql {
  return wrapSql(expression, (dialect, text) => dialect.norm(text));
}

/** Aggregates `expression` into the text of one JSON array, which is much faster to read than rows. */
export function buildJsonArray(expression: Sql): Sql {
  return wrapSql(expression, (dialect, text) => dialect.jsonArray(text));
}

export function renderSql(statement: Sql<unknown>, dialect: Dialect): Fragment {
  const params: StoredValue[] = [];
  return { sql: statement.render(dialect, params), params };
}

export function fetchAll<Row>(tx: Tx, statement: Sql<Row>): Promise<Row[]> {
  const params: StoredValue[] = [];
  return tx.all<Row>(statement.render(tx.dialect, params), params);
}

/** Like `fetchAll`, for a `statement` that reads one small batch of a longer range. */
export function fetchBatch<Row>(tx: Tx, statement: Sql<Row>): Promise<Row[]> {
  return fetchAll(tx, sql<Row>`${rawSql(BOUNDED_HINT)} ${statement}`);
}

/** Runs `select` once, in a read. Each call of the returned function reads its next `rowCount` rows. */
export async function openCursor<Row>(
  tx: Tx,
  select: Sql<Row>,
): Promise<(rowCount: number) => Promise<Row[]>> {
  // A prepared statement remembers its result's columns, so no two cursors may have one name.
  const name = `_cursor_${crypto.randomUUID().replaceAll("-", "")}`;
  await execute(tx, sql`${rawSql(tx.dialect.declareCursor(name))} ${select}`);
  let offset = 0;
  return async (rowCount) => {
    const rows = await fetchAll(tx, sql<Row>`${tx.dialect.fetchFromCursor(name, offset, rowCount)}`);
    offset += rows.length;
    return rows;
  };
}

export function execute(tx: Tx, statement: Sql<unknown>): Promise<void> {
  const params: StoredValue[] = [];
  return tx.run(statement.render(tx.dialect, params), params);
}
