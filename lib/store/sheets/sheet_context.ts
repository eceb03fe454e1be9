/** Resolves the sheet and column names that callers use. A similar name is suggested, and never taken as a match. */
import { formatValue, formatValueList, KardexError } from "../../errors.ts";
import { normalize } from "../../match/normalize.ts";
import { suggestSimilar } from "../../match/suggest.ts";
import { type Column, type Formula, getAllColumns, type Sheet } from "../catalog/sheet.ts";
import { canAccessSheet, getVisibleSheets, type TransactionContext } from "../context.ts";
import type { Result } from "../result.ts";
import { ComputedColumns, type PastState } from "./computed_columns.ts";

/** The sheet that a call concerns, with the call's warnings and suggestions. */
export class SheetContext {
  readonly warnings: string[] = [];
  readonly suggestions: string[] = [];
  #resolvedColumns?: Map<string, string>;

  #computed?: ComputedColumns;

  /** `context` is needed only if `sheet` has formulas. */
  constructor(public sheet: Sheet, readonly context?: TransactionContext) {}

  /** The formula and expression columns of this call. */
  get computed(): ComputedColumns {
    if (this.#computed?.sheet !== this.sheet) this.#computed = new ComputedColumns(this.context!, this.sheet);
    return this.#computed;
  }

  /** Makes names and formulas mean what they did in `past`, when the sheet's definition was `sheet`. */
  rewind(sheet: Sheet, past: PastState): void {
    this.sheet = sheet;
    this.#computed = new ComputedColumns(this.context!, sheet, past);
  }

  /** Returns a stored, system or formula column. */
  getColumn(name: string): Column {
    const column = this.#resolveColumn(name);
    return "expression" in column ? this.computed.getFormulaColumn(column) : column;
  }

  /** Returns the stored column called `name`, which callers may write. */
  getUserColumn(name: string): Column {
    const column = this.getDefinition(name);
    if (!("expression" in column)) return column;
    throw new KardexError(
      "validation",
      `${column.name} is a formula column, whose values are computed and cannot be stored. Name a stored column.`,
      { reason: "formula_read_only", column: column.name },
    );
  }

  /** Returns the stored column or formula called `name`, which callers may alter or drop. */
  getDefinition(name: string): Column | Formula {
    const column = this.#resolveColumn(name);
    if (column.id > 0) return column;
    throw new KardexError(
      "validation",
      `${column.name} is a system column, which only kardex writes. Leave it out.`,
      { reason: "system_column", column: column.name },
    );
  }

  toResult<Data>(data: Data): Result<Data> {
    const columns = this.#resolvedColumns ? Object.fromEntries(this.#resolvedColumns) : {};
    const { warnings, suggestions } = this;
    return { resolved: { sheet: this.sheet.slug, columns }, data, warnings, suggestions };
  }

  #resolveColumn(name: string): Column | Formula {
    const column = findColumn(this.sheet, this.context ? this.computed.formulas : [], name);
    if (column.name !== name) (this.#resolvedColumns ??= new Map()).set(name, column.name);
    return column;
  }
}

/** Resolves `name`, with a warning if the sheet is not active. */
export function openSheet(context: TransactionContext, name: string): SheetContext {
  return createSheetContext(context, findSheet(context, name));
}

/** Like `openSheet`, for a read that also works on a saved view. */
export function openSheetOrView(context: TransactionContext, name: string): SheetContext {
  return createSheetContext(context, findSheetOrView(context, name));
}

function createSheetContext(context: TransactionContext, sheet: Sheet): SheetContext {
  const target = new SheetContext(sheet, context);
  const { status, description } = target.sheet;
  if (status !== "active") {
    const explanation = description ? `: ${formatValue(description)}` : "";
    target.warnings.push(`Sheet ${formatValue(target.sheet.name)} is ${status}${explanation}.`);
  }
  return target;
}

/** Like `openSheet`, but throws if the sheet is archived. */
export function openSheetToWrite(context: TransactionContext, name: string): SheetContext {
  const target = openSheet(context, name);
  if (target.sheet.status !== "archived") return target;
  throw new KardexError(
    "refused",
    `Sheet ${formatValue(target.sheet.name)} is archived. Annotate it as active to write to it.`,
    { reason: "sheet_archived" },
  );
}

/** A view is visible if the caller can access every sheet that it depends on. */
export function getVisibleSheetsAndViews(context: TransactionContext): readonly Sheet[] {
  const { request, catalog } = context;
  const views = catalog.views.filter(({ id }) =>
    !request.caller.sheetIds || catalog.dependencies.getSheetSources(id).sheetIds.values()
      .every((sheetId) => catalog.get(sheetId).view || canAccessSheet(request, sheetId))
  );
  return views.length === 0 ? getVisibleSheets(context) : [...getVisibleSheets(context), ...views];
}

export function findSheet(context: TransactionContext, name: string): Sheet {
  const sheet = findSheetOrView(context, name);
  if (!sheet.view) return sheet;
  throw new KardexError(
    "validation",
    `${
      formatValue(sheet.name)
    } is a saved view, which has no stored rows or columns. Name one of its sources, or ` +
      "change the view with save_view.",
    { reason: "view_not_supported" },
  );
}

export function findSheetOrView(context: TransactionContext, name: string): Sheet {
  const sheets = getVisibleSheetsAndViews(context);
  const matches = matchNames(sheets, name, getSheetNames);
  if (matches.length === 1) return matches[0];
  const available = sheets.length === 0
    ? "There are no sheets yet."
    : `Sheets: ${formatValueList(sheets.map((sheet) => sheet.name))}.`;
  throw new KardexError("not_found", `No sheet is named ${formatValue(name)}. ${available}`, {
    reason: "sheet_not_found",
    suggestions: findNearest(matches, sheets, name, getSheetNames).map((sheet) => sheet.name),
  });
}

/** Like `findSheet`, but falls back to the newest dropped sheet called `name`. */
export function findSheetOrDropped(context: TransactionContext, name: string): Sheet {
  const live = matchNames(getVisibleSheets(context), name, getSheetNames);
  return (live.length === 0 && findDroppedSheets(context, name).at(-1)) || findSheet(context, name);
}

/** Like `findSheetOrDropped`, but also finds a saved view, dropped or not. */
export function findLoggedSheet(context: TransactionContext, name: string): Sheet {
  const { request, catalog } = context;
  const droppedViews = [...catalog.all.values()].filter(({ view, dropped }) =>
    view && dropped && !request.caller.sheetIds
  );
  const live = matchNames(getVisibleSheetsAndViews(context), name, getSheetNames);
  if (live.length === 1) return live[0];
  return matchNames(droppedViews, name, getSheetNames).at(-1) ?? findSheetOrDropped(context, name);
}

export function findDroppedSheets({ request, catalog }: TransactionContext, name: string): Sheet[] {
  const dropped = [...catalog.all.values()].filter((sheet) =>
    sheet.dropped && !sheet.view && canAccessSheet(request, sheet.id)
  );
  return matchNames(dropped, name, getSheetNames);
}

function findColumn(sheet: Sheet, formulas: readonly Formula[], name: string): Column | Formula {
  const columns = [...getAllColumns(sheet), ...formulas];
  const exact = columns.find((column) => column.name === name);
  if (exact) return exact;
  // System columns match only exactly: "id" and "version" must not resolve to `_id` and `_version`.
  const userColumns = columns.filter(({ id }) => id > 0);
  const matches = matchNames(userColumns, name, getColumnNames);
  if (matches.length === 1) return matches[0];
  const available = formatValueList(userColumns.map((column) => column.name));
  throw new KardexError(
    "not_found",
    `Sheet ${formatValue(sheet.name)} has no column ${formatValue(name)}. Columns: ${available}.`,
    {
      reason: "column_not_found",
      column: name,
      suggestions: findNearest(matches, columns, name, getColumnNames).map((column) => column.name),
    },
  );
}

export function getSheetNames(sheet: Sheet): string[] {
  return [sheet.slug, sheet.name, ...sheet.aliases];
}

export function getColumnNames(column: Pick<Column, "name" | "label">): string[] {
  return column.label === null ? [column.name] : [column.name, column.label];
}

/** Returns the `items` that have exactly `name` or, if none does, those that have it when normalized. */
export function matchNames<T>(items: readonly T[], name: string, getNames: (item: T) => string[]): T[] {
  const exact = items.filter((item) => getNames(item).includes(name));
  if (exact.length > 0) return exact;
  const normalized = normalize(name);
  return items.filter((item) => getNames(item).some((itemName) => normalize(itemName) === normalized));
}

/** Returns `matches` if there are any, and otherwise the `items` with a name similar to `name`. */
function findNearest<T>(
  matches: T[],
  items: readonly T[],
  name: string,
  getNames: (item: T) => string[],
): T[] {
  if (matches.length > 0) return matches;
  const itemsByName = new Map(items.flatMap((item) => getNames(item).map((key): [string, T] => [key, item])));
  return [...new Set(suggestSimilar(name, itemsByName.keys()).map((key) => itemsByName.get(key) as T))];
}
