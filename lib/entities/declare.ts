/** Applies the config's entity definitions to the database, in one operation. */
import { formatCount, formatValue, KardexError } from "../errors.ts";
import { readSchemaChanges } from "../store/changelog/reader.ts";
import { createResult } from "../store/result.ts";
import { alterColumn, type ColumnSpec } from "../store/sheets/column_spec.ts";
import { validateText } from "../store/catalog/identifiers.ts";
import { type Column, getColumnById, getKeyColumn, type Sheet } from "../store/catalog/sheet.ts";
import { type RequestContext, runRead, type TransactionContext } from "../store/context.ts";
import { appendColumn } from "../store/commands/add_column.ts";
import { defineSheet } from "../store/commands/create_sheet.ts";
import type { Operation } from "../store/operation.ts";
import { addSheet, changeSettings, removeColumn, replaceColumn } from "../store/mutations/schema.ts";
import { enforceConstraints } from "../store/constraints/mod.ts";
import { findNonNullRowIds } from "../store/sheets/rows.ts";
import { defineCommand } from "../store/transaction/command.ts";
import { runCommand } from "../store/transaction/runner.ts";
import { convertValue } from "../values/convert.ts";
import { CoercionError, type StoredValue } from "../values/mod.ts";
import { type Entity, type Field, FIELD_TYPES } from "./config.ts";

const ACTION = "declare";

/** One schema change. `sheet` is the definition after the preceding changes. */
type SchemaChange = (operation: Operation, sheet: Sheet) => Promise<unknown>;

/** Writes nothing if the database already matches `entities`. */
export async function declareEntities(request: RequestContext, entities: readonly Entity[]): Promise<void> {
  if (await runRead(request, (context) => isDeclared(context, entities))) return;
  const command = defineCommand({
    action: ACTION,
    isPlannable: false,
    async apply(operation) {
      for (const entity of entities) await withEntityError(entity, () => declareEntity(operation, entity));
      return createResult(null);
    },
  });
  await runCommand(request, command, { actor: "config" });
}

async function declareEntity(operation: Operation, entity: Entity): Promise<void> {
  const sheet = findEntitySheet(operation, entity);
  if (!sheet) return await createEntity(operation, entity);
  for (const step of await planSchemaChanges(operation, sheet, entity)) {
    await step(operation, operation.catalog.get(sheet.id));
  }
  // Check the constraints for each entity, so that a violation is reported with its name.
  await enforceConstraints(operation);
}

async function isDeclared(context: TransactionContext, entities: readonly Entity[]): Promise<boolean> {
  for (const entity of entities) {
    const steps = await withEntityError(entity, async () => {
      const sheet = findEntitySheet(context, entity);
      return sheet && await planSchemaChanges(context, sheet, entity);
    });
    if (steps?.length !== 0) return false;
  }
  return true;
}

async function withEntityError<T>({ name }: Entity, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof KardexError) || error.code === "unavailable") throw error;
    const message = error.reason === "value_required"
      ? `the field ${
        formatValue(error.column)
      } is empty in some records. Declare it nullable until it is filled.`
      : error.message;
    throw new KardexError(
      "refused",
      `The config is refused, and nothing was changed. Entity ${formatValue(name)}: ${message}`,
      { reason: error.reason, column: error.column },
    );
  }
}

function findEntitySheet({ catalog }: TransactionContext, { name, tableName }: Entity): Sheet | undefined {
  const sheet = catalog.live.find(({ slug }) => slug === tableName);
  if (sheet?.entity === null) {
    throw createRefusedError(
      "table_name_taken",
      `the sheet ${formatValue(tableName)} exists, and no config created it. Choose another tableName.`,
    );
  }
  const former = catalog.live.find(({ entity }) => entity === name);
  if (!former || former === sheet) return sheet;
  throw createRefusedError(
    "table_name_changed",
    `tableName is ${formatValue(tableName)}, but its records are in ${
      formatValue(former.slug)
    }. Restore that tableName.`,
  );
}

async function createEntity(
  operation: Operation,
  { name, tableName, description, fields }: Entity,
): Promise<void> {
  const sheet = defineSheet(operation, {
    name,
    description,
    columns: fields.map(toColumnSpec),
    key_column: fields.find((field) => field.primary)?.name,
    unique_key: true,
    key_match: "exact",
  });
  await addSheet(operation, { ...sheet, slug: tableName, entity: name, mirror: true });
}

