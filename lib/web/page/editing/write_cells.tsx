/** Writes a rectangle of cells, and any rows that extend the sheet, as one operation. */
import type { CellValue } from "../../../values/mod.ts";
import { parseNumber } from "../../../values/parsing/numbers.ts";
import type { PasteArgs } from "../../pasted_cells.ts";
import { callTool } from "../api.ts";
import { type Column, findColumnTitle, formatCount, getColumnTitle, getRowName } from "../format.ts";
import type { Row } from "../grid/rows.ts";
import { Dialog, openDialog } from "../overlays.tsx";
import { ApiError, createPageError } from "../reply.ts";
import { showWriteToast } from "../undo/history.ts";
import { Button } from "../widgets.tsx";
import { callWriteTool } from "../writes.ts";
import type { EditSession } from "./edit_session.ts";

type Values = Record<string, CellValue>;
type TextFormat = Pick<PasteArgs, "date_order" | "decimal">;

interface FormatQuestion {
  title: string;
  explanation: string;
  choices: [label: string, format: TextFormat][];
}

export async function clearCells(session: EditSession, rows: Row[], allColumns: Column[]): Promise<void> {
  const columns = getWritableColumns(allColumns);
  const values = Object.fromEntries(columns.map(({ name }) => [name, null]));
  const text = `Emptied ${formatCount(rows.length * columns.length, "cell")}.`;
  await writeRows(session, rows, rows.map(() => values), text);
}

/** Writes `lines` of text to `allColumns` of `rows`. The lines beyond `rows` become new rows. */
export async function pasteCells(
  session: EditSession,
  rows: Row[],
  allColumns: Column[],
  lines: string[][],
): Promise<void> {
  const columns = getWritableColumns(allColumns);
  const texts = lines.map((line) => columns.map((column) => line[allColumns.indexOf(column)] ?? ""))
    .filter((line, index) => index < rows.length || line.some((text) => text.trim() !== ""));
  if (rows.length === 0 && isHeaderLine(texts[0], columns)) texts.shift();
  const values = texts.length === 0 ? undefined : await parseTexts(session, rows, columns, texts);
  if (!values) return;

  const effects = [
    rows.length > 0 && formatCount(rows.length * columns.length, "cell"),
    values.length > rows.length && formatCount(values.length - rows.length, "new row"),
  ];
  await writeRows(session, rows, values, `Pasted ${effects.filter(Boolean).join(" and ")}.`);
}

/** Omits the formula columns. Throws if no column remains. */
export function getWritableColumns(columns: Column[]): Column[] {
  const writable = columns.filter(({ formula }) => formula === undefined);
  if (writable.length > 0) return writable;
  throw createPageError(
    `${getColumnTitle(columns[0])} is computed by a formula, so its cells cannot be edited.`,
  );
}

function isHeaderLine(line: string[] | undefined, columns: Column[]): boolean {
  return line !== undefined &&
    columns.every((column, index) =>
      [column.name, getColumnTitle(column)].some((name) =>
        name.toLowerCase() === line[index].trim().toLowerCase()
      )
    );
}

/** Converts `texts` to values as an import would. Returns undefined if the user cancels a question. */
async function parseTexts(
  session: EditSession,
  rows: Row[],
  columns: Column[],
  texts: string[][],
  format: TextFormat = {},
): Promise<Values[] | undefined> {
  const { schema } = session;
  const names = columns.map(({ name }) => name);
  try {
    const args = { sheet: schema.slug, columns: names, rows: texts, ...format };
    return (await callTool<Values[]>("view_parse_cells", args)).data;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const question = getFormatQuestion(error, format);
    if (question) {
      const answer = await askFormat(question);
      return answer && await parseTexts(session, rows, columns, texts, { ...format, ...answer });
    }
    const { column, row_index: rowIndex } = error.fields;
    if (rowIndex !== undefined) {
      const cells = rows[rowIndex]?.cells ??
        new Map(names.map((name, index) => [name, texts[rowIndex][index]]));
      error.rowName = getRowName(schema, cells, `pasted line ${rowIndex + 1}`);
    }
    error.columnTitle = column && findColumnTitle(columns, column);
    throw error;
  }
}

/** Resolves to the format that the user picks among `choices`, or to undefined if they cancel. */
function askFormat({ title, explanation, choices }: FormatQuestion): Promise<TextFormat | undefined> {
  return openDialog<TextFormat>((close) => (
    <Dialog
      title={title}
      onSubmit={() => {}}
      onClose={close}
      actions={choices.map(([label, format]) => (
        <Button key={label} kind="primary" onClick={() => close(format)}>{label}</Button>
      ))}
    >
      <p>{explanation}</p>
    </Dialog>
  ));
}

/** Returns the question whose answer resolves `error`, unless `format` already has that answer. */
function getFormatQuestion(
  { fields: { reason }, data }: ApiError,
  format: TextFormat,
): FormatQuestion | undefined {
  const example = String(data.value);
  if (reason === "ambiguous_date_order" && !format.date_order) {
    return {
      title: "Which comes first, the day or the month?",
      explanation: `Pasted dates such as “${example}” can be read both ways.`,
      choices: [["Day first", { date_order: "dmy" }], ["Month first", { date_order: "mdy" }]],
    };
  }
  if (reason !== "decimal_mark_required" || format.decimal) return undefined;
  return {
    title: `Which number is “${example}”?`,
    explanation:
      "Its mark can separate thousands or decimals. Your answer applies to all such pasted numbers.",
    choices: ([".", ","] as const).map((
      decimal,
    ) => [String(parseNumber(example, decimal)?.value), { decimal }]),
  };
}

/** Updates `rows` with the first of `values`, checking their versions, and appends the others. */
async function writeRows(
  session: EditSession,
  rows: Row[],
  values: Values[],
  toastText: string,
): Promise<void> {
  const { slug: sheet } = session.schema;
  const updates = rows.map((row, index) => ({
    ...values[index],
    _id: row.id,
    _version: session.ownEdits.getExpectedVersion(row),
  }));
  // Empty cells are omitted from a new row, so that they get the column's default.
  const newRows = values.slice(rows.length).map((row) =>
    Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null))
  );
  const steps = [
    { tool: "kardex_update_rows", args: { sheet, rows: updates, expected_count: updates.length } },
    { tool: "kardex_append_rows", args: { sheet, rows: newRows } },
  ].filter(({ args }) => args.rows.length > 0);
  showWriteToast(toastText, await callWriteTool("kardex_batch", { steps, dry_run: false }), sheet);
}
