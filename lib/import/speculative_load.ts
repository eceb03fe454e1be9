/**
 * A column's type is known only after its last cell, so a large file would be parsed twice. Instead the first pass
 * stages the rows under the types that its first cells suggest, and they are kept if the whole file confirms them.
 */
import { isUnavailableError, KardexError } from "../errors.ts";
import type { StagedAppend } from "../store/commands/append/staged_sink.ts";
import { BATCH_CELLS } from "../store/mutations/staging.ts";
import { getColumnType } from "../values/mod.ts";
import type { ImportStep } from "./plan.ts";
import { RowBatcher, type TableMapping } from "./row_conversion.ts";
import type { DetectedTable, RecordBatch } from "./worksheet_profile.ts";

export interface SpeculationHooks {
  /** Plans `detected` from the rows that have been profiled. Returns undefined unless it goes to a new sheet. */
  predict(detected: DetectedTable): Promise<ImportStep | undefined>;
  openAppend(step: ImportStep): Promise<StagedAppend>;
  discard(): Promise<void>;
}

/** A prediction that has become wrong is noticed within this many cells. */
const CELLS_BETWEEN_CHECKS = 16 * BATCH_CELLS;

export class SpeculativeLoad {
  #table: DetectedTable | undefined;
  #prediction: { fingerprint: string; batcher: RowBatcher; append: StagedAppend } | undefined;
  /** The records before the first prediction. */
  #pending: RecordBatch[] = [];
  #cellsUntilCheck = BATCH_CELLS;
  #isAbandoned = false;

  constructor(private readonly hooks: SpeculationHooks) {}

  get isActive(): boolean {
    return this.#prediction !== undefined;
  }

  /** Stages `batch` if it belongs to the file's first table. */
  async add(detected: DetectedTable, batch: RecordBatch): Promise<void> {
    if (this.#isAbandoned || detected !== (this.#table ??= detected)) return;
    this.#pending.push(batch);
    try {
      if ((this.#cellsUntilCheck -= batch.rows.length * detected.profiles.length) <= 0) {
        this.#cellsUntilCheck = CELLS_BETWEEN_CHECKS;
        if (!await this.#confirmPrediction(detected)) return await this.#abandon();
      }
      if (!this.#prediction) return;
      // Staging the rows now, while they are in the processor's cache, also lets the collector free them early.
      const { batcher, append } = this.#prediction;
      for (const records of this.#pending.splice(0)) batcher.add(records);
      for (const rows of batcher.take()) await append.add(rows);
    } catch (error) {
      // A cell that is invalid under the prediction may be valid under the final plan. If not, the second pass reports it.
      if (!(error instanceof KardexError) || isUnavailableError(error)) throw error;
      await this.#abandon();
    }
  }

  /** Returns the staged rows of `step`, if they were converted exactly as it requires. */
  finish(step: ImportStep): StagedAppend | undefined {
    const prediction = this.#prediction;
    if (
      !("spec" in step.into) || step.detected !== this.#table ||
      prediction?.fingerprint !== computeFingerprint(step)
    ) return undefined;
    return prediction.batcher.rowCount === step.detected.table.rowCount ? prediction.append : undefined;
  }

  async #confirmPrediction(detected: DetectedTable): Promise<boolean> {
    const step = await this.hooks.predict(detected);
    if (!step) return false;
    const fingerprint = computeFingerprint(step);
    this.#prediction ??= {
      fingerprint,
      batcher: new RowBatcher(step),
      append: await this.hooks.openAppend(step),
    };
    return this.#prediction.fingerprint === fingerprint;
  }

  #abandon(): Promise<void> {
    [this.#isAbandoned, this.#prediction, this.#pending] = [true, undefined, []];
    return this.hooks.discard();
  }
}

/** Serializes everything that decides which value a cell becomes, and in which column. */
function computeFingerprint({ columns, mappings }: TableMapping): string {
  return JSON.stringify(columns.map((column, index) => {
    const { source: { origin, column: fileColumn, columnFormat, sideMarkers, profile }, part } =
      mappings[index]!;
    const isVerbatim = getColumnType(column).isFreeText && part === "all";
    const symbols = profile.storedNumbers > 0 ? [...profile.currencySymbols] : [];
    return [
      column.name,
      column.type,
      column.currency,
      origin,
      fileColumn,
      part,
      symbols,
      isVerbatim ? columnFormat.trim : [columnFormat, sideMarkers],
    ];
  }));
}