/**
 * Returns the changes between the previous declaration and the entity. Changes made by tools in between are
 * kept: otherwise an agent that renamed a column could prevent the server from starting.
 */
async function planSchemaChanges(
  context: TransactionContext,
  sheet: Sheet,
  { name, description, fields }: Entity,
): Promise<SchemaChange[]> {
  const key = getKeyColumn(sheet) as Column;
  const primary = fields.find((field) => field.primary) as Field;
  if (primary.name !== key.name || FIELD_TYPES[primary.type] !== key.type) {
    throw createRefusedError(
      "primary_key_changed",
      `its primary key is ${formatValue(key.name)}, of type ${key.type}, and cannot change. Restore it.`,
    );
  }
  const steps: SchemaChange[] = [];
  if (sheet.entity !== name) {
    steps.push((operation, current) => changeSettings(operation, current, { entity: name, name }));
  }

  const declared = await readLastDeclaration(context, sheet);
  const text = validateText(description, "The description");
  if (text !== null && text !== declared.description && text !== sheet.description) {
    steps.push((operation, current) => changeSettings(operation, current, { description: text }));
  }
  for (const [fieldName, { id }] of declared.columns) {
    const column = getColumnById(sheet, id);
    const isInConfig = fields.some((field) => field.name === fieldName || field.name === column?.name);
    if (column && !isInConfig) steps.push((operation, current) => removeField(operation, current, column));
  }
  for (const field of fields) {
    const before = declared.columns.get(field.name);
    const column = getColumnById(sheet, before?.id ?? null) ??
      sheet.columns.find((each) => each.name === field.name);
    if (!column) {
      // Do not re-add an unchanged field that a tool dropped, so that the drop can still be undone.
      if (!before || !matchesColumn(field, before)) {
        steps.push((operation, current) => appendColumn(operation, current, toColumnSpec(field)));
      }
    } else if (!matchesColumn(field, column) && !(before && matchesColumn(field, before))) {
      steps.push((operation, current) => changeField(operation, current, column, field));
    }
  }
  return steps;
}

/** Reads from the change log the description and columns (by field name) that the config last declared. */
async function readLastDeclaration(
  { tx }: TransactionContext,
  sheet: Sheet,
): Promise<{ description: string | null; columns: Map<string, Column> }> {
  const changes = (await readSchemaChanges(tx, sheet.id)).reverse();

  const columns = new Map<string, Column>();
  let description: string | null = null;
  for (const change of changes.filter(({ action }) => action === ACTION)) {
    if (change.kind === "sheet") {
      if (change.after.description !== change.before?.description) description = change.after.description;
      for (const column of change.after.columns ?? []) columns.set(column.name, column);
    }
    if (change.kind !== "column") continue;
    if (change.before) columns.delete(change.before.name);
    if (change.after) columns.set(change.after.name, change.after);
  }
  return { description, columns };
}

function matchesColumn({ type, nullable, description }: Field, column: Column): boolean {
  return column.type === FIELD_TYPES[type] && column.required === !nullable &&
    (description === undefined || description.trim() === (column.description ?? ""));
}

async function removeField(operation: Operation, sheet: Sheet, column: Column): Promise<void> {
  const { length } = await findNonNullRowIds(operation, sheet, column);
  if (length > 0) {
    const records = formatCount(length, "record");
    throw createRefusedError(
      "field_not_empty",
      `removing the field ${formatValue(column.name)} would lose its value in ${records}. ` +
        "Restore the field, or first drop or rename its column with a tool.",
    );
  }
  await removeColumn(operation, sheet, column);
}

async function changeField(operation: Operation, sheet: Sheet, column: Column, field: Field): Promise<void> {
  const { name: _name, ...changes } = toColumnSpec(field);
  const next = alterColumn(operation, column, changes, []);
  const convertLosslessly = (stored: StoredValue): StoredValue => {
    const converted = convertValue(stored, column.type, next);
    if (convertValue(converted, next.type, column) === stored) return converted;
    throw new CoercionError(`would lose part of its value as type ${field.type}`);
  };
  const ids = next.type === column.type ? [] : await findNonNullRowIds(operation, sheet, column);
  await replaceColumn(operation, sheet, column, next, {
    ids,
    convert: (row) => convertLosslessly(row[column.id]),
  });
}

function toColumnSpec({ name, type, nullable, description }: Field): ColumnSpec {
  return { name, type: FIELD_TYPES[type], required: !nullable, description };
}

function createRefusedError(reason: string, message: string): KardexError {
  return new KardexError("refused", message, { reason });
}
