/** SAX handlers for the two large parts of an xlsx file: the shared strings and a worksheet. */
import { formatValue } from "../../errors.ts";
import { parseColumnIndex, parseRange, type Range } from "../a1.ts";
import type { Cell, FormulaKind, GridRow } from "../grid.ts";
import { toCorruptFileError } from "./errors.ts";
import { recordFormula } from "./formulas.ts";
import { resolveSuperscripts, SUPERSCRIPT_END, SUPERSCRIPT_START } from "./superscripts.ts";
import type { Attributes, XmlHandler } from "./archive.ts";
import type { NumberReader } from "./number_formats.ts";

export interface CellStyle {
  format?: string;
  read?: NumberReader;
}

export interface Lookups {
  strings: string[];
  styles: CellStyle[];
}

const LAST_COLUMN = 16_383;
/** Programs other than spreadsheets write more than Excel's 1,048,576 rows. */
const LAST_ROW = 2 ** 31 - 1;
const PLAIN: CellStyle = {};

/** Collects the text of one `<v>`, or of the `<t>` of each run without phonetic hints. */
export class TextCollector {
  #isSuperscript = false;
  #collected = "";
  #inValue = false;
  #inPhonetics = false;

  /** Superscript runs are delimited only if `attributes` is given. */
  open(name: string, attributes?: () => Attributes): void {
    if (name === "v" || name === "t") this.#inValue = !this.#inPhonetics;
    else if (name === "rPh") this.#inPhonetics = true;
    else if (name === "vertAlign") this.#isSuperscript = attributes?.().val === "superscript";
    else if (name === "is") this.#collected = ""; // Some writers put the text in a <v> as well.
  }

  close(name: string): void {
    this.#inValue = false;
    if (name === "rPh") this.#inPhonetics = false;
    else if (name === "r") this.#isSuperscript = false;
  }

  text(text: string): void {
    if (this.#inValue) {
      this.#collected += this.#isSuperscript ? SUPERSCRIPT_START + text + SUPERSCRIPT_END : text;
    }
  }

  take(): string {
    const text = this.#collected;
    this.#collected = "";
    if (!text.includes("_x")) return text;
    return text.replace(/_x([\da-fA-F]{4})_/g, (_escape, code) => String.fromCharCode(parseInt(code, 16)));
  }
}

export class SharedStrings extends TextCollector implements XmlHandler {
  readonly strings: string[] = [];

  override close(name: string): void {
    super.close(name);
    if (name === "si") this.strings.push(this.take());
  }
}

export class SheetReader implements XmlHandler {
  readonly merges: Range[] = [];
  readonly hyperlinks: Attributes[] = [];
  declared: Range | undefined;
  freezesFirstRow = false;
  readonly #rows: GridRow[] = [];
  readonly #value = new TextCollector();
  #row: GridRow = { index: -1, cells: [] };
  #formats: (string | undefined)[] = [];
  #formatsAbove: GridRow["formats"];
  #column = -1;
  #cell: Attributes = {};
  #formula: Attributes | undefined;
  #formulaText = "";
  #inFormula = false;
  /** By shared index. Only the first cell of a shared formula has its text. */
  readonly #sharedFormulas = new Map<string | undefined, FormulaKind | undefined>();

  constructor(private readonly lookups: Lookups) {}

  /** Returns the rows that were completed since the last call. */
  takeRows(): GridRow[] {
    return this.#rows.splice(0).sort((a, b) => a.index - b.index);
  }

