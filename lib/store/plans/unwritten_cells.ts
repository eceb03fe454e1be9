/** The cells that an operation leaves unwritten in the rows that it updates. An approval depends on those too. */
import type { Operation } from "../operation.ts";
import { readRowBatches } from "../sheets/batches.ts";
import { getRowId, type StoredRow } from "../sheets/rows.ts";
import { type Fingerprint, FingerprintBuilder } from "./fingerprint.ts";

/** The updates of these actions fill, convert or empty a whole column, whatever else its rows hold. */
const COLUMN_ACTIONS = ["add_column", "update_column", "drop"];

export class UnwrittenCells {
  /** By sheet id and then row id, the ids of the written columns. */
  readonly #writtenColumnIds = new Map<number, Map<number, Set<number>>>();

  constructor(private readonly operation: Operation) {}

  addUpdate(sheetId: number, rowId: number, writtenCells: StoredRow): void {
    if (COLUMN_ACTIONS.includes(this.operation.currentStep.action)) return;
    const columnIds = this.#writtenColumnIds.getOrInsert(sheetId, new Map()).getOrInsert(rowId, new Set());
    for (const columnId in writtenCells) columnIds.add(Number(columnId));
  }

  /** Must be called before the operation ends. Empty cells are left out, so that a new column is no difference. */
  async buildFingerprint(): Promise<Fingerprint> {
    const { operation } = this;
    const builder = new FingerprintBuilder();
    for (const [sheetId, columnIdsByRow] of this.#writtenColumnIds) {
      const sheet = operation.catalog.get(sheetId);
      for await (const rows of readRowBatches(operation, sheet, [...columnIdsByRow.keys()])) {
        for (const row of rows) {
          const rowId = getRowId(row);
          const cells = sheet.columns.filter(({ id }) =>
            (row[id] ?? null) !== null && !columnIdsByRow.get(rowId)!.has(id)
          )
            .map(({ id }) => [id, row[id]]);
          builder.add(sheet.slug, "update", JSON.stringify(cells), 1, rowId);
        }
      }
    }
    return builder.build();
  }
}
