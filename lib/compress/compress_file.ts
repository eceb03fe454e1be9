import { readFile } from "node:fs/promises";
import { formatValue, getErrorMessage } from "../errors.ts";
import { formatRange, parseRange } from "../tabular/a1.ts";
import { getJsonSize, MAX_RESPONSE_BYTES } from "../response_size.ts";
import { readCharts } from "./charts.ts";
import { type CompressedGrid, compressGrid, type CompressOptions } from "./compress_grid.ts";
import { openWorksheet } from "./open_worksheet.ts";

export interface CompressRequest extends Pick<CompressOptions, "encoding" | "prune" | "maxBytes"> {
  worksheet?: string;
  range?: string;
  signal?: AbortSignal;
}

export interface CompressedWorksheet extends CompressedGrid {
  worksheet: string;
  other_worksheets: string[];
}

/** The response size limit, minus the envelope and the longest `omitted` report. */
export const PAGE_BYTES = MAX_RESPONSE_BYTES - 1500;
const MAX_LISTED_WORKSHEETS = 200;

/** Encodes one worksheet of the file at `path` as text. The caller must have checked access to `path`. */
export async function compressFile(
  path: string,
  request: CompressRequest = {},
): Promise<CompressedWorksheet> {
  const range = request.range === undefined ? undefined : parseRange(request.range);
  const { format, name, grid, unread, others, warnings } = await openWorksheet(path, { ...request, range });
  const charts = format !== "xlsx"
    ? []
    : await readCharts(await readFile(path), name, grid).catch((error) => {
      warnings.push(
        `The workbook's charts could not be read, and are not described: ${getErrorMessage(error)}`,
      );
      return [];
    });
  const names = { worksheet: name, other_worksheets: others.slice(0, MAX_LISTED_WORKSHEETS) };
  const { encoding, prune, maxBytes: byteLimit = Infinity } = request;
  const maxBytes = byteLimit - getJsonSize([names, warnings]);
  const result = compressGrid(grid, { encoding, prune, maxBytes, range, charts });
  if (unread) {
    const top = result.next_range ? parseRange(result.next_range).top : unread.top;
    result.next_range = formatRange({ ...unread, top });
  }
  if (result.range === null) {
    const subject = range
      ? `The range ${formatValue(request.range)} of ${formatValue(name)}`
      : `The worksheet ${formatValue(name)}`;
    warnings.push(`${subject} has no cells.`);
  }
  return { ...result, ...names, warnings: [...warnings, ...result.warnings] };
}
