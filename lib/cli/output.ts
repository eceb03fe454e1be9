/** Terminal output. Control characters in cell text are always escaped. */
import { truncateText } from "../errors.ts";
import type { Result } from "../store/result.ts";
import { toSuccessEnvelope } from "../tools/envelope.ts";
import type { CellValue } from "../values/mod.ts";

const MAX_CELL_WIDTH = 60;
const DOUBLE_WIDTH_CHARACTERS =
  /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Emoji_Presentation}！-｠]/gu;

export function printJson(result: Result<unknown>): void {
  console.log(JSON.stringify(toSuccessEnvelope(result)));
}

export function printWarnings({ warnings }: Result<unknown>): void {
  for (const warning of warnings) console.error(`warning: ${escapeControlCharacters(warning)}`);
}

/** Prints `rows` under the headers in `columns`. Numeric columns are right-aligned. */
export function printTable(columns: string[], rows: CellValue[][]): void {
  const lines = [columns, ...rows].map((row) => row.map(formatCell));
  const widths = columns.map((_, index) =>
    lines.reduce((maxWidth, line) => Math.max(maxWidth, getDisplayWidth(line[index])), 0)
  );
  const isNumeric = columns.map((_, index) =>
    rows.length > 0 && rows.every((row) => row[index] === null || typeof row[index] === "number")
  );
  lines.splice(1, 0, widths.map((width) => "-".repeat(width)));
  const padCell = (text: string, index: number): string => {
    const padding = " ".repeat(widths[index] - getDisplayWidth(text));
    return isNumeric[index] ? padding + text : text + padding;
  };
  console.log(lines.map((line) => line.map(padCell).join("  ").trimEnd()).join("\n"));
}

/** Returns a progress line on stderr, which is shown only on a terminal. Disposal clears it. */
export function createTerminalProgress():
  & { report(done: number, total?: number, message?: string): void }
  & Disposable {
  const write = (text: string): void => {
    if (Deno.stderr.isTerminal()) Deno.stderr.writeSync(new TextEncoder().encode(`\r\x1b[K${text}`));
  };
  return {
    report: (done, total, message = "") =>
      write(`${total ? `${Math.floor(100 * done / total)}%` : done} ${escapeControlCharacters(message)}`),
    [Symbol.dispose]: () => write(""),
  };
}

export function escapeControlCharacters(text: string): string {
  return text.replace(
    /\p{Cc}/gu,
    (character) => character === "\n" ? "\\n" : `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`,
  );
}

function formatCell(value: CellValue): string {
  if (value === null) return "";
  return escapeControlCharacters(
    truncateText(typeof value === "string" ? value : JSON.stringify(value), MAX_CELL_WIDTH),
  );
}

function getDisplayWidth(text: string): number {
  return [...text.replace(/\p{M}/gu, "")].length + (text.match(DOUBLE_WIDTH_CHARACTERS)?.length ?? 0);
}
