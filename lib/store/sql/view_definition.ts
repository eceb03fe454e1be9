/** Derives a view's definition from a caller's SQL, by running it. */
import { usesClock } from "../../db/user_sql/rewriter.ts";
import { formatValue, KardexError } from "../../errors.ts";
import { getColumnType, type StoredValue, type TypeName } from "../../values/mod.ts";
import { COLUMN_DEFAULTS, MAX_COLUMNS, type Sheet } from "../catalog/sheet.ts";
import type { Chart, Pivot, ViewColumn, ViewDefinition, ViewSource } from "../catalog/view.ts";
import { type RequestContext, runRead, type TransactionContext } from "../context.ts";
import { CallerQuery } from "./caller_query.ts";
import { createNameAllocator } from "./column_names.ts";
import { findResultColumn } from "./pivot.ts";
import type { ResultColumn } from "./result_values.ts";
import { SelectRunner } from "./runner.ts";
import { buildBoundSelect, getQueryableColumns, openView } from "./views.ts";

const MAX_VIEW_SQL_CHARACTERS = 50_000;
const SAMPLE_PAGE = { offset: 0, limit: 1000 };

export interface ViewSpec {
  sql: string;
  pivot?: Pivot;
  chart?: Chart;
}

/** If `sheet` is already a view, a column that keeps its name keeps its id, by which other views read it. */
export async function defineView(
  request: RequestContext,
  spec: ViewSpec,
  sheet: Sheet,
): Promise<ViewDefinition> {
  if (spec.sql.length > MAX_VIEW_SQL_CHARACTERS) {
    throw createViewError(
      `sql has ${spec.sql.length} characters, but a view may have ${MAX_VIEW_SQL_CHARACTERS}.`,
    );
  }
  try {
    const query = await runRead(request, (context) => CallerQuery.prepare(context, { sql: spec.sql }));
    // This run reports mistakes in the terms of the caller's sheets. The view itself sees only the columns that it uses.
    await query.readPage({ offset: 0, limit: 1 });
    const { context, analysis } = query;
    const sources = [...analysis.usedColumns].map(([slug, names]) =>
      toViewSource(context, query.sheets.get(slug) as Sheet, names)
    );
    const sample = await new SelectRunner(context, buildBoundSelect(context, { sql: spec.sql, sources }))
      .readPage(SAMPLE_PAGE);
    if (sample.columns.length === 0 || sample.columns.length > MAX_COLUMNS) {
      throw createViewError(
        `sql gives ${sample.columns.length} columns, but a view has from 1 to ${MAX_COLUMNS}.`,
      );
    }
    const columns = defineColumns(
      query.resolveColumns(sample.columns),
      sample.rows,
      analysis.mentionedNames.has("union"),
      sheet,
    );
    const view = {
      sql: spec.sql,
      pivot: spec.pivot ?? null,
      chart: null,
      columns,
      sources,
      usesClock: usesClock(analysis),
    };
    const opened = await openView(context, sheet, view);
    return { ...view, chart: spec.chart ? validateChart(spec.chart, opened.sheet, view) : null };
  } catch (error) {
    // As an argument of save_view, SQL that writes or that names nothing is bad input.
    if (!(error instanceof KardexError) || (error.code !== "not_found" && error.code !== "read_only")) {
      throw error;
    }
    throw new KardexError("validation", error.message, error);
  }
}

function toViewSource(context: TransactionContext, sheet: Sheet, usedNames: ReadonlySet<string>): ViewSource {
  if (sheet.view?.pivot) {
    throw createViewError(
      `sql reads the pivot view ${sheet.slug}, whose columns vary with the data. Read its sources instead.`,
    );
  }
  const allColumns = getQueryableColumns(context, sheet);
  // A table needs a column, even if the query only counts its rows.
  const columns = usedNames.size > 0
    ? allColumns.filter(({ name }) => usedNames.has(name))
    : allColumns.slice(0, 1);
  return {
    sheetId: sheet.id,
    name: sheet.slug,
    columns: columns.map(({ id, name, type }) => ({ id, name, type })),
  };
}

/** If `hasUnion`, a column may also hold values that do not come from its origin. */
function defineColumns(
  results: ResultColumn[],
  rows: StoredValue[][],
  hasUnion: boolean,
  sheet: Sheet,
): ViewColumn[] {
  const allocateName = createNameAllocator();
  const previousColumns = sheet.view?.columns ?? [];
  let lastId = Math.max(0, ...previousColumns.map(({ id }) => id));
  return results.map((result, index) => {
    const name = allocateName(result.name);
    const origin = hasUnion ? undefined : result.origin;
    const type = origin?.column.type ?? inferType(result, rows.map((row) => row[index]));
    const aggregated = hasUnion ? undefined : result.aggregatedOrigin;
    return {
      ...COLUMN_DEFAULTS,
      id: previousColumns.find((column) => column.name === name)?.id ?? ++lastId,
      name,
      type,
      origin: origin ? { sheetId: origin.sheet.id, columnId: origin.column.id } : null,
      ...(aggregated?.column.type === type &&
        { aggregatedOrigin: { sheetId: aggregated.sheet.id, columnId: aggregated.column.id } }),
    };
  });
}

/** Uses the `sample` of values only if the analysis of the query found no type. */
function inferType({ valueType }: ResultColumn, sample: StoredValue[]): TypeName {
  if (valueType === "mixed_datetime") return "text";
  if (valueType !== "unknown" && valueType !== "native_time" && valueType !== "null") return valueType;
  const values = sample.filter((value) => value !== null);
  return values.length > 0 && values.every((value) => typeof value === "number") ? "number" : "text";
}

/** Returns `chart` with the exact names of the columns of `sheet`, the opened `view`. */
function validateChart({ type, x, y }: Chart, sheet: Sheet, view: Omit<ViewDefinition, "chart">): Chart {
  const { pivot } = view;
  const valueColumns = pivot
    ? [view.columns[findResultColumn(view.columns, pivot.value, "pivot.value")]]
    : [];
  const yCandidates = [...sheet.columns, ...valueColumns];
  const yColumn = yCandidates[findResultColumn(yCandidates, y, "chart.y")];
  if (!getColumnType(yColumn).getSumScale) {
    throw new KardexError(
      "validation",
      `chart.y names ${formatValue(y)}, which is ${yColumn.type}. Name a numeric column.`,
      {
        reason: "invalid_chart",
        column: yColumn.name,
      },
    );
  }
  const xCandidates = [...sheet.columns, ...pivot ? [{ name: pivot.column }] : []];
  return { type, x: xCandidates[findResultColumn(xCandidates, x, "chart.x")].name, y: yColumn.name };
}

function createViewError(message: string): KardexError {
  return new KardexError("validation", message, { reason: "invalid_view" });
}
