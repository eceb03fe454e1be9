/** Coerces callers' values to the stored form of a sheet's columns. */
import { type ErrorCode, type ErrorDetails, formatValue, KardexError } from "../../errors.ts";
import { listSuggestions } from "../../match/suggest.ts";
import {
  coerceValue,
  type CoercionContext,
  CoercionError,
  getColumnType,
  type StoredValue,
} from "../../values/mod.ts";
import { isPlainObject } from "../../values/parsing/json.ts";
import { resolveRelativeTime } from "../../values/parsing/relative_times.ts";
import type { Column } from "../catalog/sheet.ts";
import type { StoredRow } from "./rows.ts";
import type { SheetContext } from "./sheet_context.ts";

const MAX_INPUT_ROWS = 10_000;

/** A new row, in the order of the sheet's columns. Undefined is an omitted or blank value; null was sent as null. */
export type Cells = (StoredValue | undefined)[];

/** Where an error occurred: a label for the message, optionally with the error's structured fields. */
export type RowLocation = string | { label: string; rowId?: number; rowIndex?: number; step?: number };

export function locateStoredRow(rowId: number): RowLocation {
  return { label: `Row _id ${rowId}`, rowId };
}

/** Locates item `index` of a `rows` argument. */
export function locateInputRow(index: number): RowLocation {
  return { label: `Row ${index + 1} (rows[${index}])`, rowIndex: index };
}

/** Throws if the `rows` argument is empty or too long. */
export function assertRowCount(rows: readonly unknown[]): void {
  if (rows.length > 0 && rows.length <= MAX_INPUT_ROWS) return;
  throw new KardexError(
    "validation",
    `rows has ${rows.length} rows. Send from 1 to ${MAX_INPUT_ROWS} in one call.`,
    {
      reason: "invalid_row_count",
    },
  );
}

/** Returns an error whose message starts with `location` and, if `details` has one, the column. */
export function createRowError(
  code: ErrorCode,
  location: RowLocation,
  problem: string,
  details: ErrorDetails,
): KardexError {
  const { label, ...fields } = typeof location === "string" ? { label: location } : location;
  const column = details.column === undefined ? "" : `, column ${formatValue(details.column)}`;
  return new KardexError(code, `${label}${column}: ${problem}`, { ...details, ...fields });
}

/** Converts a `CoercionError` to a `KardexError` that names the row, column and value. Returns other errors unchanged. */
export function toValidationError(
  error: unknown,
  location: RowLocation,
  column: Column,
  value: unknown,
): unknown {
  if (!(error instanceof CoercionError)) return error;
  return createRowError("validation", location, `${formatValue(value)} ${error.message}.`, {
    reason: "invalid_value",
    column: column.name,
    suggestions: listSuggestions(error.alternatives),
    data: { value: formatValue(value), detail: error.message },
  });
}

/** Coerces the rows of one call. A column's values share a context, so they cannot mix currencies or decimal marks. */
export class CellReader {
  readonly #contexts: CoercionContext[];
  readonly #emptyRow: Cells;
  readonly #indexesByName = new Map<string, number>();
  #hasSeenAlias = false;

  /** With `now`, dates may be relative to that time. It is for values that the caller typed. */
  constructor(readonly target: SheetContext, now?: number) {
    this.#contexts = target.sheet.columns.map(() => ({ now }));
    this.#emptyRow = target.sheet.columns.map(() => undefined);
  }

  /** Coerces `row` for an insert. `locate` is called only for an error. */
  readNewRow(row: unknown, locate: () => RowLocation): Cells {
    const { columns } = this.target.sheet;
    const cells = this.#emptyRow.slice();
    assertRowObject(row, locate);
    let nextIndex = 0;
    for (const name in row) {
      // Most rows list the columns in order and by their exact names, which needs no lookup.
      const index = columns[nextIndex]?.name === name ? nextIndex : this.#getColumnIndex(name, row, locate);
      nextIndex = index + 1;
      const value = row[name];
      const stored = this.readCell(index, value, locate);
      if (stored !== null || value === null) cells[index] = stored;
    }
    return cells;
  }

  /** Coerces `row` as new values for a stored row. A blank value empties the cell. */
  readChanges(row: unknown, locate: () => RowLocation): StoredRow {
    const values: StoredRow = {};
    assertRowObject(row, locate);
    for (const name in row) {
      if (row[name] === undefined) continue;
      const index = this.#getColumnIndex(name, row, locate);
      values[this.target.sheet.columns[index].id] = this.readCell(index, row[name], locate);
    }
    if (Object.keys(values).length > 0) return values;
    throw createRowError("validation", locate(), 'there are no new values. Send them as {"column": value}.', {
      reason: "no_values",
    });
  }

  /** Adds the coercion warnings to the target. */
  reportWarnings(): void {
    this.#contexts.forEach(({ warning }, index) => {
      if (warning) {
        this.target.warnings.push(`In column ${this.target.sheet.columns[index].name}, ${warning}.`);
      }
    });
  }

  /** Coerces `value` for the column at `index` in the sheet. */
  readCell(index: number, value: unknown, locate: () => RowLocation): StoredValue {
    const column = this.target.sheet.columns[index];
    try {
      return coerceValue(resolveInput(value, column, this.#contexts[index]), column, this.#contexts[index]);
    } catch (error) {
      throw toValidationError(error, locate(), column, value);
    }
  }

  /** Throws if `row` also gives the column under another name. */
  #getColumnIndex(name: string, row: Record<string, unknown>, locate: () => RowLocation): number {
    const index = this.#indexesByName.get(name) ?? this.#resolveColumn(name, locate);
    if (!this.#hasSeenAlias) return index;
    const { name: columnName } = this.target.sheet.columns[index];
    const otherName = name !== columnName &&
      Object.keys(row).find((other) =>
        other !== name && (other === columnName || this.#indexesByName.get(other) === index)
      );
    if (!otherName) return index;
    throw createRowError(
      "validation",
      locate(),
      `it is given twice, as ${formatValue(name)} and ${formatValue(otherName)}. Send one of them.`,
      { reason: "column_given_twice", column: columnName },
    );
  }

  #resolveColumn(name: string, locate: () => RowLocation): number {
    try {
      const column = this.target.getUserColumn(name);
      const index = this.target.sheet.columns.indexOf(column);
      this.#indexesByName.set(name, index);
      this.#hasSeenAlias ||= column.name !== name;
      return index;
    } catch (error) {
      throw error instanceof KardexError ? createRowError(error.code, locate(), error.message, error) : error;
    }
  }
}

/** Resolves `value` if it is a relative time that `context` allows. May throw a `CoercionError`. */
export function resolveInput(value: unknown, column: Column, { now }: CoercionContext): unknown {
  return now === undefined ? value : resolveRelativeTime(value, getColumnType(column), now);
}

function assertRowObject(row: unknown, locate: () => RowLocation): asserts row is Record<string, unknown> {
  if (isPlainObject(row)) return;
  throw createRowError("validation", locate(), `${formatValue(row)} is not an object of {"column": value}.`, {
    reason: "invalid_row",
  });
}

/** Whether `stored` is null or only whitespace, neither of which satisfies `required`. */
export function isEmptyCell(stored: StoredValue): boolean {
  return stored === null || isWhitespace(stored);
}

export function isWhitespace(cell: StoredValue | undefined): boolean {
  return typeof cell === "string" && cell.trim() === "";
}
