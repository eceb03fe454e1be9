/** Runs a saved view under `as_of`, over the earlier rows of its sources. */
import { renderSql, sql } from "../../db/sql.ts";
import { inlineParams } from "../../db/user_sql/placeholders.ts";
import { formatValue, KardexError } from "../../errors.ts";
import type { Column } from "../catalog/sheet.ts";
import { findReadableColumn, type ViewDefinition, type ViewSource } from "../catalog/view.ts";
import type { TransactionContext } from "../context.ts";
import type { PastState } from "../sheets/computed_columns.ts";
import { buildColumnList } from "../sheets/rows.ts";
import { getVisibleSheetsAndViews, SheetContext } from "../sheets/sheet_context.ts";
import { PastRowSource } from "./past_source.ts";
import { openViewSource, type ViewRowSource } from "./view_source.ts";

/** `view` is the definition that `target` had in `past`. */
export async function openPastViewSource(
  context: TransactionContext,
  target: SheetContext,
  view: ViewDefinition,
  past: PastState,
): Promise<ViewRowSource> {
  // That definition may have read other sheets than the current one does.
  const visibleIds = new Set(getVisibleSheetsAndViews(context).map(({ id }) => id));
  const { sheetIds } = past.catalog.dependencies.getSheetSources(target.sheet.id);
  if (sheetIds.values().some((id) => !visibleIds.has(id) && !past.catalog.get(id).view)) {
    throw new KardexError(
      "not_found",
      `At that as_of, view ${
        formatValue(target.sheet.name)
      } read a sheet that is not available now. Use a later as_of.`,
      { reason: "sheet_not_found" },
    );
  }
  const pastSelects = new Map<ViewSource, string>();
  const sources = new Set(view.sources);
  for (const source of sources) {
    const nestedView = past.catalog.get(source.sheetId).view;
    for (const nestedSource of nestedView?.sources ?? []) sources.add(nestedSource);
    if (!nestedView) pastSelects.set(source, await buildPastSelect(context, source, past));
  }
  const request = { ...context.request, frozenTime: Date.parse(past.time) };
  return await openViewSource(
    { ...context, request, past: { catalog: past.catalog, selects: pastSelects } },
    target,
    view,
  );
}

async function buildPastSelect(
  context: TransactionContext,
  { sheetId, columns }: ViewSource,
  past: PastState,
): Promise<string> {
  const [sheet, sheetThen] = [context.catalog.get(sheetId), past.catalog.get(sheetId)];
  const target = new SheetContext(sheet, context);
  target.rewind(sheetThen, past);
  const source = await PastRowSource.rebuild(context, target, past);
  const selected = columns.map(({ id }) =>
    target.getColumn((findReadableColumn(past.catalog, sheetId, id) as Column).name)
  );
  const select = await source.prependCtes(sql`SELECT ${buildColumnList(selected)} FROM ${source.from}`);
  return inlineParams(context.tx.dialect, renderSql(select, context.tx.dialect));
}
