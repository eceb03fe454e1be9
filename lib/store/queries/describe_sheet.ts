import { describeIndexes } from "../indexes/index_registry.ts";
import { getPageCounts, type PageCounts, type Result } from "../result.ts";
import { getKeyColumn } from "../catalog/sheet.ts";
import {
  serializeChecks,
  serializeColumn,
  type SerializedCheck,
  type SerializedColumn,
  type SerializedSettings,
  serializeSettings,
} from "../sheets/serialize.ts";
import { canAccessSheet, type RequestContext, runRead, yieldToEventLoop } from "../context.ts";
import { openSheetOrView } from "../sheets/sheet_context.ts";
import { type ColumnStats, getColumnStats } from "./column_stats.ts";
import { describeView, type ViewInputs } from "./describe_view.ts";
import { type Flag, summarizeSheets } from "./list_sheets.ts";

/** More columns would not fit in a response, so their statistics are not computed. */
const COLUMNS_PER_PAGE = 300;

export type SheetDescription = SerializedSettings & Partial<ViewInputs> & {
  rows: number;
  flags: Flag[];
  looks_like?: string[];
  checks?: SerializedCheck[];
  /** The columns of other sheets whose values are keys of this one. */
  referenced_by?: { sheet: string; column: string }[];
  /** The columns of each index that repeated reads have caused. */
  indexes?: string[][];
  columns: (SerializedColumn & { stats: ColumnStats })[];
};

export function describeSheet(
  request: RequestContext,
  args: { sheet: string; offset?: number },
): Promise<Result<SheetDescription> & PageCounts> {
  return runRead(request, async (context) => {
    const { offset = 0 } = args;
    const target = openSheetOrView(context, args.sheet);
    const { sheet } = target;
    const [{ flags, looks_like }] = await summarizeSheets(context, [sheet]);
    if (sheet.view) {
      const description = await describeView(context, target, sheet.view, [
        offset,
        offset + COLUMNS_PER_PAGE,
      ]);
      return {
        ...target.toResult<SheetDescription>({ ...description, flags }),
        ...getPageCounts(offset, description.columns.length, target.sheet.columns.length),
      };
    }
    const { rowCount: rows } = await context.getCounters(sheet.id);

    const columns: SheetDescription["columns"] = [];
    const readableColumns = target.computed.listReadableColumns();
    for (const column of readableColumns.slice(offset, offset + COLUMNS_PER_PAGE)) {
      await yieldToEventLoop(request);
      const stats = await getColumnStats(context, sheet, column);
      columns.push({ ...serializeColumn(context, column), stats });
      if (column === getKeyColumn(sheet) && stats.distinct < rows - stats.nulls) {
        target.warnings.push(
          `The key ${column.name} repeats: ${rows} rows hold ${stats.distinct} keys, so rows are not entities here.`,
        );
      }
    }
    const referencingColumns = context.catalog.dependencies.getDependents(sheet.id)
      .filter(({ kind, sheetId }) => kind === "reference" && canAccessSheet(request, sheetId))
      .map(({ sheetId, name }) => ({ sheet: context.catalog.get(sheetId).slug, column: name }));
    const indexes = await describeIndexes(context.tx, sheet);
    const description = {
      ...serializeSettings(sheet),
      ...serializeChecks(context, sheet),
      rows,
      flags,
      ...(looks_like && { looks_like }),
      ...(referencingColumns.length > 0 && { referenced_by: referencingColumns }),
      ...(indexes.length > 0 && { indexes }),
      columns,
    };
    return {
      ...target.toResult(description),
      ...getPageCounts(offset, columns.length, readableColumns.length),
    };
  });
}
