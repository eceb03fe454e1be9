/** Evaluates formulas and expressions under `as_of`, where the sheets that they read are rewound too. */
import { fetchAll, joinSql, rawSql, renderSql, Sql, sql } from "../../db/sql.ts";
import { Catalog } from "../catalog/catalog.ts";
import { isColumnChangedSince, isRowSetChangedSince } from "../catalog/counters.ts";
import { getAllColumns, getKeyColumn, ID, type Sheet } from "../catalog/sheet.ts";
import { readSchemaChanges } from "../changelog/reader.ts";
import { rewindSheet } from "../changelog/rewind.ts";
import { buildRowsAsOf } from "../changelog/rows_as_of.ts";
import type { TransactionContext } from "../context.ts";
import { getPastTableName, type PastState } from "../sheets/computed_columns.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import { collectInputs, type SheetInputs } from "./past_row_ids.ts";
import { prependCtes, RowSource } from "./row_source.ts";

/** Returns the state after operation `op`. Sheets keep their current slugs, which name their tables. */
export async function readPastState(
  { tx, catalog }: TransactionContext,
  op: number,
  time: string,
): Promise<PastState> {
  const changed = await fetchAll(tx, sql<[number]>`SELECT sheet_id FROM _counters WHERE revision > ${op}`);
  const changedSheetIds = new Set(changed.flat());
  if (catalog.schemaOp <= op) return { op, time, catalog, changedSheetIds };

  const sheets = new Map<number, Sheet>();
  for (const sheet of catalog.all.values()) {
    const changes = changedSheetIds.has(sheet.id) ? await readSchemaChanges(tx, sheet.id) : [];
    const sheetThen = rewindSheet(sheet, changes, op);
    if (sheetThen) sheets.set(sheet.id, { ...sheetThen, slug: sheet.slug });
  }
  return { op, time, catalog: new Catalog(op, sheets), changedSheetIds };
}

/** A source that also provides the earlier rows of each sheet that the computed columns of `target` read. */
export class PastRowSource extends RowSource {
  override readonly from: Sql;
  /** The joins of the statement that is being rendered. */
  #joins: string[] = [];

  /** `rowIds` are the only rows that `query` selects, if it is limited. */
  constructor(
    context: TransactionContext,
    readonly target: SheetContext,
    readonly past: PastState,
    query?: Sql,
    readonly rowIds?: readonly number[],
  ) {
    super(context, target.sheet, query);
    const { from } = new RowSource(context, target.sheet, query);
    this.from = new Sql((dialect, params) => [from.render(dialect, params), ...this.#joins].join(" "));
  }

  /** Returns a source that rebuilds the rows `rowIds` of `target`, or else all of them, from the log. */
  static async rebuild(
    context: TransactionContext,
    target: SheetContext,
    past: PastState,
    rowIds?: readonly number[],
  ): Promise<PastRowSource> {
    const query = await buildRowsAsOf(context, context.catalog.get(target.sheet.id), target.sheet, past.op, {
      rowIds,
    });
    return new PastRowSource(context, target, past, query, rowIds);
  }

  /** Rebuilding is slow, so a statement gets only the columns and the joins that its text uses. */
  override async prependCtes<Row>(select: Sql<Row>, extraCtes: Sql[] = []): Promise<Sql<Row>> {
    const { context, past, target: { computed, sheet } } = this;
    const { dialect } = context.tx;
    const text = renderSql(joinSql([select, ...extraCtes]), dialect).sql;
    const terms = computed.pastTerms.filter((term) => text.includes(term.sql));
    const inputs = new Map<number, SheetInputs>();
    for (const { related } of terms) {
      await collectInputs(context, past, inputs, sheet.id, this.rowIds, related);
    }
    const ctes: Sql[] = [];
    for (const [id, { rowIds, columnNames }] of inputs) {
      if (!past.changedSheetIds.has(id)) continue;
      const options = { rowIds: rowIds && [...rowIds], columnNames };
      const rows = await buildRowsAsOf(
        context,
        context.catalog.get(id),
        past.catalog.get(id),
        past.op,
        options,
      );
      ctes.push(sql`${rawSql(getPastTableName(id))} AS (${rows})`);
    }
    const joins = terms.flatMap(({ joins }) => joins);
    const query = this.query && !this.rowIds
      ? await this.#buildNarrowQuery([text, ...joins].join(" "))
      : this.query;
    const statement = prependCtes(select, query, [...ctes, ...extraCtes]);
    this.#joins = joins;
    const rendered = renderSql(statement, dialect);
    this.#joins = [];
    return sql<Row>`${rendered}`;
  }

  override async mayHaveDuplicateKeys(): Promise<boolean> {
    const { context, past: { op }, sheet } = this;
    const { cellRevisions, hasDuplicateKeys } = await context.getCounters(sheet.id);
    const [key, currentKey] = [sheet, context.catalog.get(sheet.id)].map(getKeyColumn);
    return hasDuplicateKeys || !key || key.id !== currentKey?.id || key.type !== currentKey.type ||
      isRowSetChangedSince(cellRevisions, op) || isColumnChangedSince(cellRevisions, key.id, op);
  }

  /** Rebuilds all rows, with the columns that the SQL `text` names. A system column's name may be unquoted. */
  #buildNarrowQuery(text: string): Promise<Sql> {
    const { context, past, sheet } = this;
    const columns = getAllColumns(sheet).filter(({ id, name }) =>
      text.includes(id < 0 ? name : context.tx.dialect.quoteIdentifier(name))
    );
    const columnNames = new Set([ID, ...columns].map(({ name }) => name));
    return buildRowsAsOf(context, context.catalog.get(sheet.id), sheet, past.op, { columnNames });
  }
}
