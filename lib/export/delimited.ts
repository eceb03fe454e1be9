/** Writes CSV and TSV. */
import { detectTables } from "../tabular/detection/tables.ts";
import { guardFormula } from "../tabular/formula_guard.ts";
import { openCsv } from "../tabular/readers/csv.ts";
import { openInlineText } from "../tabular/readers/text.ts";
import { formatHeaderLine, quoteField } from "../tabular/record_markers.ts";
import type { CellValue } from "../values/mod.ts";
import { createTextFormatter, type ExportColumn, type ExportSource } from "./source.ts";

/** A longer export gets the records marker without a test of whether it needs one. */
const MAX_TESTED_CHARACTERS = 1_000_000;

/** Yields the text of `source`. The header has the records marker if import could misread the rows without it. */
export async function* writeDelimited(source: ExportSource, delimiter: string): AsyncGenerator<string> {
  let guardedCount = 0;
  function guard(text: string): string {
    const guarded = guardFormula(text);
    if (guarded !== text) guardedCount++;
    return guarded;
  }
  const labels = source.columns.map((column) => guard(column.name));
  const formatters = source.columns.map((column) => createFieldFormatter(column, guard));
  let buffered: string | undefined = "";
  for await (const batch of source.batches) {
    let chunk = "";
    for (const row of batch) {
      let line = formatters[0](row[0]);
      for (let index = 1; index < formatters.length; index++) {
        line += delimiter + formatters[index](row[index]);
      }
      // Readers skip an empty line, which would lose the empty cell of a one-column sheet.
      chunk += `${line || '""'}\n`;
    }
    if (buffered === undefined) yield chunk;
    else if ((buffered += chunk).length > MAX_TESTED_CHARACTERS) {
      yield formatHeaderLine(labels, delimiter, true) + buffered;
      buffered = undefined;
    }
  }
  source.onGuarded?.(guardedCount);
  if (buffered === undefined) return;
  const text = formatHeaderLine(labels, delimiter, false) + buffered;
  yield await importsUnchanged(text, labels.length)
    ? text
    : formatHeaderLine(labels, delimiter, true) + buffered;
}

function createFieldFormatter(
  column: ExportColumn,
  guard: (text: string) => string,
): (value: CellValue) => string {
  const formatText = createTextFormatter(column);
  const { scale } = column;
  return (value) => {
    if (value === null) return "";
    if (typeof value !== "number") return quoteField(guard(formatText(value)));
    const fixed = scale ? value.toFixed(scale) : undefined;
    // A UNION can return a value with more decimal places than the column's scale.
    return Number(fixed) === value ? fixed! : String(value);
  };
}

/** Whether table detection reads `text` as one header row of `columnCount` labels, followed by unmodified records. */
async function importsUnchanged(text: string, columnCount: number): Promise<boolean> {
  const { worksheets, isProse } = openCsv(openInlineText(text, {}));
  const grid = await worksheets[0].read().catch(() => undefined);
  if (!grid || isProse) return false;
  const [table] = (await detectTables(grid)).tables;
  return table?.headerRows.length === 1 && table.labels.length === columnCount &&
    table.rowCount === grid.rows.length - 1 &&
    table.sections.every(({ rows }) => !rows.some((row) => row.isFilled));
}
