/** Observes an operation's changes, and reduces them to a fingerprint and, for a proposal, a preview. */
import type { CellValue } from "../../values/mod.ts";
import { type Column, getColumnById, type Sheet } from "../catalog/sheet.ts";
import type { Change } from "../changelog/changes.ts";
import type { ChangeObserver, Operation } from "../operation.ts";
import { getRowId, type StoredRow } from "../sheets/rows.ts";
import {
  serializeChecks,
  serializeColumn,
  serializeFormula,
  serializeSettings,
} from "../sheets/serialize.ts";
import { type ChangeAction, type Fingerprint, FingerprintBuilder } from "./fingerprint.ts";
import { PreviewBuilder, type PreviewEntry } from "./preview.ts";
import type { UnwrittenCells } from "./unwritten_cells.ts";

type Definition = Record<string, CellValue> | null;

/**
 * The fingerprint covers row identities and users' cells. It leaves out what another write may shift without affecting
 * the change: the ids of new rows, sheets and columns, versions, timestamps and operation numbers.
 */
export class ChangeRecorder implements ChangeObserver {
  readonly #fingerprint = new FingerprintBuilder();
  readonly #preview?: PreviewBuilder;
  /** By sheet id, the id of the first row that the operation appended. */
  readonly #firstNewIds = new Map<number, number>();
  /** The earlier definition of the column whose values the current step converts. */
  #converted?: { step: number; column: Column };

  constructor(
    private readonly operation: Operation,
    buildsPreview: boolean,
    private readonly unwrittenCells?: UnwrittenCells,
  ) {
    if (buildsPreview) this.#preview = new PreviewBuilder(operation);
  }

  onAppend(sheet: Sheet, firstId: number, rowHashes: readonly Int32Array[]): void {
    this.#firstNewIds.getOrInsert(sheet.id, firstId);
    for (const hashes of rowHashes) this.#fingerprint.add(sheet.slug, "add", hashes, hashes.length);
    this.#preview?.addNewRows(sheet, firstId, rowHashes.reduce((count, hashes) => count + hashes.length, 0));
  }

  onChange(change: Change): void {
    const { operation } = this;
    const sheet = operation.catalog.get(change.sheetId);
    switch (change.kind) {
      case "update":
        return this.#addRowChange(sheet, "update", change.rowId, change.before, change.after);
      case "delete":
        return this.#addRowChange(sheet, "delete", change.rowId, change.before, null, change.after);
      case "restore":
        return this.#addRowChange(sheet, "add", change.rowId, null, change.after);
      case "column": {
        const { before, after } = change;
        this.#converted = before && after ? { step: operation.currentStep.step, column: before } : undefined;
        const [oldForm, newForm] = [before, after].map((column) =>
          column && serializeColumn(operation, column)
        );
        return this.#addSchemaChange(sheet, oldForm as Definition, newForm as Definition);
      }
      case "sheet": {
        const [before, after] = [change.before, change.after].map((settings) =>
          settings && !settings.dropped
            ? this.#serializeSheet({ ...sheet, ...settings }, change.before === null)
            : null
        );
        return this.#addSchemaChange(sheet, before, after);
      }
    }
  }

  buildFingerprint(): Fingerprint {
    return this.#fingerprint.build();
  }

  /** Must be called before the operation is rolled back. */
  async buildPreview(): Promise<PreviewEntry[] | undefined> {
    return await this.#preview?.build();
  }

  #addRowChange(
    sheet: Sheet,
    action: ChangeAction,
    rowId: number,
    before: StoredRow | null,
    after: StoredRow | null,
    mergeTarget?: StoredRow | null,
  ): void {
    const firstNewId = this.#firstNewIds.get(sheet.id) ?? Infinity;
    const isNew = rowId >= firstNewId;
    const identities = (mergeTarget ? [rowId, getRowId(mergeTarget)] : [rowId])
      .map((id) => id >= firstNewId ? `new ${id - firstNewId}` : `${sheet.id} ${id}`);
    const data = JSON.stringify([identities, listCells(sheet, before), listCells(sheet, after)]);
    this.#fingerprint.add(sheet.slug, action, data, 1, isNew ? undefined : rowId);
    // The preview shows a new row once, as the operation leaves it.
    if (isNew) return;
    if (before && after) this.unwrittenCells?.addUpdate(sheet.id, rowId, after);
    const converted = this.#converted?.step === this.operation.currentStep.step
      ? this.#converted.column
      : undefined;
    this.#preview?.addRowChange({ sheet, action, rowId, before, after, converted });
  }

  #addSchemaChange(sheet: Sheet, before: Definition, after: Definition): void {
    if (before && after) {
      const names = Object.keys({ ...before, ...after })
        .filter((name) =>
          name === "name" || JSON.stringify(before?.[name]) !== JSON.stringify(after?.[name])
        );
      [before, after] = [before, after].map((side) =>
        Object.fromEntries(names.map((name) => [name, side[name] ?? null]))
      );
    }
    // Dropping a sheet removes whatever it holds, so any write to it since the preview is a difference.
    const state = sheet.dropped ? this.operation.touched.get(sheet.id) : undefined;
    this.#fingerprint.add(sheet.slug, "schema", JSON.stringify([before, after, state?.previousRevision]), 1);
    this.#preview?.addSchemaChange(
      sheet,
      state ? { ...before, rows: state.counters.rowCount } : before,
      after,
    );
  }

  #serializeSheet(sheet: Sheet, includesColumns: boolean): Definition {
    const columns = includesColumns &&
      { columns: sheet.columns.map((column) => serializeColumn(this.operation, column)) };
    const formulas = sheet.formulas.map((formula) => serializeFormula(this.operation, formula)).filter(
      Boolean,
    );
    const checks = serializeChecks(this.operation, sheet);
    return {
      ...serializeSettings(sheet),
      ...columns,
      ...(formulas.length > 0 && { formulas }),
      ...checks,
    } as Definition;
  }
}

/** Returns the users' non-empty cells of `row`, by column name. */
function listCells(sheet: Sheet, row: StoredRow | null): unknown[] {
  const cells: unknown[] = [];
  for (const key in row) {
    const id = Number(key);
    if (id > 0 && row[id] !== null) cells.push(getColumnById(sheet, id)?.name, row[id]);
  }
  return cells;
}
