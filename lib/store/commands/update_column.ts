import { formatValue, KardexError } from "../../errors.ts";
import { suggestSimilar } from "../../match/suggest.ts";
import { convertRenamedValue } from "../../values/convert.ts";
import { type CoercionContext, CoercionError, getColumnType, type StoredValue } from "../../values/mod.ts";
import { type Column, getColumnDefinitions, type Sheet } from "../catalog/sheet.ts";
import { getValueIndex } from "../indexes/value_indexes.ts";
import { replaceColumn } from "../mutations/schema.ts";
import type { Operation } from "../operation.ts";
import type { Result } from "../result.ts";
import { toValidationError } from "../sheets/cells.ts";
import { alterColumn, type ColumnSpec } from "../sheets/column_spec.ts";
import { buildInPredicate, findNonNullRowIds, readRowIds } from "../sheets/rows.ts";
import { openSheetToWrite, type SheetContext } from "../sheets/sheet_context.ts";
import { defineCommand, type WriteArgs } from "../transaction/command.ts";
import { changeFormula, storeFormulaValues } from "./formula_columns.ts";

export interface ColumnChanges extends Partial<ColumnSpec> {
  /** Maps old values to new ones, in a column of text or options. */
  rename_values?: Record<string, string>;
}

export interface UpdateColumnArgs extends WriteArgs, ColumnChanges {
  sheet: string;
  column: string;
}

export const updateColumnCommand = defineCommand<UpdateColumnArgs, Result<{ op: number; name: string }>>({
  action: "update_column",
  async apply(operation, { sheet, column, actor: _actor, idempotency_key: _key, ...changes }) {
    if (Object.values(changes).every((value) => value === undefined)) {
      throw new KardexError(
        "validation",
        "There is nothing to change. Send at least one property, such as name or type.",
        { reason: "no_changes" },
      );
    }
    const target = openSheetToWrite(operation, sheet);
    let definition = target.getDefinition(column);
    const { formula, ...otherChanges } = changes;
    if ("expression" in definition && formula !== undefined && !formula) {
      definition = await storeFormulaValues(operation, target, definition);
      if (Object.values(otherChanges).every((value) => value === undefined)) {
        return target.toResult({ op: operation.number, name: definition.name });
      }
    }
    let name: string;
    if ("expression" in definition || formula) {
      if (changes.rename_values) throw createRenameError(definition.name, "a formula");
      name = await changeFormula(operation, target, definition, changes);
    } else ({ name } = await changeColumn(operation, target, definition, changes));
    return target.toResult({ op: operation.number, name });
  },
});

/** Applies `changes` to `column`, converts its values, and updates `target.sheet`. Returns the new definition. */
export async function changeColumn(
  operation: Operation,
  target: SheetContext,
  column: Column,
  { rename_values, ...changes }: ColumnChanges,
): Promise<Column> {
  const { sheet } = target;
  const renames = new Map(Object.entries(rename_values ?? {}));
  await validateRenames(operation, sheet, column, renames);

  const keepsOptions = getColumnType({ type: changes.type ?? column.type }).settings.includes("options");
  const options = changes.options ??
    (keepsOptions ? column.options?.map((option) => renames.get(option) ?? option) : undefined);
  const otherColumns = getColumnDefinitions(sheet).filter((other) => other !== column);
  const altered = alterColumn(operation, column, { ...changes, options }, otherColumns);

  const context: CoercionContext = {};
  const convert = (stored: StoredValue): StoredValue =>
    convertRenamedValue(stored, column.type, altered, renames, context);
  const next = changes.default === undefined
    ? { ...altered, default: convertDefault(column, convert) }
    : altered;
  target.sheet = await replaceColumn(operation, sheet, column, next, {
    ids: await findAffectedRowIds(operation, sheet, column, next, renames),
    convert: (row) => convert(row[column.id]),
    ...(renames.size > 0 && { renames: column.options ? [...renames] : [] }),
  });
  if (context.warning) target.warnings.push(`In column ${next.name}, ${context.warning}.`);
  return next;
}

async function findAffectedRowIds(
  operation: Operation,
  sheet: Sheet,
  column: Column,
  next: Column,
  renames: Map<string, string>,
): Promise<number[]> {
  // A list is stored in the order of its options, so any change to them can change it.
  const changesLists = getColumnType(column).shape === "list" && `${column.options}` !== `${next.options}`;
  if (column.type !== next.type || column.scale !== next.scale || changesLists) {
    return await findNonNullRowIds(operation, sheet, column);
  }
  const values = [...renames.keys(), ...new Set(column.options).difference(new Set(next.options))];
  return values.length === 0 ? [] : await readRowIds(operation, sheet, buildInPredicate(column, values));
}

function convertDefault(column: Column, convert: (stored: StoredValue) => StoredValue): StoredValue {
  try {
    return convert(column.default);
  } catch (error) {
    const cause = error instanceof CoercionError
      ? new CoercionError(`${error.message}; send a new default`)
      : error;
    throw toValidationError(cause, "The default", column, column.default);
  }
}

function createRenameError(column: string, kind: string): KardexError {
  return new KardexError(
    "validation",
    `rename_values is for text and select columns, and ${formatValue(column)} is ${kind}.`,
    { reason: "unsupported_setting", column },
  );
}

async function validateRenames(
  operation: Operation,
  sheet: Sheet,
  column: Column,
  renames: Map<string, string>,
): Promise<void> {
  if (renames.size === 0) return;
  if (!column.options && !getColumnType(column).isSearchable) {
    throw createRenameError(column.name, column.type);
  }
  const index = column.options ? undefined : await getValueIndex(operation, sheet, column);
  for (const [oldValue, newValue] of renames) {
    if (newValue.trim() === "") {
      throw new KardexError(
        "validation",
        `rename_values gives ${formatValue(oldValue)} no new value. To empty cells, use update_rows.`,
        { reason: "invalid_value", column: column.name },
      );
    }
    if (index ? index.countRows(oldValue) > 0 : column.options?.includes(oldValue)) continue;
    const suggestions = index?.resolve(oldValue).candidates.map(({ value }) => value) ??
      suggestSimilar(oldValue, column.options ?? []);
    throw new KardexError(
      "not_found",
      `Column ${formatValue(column.name)} has no value ${
        formatValue(oldValue)
      } to rename. Use the stored spelling.`,
      { reason: "value_not_found", column: column.name, suggestions },
    );
  }
}
