/** The record tools. A record is a row of an entity's sheet, addressed by primary key, without system columns. */
import { sql } from "../db/sql.ts";
import { formatValue, formatValueList, KardexError } from "../errors.ts";
import { suggestSimilar } from "../match/suggest.ts";
import { CellReader, toValidationError } from "../store/sheets/cells.ts";
import type { Where } from "../store/selection/parse_where.ts";
import { addConflictWarnings } from "../store/sheets/mirror_warnings.ts";
import { queryRows } from "../store/queries/query_rows.ts";
import {
  createResult,
  getPageCounts,
  type ListResult,
  type PageArgs,
  parsePagination,
  type Result,
} from "../store/result.ts";
import {
  buildIdPredicate,
  getRowId,
  quoteColumn,
  readStoredRows,
  serializeRow,
  type StoredRow,
} from "../store/sheets/rows.ts";
import { type Column, getKeyColumn, type Sheet } from "../store/catalog/sheet.ts";
import { getVisibleSheets, type RequestContext, runRead, type TransactionContext } from "../store/context.ts";
import { matchNames, openSheet, openSheetToWrite, type SheetContext } from "../store/sheets/sheet_context.ts";
import { appendRowBatches } from "../store/commands/append/direct_sink.ts";
import type { Operation } from "../store/operation.ts";
import { editRows, removeRows } from "../store/mutations/rows.ts";
import { type Command, defineCommand, type WriteArgs } from "../store/transaction/command.ts";
import { type CellValue, coerceValue, type StoredValue } from "../values/mod.ts";
import { type Entity, FIELD_TYPES } from "./config.ts";

const MAX_FOUND_RECORDS = 500;

export type EntityRecord = Record<string, CellValue>;

export interface RecordArgs {
  entity: string;
  id: unknown;
}

export interface FindArgs extends PageArgs {
  entity: string;
  where?: Where;
  orderBy?: Record<string, unknown>;
}

type EntityWriteArgs = WriteArgs & { entity: string };
type CreateArgs = EntityWriteArgs & { id?: unknown; data: Record<string, unknown> };
type UpdateArgs = CreateArgs & RecordArgs;
type DeleteArgs = WriteArgs & RecordArgs;
type RecordCommand<Args extends WriteArgs> = Command<Args, Result<EntityRecord>, undefined>;

export interface SerializedEntity {
  name: string;
  tableName: string;
  description?: string;
  primaryKey: string;
  fields: { name: string; type: string; primary: boolean; nullable: boolean; description?: string }[];
}

export class Records {
  readonly createCommand: RecordCommand<CreateArgs> = this.#defineWrite("create_record", createRecord);
  readonly updateCommand: RecordCommand<UpdateArgs> = this.#defineWrite("update_record", updateRecord);
  readonly deleteCommand: RecordCommand<DeleteArgs> = this.#defineWrite("delete_record", deleteRecord);

  constructor(readonly entities: readonly Entity[]) {}

  list(request: RequestContext, args: PageArgs): Promise<ListResult<SerializedEntity[]>> {
    return runRead(request, (context) => {
      const sheets = this.#getSheets(context);
      const { offset, limit } = parsePagination(args, sheets.length);
      const page = sheets.slice(offset, offset + limit).map(serializeEntity);
      return { ...createResult(page), ...getPageCounts(offset, page.length, sheets.length) };
    });
  }

  get(request: RequestContext, args: RecordArgs): Promise<Result<EntityRecord>> {
    return runRead(request, async (context) => {
      const target = openSheet(context, this.#resolveSlug(context, args.entity));
      return target.toResult(
        await serializeRecord(context, target, await requireRecord(context, target.sheet, args.id)),
      );
    });
  }

  async find(
    request: RequestContext,
    { entity, orderBy = {}, ...args }: FindArgs,
  ): Promise<ListResult<EntityRecord[]>> {
    if ((args.limit ?? 0) > MAX_FOUND_RECORDS) {
      throw new KardexError(
        "validation",
        `limit is ${args.limit}, but a page holds at most ${MAX_FOUND_RECORDS} records. Page with offset.`,
        { reason: "limit_too_large" },
      );
    }
    const sheet = await runRead(request, (context) => this.#resolveSlug(context, entity));
    const found = await queryRows(request, {
      ...args,
      sheet,
      order_by: Object.entries(orderBy).map(toOrderTerm),
    });
    const records = found.data.rows.map((row) => {
      const { _id, _version, ...record } = Object.fromEntries(
        row.map((cell, index) => [found.data.columns[index], cell]),
      );
      return record;
    });
    return { ...found, data: records };
  }

  /** Defines a command that returns the record plus the operation number as `op`, or as `_op` if a field is named `op`. */
  #defineWrite<Args extends EntityWriteArgs>(
    action: string,
    writeRow: (operation: Operation, target: SheetContext, args: Args) => Promise<StoredRow>,
  ): RecordCommand<Args> {
    return defineCommand({
      action,
      isSmall: () => true,
      apply: async (operation, args: Args) => {
        const target = openSheetToWrite(operation, this.#resolveSlug(operation, args.entity));
        const record = await serializeRecord(operation, target, await writeRow(operation, target, args));
        return target.toResult({ ...record, ["op" in record ? "_op" : "op"]: operation.resultOp });
      },
    });
  }

  #getSheets(context: TransactionContext): Sheet[] {
    const visible = getVisibleSheets(context).filter(({ entity }) => entity !== null);
    return this.entities.flatMap(({ tableName }) => visible.filter(({ slug }) => slug === tableName));
  }

  #resolveSlug(context: TransactionContext, name: string): string {
    const sheets = this.#getSheets(context);
    const matches = matchNames(sheets, name, ({ entity, slug }) => [entity as string, slug]);
    if (matches.length === 1) return matches[0].slug;
    const names = sheets.map(({ entity }) => entity as string);
    const known = names.length > 0 ? ` Entities: ${formatValueList(names)}.` : "";
    throw new KardexError("not_found", `There is no entity ${formatValue(name)}.${known}`, {
      reason: "entity_not_found",
      suggestions: suggestSimilar(name, names),
    });
  }
}

