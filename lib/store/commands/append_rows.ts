import { MAX_MAIN_THREAD_ROWS } from "../../db/driver.ts";
import { formatValueList, KardexError } from "../../errors.ts";
import { getCurrentTime } from "../context.ts";
import type { SqlArgs } from "../queries/run_sql.ts";
import type { Result } from "../result.ts";
import {
  assertRowCount,
  CellReader,
  createRowError,
  locateInputRow,
  type RowLocation,
} from "../sheets/cells.ts";
import { openSheetToWrite } from "../sheets/sheet_context.ts";
import { defineCommand, type WriteArgs } from "../transaction/command.ts";
import { appendRowBatches } from "./append/direct_sink.ts";
import { adoptValueTypes } from "./append/pending_types.ts";
import type { AppendCounts, DuplicateArgs, NewRows } from "./append/planner.ts";
import { createRowConverter, refreshSelectedRows, runSelect, type SelectedRows } from "./selected_rows.ts";

const MAX_LISTED_IDS = 100;
const MAX_SMALL_WRITE_ROWS = 10;

export interface AppendArgs extends WriteArgs, DuplicateArgs, Partial<SqlArgs> {
  sheet: string;
  rows?: readonly Record<string, unknown>[];
}

/** `ids` lists the new rows of a small append. A large one has `first_id`, and its ids are consecutive. */
export type AppendResult = AppendCounts & { op: number; ids?: number[]; first_id?: number };

export const appendRowsCommand = defineCommand<AppendArgs, Result<AppendResult>, SelectedRows | undefined>({
  action: "append_rows",
  isSmall: ({ rows }) => rows !== undefined && rows.length <= MAX_SMALL_WRITE_ROWS,
  isLarge: ({ rows = [] }) => rows.length > MAX_MAIN_THREAD_ROWS,
  prepare(request, { rows, sql, params }) {
    if (sql !== undefined && rows === undefined) return runSelect(request, { sql, params });
    if (rows !== undefined && sql === undefined && params === undefined) return void assertRowCount(rows);
    throw new KardexError("validation", "Send either rows, or sql with its params.", {
      reason: "conflicting_arguments",
    });
  },
  async apply(operation, args, selected) {
    const target = openSheetToWrite(operation, args.sheet);
    await adoptValueTypes(operation, target, args.rows ?? []);
    const reader = new CellReader(target, selected ? undefined : getCurrentTime(operation.request));
    const batches = selected
      ? readSelectedRows(reader, await refreshSelectedRows(operation, selected))
      : [readInputRows(reader, args.rows ?? [], locateInputRow)];
    const { firstId, ...counts } = await appendRowBatches(operation, target, args, batches);
    reader.reportWarnings();
    const ids = counts.appended > MAX_LISTED_IDS
      ? { first_id: firstId }
      : { ids: Array.from({ length: counts.appended }, (_, index) => firstId + index) };
    return target.toResult({ op: operation.number, ...counts, ...ids });
  },
});

function readInputRows(
  reader: CellReader,
  input: readonly unknown[],
  getRowLabel: (index: number) => RowLocation,
): NewRows {
  const rows = input.map((row, index) => reader.readNewRow(row, () => getRowLabel(index)));
  const emptyIndex = rows.findIndex((cells) => cells.every((cell) => cell === undefined || cell === null));
  if (emptyIndex < 0) return { rows, getRowLabel };
  throw createRowError("validation", getRowLabel(emptyIndex), "it has no values. Leave it out.", {
    reason: "no_values",
  });
}

function* readSelectedRows(reader: CellReader, selected: SelectedRows): Generator<NewRows> {
  const { columns, pages } = selected;
  if (new Set(columns).size < columns.length) {
    throw new KardexError(
      "validation",
      `The SELECT gives ${
        formatValueList(columns)
      }. It must give each value once, named with AS after its column.`,
      { reason: "invalid_select_columns" },
    );
  }
  const convertRow = createRowConverter(reader.target, selected, [...columns.keys()]);
  let rowCount = 0;
  for (const page of pages) {
    const offset = rowCount;
    rowCount += page.length;
    const locateRow = (index: number): RowLocation => ({
      label: `Row ${offset + index + 1} of the SELECT`,
      rowIndex: offset + index,
    });
    yield readInputRows(reader, page.map(convertRow), locateRow);
  }
}
