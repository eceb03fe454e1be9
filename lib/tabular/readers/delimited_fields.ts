/**
 * Splits delimited text into fields. Beyond RFC 4180, it accepts what programs and people write: mixed line ends,
 * spaces around a quoted field, and fields such as `"Big" Al` and `="1,200.50"`.
 */

export interface ParsedRecords {
  records: string[][];
  /** The text of an incomplete last record. */
  rest: string;
  /** The index of the first record that has an unclosed quote. */
  malformedIndex?: number;
  /** Whether a field starts with a quote that does not enclose all of it. */
  hasStrayQuotes?: boolean;
}

const [TAB, LF, CR, SPACE, QUOTE, EQUALS, BYTE_ORDER_MARK] = [9, 10, 13, 32, 34, 61, 0xfeff];

/** Parses up to `maxRecords` complete records of `text`, which must be empty or end with a line end. */
export function parseDelimited(
  text: string,
  delimiter: string,
  maxRecords: number = Infinity,
): ParsedRecords {
  const parsed: ParsedRecords = { records: [], rest: "" };
  const { records } = parsed;
  const delimiterCode = delimiter.charCodeAt(0);
  const isFieldEnd = (code: number): boolean => code === delimiterCode || code === LF || code === CR;
  const isPadding = (code: number): boolean => (code === SPACE || code === TAB) && code !== delimiterCode;
  const ends = `${RegExp.escape(delimiter)}\\r\\n`;
  const textFormula = new RegExp(`="[^"\\r\\n]*"(?=[${ends}])`, "y");
  const partlyQuoted = new RegExp(`(?:"[^"\\r\\n]*"[^"${ends}]*)+(?=[${ends}])`, "y");
  let nextDelimiter = -1, nextLf = -1, nextCr = -1;

  for (let index = 0, fieldCount = 0; index < text.length && records.length < maxRecords;) {
    const recordStart = index;
    // Concatenated files each start with one.
    if (text.charCodeAt(index) === BYTE_ORDER_MARK) index++;
    // Most records have as many fields as the one before.
    const record = new Array<string>(fieldCount);
    let code: number;
    fieldCount = 0;
    do {
      const start = index;
      let field: string | undefined;
      code = text.charCodeAt(index);
      while (code === SPACE && code !== delimiterCode) code = text.charCodeAt(++index);
      if (code === QUOTE) {
        const firstQuote = text.indexOf('"', index + 1);
        let closing = firstQuote;
        while (closing >= 0 && text.charCodeAt(closing + 1) === QUOTE) {
          closing = text.indexOf('"', closing + 2);
        }
        if (closing < 0) return { ...parsed, rest: text.slice(recordStart) };
        let end = closing + 1;
        while (isPadding(text.charCodeAt(end))) end++;
        if (isFieldEnd(text.charCodeAt(end))) {
          field = text.substring(index + 1, closing);
          if (closing > firstQuote) field = field.replaceAll('""', '"');
          index = end;
        } else if (index === start) {
          parsed.hasStrayQuotes = true;
          field = matchAt(partlyQuoted, text, start);
          if (field === undefined) parsed.malformedIndex ??= records.length;
          index += field?.length ?? 0;
          if (field?.endsWith('"')) field = field.slice(1, -1);
        }
      } else if (code === EQUALS) {
        index += matchAt(textFormula, text, index)?.length ?? 0;
      }
      if (field === undefined) {
        if (nextDelimiter < index) nextDelimiter = findOrEnd(text, delimiter, index);
        if (nextLf < index) nextLf = findOrEnd(text, "\n", index);
        if (nextCr < index) nextCr = findOrEnd(text, "\r", index);
        index = Math.min(nextDelimiter, nextLf, nextCr);
      }
      code = text.charCodeAt(index);
      record[fieldCount++] = field ?? text.substring(start, index);
      index++;
    } while (code === delimiterCode);
    if (code === CR && index < text.length && text.charCodeAt(index) === LF) index++;
    if (record.length > fieldCount) record.length = fieldCount;
    records.push(record);
  }
  return parsed;
}

function findOrEnd(text: string, character: string, start: number): number {
  const index = text.indexOf(character, start);
  return index < 0 ? text.length : index;
}

function matchAt(stickyPattern: RegExp, text: string, index: number): string | undefined {
  stickyPattern.lastIndex = index;
  return stickyPattern.exec(text)?.[0];
}
