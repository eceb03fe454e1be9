/** `save_view`: creates a view, or replaces the definition of the view that has that name. */
import { formatValue, KardexError } from "../../errors.ts";
import { validateText } from "../catalog/identifiers.ts";
import type { Sheet } from "../catalog/sheet.ts";
import type { ViewDefinition } from "../catalog/view.ts";
import { type RequestContext, runRead, type TransactionContext } from "../context.ts";
import { addSheet, changeSettings } from "../mutations/schema.ts";
import type { Result } from "../result.ts";
import { getSheetNames, matchNames, SheetContext } from "../sheets/sheet_context.ts";
import { defineView, type ViewSpec } from "../sql/view_definition.ts";
import { defineCommand, type WriteArgs } from "../transaction/command.ts";
import { defineEmptySheet } from "./create_sheet.ts";

export interface SaveViewArgs extends ViewSpec, WriteArgs {
  name: string;
  description?: string;
}

export const saveViewCommand = defineCommand<
  SaveViewArgs,
  Result<{ op: number | null; slug: string }>,
  ViewDefinition
>({
  action: "save_view",
  async prepare(request, args) {
    assertCanChangeViews(request);
    const sheet = await runRead(
      request,
      (context) => findView(context, args.name) ?? defineEmptySheet(context, args),
    );
    return await defineView(request, args, sheet);
  },
  async apply(operation, args, view) {
    const existing = findView(operation, args.name);
    const description = args.description === undefined
      ? existing?.description ?? null
      : validateText(args.description, "The description");
    const target = new SheetContext(
      existing
        ? await changeSettings(operation, existing, { view, description })
        : await addSheet(operation, { ...defineEmptySheet(operation, args), view }),
    );
    if (existing) {
      target.warnings.push(`This replaced the view ${formatValue(existing.name)}; undo restores it.`);
    }
    return target.toResult({ op: operation.resultOp, slug: target.sheet.slug });
  },
});

/** A view is shared by every caller who can access its sources, so a caller with a sheet scope may only read it. */
export function assertCanChangeViews({ caller }: RequestContext): void {
  if (!caller.sheetIds) return;
  throw new KardexError("refused", "This token is limited to some sheets, and cannot save or drop a view.", {
    reason: "scope_limited",
  });
}

function findView({ catalog }: TransactionContext, name: string): Sheet | undefined {
  return matchNames(catalog.views, name.trim(), getSheetNames)[0];
}