async function createRecord(
  operation: Operation,
  target: SheetContext,
  { id, data }: CreateArgs,
): Promise<StoredRow> {
  const { sheet } = target;
  const key = getKeyColumn(sheet) as Column;
  const reader = new CellReader(target);
  const cells = reader.readNewRow(data, () => "data");
  reader.reportWarnings();
  const keyIndex = sheet.columns.indexOf(key);
  if (id !== undefined && (cells[keyIndex] ??= coerceKey(key, id)) !== coerceKey(key, id)) {
    throw new KardexError(
      "validation",
      `id is ${formatValue(id)}, but data.${key.name} is ${
        formatValue(cells[keyIndex])
      }. Pass only one of them.`,
      { reason: "key_mismatch", column: key.name },
    );
  }
  const existing = await findRecord(operation, sheet, cells[keyIndex] ?? null);
  if (existing) {
    throw new KardexError(
      "conflict",
      `${sheet.entity} already has a record whose ${key.name} is ${formatValue(cells[keyIndex])}. ` +
        "Use update_record, or another key.",
      { reason: "duplicate_key", column: key.name, rowId: getRowId(existing) },
    );
  }
  const { firstId } = await appendRowBatches(operation, target, {}, [{
    rows: [cells],
    getRowLabel: () => "data",
  }]);
  return (await readStoredRows(operation, sheet, buildIdPredicate([firstId])))[0];
}

async function updateRecord(
  operation: Operation,
  target: SheetContext,
  { id, data }: UpdateArgs,
): Promise<StoredRow> {
  const reader = new CellReader(target);
  const values = reader.readChanges(data, () => "data");
  reader.reportWarnings();
  const row = await requireRecord(operation, target.sheet, id);
  await editRows(operation, target.sheet, [{ row, values }]);
  return row;
}

async function deleteRecord(
  operation: Operation,
  { sheet }: SheetContext,
  { id }: DeleteArgs,
): Promise<StoredRow> {
  const row = await requireRecord(operation, sheet, id);
  await removeRows(operation, sheet, [row]);
  return row;
}

function serializeEntity(sheet: Sheet): SerializedEntity {
  const configTypes = new Map<string, string>(
    Object.entries(FIELD_TYPES).map(([field, column]) => [column, field]),
  );
  return {
    name: sheet.entity as string,
    tableName: sheet.slug,
    description: sheet.description ?? undefined,
    primaryKey: (getKeyColumn(sheet) as Column).name,
    fields: sheet.columns.map(({ id, name, type, required, description }) => ({
      name,
      type: configTypes.get(type) ?? type,
      primary: id === sheet.keyColumn,
      nullable: !required,
      description: description ?? undefined,
    })),
  };
}

async function serializeRecord(
  context: TransactionContext,
  target: SheetContext,
  row: StoredRow,
): Promise<EntityRecord> {
  await addConflictWarnings(context, target, () => [getRowId(row)]);
  return serializeRow(row, target.sheet.columns);
}

async function requireRecord(context: TransactionContext, sheet: Sheet, id: unknown): Promise<StoredRow> {
  const key = getKeyColumn(sheet) as Column;
  const row = await findRecord(context, sheet, coerceKey(key, id));
  if (row) return row;
  throw new KardexError(
    "not_found",
    `${sheet.entity} has no record whose ${key.name} is exactly ${formatValue(id)}.`,
    { reason: "record_not_found", column: key.name },
  );
}

async function findRecord(
  context: TransactionContext,
  sheet: Sheet,
  key: StoredValue,
): Promise<StoredRow | undefined> {
  if (key === null) return undefined;
  const predicate = sql`${quoteColumn(getKeyColumn(sheet) as Column)} = ${key}`;
  return (await readStoredRows(context, sheet, predicate))[0];
}

function coerceKey(key: Column, id: unknown): StoredValue {
  try {
    return coerceValue(id, key);
  } catch (error) {
    throw toValidationError(error, "id", key, id);
  }
}

function toOrderTerm([field, direction]: [string, unknown]): string {
  const word = String(direction).toLowerCase();
  if (word === "asc" || word === "desc") return `${field} ${word}`;
  throw new KardexError(
    "validation",
    `orderBy.${field} is ${formatValue(direction)}, but must be "asc" or "desc".`,
    { reason: "invalid_sort_direction" },
  );
}
