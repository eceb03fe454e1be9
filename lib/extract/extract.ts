/** The extract_records and extract_orders tools. */
import { KardexError } from "../errors.ts";
import { CellReader } from "../store/sheets/cells.ts";
import {
  createResult,
  getPageCounts,
  type ListResult,
  MAX_PAGE_ROWS,
  type PageCounts,
  type Result,
} from "../store/result.ts";
import { type ColumnSpec, defineColumn } from "../store/sheets/column_spec.ts";
import { type Column, MAX_COLUMNS } from "../store/catalog/sheet.ts";
import { runRead } from "../store/context.ts";
import type { Operation } from "../store/operation.ts";
import { openSheetToWrite } from "../store/sheets/sheet_context.ts";
import { appendRowBatches } from "../store/commands/append/direct_sink.ts";
import type { DuplicateArgs } from "../store/commands/append/planner.ts";
import { type Command, defineCommand, type WriteArgs } from "../store/transaction/command.ts";
import { runCommand } from "../store/transaction/runner.ts";
import { type ExtractCall, extractFile, extractForPaging, type FileArgs } from "./extract_file.ts";
import { describeRows, type Extraction } from "./extract_grid.ts";
import type { ExtractedRecord, Field, RowNote } from "./fields.ts";
import { computeOrderTotals, ORDER_FIELDS } from "./orders.ts";

export interface RecordsArgs extends FileArgs, WriteArgs, DuplicateArgs {
  columns?: ColumnSpec[];
  /** The sheet to append the records to. */
  into?: string;
}

type IntoArgs = RecordsArgs & { into: string };

/** The rows that produced no record. Each list holds at most MAX_LISTED_ROWS. */
export interface Coverage {
  complete: boolean;
  failed_rows: number;
  failed: RowNote[];
  skipped_rows: number;
  skipped: RowNote[];
}

export type Orders = Coverage & { orders: ExtractedRecord[]; total_revenue: number };
export type Records = Coverage & { records: ExtractedRecord[] };
export type Written = Coverage & { op: number | null; appended: number; updated: number; duplicates: number };

const MAX_LISTED_ROWS = 25;

export async function extractOrders(call: ExtractCall, args: FileArgs): Promise<ListResult<Orders>> {
  const extraction = await extractForPaging(call, args, ORDER_FIELDS);
  const { orders, total_revenue, warnings } = computeOrderTotals(extraction.records);
  const { page, counts } = paginateRecords(orders, args);
  const data = { orders: page, total_revenue, ...getCoverage(extraction) };
  return { ...createResult(data, [...extraction.warnings, ...warnings]), ...counts };
}

export async function extractRecords(
  call: ExtractCall,
  args: RecordsArgs,
): Promise<ListResult<Records> | Result<Written>> {
  const { columns, into } = args;
  if (into !== undefined && columns === undefined) {
    return await runCommand(call, createExtractCommand(call.features), { ...args, into });
  }
  if (into !== undefined || !columns?.length || columns.length > MAX_COLUMNS) {
    throw new KardexError(
      "validation",
      `Pass either columns (1 to ${MAX_COLUMNS}) or into (an existing sheet).`,
      { reason: "columns_or_into_required" },
    );
  }
  const defined: Column[] = [];
  await runRead(
    call,
    (context) =>
      columns.forEach((spec, index) => defined.push(defineColumn(context, index + 1, spec, defined))),
  );
  const extraction = await extractForPaging(call, args, defined);
  const { page, counts } = paginateRecords(extraction.records, args);
  return { ...createResult({ records: page, ...getCoverage(extraction) }, extraction.warnings), ...counts };
}

/** The command for extract_records with `into`. A plan or a proposal stores its extraction, and calls no model again. */
export function createExtractCommand(
  features: ExtractCall["features"],
): Command<IntoArgs, Result<Written>, Extraction> {
  return defineCommand({
    action: "extract_records",
    storesPrepared: true,
    prepare: (request, args: IntoArgs) => extractForSheet({ ...request, features }, args),
    apply: appendExtraction,
  });
}

/** Extracts the columns of the sheet `args.into`. Throws unless every row produced a valid record. */
async function extractForSheet(call: ExtractCall, args: IntoArgs): Promise<Extraction> {
  if (args.offset) {
    throw new KardexError(
      "validation",
      `offset is ${args.offset}, but into stores every record. Omit offset.`,
      {
        reason: "offset_with_into",
      },
    );
  }
  const { columns } = await runRead(call, (context) => openSheetToWrite(context, args.into).sheet);
  const fields = columns.map((column): Field => ({
    ...column,
    required: column.required && column.default === null,
  }));
  const extraction = await extractFile(call, args, fields);
  const { records, failed } = extraction;
  if (failed.length === 0 && records.length > 0) return extraction;
  const [reason, problem] = failed.length > 0
    ? ["extraction_incomplete", `There is no valid record for ${describeRows(failed)}`]
    : ["no_records", "No record was found."];
  throw new KardexError("validation", `${problem} Nothing was written.`, {
    reason,
    data: { ...getCoverage(extraction) },
  });
}

async function appendExtraction(
  operation: Operation,
  args: IntoArgs,
  extraction: Extraction,
): Promise<Result<Written>> {
  const { records, warnings } = extraction;
  const target = openSheetToWrite(operation, args.into);
  const reader = new CellReader(target);
  const getRowLabel = (index: number): string => `Worksheet row ${records[index]._row}`;
  const rows = records.map((record, index) =>
    reader.readNewRow(getNonNullValues(record), () => getRowLabel(index))
  );
  const { firstId: _firstId, ...counts } = await appendRowBatches(operation, target, args, [{
    rows,
    getRowLabel,
  }]);
  target.warnings.push(...warnings);
  return target.toResult({ op: operation.resultOp, ...counts, ...getCoverage(extraction) });
}

/** Omits null values, so that they take the column default and do not clear existing cells. */
function getNonNullValues({ _row, ...values }: ExtractedRecord): object {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null));
}

function paginateRecords(
  records: ExtractedRecord[],
  { offset = 0 }: FileArgs,
): { page: ExtractedRecord[]; counts: PageCounts } {
  const page = records.slice(offset, offset + MAX_PAGE_ROWS);
  return { page, counts: getPageCounts(offset, page.length, records.length) };
}

function getCoverage({ complete, failed, skipped }: Extraction): Coverage {
  return {
    complete,
    failed_rows: failed.length,
    failed: failed.slice(0, MAX_LISTED_ROWS),
    skipped_rows: skipped.length,
    skipped: skipped.slice(0, MAX_LISTED_ROWS),
  };
}