  open(name: string, attributes: () => Attributes): void {
    if (name === "c") {
      this.#cell = attributes();
      this.#column = this.#cell.r ? parseColumnIndex(this.#cell.r) : this.#column + 1;
      this.#formula = undefined;
    } else if (name === "row") {
      const index = (Number(attributes().r) || this.#row.index + 2) - 1;
      if (!Number.isInteger(index) || index < 0 || index > LAST_ROW) {
        throw new Error(`row ${index + 1} is outside the worksheet`);
      }
      this.#row = { index, cells: [] };
      this.#column = -1;
    } else if (name === "f") [this.#formula, this.#formulaText, this.#inFormula] = [attributes(), "", true];
    else if (name === "hyperlink") this.hyperlinks.push(attributes());
    else if (name === "mergeCell") this.merges.push(parseReference(attributes().ref));
    else if (name === "dimension") this.declared = parseDeclaredRange(attributes().ref);
    else if (name === "pane") this.freezesFirstRow = Number(attributes().ySplit) === 1;
    else this.#value.open(name, attributes);
  }

  text(text: string): void {
    if (this.#inFormula) this.#formulaText += text;
    else this.#value.text(text);
  }

  close(name: string): void {
    if (name === "c") this.#closeCell();
    else if (name === "f") this.#inFormula = false;
    else if (name !== "row") this.#value.close(name);
    else if (this.#row.cells.length > 0) {
      this.#rows.push(this.#row);
      this.#formatsAbove = this.#formats;
    }
  }

  #closeCell(): void {
    const style = this.lookups.styles[Number(this.#cell.s ?? 0)] ?? PLAIN;
    const cell = this.#readCell(this.#value.take(), style);
    if (this.#formula) this.#recordFormula(this.#formula);
    if (cell === "") return;
    const column = this.#column;
    if (column < 0 || column > LAST_COLUMN) {
      throw new Error(`the cell ${this.#cell.r} is outside the worksheet`);
    }
    this.#row.cells[column] = typeof cell === "string" ? resolveSuperscripts(cell, this.#row, column) : cell;
    // Most rows are formatted like the one above, and share its array.
    if (this.#formats[column] !== style.format) {
      if (this.#formats === this.#formatsAbove) this.#formats = this.#formats.slice();
      this.#formats[column] = style.format;
    }
    this.#row.formats = this.#formats;
  }

  #recordFormula({ si }: Attributes): void {
    if (this.#formulaText === "") {
      (this.#row.formulas ??= [])[this.#column] = this.#sharedFormulas.get(si) ?? "other";
    } else this.#sharedFormulas.set(si, recordFormula(this.#row, this.#column, this.#formulaText));
  }

  #readCell(text: string, style: CellStyle): Cell {
    const type = this.#cell.t;
    if (text === "") {
      const uncomputed = this.#formula && type !== "str";
      return uncomputed ? { kind: "error", text: "#FORMULA_NOT_CALCULATED" } : "";
    }
    switch (type) {
      case "s":
        return this.lookups.strings[Number(text)] ?? throwMissingString(text);
      case "str":
      case "inlineStr":
        return text;
      case "b":
        return text === "1" || text === "true";
      case "e":
        return { kind: "error", text };
      case "d":
        return { kind: text.includes("-") ? "date" : "time", text: text.replace(/T00:00:00(\.0+)?Z?$/, "") };
      default:
        return readNumber(text, style);
    }
  }
}

function parseDeclaredRange(ref = ""): Range | undefined {
  return /^[A-Z]{1,3}[1-9]\d{0,6}(?::[A-Z]{1,3}[1-9]\d{0,6})?$/.test(ref) ? parseRange(ref) : undefined;
}

/** Parses the `ref` of a merged range, a link or a comment. Whole rows and columns end at the worksheet's edge. */
export function parseReference(ref = ""): Range {
  try {
    const range = parseRange(ref);
    return { ...range, bottom: Math.min(range.bottom, LAST_ROW), right: Math.min(range.right, LAST_COLUMN) };
  } catch {
    throw toCorruptFileError(`${formatValue(ref)} is not a range of cells`);
  }
}

function readNumber(text: string, { read }: CellStyle): Cell {
  const value = Number(text);
  // Only a program other than a spreadsheet writes an integer that a double would round.
  const rounded = !Number.isSafeInteger(value) && text.length > 15 && /^-?\d+$/.test(text);
  if (!Number.isFinite(value) || rounded) return text;
  return read ? read(value) : value;
}

function throwMissingString(index: string): never {
  throw new Error(`shared string ${index} is missing`);
}
