import {
  createResult,
  getPageCounts,
  type ListResult,
  type PageArgs,
  parsePagination,
} from "../store/result.ts";
import { buildIdPredicate, readStoredRows, serializeRow, type StoredRow } from "../store/sheets/rows.ts";
import { ComputedColumns } from "../store/sheets/computed_columns.ts";
import { getColumnNames } from "../store/sheets/sheet_context.ts";
import { getColumnById, getKeyColumn, type Sheet } from "../store/catalog/sheet.ts";
import { type RequestContext, runRead, type TransactionContext } from "../store/context.ts";
import { type CellValue, serializeValue } from "../values/mod.ts";
import { type Cells, serializeCell } from "./cells.ts";
import { countConflicts, type OpenConflict, readConflicts } from "./conflicts.ts";
import { buildVisibleConflictsPredicate } from "./status.ts";

const ROW_DELETED =
  "The row has since been deleted here. Any resolution other than keep: local reinserts it, if the spreadsheet still has it.";

/** `base`, `local` and `spreadsheet` are cell values, or rows if `column` is null. An absent row is null. */
export interface SerializedConflict {
  id: number;
  kind: OpenConflict["kind"];
  sheet: string;
  row_id: number | null;
  key?: CellValue;
  column: string | null;
  base: CellValue;
  local: CellValue;
  spreadsheet: CellValue;
  reason: string;
  at: string;
}

export function listConflicts(
  request: RequestContext,
  args: PageArgs,
): Promise<ListResult<SerializedConflict[]>> {
  return runRead(request, async (context) => {
    const { limit, offset } = parsePagination(args);
    const predicate = buildVisibleConflictsPredicate(request);
    const conflicts = await readConflicts(context.tx, predicate, { limit, offset });
    const serialized = await Array.fromAsync(conflicts, (conflict) => serializeConflict(context, conflict));
    return {
      ...createResult(serialized),
      ...getPageCounts(offset, serialized.length, await countConflicts(context.tx, predicate)),
    };
  });
}

export async function readLocalRow(
  context: TransactionContext,
  sheet: Sheet,
  rowId: number,
): Promise<StoredRow | undefined> {
  return sheet.dropped ? undefined : (await readStoredRows(context, sheet, buildIdPredicate([rowId])))[0];
}

async function serializeConflict(
  context: TransactionContext,
  conflict: OpenConflict,
): Promise<SerializedConflict> {
  const sheet = context.catalog.get(conflict.sheetId);
  const row = await readLocalRow(context, sheet, conflict.rowId);
  const key = getKeyColumn(sheet);
  const isRowDeleted = "columnId" in conflict && !row && !sheet.dropped;
  return {
    id: conflict.id,
    kind: conflict.kind,
    sheet: sheet.slug,
    row_id: conflict.rowId || null,
    ...(key && row && { key: serializeValue(row[key.id] ?? null, key.type) }),
    ...getConflictValues(conflict, sheet, row),
    ...(mayConcernHiddenFormula(context, conflict, sheet) && { column: "(hidden)", spreadsheet: null }),
    reason: isRowDeleted ? `${conflict.reason} ${ROW_DELETED}` : conflict.reason,
    at: conflict.at,
  };
}

/** An overwritten cell may hold a computed value. Its header may be an old one, so only known headers are trusted. */
function mayConcernHiddenFormula(context: TransactionContext, conflict: OpenConflict, sheet: Sheet): boolean {
  const { formulas } = new ComputedColumns(context, sheet);
  return conflict.kind === "overwritten" && formulas.length < sheet.formulas.length &&
    ![...sheet.columns, ...formulas].some((column) => getColumnNames(column).includes(conflict.header));
}

function getConflictValues(
  conflict: OpenConflict,
  sheet: Sheet,
  row: StoredRow | undefined,
): Pick<SerializedConflict, "column" | "base" | "local" | "spreadsheet"> {
  if (conflict.kind === "overwritten") {
    return {
      column: conflict.header,
      base: null,
      local: null,
      spreadsheet: serializeCell(conflict.sheet, undefined),
    };
  }
  if ("columnId" in conflict) {
    const column = getColumnById(sheet, conflict.columnId);
    return {
      column: column?.name ?? "(dropped)",
      base: serializeCell(conflict.base, column),
      local: column ? serializeValue(row?.[column.id] ?? null, column.type) : null,
      spreadsheet: serializeCell(conflict.sheet, column),
    };
  }
  const serializeCells = (cells: Cells | null): CellValue =>
    cells &&
    Object.fromEntries(
      sheet.columns.map((column) => [column.name, serializeCell(cells[column.id] ?? "", column)]),
    );
  return {
    column: null,
    base: serializeCells(conflict.base),
    local: row ? serializeRow(row, sheet.columns) : null,
    spreadsheet: serializeCells(conflict.sheet),
  };
}
