/** `describe_sheet` for a saved view. */
import { joinSql, sql } from "../../db/sql.ts";
import { getColumnType, serializeValue } from "../../values/mod.ts";
import type { Column } from "../catalog/sheet.ts";
import { findReadableColumn, type ViewDefinition } from "../catalog/view.ts";
import type { TransactionContext } from "../context.ts";
import type { RowSource } from "../selection/row_source.ts";
import { openViewSource } from "../selection/view_source.ts";
import {
  serializeColumn,
  type SerializedColumn,
  type SerializedSettings,
  serializeSettings,
} from "../sheets/serialize.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import type { ColumnStats } from "./column_stats.ts";

export type ViewInputs = {
  /** The slugs of the sheets and views that `sql` reads. */
  sources: string[];
  /** From each table or `table.column` in `sql` that has been renamed, to its current name. */
  renamed?: Record<string, string>;
};

type ViewDescription = SerializedSettings & ViewInputs & {
  rows: number;
  columns: (SerializedColumn & { stats: ColumnStats })[];
};

/** Describes the view of `target`, with the columns in the range `start` to `end`. */
export async function describeView(
  context: TransactionContext,
  target: SheetContext,
  view: ViewDefinition,
  [start, end]: [number, number],
): Promise<ViewDescription> {
  const source = await openViewSource(context, target, view);
  const columns = target.sheet.columns.slice(start, end);
  const stats = columns.length === 0 ? [] : await readStats(source, columns);
  const renamed = listRenamedInputs(context, view);
  return {
    ...serializeSettings(target.sheet),
    sources: view.sources.map(({ sheetId }) => context.catalog.get(sheetId).slug),
    ...(renamed.length > 0 && { renamed: Object.fromEntries(renamed) }),
    rows: source.rowCount,
    columns: columns.map((column, index) => ({ ...serializeColumn(context, column), stats: stats[index] })),
  };
}

/** Reads the statistics of all `columns` in one statement, since each statement may compute the view again. */
async function readStats(source: RowSource, columns: readonly Column[]): Promise<ColumnStats[]> {
  const aggregates = columns.map((column) => {
    const cell = source.getColumnSql(column);
    const range = getColumnType(column).toAxisPosition ? sql`min(${cell}), max(${cell})` : sql`NULL, NULL`;
    return sql`count(*) - count(${cell}), count(DISTINCT ${cell}), ${range}`;
  });
  const [values] = await source.fetchAll(sql`SELECT ${joinSql(aggregates)} FROM ${source.from}`);
  return columns.map(({ type }, index) => {
    const [nulls, distinct, min, max] = values.slice(index * 4, index * 4 + 4);
    const range = min !== null && { min: serializeValue(min, type), max: serializeValue(max, type) };
    return { nulls: nulls as number, distinct: distinct as number, ...range };
  });
}

function listRenamedInputs({ catalog }: TransactionContext, { sources }: ViewDefinition): [string, string][] {
  return sources.flatMap(({ sheetId, name: table, columns }) => {
    const { slug } = catalog.get(sheetId);
    const renamedColumns = columns.flatMap(({ id, name }): [string, string][] => {
      const currentName = findReadableColumn(catalog, sheetId, id)?.name;
      return currentName === name ? [] : [[`${table}.${name}`, `${slug}.${currentName}`]];
    });
    return slug === table ? renamedColumns : [[table, slug], ...renamedColumns];
  });
}
