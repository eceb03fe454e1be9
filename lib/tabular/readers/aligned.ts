/** Whitespace-delimited tables of numbers, as instruments and statistics programs write them. */
import { getCellKind, isNumericHeader } from "../detection/cells.ts";

const FIELD = /"[^"]*"(?!\S)|\S+/g;
const SAMPLE_LINES = 200;

/** Returns the field count if `head` is a header followed by numeric rows of equal length, and otherwise undefined. */
export function detectAlignedWidth(head: string): number | undefined {
  const lines = head.split(/\r\n?|\n/, SAMPLE_LINES).map(splitFields).filter(({ length }) => length > 0);
  const first = lines.findIndex((fields, index) =>
    isNumericRow(fields) && fields.length === lines[index + 1]?.length
  );
  const records = lines.slice(first);
  if (first < 1 || records.length < 2) return undefined;

  const width = records[0].length;
  const uniformRows = records.filter((fields) => fields.length === width && isNumericRow(fields));
  const isHeader = (fields: string[]): boolean =>
    stripCommentPrefix(fields).length === width && !isNumericRow(fields);
  const isOneValue = (fields: string[]): boolean =>
    getCellKind(fields.join(" ")) !== "text" || /^[0+][\d-]+$/.test(fields[0]);
  const isTable = width > 1 && uniformRows.length > 0.8 * records.length && !uniformRows.every(isOneValue);
  return isTable && lines.slice(0, first).some(isHeader) ? width : undefined;
}

/** Splits `line` into `width` fields. A line with a different field count is a title or a note, and is not split. */
export function splitAligned(line: string, width: number): string[] {
  const fields = stripCommentPrefix(splitFields(line));
  return fields.length === width || (fields.length > width && isNumericRow(fields)) ? fields : [line.trim()];
}

function splitFields(line: string): string[] {
  return line.match(FIELD)?.map((field) => field.replace(/^"(.*)"$/, "$1")) ?? [];
}

/** The header may be the last line of a comment. */
function stripCommentPrefix(fields: string[]): string[] {
  return fields[0] === "#" ? fields.slice(1) : fields;
}

function isNumericRow(fields: string[]): boolean {
  const kinds = fields.map(getCellKind);
  return kinds.includes("number") && !isNumericHeader({ index: 0, cells: fields }) &&
    kinds.filter((kind) => kind === "text").length * 2 < kinds.length;
}
