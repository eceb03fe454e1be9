/** Presents formulas and expressions as columns whose values SQL computes on each read. */
import { rawSql } from "../../db/sql.ts";
import { type RowReference, SqlCompiler } from "../../expression/compiler.ts";
import { convertTerm, inferRules, toStoredForm } from "../../expression/conversions.ts";
import { findRelatedRows, listTableIds, type RelatedRows } from "../../expression/related_rows.ts";
import type { Term } from "../../expression/term.ts";
import type { Catalog } from "../catalog/catalog.ts";
import {
  type Column,
  COLUMN_DEFAULTS,
  type Formula,
  getTableName,
  ID,
  type Sheet,
  VERSION,
} from "../catalog/sheet.ts";
import { defineStoreState, getCurrentTime, type TransactionContext } from "../context.ts";
import {
  buildIdPredicate,
  getRowId,
  readStoredRows,
  type Row,
  serializeRow,
  type StoredRow,
} from "./rows.ts";

/** Above the id of every stored or formula column. */
const FIRST_EXPRESSION_ID = 2 ** 31;

/** Compiled formula columns, by their resolved definition, which each change of schema replaces. */
const getColumnCache = defineStoreState(() => new WeakMap<Column, Column>());

/** An earlier state of the store, in which expressions are evaluated for `as_of`. */
export interface PastState {
  /** The last operation that the state includes. */
  readonly op: number;
  readonly catalog: Catalog;
  /** In the stored form of a datetime. */
  readonly time: string;
  /** The sheets that have changed since. Their earlier rows are the CTEs that `getPastTableName` names. */
  readonly changedSheetIds: ReadonlySet<number>;
}

/** A statement that contains `sql` needs `joins` after the sheet's rows, and the earlier rows that `related` leads to. */
interface PastTerm {
  sql: string;
  joins: string[];
  related: RelatedRows;
}

export function getPastTableName(sheetId: number): string {
  return `_past_${sheetId}`;
}

/** The computed columns of one sheet in one call. Their SQL needs the sheet's rows to be in scope under its table name. */
export class ComputedColumns {
  /** With `past`: the terms compiled so far that read a sheet which has changed since. */
  readonly pastTerms: PastTerm[] = [];
  readonly #joins: string[] = [];
  readonly #catalog: Catalog;
  readonly #columnsById = new Map<number, Column>();
  #compiler?: SqlCompiler;

  constructor(readonly context: TransactionContext, readonly sheet: Sheet, readonly past?: PastState) {
    this.#catalog = past?.catalog ?? context.catalog;
  }

