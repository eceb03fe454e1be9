/** Reads delimited text. */
import { KardexError } from "../../errors.ts";
import { getCellKind } from "../detection/cells.ts";
import { hasRecordsMarker } from "../record_markers.ts";
import type { GridRow } from "../grid.ts";
import type { Workbook } from "../workbook.ts";
import { detectAlignedWidth, splitAligned } from "./aligned.ts";
import { parseDelimited, type ParsedRecords } from "./delimited_fields.ts";
import { isProse } from "./prose.ts";
import { MAX_ROW_CHARACTERS } from "./errors.ts";
import { createStreamedWorksheet, type TextFile } from "./text.ts";

/** On a tie the earlier delimiter wins, since commas are the likeliest to occur inside values, as in "1,5;2,5". */
const DELIMITERS = ["\t", ";", ",", "|"];
/** Excel's declaration of a file's delimiter. */
const DECLARATION = /^"?sep=(.)"?[\r\n]/i;
/** The delimiter with which a file of one column is parsed. */
const UNIT_SEPARATOR = "\x1f";
const EXPORT_DELIMITERS = [",", "\t"];
const TEXT_FORMULA = /^="([^"]*)"$/;
/** A Unicode noncharacter that replaces an escaped backslash until its record is complete. */
const ESCAPED_BACKSLASH = "\uFDD2";
const SAMPLE_ROWS = 200;

/** Parses the complete records of `text`. `isLast` means that no text follows. */
type TextParser = (text: string, isLast: boolean) => ParsedRecords;

export function openCsv(file: TextFile): Workbook {
  const { head, encoding } = file;
  const declared = DECLARATION.exec(head)?.[1];
  const headLines = head.slice(0, findLastLineEnd(head));
  const marked = EXPORT_DELIMITERS.find((delimiter) =>
    hasRecordsMarker(head, parseDelimited(headLines, delimiter, SAMPLE_ROWS).records, delimiter)
  );
  const delimiter = marked ?? declared ?? detectDelimiter(head);
  const width = delimiter === UNIT_SEPARATOR ? detectAlignedWidth(head) : undefined;
  const parse: TextParser = width ? (text) => parseAligned(text, width) : createParser(delimiter);
  return {
    format: "csv",
    delimiter,
    encoding,
    worksheets: [createStreamedWorksheet(file, () => readRows(file, parse, declared ? 1 : 0))],
    hasOnlyRecords: marked !== undefined,
    isProse: !width && isProse(head),
  };
}

async function* readRows(
  file: TextFile,
  parse: TextParser,
  firstRow: number,
): AsyncIterable<GridRow[]> {
  let index = 0;
  /** The text that has not been parsed. Joining it gives a flat string, which is faster to scan than a concatenation. */
  let pending: string[] = [];
  let [pendingLength, carriedLength] = [0, 0];

  /** Parses the pending text and `lines`, which end with a line end. */
  function parseLines(lines: string, isLast: boolean): GridRow[] {
    const text = [...pending, lines].join("");
    const { records, rest, malformedIndex } = parse(text, isLast);
    const hasTextFormulas = text.includes('="');
    if (malformedIndex !== undefined) throw createUnclosedQuoteError(index + malformedIndex);
    [pending, pendingLength, carriedLength] = [[rest], rest.length, rest.length];
    const rows: GridRow[] = [];
    for (const record of records) {
      const fieldCount = record.length;
      const cells = clearEmptyFields(record);
      if (cells.length > 0 && index >= firstRow) {
        rows.push({ index, cells, fieldCount });
        if (hasTextFormulas) unwrapTextFormulas(rows.at(-1)!);
      }
      index++;
    }
    return rows;
  }

  for await (const chunk of file.chunks()) {
    // Reparse an incomplete record only when its text has doubled, so that the total time is linear.
    const end = pendingLength + chunk.length < 2 * carriedLength ? 0 : findLastLineEnd(chunk);
    if (end > 0) yield parseLines(chunk.slice(0, end), false);
    pending.push(chunk.slice(end));
    pendingLength += chunk.length - end;
    if (carriedLength > MAX_ROW_CHARACTERS || pendingLength > 2 * MAX_ROW_CHARACTERS) {
      throw createUnclosedQuoteError(index, ", or the row is longer than 32 MB");
    }
  }
  const last = parseLines("\n", true);
  if (pendingLength > 0) throw createUnclosedQuoteError(index);
  yield last;
}

/** Returns the offset after the last line end in `text`. A final CR is ignored, since it may be half of a CRLF. */
function findLastLineEnd(text: string): number {
  return text.lastIndexOf("\n") + 1 || text.slice(0, -1).lastIndexOf("\r") + 1;
}

function clearEmptyFields(record: (string | undefined)[]): (string | undefined)[] {
  while (record.length > 0 && record[record.length - 1]!.length === 0) record.pop();
  for (let column = 0; column < record.length; column++) {
    if (record[column]!.length === 0) record[column] = undefined;
  }
  return record;
}

