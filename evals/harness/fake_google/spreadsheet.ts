/** A spreadsheet that takes `batchUpdate` requests as the Sheets API v4 reference describes them. */
import type { Json } from "../client.ts";
import { type Entry, type FakeCell, Tab } from "./tab.ts";

const MAX_CHARACTERS = 50_000;
const MAX_TITLE = 100;

/** An HTTP 400. */
export class InvalidArgumentError extends Error {}

export class Spreadsheet {
  tabs = [new Tab(0, "Sheet1", 20)];
  /** The limit that Google's error reported in October 2026. Empty cells count. */
  maxCells = 20_000_000;
  /** Whether `duplicateSheet` copies protected ranges. Google does not document this. */
  copiesProtection = false;
  /** Returns the tab that `duplicateSheet` copies. A test may replace it to simulate a wrong snapshot. */
  getCopySource: (tab: Tab) => Tab = (tab) => tab;

  tab(title: string): Tab {
    const tab = this.tabs.find((each) => each.title.toLowerCase() === title.toLowerCase());
    if (!tab) throw new InvalidArgumentError(`Unable to parse range: '${title}'`);
    return tab;
  }

  /** In order, and all or nothing. */
  update(requests: Json[]): Json[] {
    if (!requests?.length) throw new InvalidArgumentError("Must specify at least one request.");
    const tabs = [...this.tabs];
    const checkpoints = tabs.map((tab) => tab.checkpoint());
    return requests.map((request, index) => {
      const [kind, ...others] = Object.keys(request);
      try {
        if (others.length > 0 || !Object.hasOwn(this.#handlers, kind)) {
          throw new InvalidArgumentError("The fake has no such request.");
        }
        this.#handlers[kind](request[kind]);
        if (this.tabs.reduce((sum, tab) => sum + tab.rows.length * tab.columnCount, 0) > this.maxCells) {
          throw new InvalidArgumentError(
            `This action would increase the number of cells in the workbook above the limit of ${this.maxCells} cells.`,
          );
        }
        return {};
      } catch (error) {
        this.tabs = tabs;
        for (const restore of checkpoints) restore();
        throw error instanceof InvalidArgumentError
          ? new InvalidArgumentError(`Invalid requests[${index}].${kind}: ${error.message}`)
          : error;
      }
    });
  }

  readonly #handlers: Record<string, (request: Json) => void> = {
    addSheet: ({ properties: { sheetId, title, hidden = false, gridProperties: grid = {} } }) => {
      const tab = new Tab(sheetId, title, grid.rowCount, grid.columnCount);
      this.#add(Object.assign(tab, { hidden, frozenRows: grid.frozenRowCount ?? 0 }), this.tabs.length);
      if (tab.frozenRows >= tab.rows.length) {
        throw new InvalidArgumentError("You can't freeze all visible rows on the sheet.");
      }
    },
    duplicateSheet: ({ sourceSheetId, newSheetId, newSheetName, insertSheetIndex = 0 }) => {
      if (insertSheetIndex > this.tabs.length) {
        throw new InvalidArgumentError("The new sheet index is too high.");
      }
      const copy = this.getCopySource(this.#getTabById(sourceSheetId)).copy(newSheetId, newSheetName);
      copy.hasForeignProtection &&= this.copiesProtection;
      this.#add(copy, insertSheetIndex);
    },
    deleteSheet: ({ sheetId }) => {
      const deleted = this.#getTabById(sheetId, "sheet");
      if (deleted.hasForeignProtection) {
        throw new InvalidArgumentError("You are trying to edit a protected cell or object.");
      }
      this.tabs = this.tabs.filter((tab) => tab !== deleted);
      if (this.tabs.every((tab) => tab.hidden)) {
        throw new InvalidArgumentError("You can't remove all the visible sheets in a document.");
      }
    },
    updateSheetProperties: ({ properties, fields }) => {
      const tab = this.#getTabById(properties.sheetId);
      for (const field of fields.split(",")) {
        if (field === "hidden") tab.hidden = properties.hidden ?? false;
        else if (field === "title") tab.title = this.#assertUnusedTitle(properties.title, tab);
        else throw new InvalidArgumentError(`The fake has no field ${field}.`);
      }
    },
    appendDimension: ({ sheetId, dimension, length }) => {
      const tab = this.#getTabById(sheetId);
      if (!(length > 0)) throw new InvalidArgumentError("length must be positive.");
      if (dimension === "ROWS") tab.insertRows(tab.rows.length, length);
      else tab.columnCount += length;
    },
    updateCells: ({ start: { sheetId, rowIndex = 0, columnIndex = 0 }, rows, fields }) =>
      writeRows(this.#getTabById(sheetId), rowIndex, columnIndex, rows, fields),
    appendCells: ({ sheetId, rows, fields }) => {
      const tab = this.#getTabById(sheetId);
      const first = tab.values(true).length;
      tab.insertRows(tab.rows.length, Math.max(0, first + rows.length - tab.rows.length));
      writeRows(tab, first, 0, rows, fields);
    },
    // Neither a filter nor the caller's own protection affects the other requests.
    setBasicFilter: ({ filter }) => void this.#getTabById(filter.range.sheetId),
    addProtectedRange: ({ protectedRange }) => void this.#getTabById(protectedRange.range.sheetId),
    addTable: ({ table: { range, columnProperties = [] } }) => {
      this.#getTabById(range.sheetId).typedColumns = columnProperties
        .filter(({ columnType }: Json) => columnType)
        .map(({ columnIndex = 0 }) => (range.startColumnIndex ?? 0) + columnIndex);
    },
    repeatCell: ({ range, cell, fields }) => {
      if (fields.includes("numberFormat") && this.#hasTypedColumn(range)) {
        throw new InvalidArgumentError("You can't set the number format of cells in a typed column.");
      }
      this.#patchRange(range, getCellChanges(cell, fields));
    },
    setDataValidation: ({ range, rule }) => {
      if (this.#hasTypedColumn(range)) {
        throw new InvalidArgumentError("This operation is not allowed on cells in typed columns.");
      }
      const options = rule?.condition.values.map(({ userEnteredValue }: Json) =>
        parseUserInput(userEnteredValue)
      );
      this.#patchRange(range, { options });
    },
  };

  #hasTypedColumn({ sheetId, startColumnIndex = 0, endColumnIndex = Infinity }: Json): boolean {
    return this.#getTabById(sheetId).typedColumns.some((index) =>
      index >= startColumnIndex && index < endColumnIndex
    );
  }

