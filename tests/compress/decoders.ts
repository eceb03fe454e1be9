/** Readers of the lossless encodings, written from the guides in the `sheet_qa` prompt. */
import { formatAddress, formatColumnLetters, parseColumnIndex, parseRange } from "../../lib/tabular/a1.ts";

export type Cells = Record<string, string>;

const CONTROLS: Cells = { n: "\n", r: "\r", t: "\t" };

function unescape(text: string): string {
  return text.replace(/\\(.)/gs, (_, character) => CONTROLS[character] ?? character);
}

function split(line: string, separator: string): string[] {
  const fields = [""];
  for (let index = 0; index < line.length; index++) {
    if (line[index] === separator) fields.push("");
    else fields[fields.length - 1] += line[index] === "\\" ? line[index] + line[++index] : line[index];
  }
  return fields;
}

function getCellLines(text: string): string[] {
  return text.split("\n").filter((line) => line && !line.startsWith("CHART("));
}

function decodeAnchor(text: string): Cells {
  const pairs = getCellLines(text).flatMap((line) => split(line, "|")).map((cell) => split(cell, ","));
  return Object.fromEntries(pairs.map(([place, value]) => [place, unescape(value)]));
}

function decodeInvertedIndex(text: string): Cells {
  const cells: Cells = {};
  for (const [places, value] of getCellLines(text).map((line) => split(line, ","))) {
    for (const { top, left, bottom, right } of places.split("|").map(parseRange)) {
      for (let row = top; row <= bottom; row++) {
        for (let column = left; column <= right; column++) {
          if (formatAddress(row, column) in cells) {
            throw new Error(`${formatAddress(row, column)} is listed twice`);
          }
          cells[formatAddress(row, column)] = unescape(value);
        }
      }
    }
  }
  return cells;
}

/** Returns each row's values by row number. */
export function parseTableRows(text: string): Map<number, string[]> {
  const rows = new Map<number, string[]>();
  let number = 0;
  for (const line of getCellLines(text).filter((line) => !line.startsWith("columns: "))) {
    const [, digits, mark, rest] = /^(\d*)(.)(.*)$/s.exec(line)!;
    number = digits ? Number(digits) : number + 1;
    const above = rows.get(number - 1);
    const read = (field: string, index: number) => field === "^" ? above![index] : unescape(field);
    rows.set(number, mark === "=" ? rows.get(Number(rest))! : split(rest, mark).map(read));
  }
  return rows;
}

function decodeTable(text: string): Cells {
  const columns = /^columns: (.*)/.exec(text)?.[1].split(",").map(parseColumnIndex);
  const cells: Cells = {};
  for (const [number, values] of parseTableRows(text)) {
    values.forEach((value, index) => {
      if (value !== "") cells[formatColumnLetters(columns?.[index] ?? index) + number] = value;
    });
  }
  return cells;
}

export const DECODERS: Record<string, (text: string) => Cells> = {
  table: decodeTable,
  anchor: decodeAnchor,
  invertedIndex: decodeInvertedIndex,
};
