/** Converts the workbooks that SheetJS parses to grid rows. */
import { Buffer } from "node:buffer";
import { type CellObject, CFB, read, type WorkBook, type WorkSheet } from "@e965/xlsx";
import { getErrorMessage } from "../../errors.ts";
import type { Range } from "../a1.ts";
import type { Cell, GridRow } from "../grid.ts";
import type { FileFormat } from "../workbook.ts";
import { BOOLEAN_CONSTANT, recordFormula } from "./formulas.ts";
import { resolveSuperscripts, SUPERSCRIPT_END, SUPERSCRIPT_START } from "./superscripts.ts";
import { createNumberReader, type NumberReader } from "./number_formats.ts";
import { createPasswordError, toCorruptFileError } from "./errors.ts";
import { readXlsRecords } from "./xls_streams.ts";
import { readSuperscripts, type SuperscriptMarker } from "./xls_superscripts.ts";

/** The other formats are zip files. */
const COMPOUND_FILE_START = 0xd0;
/** Indexed by the error codes of the binary formats. */
const ERRORS: Record<number, string> = {
  0x00: "#NULL!",
  0x07: "#DIV/0!",
  0x0f: "#VALUE!",
  0x17: "#REF!",
  0x1d: "#NAME?",
  0x24: "#NUM!",
};

/** Plain data, so that a Worker can post it. */
export interface ParsedSheet {
  name: string;
  hidden: boolean;
  date1904: boolean;
  rows: GridRow[];
  merges: Range[];
}

/** Blocks until the whole file is parsed. */
export function parseSheets(bytes: Uint8Array, format: FileFormat): ParsedSheet[] {
  let book: WorkBook;
  let markSuperscripts: SuperscriptMarker;
  try {
    markSuperscripts = readSuperscripts(bytes[0] === COMPOUND_FILE_START ? readXlsRecords(bytes) : []);
    book = parseWorkbook(bytes, format);
  } catch (error) {
    throw /password|encrypt/i.test(getErrorMessage(error))
      ? createPasswordError()
      : toCorruptFileError(error);
  }
  const date1904 = Boolean(book.Workbook?.WBProps?.date1904);
  return book.SheetNames.map((name, position) => ({
    name,
    hidden: Boolean(book.Workbook?.Sheets?.[position]?.Hidden),
    date1904,
    ...readSheetContent(book.Sheets[name] ?? {}, date1904, markSuperscripts),
  }));
}

function parseWorkbook(bytes: Uint8Array, format: FileFormat): WorkBook {
  const options = {
    dense: true,
    cellNF: true,
    cellText: false,
    cellHTML: false,
    cellFormula: true,
    UTC: true,
  };
  if (format !== "ods") return read(bytes, options);
  const zip = CFB.read(bytes, { type: "buffer" });
  const entry = CFB.find(zip, "/content.xml");
  entry.content = Buffer.from(rewriteOdsContent(Buffer.from(entry.content).toString()));
  return read(CFB.write(zip, { fileType: "zip", type: "buffer" }), options);
}

/** Works around two omissions of SheetJS: it skips a cell that has a value but no text, and it drops superscripts. */
function rewriteOdsContent(xml: string): string {
  const raisedStyles = new Set(
    xml.matchAll(/<style:style [^<>]*?style:name="([^"]+)"[^<>]*>\s*<[^<>]*text-position="(?:super|[1-9])/g)
      .map(([, name]) => name),
  );
  return xml
    .replace(/<(table:table-cell)(?=[^<>]*office:value-type=)([^<>]*)\/>/g, "<$1$2></$1>")
    .replace(
      /<text:span text:style-name="([^"]+)">([^<]*)<\/text:span>/g,
      (span, style, text) => raisedStyles.has(style) ? SUPERSCRIPT_START + text + SUPERSCRIPT_END : span,
    );
}

/** Iterates over the existing rows of `sheet`. Its declared range may be the whole grid, so it is not used. */
function readSheetContent(
  sheet: WorkSheet,
  date1904: boolean,
  markSuperscripts: SuperscriptMarker,
): Pick<ParsedSheet, "rows" | "merges"> {
  const readers = new Map<string, NumberReader | undefined>();
  function toCell({ t: type, v: value, z: format, f: formula = "" }: CellObject): Cell | undefined {
    if (BOOLEAN_CONSTANT.test(formula)) return formula === "TRUE()";
    if (type === "e") return { kind: "error", text: ERRORS[value as number] ?? "#N/A" };
    if (value instanceof Date) return { kind: "date", text: value.toISOString() };
    if (typeof value !== "number" || typeof format !== "string") return value === "" ? undefined : value;
    if (!readers.has(format)) readers.set(format, createNumberReader(format, date1904));
    return readers.get(format)?.(value) ?? value;
  }

  const rows: GridRow[] = [];
  (sheet["!data"] as CellObject[][] | undefined)?.forEach((row, index) => {
    const cells: Cell[] = [];
    const formats: string[] = [];
    const gridRow: GridRow = { index, cells, formats };
    row?.forEach((source, column) => {
      const comment = source?.c?.map(({ t: text }) => text).join("\n").replaceAll("\0", "").trim();
      if (comment) (gridRow.annotations ??= []).push({ kind: "comment", column, text: comment });
      const cell = source ? toCell(source) : undefined;
      if (cell === undefined || cell === null) return;
      cells[column] = typeof cell === "string"
        ? resolveSuperscripts(markSuperscripts(cell, index, column), gridRow, column)
        : cell;
      if (source.f) recordFormula(gridRow, column, source.f);
      // A target that starts with "#" is a cell of the same workbook.
      if (/^[^#]/.test(source.l?.Target ?? "")) {
        (gridRow.annotations ??= []).push({ kind: "link", column, text: source.l!.Target });
      }
      if (typeof source.z === "string" && source.z !== "General") formats[column] = source.z;
    });
    if (cells.length > 0) rows.push(gridRow);
  });
  const merges = (sheet["!merges"] ?? []).map(({ s, e }) => ({
    top: s.r,
    left: s.c,
    bottom: e.r,
    right: e.c,
  }));
  return { rows, merges };
}
