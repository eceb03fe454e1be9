/** Compiles a saved view to a SELECT. Its sources are bound by id, so renaming them does not affect it. */
import type { UserSelect, UserTable } from "../../db/driver.ts";
import { analyzeQuery } from "../../db/user_sql/analyzer.ts";
import { inlineParams } from "../../db/user_sql/placeholders.ts";
import { rewriteQuery } from "../../db/user_sql/rewriter.ts";
import { buildTypedValue } from "../../db/user_sql/typed_value.ts";
import { getColumnType, type StoredValue } from "../../values/mod.ts";
import { type Column, type Sheet, toPhysicalColumn } from "../catalog/sheet.ts";
import {
  findReadableColumn,
  getViewColumns,
  type Pivot,
  type ViewDefinition,
  type ViewSource,
} from "../catalog/view.ts";
import { getCurrentTime, type TransactionContext } from "../context.ts";
import { pivotRows } from "./pivot.ts";
import type { ResultColumn, ResultRows } from "./result_values.ts";
import { SelectRunner, type ViewContext } from "./runner.ts";
import { getSqlColumns, getValueType, toUserTable } from "./tables.ts";

/** A view as its readers see it. */
export interface OpenedView {
  /** The view, with its result columns as `columns`. */
  sheet: Sheet;
  /** Selects `sheet.columns`, in order. */
  select: UserSelect;
  /** The rows of a pivot view, which must be read to know its columns. */
  rows?: StoredValue[][];
  warnings: string[];
}

export async function openView(
  context: ViewContext,
  sheet: Sheet,
  view: ViewDefinition,
): Promise<OpenedView> {
  const columns = getViewColumns((context.past ?? context).catalog, view);
  const select = buildViewSelect(context, view);
  const unpivoted = { sheet: { ...sheet, columns }, select, warnings: [] };
  return view.pivot ? await readPivotView(context, unpivoted, view.pivot) : unpivoted;
}

/** Returns the columns that SQL can name in `sheet`, which may be a view. A pivot view's are known only when it is read. */
export function getQueryableColumns(context: TransactionContext, sheet: Sheet): readonly Column[] {
  if (!sheet.view) return getSqlColumns(context, sheet);
  return sheet.view.pivot ? [] : getViewColumns(context.catalog, sheet.view);
}

/** Builds the caller's `sql` over `sources`, without types or a pivot. */
export function buildBoundSelect(
  context: ViewContext,
  { sql, sources }: Pick<ViewDefinition, "sql" | "sources">,
): UserSelect {
  const { dialect } = context.tx;
  const analysis = analyzeQuery(sql, [], dialect.engine, (name) => {
    const columns = sources.find((source) => source.name === name)?.columns;
    return columns &&
      { name, columns: columns.map((column) => ({ name: column.name, type: getValueType(column) })) };
  });
  const rewritten = rewriteQuery(analysis, dialect, new Date(getCurrentTime(context.request)).toISOString());
  return {
    sql: rewritten.sql,
    isTrusted: false,
    tables: sources.map((source) => bindSource(context, source)),
  };
}

function buildViewSelect(context: ViewContext, view: ViewDefinition): UserSelect {
  const names = view.columns.map((_, index) => `c${index}`);
  const values = view.columns.map((column, index) =>
    buildTypedValue(context.tx.dialect, names[index], getColumnType(column).storage, column.origin === null)
  );
  const table = { name: "_view", columns: names, select: buildBoundSelect(context, view) };
  return { sql: `SELECT ${values} FROM _view`, isTrusted: true, tables: [table] };
}

/** Returns a table with the names that the view's SQL uses, which reads the columns under their current names. */
function bindSource(context: ViewContext, source: ViewSource): UserTable {
  const pastSql = context.past?.selects.get(source);
  const select = pastSql === undefined
    ? buildSourceSelect(context, source)
    : { sql: pastSql, isTrusted: true, tables: [] };
  return { name: source.name, columns: source.columns.map(({ name }) => name), select };
}

function buildSourceSelect(context: ViewContext, { sheetId, columns }: ViewSource): UserSelect {
  const { catalog } = context.past ?? context;
  const { quoteIdentifier } = context.tx.dialect;
  const sheet = catalog.get(sheetId);
  const table = sheet.view
    ? {
      name: sheet.slug,
      columns: sheet.view.columns.map(({ name }) => name),
      select: buildViewSelect(context, sheet.view),
    }
    : toUserTable(context, sheet);
  const currentNames = columns.map(({ id }) =>
    quoteIdentifier((findReadableColumn(catalog, sheetId, id) as Column).name)
  );
  return {
    sql: `SELECT ${currentNames} FROM ${quoteIdentifier(sheet.slug)}`,
    isTrusted: true,
    tables: [table],
  };
}

async function readPivotView(
  context: ViewContext,
  { sheet, select }: OpenedView,
  pivot: Pivot,
): Promise<OpenedView> {
  const queryColumns = sheet.columns.map((column): ResultColumn => ({
    name: column.name,
    origin: { sheet, column },
    valueType: getValueType(column),
  }));
  async function* streamPages(): AsyncGenerator<ResultRows> {
    for await (const { rows } of new SelectRunner(context, select).streamPages()) {
      yield { columns: queryColumns, rows };
    }
  }
  const { rows, warnings, ...result } = await pivotRows(streamPages(), pivot);
  const columns = result.columns.map(({ name, origin }, index) => ({
    ...origin?.column as Column,
    id: index + 1,
    name,
  }));

  const { dialect } = context.tx;
  const rowsSelect = dialect.jsonRows(
    columns.map((column, index) => ({ ...toPhysicalColumn(column), name: `c${index}` })),
  );
  const sql = inlineParams(dialect, { sql: rowsSelect, params: [JSON.stringify(rows)] });
  return { sheet: { ...sheet, columns }, select: { sql, isTrusted: true, tables: [] }, rows, warnings };
}
