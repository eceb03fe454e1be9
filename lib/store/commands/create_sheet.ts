import { normalize } from "../../match/normalize.ts";
import { createSlug, validateName, validateText } from "../catalog/identifiers.ts";
import type { Column, Formula, Sheet } from "../catalog/sheet.ts";
import { assertColumnCount, validateDefinition } from "../constraints/schema_rules.ts";
import type { TransactionContext } from "../context.ts";
import { addSheet } from "../mutations/schema.ts";
import type { Result } from "../result.ts";
import { type ColumnSpec, defineColumn } from "../sheets/column_spec.ts";
import { bindExpressions, type CheckSpec, defineChecks, defineFormula } from "../sheets/formula_spec.ts";
import { SheetContext } from "../sheets/sheet_context.ts";
import { defineCommand, type WriteArgs } from "../transaction/command.ts";

export interface SheetSpec {
  name: string;
  columns: readonly ColumnSpec[];
  description?: string;
  key_column?: string;
  unique_key?: boolean;
  key_match?: Sheet["keyMatch"];
  checks?: readonly CheckSpec[];
}

export const createSheetCommand = defineCommand<SheetSpec & WriteArgs, Result<{ op: number; slug: string }>>({
  action: "create_sheet",
  scansNoRows: true,
  async apply(operation, args) {
    const sheet = await addSheet(operation, defineSheet(operation, args));
    return new SheetContext(sheet).toResult({ op: operation.number, slug: sheet.slug });
  },
});

/** Validates `spec`, and returns its definition with the next free id and slug. Writes nothing. */
export function defineSheet(context: TransactionContext, spec: SheetSpec): Sheet {
  assertColumnCount(spec.columns.length);
  const empty = defineEmptySheet(context, spec);
  const { id, name } = empty;
  const columns: Column[] = [];
  const formulas: Formula[] = [];
  for (const [index, columnSpec] of spec.columns.entries()) {
    const earlierColumns = [...columns, ...formulas];
    if (columnSpec.formula) {
      formulas.push(defineFormula(index + 1, columnSpec, earlierColumns));
      continue;
    }
    const isSelfReference = typeof columnSpec.references === "string" &&
      normalize(columnSpec.references) === normalize(name);
    const references = isSelfReference ? null : columnSpec.references;
    const column = defineColumn(context, index + 1, { ...columnSpec, references }, earlierColumns);
    columns.push(isSelfReference ? { ...column, references: id } : column);
  }

  const keyless: Sheet = {
    ...empty,
    uniqueKey: spec.unique_key ?? false,
    keyMatch: spec.key_match ?? null,
    formulas,
    columns,
  };
  const key = spec.key_column === undefined
    ? undefined
    : new SheetContext(keyless, context).getUserColumn(spec.key_column);
  const sheet = {
    ...keyless,
    keyColumn: key?.id ?? null,
    checks: defineChecks(context, keyless, spec.checks ?? []),
  };
  validateDefinition(sheet);
  return bindExpressions(context, sheet);
}

/** Returns a definition without columns, which has the next free id and slug. */
export function defineEmptySheet(
  context: TransactionContext,
  spec: Pick<SheetSpec, "name" | "description">,
): Sheet {
  const name = validateName(spec.name, "The sheet's name");
  return {
    id: context.catalog.all.size + 1,
    slug: findFreeSlug(context, name),
    name,
    description: validateText(spec.description, "The description"),
    aliases: [],
    status: "active",
    keyColumn: null,
    uniqueKey: false,
    keyMatch: null,
    timeColumn: null,
    mirror: false,
    entity: null,
    dropped: false,
    view: null,
    formulas: [],
    checks: [],
    columns: [],
  };
}

/** Returns an unused slug for `name`. The slug of `renamedSheet` counts as unused. */
export function findFreeSlug({ catalog }: TransactionContext, name: string, renamedSheet?: Sheet): string {
  const otherSheets = [...catalog.live, ...catalog.views].filter((sheet) => sheet.id !== renamedSheet?.id);
  return createSlug(name, new Set(otherSheets.map((sheet) => sheet.slug)));
}
