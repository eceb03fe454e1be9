/**
 * The markers with which an exported file tells import that every row below the first is a record, even one that
 * looks like a total. Other programs ignore them, and drop them when they save the file.
 */

const RECORDS_COMMENT = "kardex: every row below the first is a record";

/** Includes every common delimiter, so that a reader which guesses the delimiter is not misled. */
const NEEDS_QUOTES = /[",;|\t\r\n]|^\s|\s$/;
/** Some CSV writers quote any field with a space, so only a single word can carry the marker. */
const MARKABLE_LABEL = /^[\p{L}_][^\s",;|]*$/u;

/** Returns the zip comment of an exported workbook. `checksum` is the sum of the CRC-32 values of its entries. */
export function formatWorkbookComment(checksum: number): string {
  return `${RECORDS_COMMENT} (${checksum.toString(16)})`;
}

/** Whether a workbook is an export that no program has changed. Release 0.1 wrote the comment without a checksum. */
export function isUnmodifiedExport({ comment, checksum }: { comment: string; checksum: number }): boolean {
  return comment === formatWorkbookComment(checksum) || comment === RECORDS_COMMENT;
}

/** Returns `text` as a CSV field, quoted only if necessary. */
export function quoteField(text: string): string {
  return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Returns the header line of `labels`. With `isMarked`, the last one-word label has quotes that it does not need. */
export function formatHeaderLine(labels: readonly string[], delimiter: string, isMarked: boolean): string {
  const markedIndex = isMarked ? labels.findLastIndex((label) => MARKABLE_LABEL.test(label)) : -1;
  const fields = labels.map((label, index) => index === markedIndex ? `"${label}"` : quoteField(label));
  return `${fields.join(delimiter)}\n`;
}

/** Whether `head`, which parses to `records`, has a marked header and otherwise is exactly what export writes. */
export function hasRecordsMarker(head: string, [labels, ...records]: string[][], delimiter: string): boolean {
  if (!labels?.some((label) => MARKABLE_LABEL.test(label))) return false;
  const lines = records.map((record) => `${record.map(quoteField).join(delimiter) || '""'}\n`);
  return records.every((record) => record.length === labels.length) &&
    head.startsWith(formatHeaderLine(labels, delimiter, true) + lines.join(""));
}
