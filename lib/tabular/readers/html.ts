/** Reads the tables of an HTML page, which many banks offer as an ".xls" download. */
import { type Handler, Parser } from "htmlparser2";
import type { Range } from "../a1.ts";
import { Grid, type GridRow } from "../grid.ts";
import type { Workbook } from "../workbook.ts";
import { assertSize, createUnsupportedFormatError, MAX_DOCUMENT_BYTES } from "./errors.ts";
import { resolveSuperscripts, SUPERSCRIPT_END, SUPERSCRIPT_START } from "./superscripts.ts";
import type { TextFile } from "./text.ts";

/** The HTML standard's limit. */
const MAX_COLUMN_SPAN = 1000;
/** LibreOffice writes a cell's note as a hidden `comment` element. */
const INVISIBLE_ELEMENTS = new Set(["script", "style", "title", "template", "select", "comment"]);
const LINE_ELEMENTS = /^(?:br|p|div|li|caption|h[1-6])$/;
/** Separates the lines of a cell while the other whitespace is collapsed. */
const LINE_BREAK = "\u2028";

/** Returns one worksheet, with a blank row between tables. Each line of text outside the tables is a row of one cell. */
export async function openHtml(file: TextFile): Promise<Workbook> {
  assertSize(file.size, MAX_DOCUMENT_BYTES, "an HTML file");
  const reader = new TableReader();
  const parser = new Parser(reader);
  for await (const chunk of file.chunks()) parser.write(chunk);
  parser.end();
  if (!reader.hasTable) throw createUnsupportedFormatError("HTML with no table in it");
  const grid = new Grid(reader.rows, reader.merges);
  return {
    format: "html",
    encoding: file.encoding,
    worksheets: [{ name: file.name, hidden: false, read: () => Promise.resolve(grid) }],
  };
}

class TableReader implements Partial<Handler> {
  readonly rows: GridRow[] = [];
  readonly merges: Range[] = [];
  hasTable = false;
  #row: GridRow = { index: 0, cells: [] };
  /** The column of the open cell, or of the next one. */
  #column = 0;
  /** The columns that the open cell spans, or 0 outside a cell. */
  #columnSpan = 0;
  /** By column, the merged range of a row above that may still cover it. */
  #rowSpans: Range[] = [];
  #text = "";
  #invisibleDepth = 0;

  onopentag(name: string, { colspan, rowspan, href }: Record<string, string | undefined>): void {
    if (INVISIBLE_ELEMENTS.has(name)) this.#invisibleDepth++;
    else if (name === "table") this.#separateTables();
    else if (name === "tr") this.#endLine();
    else if (name === "td" || name === "th") this.#openCell(parseSpan(colspan), parseSpan(rowspan));
    else if (name === "sup") this.#text += SUPERSCRIPT_START;
    else if (LINE_ELEMENTS.test(name)) this.#breakLine();
    else if (name === "a" && this.#columnSpan > 0 && /^(?:https?|mailto):/i.test(href ?? "")) {
      (this.#row.annotations ??= []).push({ kind: "link", column: this.#column, text: href! });
    }
  }

  ontext(text: string): void {
    if (this.#invisibleDepth === 0) this.#text += text;
  }

  onclosetag(name: string): void {
    if (INVISIBLE_ELEMENTS.has(name)) this.#invisibleDepth--;
    else if (name === "table") this.#separateTables();
    else if (name === "tr") this.#endRow();
    else if (name === "td" || name === "th") this.#closeCell();
    else if (name === "sup") this.#text += SUPERSCRIPT_END;
    else if (LINE_ELEMENTS.test(name)) this.#breakLine();
  }

  onend(): void {
    this.#endLine();
  }

  #openCell(columnSpan: number, rowSpan: number): void {
    this.#closeCell();
    this.hasTable = true;
    const top = this.#row.index;
    while (this.#rowSpans[this.#column]?.bottom >= top) this.#column++;
    this.#columnSpan = Math.min(columnSpan, MAX_COLUMN_SPAN);
    const range = {
      top,
      left: this.#column,
      bottom: top + rowSpan - 1,
      right: this.#column + this.#columnSpan - 1,
    };
    if (columnSpan > 1 || rowSpan > 1) this.merges.push(range);
    for (let column = range.left; rowSpan > 1 && column <= range.right; column++) {
      this.#rowSpans[column] = range;
    }
  }

  #closeCell(): void {
    const lines = this.#text.split(LINE_BREAK).map((line) => line.replace(/\s+/g, " ").trim()).filter(
      Boolean,
    );
    const text = resolveSuperscripts(lines.join("\n"), this.#row, this.#column);
    if (text !== "") this.#row.cells[this.#column] = text;
    this.#column += this.#columnSpan || Number(text !== "");
    [this.#text, this.#columnSpan] = ["", 0];
  }

  #breakLine(): void {
    if (this.#column > 0 || this.#columnSpan > 0) this.#text += LINE_BREAK;
    else this.#endLine();
  }

  /** Ends the current row, unless nothing has been read into it. */
  #endLine(): void {
    this.#closeCell();
    if (this.#column > 0) this.#endRow();
  }

  #endRow(): void {
    this.#closeCell();
    if (this.#row.cells.length > 0) this.rows.push({ ...this.#row, fieldCount: this.#column });
    [this.#row, this.#column] = [{ index: this.#row.index + 1, cells: [] }, 0];
  }

  #separateTables(): void {
    this.#endLine();
    for (const range of Object.values(this.#rowSpans)) {
      range.bottom = Math.min(range.bottom, this.#row.index - 1);
    }
    this.#rowSpans = [];
    this.#row.index = (this.rows.at(-1)?.index ?? -2) + 2;
  }
}

function parseSpan(attribute: string | undefined): number {
  return Math.max(1, parseInt(attribute ?? "") || 1);
}
