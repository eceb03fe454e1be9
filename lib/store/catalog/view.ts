/** A saved view is a `Sheet` whose `view` setting is a query. It has no table and no stored columns. */
import type { TypeName } from "../../values/mod.ts";
import type { Catalog } from "./catalog.ts";
import { type Column, getColumnById } from "./sheet.ts";

export const CHART_TYPES = ["bar", "line", "pie"] as const;

/** Each member names result columns of the query. */
export type Pivot = {
  rows: string[];
  column: string;
  value: string;
};

export type Chart = {
  type: (typeof CHART_TYPES)[number];
  x: string;
  /** In a pivot view, `pivot.value` stands for all of the pivoted columns. */
  y: string;
};

/** A sheet or view that a view's SQL reads. The SQL uses these names, whatever the ids are called now. */
export interface ViewSource {
  sheetId: number;
  name: string;
  columns: { id: number; name: string; type: TypeName }[];
}

export interface ViewColumn extends Column {
  /** The source column that the values are copied from. Its current options, scale and currency apply. */
  readonly origin: { sheetId: number; columnId: number } | null;
  /** The source column of which the values are a sum, minimum or maximum. Its current settings apply likewise. */
  readonly aggregatedOrigin?: { sheetId: number; columnId: number };
}

export interface ViewDefinition {
  readonly sql: string;
  readonly pivot: Pivot | null;
  readonly chart: Chart | null;
  /** The result columns of `sql`, before any pivot. */
  readonly columns: readonly ViewColumn[];
  readonly sources: readonly ViewSource[];
  readonly usesClock: boolean;
}

/** Returns the result columns of `view`, before any pivot. */
export function getViewColumns(catalog: Catalog, view: ViewDefinition): Column[] {
  return view.columns.map((column) => applyOrigin(catalog, column));
}

/** Returns the stored, formula or view column `columnId` of the sheet `sheetId`, if it exists. */
export function findReadableColumn(catalog: Catalog, sheetId: number, columnId: number): Column | undefined {
  const sheet = catalog.get(sheetId);
  const viewColumn = sheet.view?.columns.find(({ id }) => id === columnId);
  if (viewColumn) return applyOrigin(catalog, viewColumn);
  const formula = sheet.formulas.find(({ id }) => id === columnId);
  return formula ? catalog.expressions.resolveFormula(sheet, formula).column : getColumnById(sheet, columnId);
}

function applyOrigin(catalog: Catalog, { origin, aggregatedOrigin, ...column }: ViewColumn): Column {
  const reference = origin ?? aggregatedOrigin;
  const source = reference && findReadableColumn(catalog, reference.sheetId, reference.columnId);
  return source
    ? { ...column, options: source.options, scale: source.scale, currency: source.currency }
    : column;
}
