/** Adds to change log entries what people recognize them by: the keys of their rows and the labels of their columns. */
import { sql } from "../db/sql.ts";
import { KardexError } from "../errors.ts";
import { getKeyColumn } from "../store/catalog/sheet.ts";
import type { HistoryEntry } from "../store/changelog/history_entries.ts";
import { type RequestContext, runRead } from "../store/context.ts";
import { selectRows } from "../store/selection/selection.ts";
import { truncateCell } from "../store/sheets/row_preview.ts";
import { serializeColumn, type SerializedColumn } from "../store/sheets/serialize.ts";
import { type CellValue, serializeValue, type StoredValue } from "../values/mod.ts";

const MAX_VALUE_LENGTH = 400;

/** A sheet as an operation left it. */
export interface SheetLabels {
  key_column?: string;
  /** The columns that the entries mention. */
  columns: SerializedColumn[];
  /** By `_id`, for the rows that the entries mention and that the operation did not delete. */
  keys: Record<number, CellValue>;
}

export interface LabelledChanges {
  entries: HistoryEntry[];
  /** By slug. A dropped sheet is absent. */
  labels: Record<string, SheetLabels | undefined>;
}

/** `entries` are of the operation `op`. Long values are truncated. */
export async function labelChanges(
  request: RequestContext,
  op: number,
  entries: HistoryEntry[],
): Promise<LabelledChanges> {
  const labels: LabelledChanges["labels"] = {};
  for (const [sheet, sheetEntries] of Map.groupBy(entries, ({ sheet }) => sheet)) {
    labels[sheet] = await readSheetLabels(request, sheet, op, sheetEntries).catch((error) => {
      if (error instanceof KardexError && error.code === "not_found") return undefined;
      throw error;
    });
  }
  return { entries: entries.map(truncateEntry), labels };
}

function readSheetLabels(
  request: RequestContext,
  sheet: string,
  op: number,
  entries: HistoryEntry[],
): Promise<SheetLabels> {
  const ids = entries.flatMap(listRowIds);
  const names = new Set(
    entries.flatMap(({ column, before, after }) => column ?? Object.keys({ ...before, ...after })),
  );
  return runRead(request, async (context) => {
    // Changes of schema alone need no rows, and a view would have to be computed.
    if (ids.length === 0 && entries.every(({ column }) => column === undefined)) {
      return { columns: [], keys: {} };
    }
    const { target, source, predicate } = await selectRows(context, {
      sheet,
      as_of: op,
      where: { _id: ids },
    });
    const columns = target.computed.listReadableColumns().filter(({ name }) => names.has(name))
      .map((column) => serializeColumn(context, { ...column, options: null }));
    const key = getKeyColumn(source.sheet);
    if (!key) return { columns, keys: {} };
    const rows = await source.fetchAll(
      sql<[number, StoredValue]>`SELECT _id, ${
        source.getColumnSql(key)
      } FROM ${source.from} WHERE ${predicate}`,
    );
    const keys = Object.fromEntries(
      rows.map(([id, value]) => [id, truncateValue(serializeValue(value, key.type))]),
    );
    return { key_column: key.name, columns, keys };
  });
}

function listRowIds({ row_id, column, merged_into, after }: HistoryEntry): number[] {
  const range = row_id === null && column === undefined ? [after?.first_id, after?.last_id] : [];
  return [row_id, merged_into, ...range].filter((id) => typeof id === "number");
}

function truncateEntry(entry: HistoryEntry): HistoryEntry {
  if (entry.row_id === null) return entry;
  const [before, after] = [entry.before, entry.after].map((cells) =>
    cells && Object.fromEntries(Object.entries(cells).map(([name, value]) => [name, truncateValue(value)]))
  );
  return { ...entry, before, after };
}

function truncateValue(value: CellValue): CellValue {
  return truncateCell(value, MAX_VALUE_LENGTH);
}
