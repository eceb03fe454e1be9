import { formatValue, formatValueList, KardexError } from "../errors.ts";
import type { Grid, GridRow } from "./grid.ts";

export type FileFormat = "csv" | "json" | "xlsx" | "xls" | "ods" | "html";

/** A path that `FileAccess` has already checked, or inline text. */
export type FileSource = PathSource | { text: string };

export interface PathSource {
  path: string;
  /** The content, if it was read earlier. Then `path` only gives the file its name. */
  bytes?: Uint8Array;
}

export interface ReadOptions {
  /** The encoding of a text file, as a `TextDecoder` label. Detected if absent. */
  encoding?: string;
  signal?: AbortSignal;
  /** Called with the fraction of a worksheet that has been read, from 0 to 1. */
  onProgress?: (fraction: number) => void;
}

export interface Worksheet {
  /** For a text file, the file's name without its extension. */
  name: string;
  hidden: boolean;
  /** Parses the worksheet. The result is not cached. */
  read(): Promise<Grid>;
  /** Yields the rows in batches, in constant memory. Defined for text files and large xlsx files. */
  stream?(): AsyncIterable<GridRow[]>;
  /** Returns a grid with the worksheet's merged ranges and no rows, to go with `stream`. */
  layout?(): Promise<Grid>;
}

export interface Workbook {
  format: FileFormat;
  /** In the file's order, hidden ones too. A text file has one. */
  worksheets: Worksheet[];
  /** The encoding with which a text file was decoded. */
  encoding?: string;
  delimiter?: string;
  /** Whether NUL characters have been removed from the text that was read so far. */
  hasRemovedNuls?(): boolean;
  /** The first row is known to be the header, and every other row a record, as in JSON objects. */
  hasOnlyRecords?: boolean;
  /** The fields of a JSON document that lie outside its tables. */
  ignoredFields?: string[];
  /** The text consists of sentences rather than records. */
  isProse?: boolean;
  /** Date serials count from 1904. */
  date1904?: boolean;
}

/** Returns the worksheet called `name`. An exact match is preferred to one that ignores case and whitespace. */
export function findWorksheet({ worksheets }: Workbook, name: string): Worksheet {
  const normalizeName = (text: string): string => text.trim().replace(/\s+/g, " ").toLowerCase();
  const found = worksheets.find((worksheet) => worksheet.name === name) ??
    worksheets.find((worksheet) => normalizeName(worksheet.name) === normalizeName(name));
  if (found) return found;
  const names = worksheets.map((worksheet) => worksheet.name);
  throw new KardexError(
    "not_found",
    `There is no worksheet ${formatValue(name)}. Worksheets: ${formatValueList(names)}.`,
    { reason: "worksheet_not_found", suggestions: names },
  );
}
