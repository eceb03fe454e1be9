/** A sheet's definition, as the page needs it. */
import type { Sheet } from "../store/catalog/sheet.ts";
import { findReadableColumn } from "../store/catalog/view.ts";
import { type RequestContext, runRead, type TransactionContext } from "../store/context.ts";
import type { Result } from "../store/result.ts";
import { type SelectionArgs, selectRows } from "../store/selection/selection.ts";
import {
  serializeChecks,
  serializeColumn,
  type SerializedCheck,
  type SerializedColumn,
  type SerializedSettings,
  serializeSettings,
} from "../store/sheets/serialize.ts";

/** `id` and `slug` are current, even under `as_of`. A rename does not change `id`. */
export type SheetSchema = SerializedSettings & {
  id: number;
  columns: SerializedColumn[];
  checks?: SerializedCheck[];
};

export function getSchema(request: RequestContext, args: SelectionArgs): Promise<Result<SheetSchema>> {
  return runRead(request, async (context) => {
    const { target, source: { sheet } } = await selectRows(context, args);
    const { id, slug } = context.catalog.get(sheet.id);
    const columns = target.computed.listReadableColumns().map((column) =>
      serializeColumn(context, {
        ...column,
        label: column.label ?? findSourceLabel(context, sheet, column.name),
      })
    );
    return target.toResult({
      ...serializeSettings(sheet),
      ...serializeChecks(context, sheet),
      id,
      slug,
      columns,
    });
  });
}

/** If `sheet` is a view, returns the label of the source column after which its column `name` is named. */
function findSourceLabel(context: TransactionContext, sheet: Sheet, name: string): string | null {
  const { catalog } = context;
  for (const { sheetId, columns } of sheet.view?.sources ?? []) {
    const source = columns.find((column) => column.name === name);
    const label = source &&
      (findReadableColumn(catalog, sheetId, source.id)?.label ??
        findSourceLabel(context, catalog.get(sheetId), name));
    if (label) return label;
  }
  return null;
}
