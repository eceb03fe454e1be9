/** The rows that a read selects from. Every filter, count and page goes through it. */
import { fetchAll, joinSql, type Sql, sql, TRUE } from "../../db/sql.ts";
import { mapCooperatively } from "../../match/cooperative.ts";
import { type IndexLevel, NameIndex } from "../../match/name_index.ts";
import { getColumnType } from "../../values/mod.ts";
import type { Column, Sheet } from "../catalog/sheet.ts";
import { runCooperatively, type TransactionContext } from "../context.ts";
import { getValueIndex } from "../indexes/value_indexes.ts";
import { findKeyMatches, normalizeKey } from "../sheets/keys.ts";
import { parseIdArray, quoteColumn, quoteTable, selectIdArray } from "../sheets/rows.ts";

export class RowSource {
  /** The FROM clause, for statements that are run with `fetchAll`. */
  readonly from: Sql;

  /** `query`, if given, selects the rows instead of the sheet's table, as for `as_of`. */
  constructor(readonly context: TransactionContext, readonly sheet: Sheet, readonly query?: Sql) {
    this.from = query ? sql`_source AS ${quoteTable(sheet)}` : quoteTable(sheet);
  }

  /** Runs `select`, which reads `from` or the CTEs that `extraCtes` define. */
  async fetchAll<Row>(select: Sql<Row>, extraCtes?: Sql[]): Promise<Row[]> {
    return await fetchAll(this.context.tx, await this.prependCtes(select, extraCtes));
  }

  /** Returns `select` as a complete statement, with the CTEs that `from` needs and `extraCtes`. */
  prependCtes<Row>(select: Sql<Row>, extraCtes: Sql[] = []): Promise<Sql<Row>> {
    return Promise.resolve(prependCtes(select, this.query, extraCtes));
  }

  async count(predicate: Sql): Promise<number> {
    if (!this.query && predicate === TRUE) return (await this.context.getCounters(this.sheet.id)).rowCount;
    const [[count]] = await this.fetchAll(
      sql<[number]>`SELECT count(*) FROM ${this.from} WHERE ${predicate}`,
    );
    return count;
  }

  /** Returns the sorted ids of the rows that match `predicate`. */
  async readIds(predicate: Sql): Promise<number[]> {
    return parseIdArray(await this.fetchAll(selectIdArray(this.from, predicate)));
  }

  /** Tells the engine that the transaction is about to sort or stream all rows. */
  async expectFullScan(): Promise<void> {
    await this.context.tx.expectFullScan?.((await this.context.getCounters(this.sheet.id)).rowCount);
  }

  async mayHaveDuplicateKeys(): Promise<boolean> {
    const { context, sheet } = this;
    // The counter of a sheet that the running operation changed is not updated until it ends.
    if (this.query || context.touched?.has(sheet.id)) return true;
    return (await context.getCounters(sheet.id)).hasDuplicateKeys;
  }

  getColumnSql(column: Column): Sql {
    return quoteColumn(column);
  }
}

/** Returns `select` with `ctes` and, if there is a `query`, with that as `_source`. */
export function prependCtes<Row>(select: Sql<Row>, query: Sql | undefined, ctes: Sql[]): Sql<Row> {
  const allCtes = query ? [sql`_source AS (${query})`, ...ctes] : ctes;
  return allCtes.length > 0 ? sql<Row>`WITH ${joinSql(allCtes)} ${select}` : select;
}

/** Returns an index of the values of `column`, which must be stored as text. */
export async function loadValueIndex(
  source: RowSource,
  column: Column,
  level: IndexLevel = "counts",
  queries?: readonly string[],
): Promise<NameIndex> {
  if (!source.query && column.id > 0) {
    return await getValueIndex(source.context, source.sheet, column, level, queries);
  }
  const name = source.getColumnSql(column);
  const index = new NameIndex();
  const counts = await source.fetchAll(
    sql<
      [string, number]
    >`SELECT ${name}, count(*) FROM ${source.from} WHERE ${name} IS NOT NULL GROUP BY 1 ORDER BY 1`,
  );
  const { request } = source.context;
  await runCooperatively(
    request,
    mapCooperatively(counts, ([value, rowCount]) => index.add(value, rowCount)),
  );
  await runCooperatively(request, index.prepare(level, queries));
  return index;
}

/** Whether `findVariants` can use the key table for `column`, instead of an index of all its values. */
export function hasKeyTable({ query, sheet }: RowSource, column: Column): boolean {
  return !query && column.id === sheet.keyColumn && getColumnType(column).keyNormalizer !== null;
}

/** Returns the stored values of `column` that equal `text` when normalized. */
export async function findVariants(
  source: RowSource,
  column: Column,
  text: string,
): Promise<{ value: string; rowCount: number }[]> {
  const normalizedKey = normalizeKey(column, text);
  if (hasKeyTable(source, column)) {
    const [matches = []] = (await findKeyMatches(source.context, source.sheet, [normalizedKey])).values();
    return matches.map(({ key, rowCount }) => ({ value: key as string, rowCount }));
  }
  const index = await loadValueIndex(source, column, "variants");
  const { keyNormalizer } = getColumnType(column);
  return index.findVariants(text)
    .filter((value) => !keyNormalizer || keyNormalizer.normalize(value) === normalizedKey)
    .map((value) => ({ value, rowCount: index.countRows(value) }));
}
