import { formatValue, formatValueList, KardexError } from "../errors.ts";
import type { Range } from "../tabular/a1.ts";
import { clipRow, getCellText, Grid, type GridRow } from "../tabular/grid.ts";
import { openWorkbook } from "../tabular/open.ts";
import { type FileFormat, findWorksheet, type Workbook, type Worksheet } from "../tabular/workbook.ts";

export interface OpenRequest {
  worksheet?: string;
  /** Cells outside this range may be omitted from the grid. */
  range?: Range;
  signal?: AbortSignal;
}

interface BufferedGrid {
  grid: Grid;
  /** The part of the range that exceeded MAX_BUFFERED_BYTES, as wide as the widest row. */
  unread?: Range;
}

export interface OpenedWorksheet extends BufferedGrid {
  format: FileFormat;
  name: string;
  /** The names of the other worksheets, including hidden ones. */
  others: string[];
  warnings: string[];
}

const FULL_RANGE: Range = { top: 0, left: 0, bottom: Infinity, right: Infinity };
/** About a million short cells, which exceeds what one response or extraction can use. */
const MAX_BUFFERED_BYTES = 48_000_000;
const CELL_OVERHEAD_BYTES = 32;

/** Opens `request.worksheet`, or else the first visible non-empty worksheet, with a warning that lists the others. */
export async function openWorksheet(path: string, request: OpenRequest = {}): Promise<OpenedWorksheet> {
  const { worksheet: name, range = FULL_RANGE, signal } = request;
  const workbook = await openWorkbook({ path }, { signal });
  const candidates = name === undefined
    ? getVisibleOrAllWorksheets(workbook)
    : [findWorksheet(workbook, name)];
  const [worksheet, buffered] = await readFirstNonEmpty(candidates, range);
  const others = workbook.worksheets.filter((other) => other !== worksheet).map((other) => other.name);
  const warnings = name === undefined && others.length > 0
    ? [
      `Used the worksheet ${formatValue(worksheet.name)}. Set sheet to read another: ${
        formatValueList(others)
      }.`,
    ]
    : [];
  return { ...buffered, format: workbook.format, name: worksheet.name, others, warnings };
}

function getVisibleOrAllWorksheets({ worksheets }: Workbook): Worksheet[] {
  const visible = worksheets.filter((worksheet) => !worksheet.hidden);
  return visible.length > 0 ? visible : worksheets;
}

async function readFirstNonEmpty(worksheets: Worksheet[], range: Range): Promise<[Worksheet, BufferedGrid]> {
  let first: [Worksheet, BufferedGrid] | undefined;
  for (const worksheet of worksheets) {
    const buffered = worksheet.stream
      ? await bufferLeadingRows(worksheet.stream(), range)
      : { grid: await worksheet.read() };
    if (buffered.grid.bounds) return [worksheet, buffered];
    first ??= [worksheet, buffered];
  }
  if (!first) {
    throw new KardexError("validation", "The workbook has no worksheets.", { reason: "no_worksheets" });
  }
  return first;
}

/** Buffers rows of `range` up to MAX_BUFFERED_BYTES, and computes only the bounds of the remainder. */
async function bufferLeadingRows(batches: AsyncIterable<GridRow[]>, range: Range): Promise<BufferedGrid> {
  const rows: GridRow[] = [];
  let [bytes, bottom, right] = [0, 0, 0];
  for await (const batch of batches) {
    for (const sourceRow of batch) {
      const row = sourceRow.index >= range.top && sourceRow.index <= range.bottom &&
        clipRow(sourceRow, range);
      if (!row) continue;
      bottom = row.index;
      right = Math.max(right, row.cells.length - 1);
      if (bytes > MAX_BUFFERED_BYTES) continue;
      rows.push(row);
      for (const cell of row.cells) bytes += CELL_OVERHEAD_BYTES + getCellText(cell).length;
    }
    if ((batch.at(-1)?.index ?? 0) > range.bottom) break;
  }
  const top = (rows.at(-1)?.index ?? Infinity) + 1;
  return {
    grid: new Grid(rows),
    unread: top <= bottom ? { top, left: range.left, bottom, right } : undefined,
  };
}
