/** Every changed cell of a proposal, in its API form, for the person who decides it. */
import { sql } from "../../db/sql.ts";
import { KardexError } from "../../errors.ts";
import { type CellValue, serializeValue } from "../../values/mod.ts";
import { type Column, getKeyColumn, ID, type Sheet } from "../catalog/sheet.ts";
import type { Operation } from "../operation.ts";
import { serializePresentCells } from "../sheets/row_preview.ts";
import { readRowBatches } from "../sheets/batches.ts";
import { getRowId, readStoredRows, type StoredRow } from "../sheets/rows.ts";
import type { ChangeAction } from "./fingerprint.ts";

/** The limits of a proposal, since a person must be able to review all of it. */
const MAX_PREVIEW_ROWS = 10_000;
const MAX_PREVIEW_CHARACTERS = 16_000_000;

type Cells = Record<string, CellValue> | null;

export interface PreviewEntry {
  sheet: string;
  action: ChangeAction;
  /** Null for a new row and for a schema change. */
  row_id: number | null;
  /** The row's key, if the sheet has one. */
  key: CellValue;
  before: Cells;
  after: Cells;
}

interface RowChange {
  sheet: Sheet;
  action: ChangeAction;
  rowId: number;
  before: StoredRow | null;
  after: StoredRow | null;
  /** The definition that `before` has for this column, if the change converts it. */
  converted?: Column;
}

export class PreviewBuilder {
  /** A range stands for appended rows, which are read when the operation ends. */
  readonly #items: (PreviewEntry | { sheetId: number; firstId: number; endId: number })[] = [];
  /** By sheet id, the entries whose key is not among their changed cells. */
  readonly #entriesWithoutKey = new Map<number, PreviewEntry[]>();
  #rowCount = 0;
  #characterCount = 0;

  constructor(private readonly operation: Operation) {}

  addNewRows(sheet: Sheet, firstId: number, rowCount: number): void {
    this.#assertWithinLimits(rowCount);
    this.#items.push({ sheetId: sheet.id, firstId, endId: firstId + rowCount });
  }

  addRowChange({ sheet, action, rowId, before, after, converted }: RowChange): void {
    const oldColumns = sheet.columns.map((column) =>
      column.id === converted?.id ? { ...converted, name: column.name } : column
    );
    const entry: PreviewEntry = {
      sheet: sheet.slug,
      action,
      row_id: rowId,
      key: serializeKey(sheet, after ?? before as StoredRow),
      before: before && serializePresentCells(before, oldColumns),
      after: after && serializePresentCells(after, sheet.columns),
    };
    if (action === "update" && entry.key === null) {
      this.#entriesWithoutKey.getOrInsert(sheet.id, []).push(entry);
    }
    this.#assertWithinLimits(1, entry);
    this.#items.push(entry);
  }

  addSchemaChange(sheet: Sheet, before: Cells, after: Cells): void {
    this.#items.push({ sheet: sheet.slug, action: "schema", row_id: null, key: null, before, after });
  }

  async build(): Promise<PreviewEntry[]> {
    const { operation } = this;
    for (const [sheetId, entries] of this.#entriesWithoutKey) {
      await fillKeys(operation, operation.catalog.get(sheetId), entries);
    }
    const entries: PreviewEntry[] = [];
    for (const item of this.#items) {
      if ("action" in item) {
        entries.push(item);
        continue;
      }
      const sheet = operation.catalog.get(item.sheetId);
      for (
        const row of await readStoredRows(
          operation,
          sheet,
          sql`_id >= ${item.firstId} AND _id < ${item.endId}`,
        )
      ) {
        const [key, after] = [serializeKey(sheet, row), serializePresentCells(row, sheet.columns)];
        entries.push({ sheet: sheet.slug, action: "add", row_id: null, key, before: null, after });
        this.#assertWithinLimits(0, entries.at(-1));
      }
    }
    return entries;
  }

  #assertWithinLimits(rowCount: number, entry?: PreviewEntry): void {
    this.#rowCount += rowCount;
    this.#characterCount += entry ? JSON.stringify(entry).length : 0;
    if (this.#rowCount <= MAX_PREVIEW_ROWS && this.#characterCount <= MAX_PREVIEW_CHARACTERS) return;
    throw new KardexError(
      "refused",
      `A proposal may change at most ${MAX_PREVIEW_ROWS} rows and ${MAX_PREVIEW_CHARACTERS} characters, ` +
        "so that a person can review all of it. Propose it in parts.",
      { reason: "proposal_too_large" },
    );
  }
}

async function fillKeys(operation: Operation, sheet: Sheet, entries: PreviewEntry[]): Promise<void> {
  const key = getKeyColumn(sheet);
  if (!key) return;
  const entriesByRowId = Map.groupBy(entries, (entry) => entry.row_id as number);
  for await (const rows of readRowBatches(operation, sheet, [...entriesByRowId.keys()], [ID, key])) {
    for (const row of rows) {
      for (const entry of entriesByRowId.get(getRowId(row)) ?? []) entry.key = serializeKey(sheet, row);
    }
  }
}

function serializeKey(sheet: Sheet, row: StoredRow): CellValue {
  const key = getKeyColumn(sheet);
  return key ? serializeValue(row[key.id] ?? null, key.type) : null;
}