  /** The sheet's formulas, without those that depend on a sheet outside the caller's scope. */
  get formulas(): Formula[] {
    const { sheetIds } = this.context.request.caller;
    return this.sheet.formulas.filter(({ expression }) => this.#catalog.isInScope(expression, sheetIds));
  }

  /** Returns the sheet's stored columns and `formulas`, in order of id. */
  listReadableColumns(): readonly Column[] {
    if (this.sheet.formulas.length === 0) return this.sheet.columns;
    const formulaColumns = this.formulas.map((formula) => this.getFormulaColumn(formula));
    return [...this.sheet.columns, ...formulaColumns].sort((a, b) => a.id - b.id);
  }

  getFormulaColumn(formula: Formula): Column {
    return this.#columnsById.getOrInsertComputed(formula.id, () => {
      const { column: definition, term } = this.#catalog.expressions.resolveFormula(this.sheet, formula);
      if (this.past) return this.#createColumn(definition, term, formula);
      const cache = getColumnCache(this.context.request.store);
      let column = cache.get(definition);
      if (!column) {
        column = this.#createColumn(definition, term, formula);
        // The SQL of today() and now() holds the time of this call.
        const { usesClock } = this.#catalog.dependencies.getSources([{
          sheetId: this.sheet.id,
          columnId: formula.id,
        }]);
        if (!usesClock) cache.set(definition, column);
      }
      return column;
    });
  }

  /** Returns a column for the caller's expression `text`, which is also its name. */
  createExpressionColumn(text: string): Column {
    const term = this.resolveExpression(text);
    const rules = inferRules(term.type);
    const { type, options = null, scale = null, currency = null } = rules;
    const id = FIRST_EXPRESSION_ID + this.#columnsById.size;
    const definition = { ...COLUMN_DEFAULTS, id, name: text, type, options, scale, currency };
    return this.#columnsById.getOrInsert(id, this.#createColumn(definition, convertTerm(term, rules, 0)));
  }

  /** Type-checks the caller's expression `text`, in which a path can start with a key of `namedRows`. */
  resolveExpression(text: string, namedRows?: Readonly<Record<string, Sheet>>): Term {
    const options = { sheetScope: this.context.request.caller.sheetIds, namedRows };
    return this.#catalog.expressions.resolveExpression(this.sheet, { text, bindings: null }, options).term;
  }

  /** Returns the SQL for `term`. `namedRows` gives the alias of each row that `resolveExpression` was given. */
  compile(term: Term, namedRows?: Readonly<Record<string, RowReference>>): string {
    const { context: { tx: { dialect }, request, catalog }, past } = this;
    this.#compiler ??= new SqlCompiler({
      dialect,
      now: past?.time ?? new Date(getCurrentTime(request)).toISOString(),
      getTableSql: (id) =>
        past?.changedSheetIds.has(id)
          ? getPastTableName(id)
          : dialect.quoteIdentifier(getTableName(catalog.get(id))),
    });
    const alias = dialect.quoteIdentifier(getTableName(this.sheet));
    const related = past && findRelatedRows(term);
    if (!related || !listTableIds(related).some((id) => past.changedSheetIds.has(id))) {
      return this.#compiler.compile(term, { alias }, namedRows);
    }
    // Rebuilt rows have no index, so a correlated subquery would read all of them for each row.
    const firstJoin = this.#joins.length;
    const sql = this.#compiler.compile(term, { alias, joins: this.#joins }, namedRows);
    this.pastTerms.push({ sql, joins: this.#joins.slice(firstJoin), related });
    return sql;
  }

  #createColumn(definition: Column, term: Term, formula?: Formula): Column {
    return {
      ...definition,
      computed: { sql: rawSql(this.compile(toStoredForm(term, definition))), formula },
    };
  }
}

/** Returns the stored columns of `sheet` and the formula columns in the caller's scope, in order of id. */
export function getReadableColumns(context: TransactionContext, sheet: Sheet): readonly Column[] {
  return new ComputedColumns(context, sheet).listReadableColumns();
}

/** Returns the columns that a row of `sheet` has in a response by default. */
export function getOutputColumns(context: TransactionContext, sheet: Sheet): Column[] {
  return [ID, VERSION, ...getReadableColumns(context, sheet)];
}

/** Serializes `row`, which has all stored columns of `sheet`, with its formula values and then `extraColumns`. */
export async function serializeWholeRow(
  context: TransactionContext,
  sheet: Sheet,
  row: StoredRow,
  extraColumns: readonly Column[] = [],
): Promise<Row> {
  const columns = getOutputColumns(context, sheet);
  const formulaColumns = columns.filter(({ computed }) => computed);
  const [values] = formulaColumns.length === 0
    ? []
    : await readStoredRows(context, sheet, buildIdPredicate([getRowId(row)]), formulaColumns);
  return serializeRow(values ? { ...row, ...values } : row, [...columns, ...extraColumns]);
}

/** Returns the last operation that can have changed a value read from the sheet `sheetId`, in any of its sources. */
export async function readSourceRevision(context: TransactionContext, sheetId: number): Promise<number> {
  let revision = 0;
  for (const id of context.catalog.dependencies.getSheetSources(sheetId).sheetIds) {
    revision = Math.max(revision, (await context.getCounters(id)).revision);
  }
  return revision;
}