/** Replaces each field of `row` such as `="007"`, which tells Excel that it is text, by its text with a text format. */
function unwrapTextFormulas(row: GridRow): void {
  row.cells.forEach((cell, column) => {
    const text = typeof cell === "string" && cell[0] === "=" ? TEXT_FORMULA.exec(cell)?.[1] : undefined;
    if (text === undefined) return;
    row.cells[column] = text || undefined;
    (row.formats ??= [])[column] = "@";
  });
}

/** Returns a parser that switches to backslash escapes at the first text that is well-formed only with them. */
function createParser(delimiter: string, maxRecords?: number): TextParser {
  let usesBackslashes = false;
  return (text, isLast) => {
    if (!usesBackslashes && text.includes('\\"')) {
      const isWellFormed = (candidate: string): boolean => {
        const { hasStrayQuotes, rest } = parseDelimited(candidate, delimiter);
        return !hasStrayQuotes && !(isLast && rest !== "");
      };
      usesBackslashes = !isWellFormed(text) && isWellFormed(rewriteBackslashes(text));
    }
    if (!usesBackslashes) return parseDelimited(text, delimiter, maxRecords);
    const parsed = parseDelimited(rewriteBackslashes(text), delimiter, maxRecords);
    return {
      ...parsed,
      records: parsed.records.map((record) =>
        record.map((field) => field.replaceAll(ESCAPED_BACKSLASH, "\\"))
      ),
    };
  };
}

/** Rewrites `\"` in the quoted fields of `text` as `""`. It is idempotent, since an incomplete record is parsed again. */
function rewriteBackslashes(text: string): string {
  return text.replace(
    /"[^"\\]*(?:\\[^][^"\\]*)*"?/g,
    (field) => field.replace(/\\(["\\])/g, (_, escaped) => escaped === '"' ? '""' : ESCAPED_BACKSLASH),
  );
}

function createUnclosedQuoteError(index: number, otherwise = ""): KardexError {
  return new KardexError(
    "validation",
    `Row ${index + 1} has an unclosed quote${otherwise}. ` +
      "Close it, and double any quote inside a quoted value.",
    { reason: "unclosed_quote" },
  );
}

function parseAligned(text: string, width: number): ParsedRecords {
  const lines = text.split(/\r\n?|\n/);
  const rest = lines.pop()!;
  return { records: lines.map((line) => splitAligned(line, width)), rest };
}

function detectDelimiter(head: string): string {
  let best = { delimiter: UNIT_SEPARATOR, score: 0 };
  for (const delimiter of DELIMITERS) {
    const { records } = createParser(delimiter, SAMPLE_ROWS)(`${head}\n`, false);
    const score = scoreSplit(records.filter((record) => record.join("").trim() !== ""), delimiter);
    if (score > best.score) best = { delimiter, score };
  }
  return best.delimiter;
}

/**
 * Scores `delimiter` by how many `records` have the same field count. Returns 0 if the file seems to have one column.
 */
function scoreSplit(records: string[][], delimiter: string): number {
  const first = records.findIndex((record) => record.length > 1);
  if (first < 0) return 0;
  const split = records.filter((record) => record.length > 1);
  if (first > 0 && isOneColumn(records, first, delimiter)) return 0;

  const counts = new Map<number, number>();
  for (const record of split) {
    // A quote next to another delimiter means that the record was split at the wrong character.
    const weight = record.some((field) => /^[^"]*[\t;,|]"|"[\t;,|]"/.test(field)) ? 0.5 : 1;
    counts.set(record.length, (counts.get(record.length) ?? 0) + weight);
  }
  // The bonus breaks a tie in favour of the delimiter that gives more fields.
  const fieldBonus = (fields: number): number =>
    delimiter === "," && hasDecimalCommas(split) ? 0 : 1 - 1 / fields;
  return Math.max(...[...counts].map(([fields, count]) => count + fieldBonus(fields) / 2));
}

function hasDecimalCommas(split: string[][]): boolean {
  return split.every((record) => record.slice(1).every((field) => /^\d/.test(field)));
}

/** Whether the delimiters below a header that has none are part of the values: they are rare, or decimal commas. */
function isOneColumn(allRecords: string[][], firstSplitIndex: number, delimiter: string): boolean {
  if (delimiter === "\t") return false;
  const records = allRecords.slice(firstSplitIndex);
  const split = records.filter((record) => record.length > 1);
  // The lines above would be the preamble of a table that has no record, or only one of text.
  const hasValues = split.flat().some((field) => getCellKind(field) !== "text");
  if (split.length === 1 ? firstSplitIndex > 1 : split.length === 2 && firstSplitIndex > 3 && !hasValues) {
    return true;
  }
  if (split.length * 2 < records.length && split.length < 3) return true;
  if (split.length * 5 < records.length) return true;
  return delimiter === "," && split.every((record) => isNumber(record.join(",")));
}

function isNumber(text: string): boolean {
  return getCellKind(text) === "number";
}
