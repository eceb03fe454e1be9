/** Writes the tables of an import's plan: large ones through staged tables, and small ones directly. */
import type { Driver } from "../db/driver.ts";
import type { Column, Sheet } from "../store/catalog/sheet.ts";
import { appendColumn } from "../store/commands/add_column.ts";
import { appendRowBatches } from "../store/commands/append/direct_sink.ts";
import type { AppendCounts, NewRows } from "../store/commands/append/planner.ts";
import { reopenSheet, StagedAppend, type StagedAppendOptions } from "../store/commands/append/staged_sink.ts";
import { defineSheet } from "../store/commands/create_sheet.ts";
import { changeColumn } from "../store/commands/update_column.ts";
import { type RequestContext, runRead } from "../store/context.ts";
import { addSheet } from "../store/mutations/schema.ts";
import { BATCH_CELLS, Staging } from "../store/mutations/staging.ts";
import type { Operation } from "../store/operation.ts";
import { openSheetToWrite, SheetContext } from "../store/sheets/sheet_context.ts";
import { getColumnType } from "../values/mod.ts";
import type { ImportArgs } from "./args.ts";
import type { SchemaChange } from "./existing_sheet.ts";
import type { ImportStep } from "./plan.ts";
import type { ImportProgress } from "./progress.ts";
import type { StepOutcome } from "./report.ts";
import { iterateStoredBatches } from "./row_conversion.ts";
import { readSample } from "./sample.ts";
import { type SpeculationHooks, SpeculativeLoad } from "./speculative_load.ts";
import type { DetectedTable, RecordBatch } from "./worksheet_profile.ts";

/** Under the write lock, each batch with `match_on` scans the sheet, so a few large batches are much faster. */
const MATCHED_BATCH_CELLS = 500_000;

export class Loader {
  readonly #staging: Staging;
  readonly #stagedAppends = new Map<ImportStep, StagedAppend>();
  readonly #speculation: SpeculativeLoad | undefined;

  constructor(
    private readonly request: RequestContext,
    private readonly args: ImportArgs,
    private readonly progress: ImportProgress,
    predict: SpeculationHooks["predict"],
  ) {
    const { on_duplicate = "warn", match_on = [], types = {}, unpivot, tables } = args;
    this.#staging = new Staging(request.store.driver);
    // Matching rows, collecting options and unpivoting each need a full pass before the first row is staged.
    const needsFullPass = on_duplicate !== "warn" || match_on.length > 0 || unpivot || tables ||
      Object.values(types).some((type) => getColumnType({ type }).settings.includes("options"));
    this.#speculation = needsFullPass ? undefined : new SpeculativeLoad({
      predict,
      openAppend: (step) => this.#openAppend(step),
      discard: () => this.discard(),
    });
  }

  /** The operation that calls `load` must use this writer. */
  get writer(): Pick<Driver, "write"> {
    return this.#staging.writer;
  }

  /** Receives the records of the first pass. */
  readonly onRecords = async (detected: DetectedTable, batch: RecordBatch): Promise<void> => {
    await this.#speculation?.add(detected, batch);
    this.progress.isLoadingWhileReading = this.#speculation?.isActive ?? false;
  };

  /** Stages the large tables among `steps`, without the write lock. Rows cannot be staged for columns that will change. */
  async stage(steps: readonly ImportStep[]): Promise<void> {
    if (steps.some(({ into }) => "changes" in into && into.changes.length > 0)) return;
    for (const step of steps) {
      const { rowCount } = step.detected.table;
      if (rowCount * step.columns.length < BATCH_CELLS) continue;
      let append = this.#speculation?.finish(step);
      if (append) this.progress.addRows(rowCount);
      else {
        const readBatches = (columns: readonly Column[]): AsyncIterable<NewRows> =>
          iterateStoredBatches(restrictToColumns(step, columns), 1);
        append = await this.#openAppend(step, { rowCount, readBatches });
        for await (const batch of this.#iterateBatches(step, append.minBatchCells)) await append.add(batch);
      }
      await append.flush();
      this.#stagedAppends.set(step, append);
    }
  }

  async load(operation: Operation, steps: readonly ImportStep[]): Promise<StepOutcome[]> {
    for (const { into } of steps) if ("sheet" in into) reopenSheet(operation, into.sheet);
    const outcomes: StepOutcome[] = [];
    for (const step of steps) {
      const { detected, into } = step;
      const target = "sheet" in into
        ? await applySchemaChanges(operation, into.sheet, into.changes)
        : new SheetContext(defineSheet(operation, into.spec));
      const { appended, updated, duplicates, firstId } = await this.#appendRows(operation, target, step);
      const sample = this.args.dry_run ? await readSample(operation, target.sheet, firstId) : undefined;
      const headers = "sheet" in into
        ? step.mappings.map((mapping) => mapping?.part === "text" ? undefined : mapping?.source.header)
        : undefined;
      step.warnings.push(...target.warnings);
      outcomes.push({ detected, sheet: target.sheet, appended, updated, duplicates, sample, headers });
    }
    return outcomes;
  }

  /** Drops the staged tables that were not published. */
  discard(): Promise<void> {
    return this.#staging.discard();
  }

  async #openAppend({ into }: ImportStep, keyPass?: StagedAppendOptions["keyPass"]): Promise<StagedAppend> {
    const { request, args: { on_duplicate, match_on } } = this;
    const sheet = "sheet" in into
      ? into.sheet
      : await runRead(request, (context) => defineSheet(context, into.spec));
    return await StagedAppend.open(request, this.#staging, {
      on_duplicate,
      match_on,
      sheet,
      isNew: "spec" in into,
      keyPass,
    });
  }

  async #appendRows(
    operation: Operation,
    target: SheetContext,
    step: ImportStep,
  ): Promise<AppendCounts & { firstId: number }> {
    const staged = this.#stagedAppends.get(step);
    if (staged && await staged.isCurrent(operation, target.sheet)) {
      return await staged.publish(operation, target);
    }
    if ("spec" in step.into) await addSheet(operation, target.sheet);
    const batchCells = this.args.match_on?.length ? MATCHED_BATCH_CELLS : BATCH_CELLS;
    return await appendRowBatches(operation, target, this.args, this.#iterateBatches(step, batchCells));
  }

  async *#iterateBatches(step: ImportStep, batchCells: number): AsyncIterable<NewRows> {
    for await (const batch of iterateStoredBatches(step, batchCells)) {
      yield batch;
      this.progress.addRows(batch.rows.length);
    }
  }
}

/** Applies `changes` to the sheet, and returns it opened. */
async function applySchemaChanges(
  operation: Operation,
  { slug }: Sheet,
  changes: readonly SchemaChange[],
): Promise<SheetContext> {
  for (const { columnId, spec: { name, ...spec } } of changes) {
    const target = openSheetToWrite(operation, slug);
    if (columnId === undefined) await appendColumn(operation, target.sheet, { name, ...spec });
    else await changeColumn(operation, target, target.getUserColumn(name), spec);
  }
  return openSheetToWrite(operation, slug);
}

function restrictToColumns(step: ImportStep, columns: readonly Column[]): ImportStep {
  const isSelected = (index: number): boolean => columns.some(({ id }) => id === step.columns[index].id);
  return {
    ...step,
    mappings: step.mappings.map((mapping, index) => isSelected(index) ? mapping : undefined),
  };
}
