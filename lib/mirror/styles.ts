/** Column notes, drop-downs and number formats. Each is sent only when it changes, to preserve users' formatting. */
import type { Column } from "../store/catalog/sheet.ts";
import { getColumnType } from "../values/mod.ts";
import type { Request } from "./google/client.ts";

/** The maximum that Google's drop-down editor accepts. */
const MAX_DROP_DOWN_OPTIONS = 500;

/** Matches input that may parse as a formula, a boolean, a number, a time or a date. */
const NON_TEXT_INPUT =
  /^[=+']|^(?:true|false)$|^\P{L}*\d|^(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\p{L}*\P{L}*\d/iu;

const FORMULA_NOTE = "kardex computes this column, and replaces anything that is typed here.";

export interface Style {
  note?: string;
  numberFormat?: { type: string; pattern: string };
  /** The drop-down's values, as user input. */
  options?: readonly string[];
}

export const ID_STYLE: Style = {
  note: "kardex knows each row by this id. Leave it as it is, and leave it empty in a row that you add.",
};

/** The column to style: its note goes on `headerRow`, and the other styles start at `firstRow`. */
export interface StyleTarget {
  sheetId: number;
  column: number;
  headerRow: number;
  firstRow: number;
}

export function getColumnStyle(column: Column): Style {
  const type = getColumnType(column);
  // Booleans also use a drop-down, because checkboxes would fill every empty row with FALSE.
  const choices = type.shape === "scalar" && !column.computed ? type.getChoices(column) : undefined;
  const options = choices?.map((choice) =>
    type.storage === "boolean" ? choice.toUpperCase() : escapeText(choice)
  );
  return {
    note:
      [column.description, type.spreadsheet.headerNote, column.computed && FORMULA_NOTE].filter(Boolean).join(
        "\n",
      ) || undefined,
    numberFormat: type.spreadsheet.getSheetsFormat(column),
    options: options && options.length <= MAX_DROP_DOWN_OPTIONS ? options : undefined,
  };
}

/** Returns the requests that change a column's style from `from` to `to`. */
export function buildStyleRequests(
  { sheetId, column, headerRow, firstRow }: StyleTarget,
  from: Style,
  to: Style,
): Request[] {
  const differs = (part: keyof Style): boolean => JSON.stringify(from[part]) !== JSON.stringify(to[part]);
  const range = { sheetId, startRowIndex: firstRow, startColumnIndex: column, endColumnIndex: column + 1 };
  const requests: Request[] = [];
  if (differs("note")) {
    const start = { sheetId, rowIndex: headerRow, columnIndex: column };
    requests.push({ updateCells: { start, rows: [{ values: [{ note: to.note }] }], fields: "note" } });
  }
  if (differs("numberFormat")) {
    const cell = { userEnteredFormat: { numberFormat: to.numberFormat } };
    requests.push({ repeatCell: { range, cell, fields: "userEnteredFormat.numberFormat" } });
  }
  if (differs("options")) {
    const values = to.options?.map((userEnteredValue) => ({ userEnteredValue }));
    const rule = values && { condition: { type: "ONE_OF_LIST", values }, showCustomUi: true, strict: false };
    requests.push({ setDataValidation: { range, rule, filteredRowsIncluded: true } });
  }
  return requests;
}

/** Google parses a drop-down's values as typed input. A leading apostrophe keeps `007` or `1/2` from becoming a number. */
export function escapeText(option: string): string {
  return NON_TEXT_INPUT.test(option) ? `'${option}` : option;
}
