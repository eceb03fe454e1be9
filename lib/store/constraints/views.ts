/** The rules for saved views that `dependents.ts` does not cover. */
import { formatValue, KardexError } from "../../errors.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { Column, Sheet } from "../catalog/sheet.ts";
import type { Operation } from "../operation.ts";
import { getVisibleSheetsAndViews } from "../sheets/sheet_context.ts";

const MAX_VIEW_DEPTH = 8;
/** A view's sources are expanded in its SELECT once for each path to them. */
const MAX_EXPANDED_SOURCES = 200;

export function enforceViewNesting({ catalog, startCatalog, touched }: Operation): void {
  if (catalog === startCatalog || !catalog.views.some(({ id }) => touched.has(id))) return;
  for (const sheet of catalog.views) assertValidNesting(catalog, sheet);
}

/** Throws if a view reads `column` of `sheet` and quotes one of `values`, which are about to be renamed. */
export function assertValuesUnusedByViews(
  operation: Operation,
  sheet: Sheet,
  column: Column,
  values: string[],
): void {
  const { catalog, tx: { dialect } } = operation;
  for (const dependent of catalog.views) {
    const inputs = catalog.dependencies.getTransitiveInputs([{ sheetId: dependent.id, columnId: null }]);
    if (!inputs.some(({ sheetId, columnId }) => sheetId === sheet.id && columnId === column.id)) continue;
    const value = values.find((value) => dependent.view?.sql.includes(dialect.quoteLiteral(value)));
    if (value === undefined) continue;
    const subject = getVisibleSheetsAndViews(operation).includes(dependent)
      ? `view ${dependent.name}, whose SQL names the value ${formatValue(value)}`
      : "a view outside this token's scope";
    throw new KardexError(
      operation.isUndo ? "conflict" : "refused",
      `Renaming values of column ${
        formatValue(column.name)
      } would break ${subject}. Change or drop the view first.`,
      { reason: "has_dependents", column: column.name },
    );
  }
}

function assertValidNesting(catalog: Catalog, sheet: Sheet): void {
  const createError = (problem: string, reason: string): KardexError =>
    new KardexError(
      "validation",
      `View ${formatValue(sheet.name)} ${problem}. Make it read sheets instead.`,
      { reason },
    );
  let sources = [sheet];
  for (let depth = 0, sourceCount = 0; sources.length > 0; depth++) {
    sources = sources.flatMap(({ view }) => view?.sources ?? []).map(({ sheetId }) => catalog.get(sheetId));
    sourceCount += sources.length;
    if (sources.includes(sheet)) throw createError("would read itself", "view_cycle");
    if (sources.some(({ view }) => view?.pivot)) throw createError("would read a pivot view", "invalid_view");
    if (sources.length > 0 && (depth === MAX_VIEW_DEPTH || sourceCount > MAX_EXPANDED_SOURCES)) {
      throw createError(
        `would nest more than ${MAX_VIEW_DEPTH} views or ${MAX_EXPANDED_SOURCES} sources`,
        "view_too_complex",
      );
    }
  }
}