  #patchRange(range: Json, changes: FakeCell): void {
    const tab = this.#getTabById(range.sheetId);
    const { startRowIndex = 0, endRowIndex = Infinity, startColumnIndex = 0, endColumnIndex = Infinity } =
      range;
    assertInGrid(tab, startRowIndex, startColumnIndex);
    for (let row = startRowIndex; row < Math.min(endRowIndex, tab.rows.length); row++) {
      for (let column = startColumnIndex; column < Math.min(endColumnIndex, tab.columnCount); column++) {
        tab.patch(row, column, changes);
      }
    }
  }

  #getTabById(id = 0, noun = "grid"): Tab {
    const tab = this.tabs.find((each) => each.id === id);
    if (!tab) throw new InvalidArgumentError(`No ${noun} with id: ${id}`);
    return tab;
  }

  #add(tab: Tab, index: number): void {
    if (!(tab.id >= 0 && tab.id < 2 ** 31)) {
      throw new InvalidArgumentError("The sheet id must be a non-negative 32-bit integer.");
    }
    if (this.tabs.some(({ id }) => id === tab.id)) {
      throw new InvalidArgumentError(`Sheet with id ${tab.id} already exists.`);
    }
    this.#assertUnusedTitle(tab.title, tab);
    this.tabs = this.tabs.toSpliced(index, 0, tab);
  }

  #assertUnusedTitle(title: string, renamedTab: Tab): string {
    if (title.length > MAX_TITLE) {
      throw new InvalidArgumentError(`The sheet name cannot be greater than ${MAX_TITLE} characters.`);
    }
    if (this.tabs.some((tab) => tab !== renamedTab && tab.title.toLowerCase() === title.toLowerCase())) {
      throw new InvalidArgumentError(
        `A sheet with the name "${title}" already exists. Please enter another name.`,
      );
    }
    return title;
  }
}

/** Parses `text` as Google parses typed input in the en_US locale. The API reference says that condition values are. */
function parseUserInput(text: string): Entry {
  if (text.startsWith("'")) return text.slice(1);
  if (/^[=+]/.test(text)) return "#NAME?";
  if (/^(?:true|false)$/i.test(text)) return text.toLowerCase() === "true";
  const [, amount, percent] = /^\$?(-?[\d,]*\.?\d+(?:e\d+)?)(%?)$/i.exec(text) ?? [];
  if (amount) return Number(amount.replaceAll(",", "")) / (percent ? 100 : 1);
  const isMonthAndDay = /^(?:\d\d?[/-]|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* )\d\d?$/i
    .test(text);
  return isMonthAndDay ? (Date.parse(`${text} 2026 UTC`) - Date.UTC(1899, 11, 30)) / 86_400_000 : text;
}

function writeRows(tab: Tab, top: number, left: number, rows: Json[], fields: string): void {
  rows.forEach(({ values = [] }, rowOffset) =>
    values.forEach((cell: Json, columnOffset: number) => {
      assertInGrid(tab, top + rowOffset, left + columnOffset);
      tab.patch(top + rowOffset, left + columnOffset, getCellChanges(cell, fields));
    })
  );
}

function assertInGrid(tab: Tab, row: number, column: number): void {
  if (row < tab.rows.length && column < tab.columnCount) return;
  throw new InvalidArgumentError(
    `Range (${tab.title}!R${row + 1}C${column + 1}) exceeds grid limits. ` +
      `Max rows: ${tab.rows.length}, max columns: ${tab.columnCount}`,
  );
}

/** A field in the mask that the cell leaves out is cleared. */
function getCellChanges(cell: Json, fields: string): FakeCell {
  const changes: FakeCell = {};
  for (const field of fields.split(",")) {
    if (field === "userEnteredValue") {
      const { stringValue, numberValue, boolValue, formulaValue } = cell.userEnteredValue ?? {};
      if (stringValue?.length > MAX_CHARACTERS) {
        throw new InvalidArgumentError(
          `Your input contains more than the maximum of ${MAX_CHARACTERS} characters in a single cell.`,
        );
      }
      Object.assign(changes, {
        value: numberValue ?? boolValue ?? (stringValue || undefined),
        formula: formulaValue,
      });
    } else if (field === "note") changes.note = cell.note;
    else if (field === "userEnteredFormat.numberFormat") {
      changes.numberFormat = cell.userEnteredFormat?.numberFormat;
    } else if (field === "userEnteredFormat.textFormat.bold") {
      changes.bold = cell.userEnteredFormat?.textFormat?.bold;
    } else throw new InvalidArgumentError(`The fake has no field ${field}.`);
  }
  return changes;
}
