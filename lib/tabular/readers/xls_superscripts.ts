/** Finds the superscript runs in the strings of an xls file, whose formatting SheetJS drops. */
import { Buffer } from "node:buffer";
import { SUPERSCRIPT_END, SUPERSCRIPT_START } from "./superscripts.ts";
import type { XlsRecord } from "./xls_streams.ts";

/** Returns the `text` of the cell at `row` and `column`, with its superscript runs delimited. */
export type SuperscriptMarker = (text: string, row: number, column: number) => string;

const [FILE_PASS, FONT, CONTINUE, SHARED_STRINGS, STRING_CELL] = [0x2f, 0x31, 0x3c, 0xfc, 0xfd];
const FONT_ESCAPEMENT_OFFSET = 8;
const ESCAPEMENT_SUPERSCRIPT = 1;
/** The format skips this font index. */
const UNUSED_FONT_INDEX = 4;
/** The flags of a shared string. */
const [IS_UTF16, HAS_PHONETICS, HAS_RUNS] = [1, 4, 8];

/** Reads all of `records`. A cell is identified by its address and text, whichever worksheet it is in. */
export function readSuperscripts(records: Iterable<XlsRecord>): SuperscriptMarker {
  const isRaisedFont: boolean[] = [];
  const tableParts: Buffer[] = [];
  const markedCells = new Map<string, string>();
  let strings: Map<number, [plain: string, marked: string]> | undefined;
  let previousType = 0;
  for (const { type, body } of records) {
    // The records of an encrypted file cannot be read, and SheetJS reports it.
    if (type === FILE_PASS) break;
    if (type !== CONTINUE) previousType = type;
    if (previousType === SHARED_STRINGS) tableParts.push(body);
    else if (type === FONT) {
      if (isRaisedFont.length === UNUSED_FONT_INDEX) isRaisedFont.push(false);
      isRaisedFont.push(body[FONT_ESCAPEMENT_OFFSET] === ESCAPEMENT_SUPERSCRIPT);
    } else if (type === STRING_CELL && isRaisedFont.includes(true)) {
      const [plain, marked] =
        (strings ??= readRaisedStrings(tableParts, isRaisedFont)).get(body.readUInt32LE(6)) ?? [];
      if (marked) markedCells.set(`${body.readUInt16LE(0)},${body.readUInt16LE(2)},${plain}`, marked);
    }
  }
  return (text, row, column) => (markedCells.size > 0 && markedCells.get(`${row},${column},${text}`)) || text;
}

/** Returns the shared strings that have a superscript run, by index. `parts` are the bodies of the table's records. */
function readRaisedStrings(parts: Buffer[], isRaisedFont: boolean[]): Map<number, [string, string]> {
  const table = Buffer.concat(parts);
  let [offset, partEnd, partIndex] = [8, 0, 0];
  const readInteger = (byteCount: number): number =>
    table.readUIntLE((offset += byteCount) - byteCount, byteCount);

  function readText(length: number, flags: number): string {
    let text = "";
    while (text.length < length) {
      while (partEnd < offset) partEnd += parts[partIndex++].length;
      // Text that continues in another record starts there with new flags.
      if (offset === partEnd) {
        partEnd += parts[partIndex++].length;
        flags = readInteger(1);
      }
      const unitBytes = flags & IS_UTF16 ? 2 : 1;
      const end = Math.min(partEnd, offset + (length - text.length) * unitBytes);
      text += table.toString(unitBytes === 2 ? "utf16le" : "latin1", offset, end);
      offset = end;
    }
    return text;
  }

  const strings = new Map<number, [string, string]>();
  for (let index = 0; offset + 3 <= table.length; index++) {
    const [length, flags] = [readInteger(2), readInteger(1)];
    const runCount = flags & HAS_RUNS ? readInteger(2) : 0;
    const phoneticBytes = flags & HAS_PHONETICS ? readInteger(4) : 0;
    const text = readText(length, flags);
    const runs = Array.from({ length: runCount }, () => ({
      start: readInteger(2),
      isRaised: isRaisedFont[readInteger(2)],
    }));
    offset += phoneticBytes;
    if (!runs.some(({ isRaised }) => isRaised)) continue;
    const pieces = runs.map(({ start, isRaised }, runIndex) => {
      const piece = text.slice(start, runs[runIndex + 1]?.start);
      return isRaised ? SUPERSCRIPT_START + piece + SUPERSCRIPT_END : piece;
    });
    strings.set(index, [text, text.slice(0, runs[0].start) + pieces.join("")]);
  }
  return strings;
}
