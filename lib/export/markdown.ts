import { getColumnType } from "../values/mod.ts";
import { createTextFormatter, type ExportSource } from "./source.ts";

// An underscore between letters or digits starts no emphasis, so `order_id` is not escaped.
const MARKUP = /[\\|`*~[\]<$]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu;

export async function* writeMarkdown({ columns, batches }: ExportSource): AsyncGenerator<string> {
  const formatters = columns.map(createTextFormatter);
  yield formatRow(columns.map((column) => escapeCell(column.name)));
  yield formatRow(columns.map(({ type }) => type && getColumnType({ type }).isNumeric ? "---:" : "---"));
  for await (const batch of batches) {
    const lines = batch.map((row) =>
      formatRow(formatters.map((format, index) => row[index] === null ? "" : escapeCell(format(row[index]))))
    );
    yield lines.join("");
  }
}

function formatRow(cells: string[]): string {
  return `| ${cells.join(" | ")} |\n`;
}

function escapeCell(text: string): string {
  return text.replace(MARKUP, "\\$&").replace(/\r\n?|\n/g, "<br>");
}
