import type { SpreadsheetForm } from "./column_type.ts";

/** The spreadsheet form of a type whose cells are plain text. */
export const TEXT_CELLS: SpreadsheetForm = {
  toCell: String,
  fromCell: (cell) => cell,
  getSheetsFormat: () => ({ type: "TEXT", pattern: "@" }),
  getXlsxFormat: () => "@",
  headerNote: null,
};

/** The spreadsheet form of a type whose API values are numbers or booleans, with no number format. */
export const UNFORMATTED_CELLS: SpreadsheetForm = {
  toCell: (value) => value as number | boolean,
  fromCell: (cell) => cell,
  getSheetsFormat: () => undefined,
  getXlsxFormat: () => undefined,
  headerNote: null,
};
