/** Extracts records from a grid: plans batches, runs them concurrently, and merges the results in row order. */
import { formatCount } from "../errors.ts";
import type { Grid } from "../tabular/grid.ts";
import { BatchRun, MAX_ATTEMPTS } from "./batch.ts";
import { RecordChecker } from "./checker.ts";
import { Checkpoint } from "./checkpoint.ts";
import type { ExtractedRecord, Field, RowNote } from "./fields.ts";
import type { ModelClient } from "./provider.ts";
import { planBatches, type PlanOptions, type SourceRow } from "./sections.ts";

export interface Extraction {
  records: ExtractedRecord[];
  /** Whether every data row of a table produced a record that passed the checks. */
  complete: boolean;
  /** Rows with no valid record after the last attempt. */
  failed: RowNote[];
  /** Rows that the model skipped, followed by headers, totals and notes. */
  skipped: RowNote[];
  warnings: string[];
}

export interface ExtractOptions extends PlanOptions {
  /** The responses of an earlier attempt at this extraction. New responses are added to it. */
  checkpoint?: Checkpoint;
  progress?: (done: number, total: number, message: string) => void;
}

export const CONCURRENT_CALLS = 4;
const MAX_CHECK_WARNINGS = 10;
const MAX_TRAINING_ROWS = 200;

export async function extractGrid(
  grid: Grid,
  fields: readonly Field[],
  callModel: ModelClient,
  { from, signal, progress, checkpoint = new Checkpoint() }: ExtractOptions = {},
): Promise<Extraction> {
  const { batches, excludedRows } = await planBatches(grid, fields.length, { from, signal });
  const total = batches.flat().length;
  const firstFailure = new AbortController();
  const abortSignal = AbortSignal.any([firstFailure.signal, ...(signal ? [signal] : [])]);
  const runs = batches.map((_, index) =>
    new BatchRun(checkpoint.wrapClient(index, callModel), fields, abortSignal)
  );
  const runConcurrently = async (job: (run: BatchRun, rows: SourceRow[]) => Promise<void>): Promise<void> => {
    const queue = batches.entries();
    const runWorker = async (): Promise<void> => {
      for (const [index, rows] of queue) {
        if (abortSignal.aborted) return;
        await job(runs[index], rows).catch((error) => {
          if (!abortSignal.aborted) checkpoint.discardBatch(index);
          firstFailure.abort(error);
        });
      }
    };
    await Promise.all(Array.from({ length: CONCURRENT_CALLS }, runWorker));
    abortSignal.throwIfAborted();
  };

  let done = 0;
  await runConcurrently(async (run, rows) => {
    await run.extractRows(rows);
    done += rows.length;
    progress?.(done, total, `Extracted ${done} of ${formatCount(total, "row")}`);
  });
  // Recheck against the whole table: one batch may be too small to infer sources from, or consistently wrong.
  const checkers = buildTableCheckers(runs, fields);
  await runConcurrently(async (run, [{ section }]) => {
    const checker = checkers.get(section.labels);
    if (checker) await run.recheckRows(checker);
  });
  return mergeOutcomes(batches, runs, excludedRows);
}

/** Returns a checker for each table, keyed by the `labels` array that its sections share. */
function buildTableCheckers(runs: BatchRun[], fields: readonly Field[]): Map<unknown, RecordChecker> {
  const accepted = runs.flatMap((run) => [...run.accepted]).filter(([row]) => row.section.isTable);
  const tables = [...Map.groupBy(accepted, ([row]) => row.section.labels)];
  return new Map(tables.map(([labels, answers]) => {
    const step = Math.ceil(answers.length / MAX_TRAINING_ROWS);
    return [labels, new RecordChecker(fields, new Map(answers.filter((_, index) => index % step === 0)))];
  }));
}

function mergeOutcomes(batches: SourceRow[][], runs: BatchRun[], excludedRows: RowNote[]): Extraction {
  const records: ExtractedRecord[] = [];
  const failed: RowNote[] = [];
  const skipped: RowNote[] = [];
  const skippedInTables: RowNote[] = [];
  const checkWarnings = new Map<string, string>();
  batches.forEach((rows, index) => {
    for (const source of rows) {
      const outcome = runs[index].outcomes.get(source)!;
      const row = source.index + 1;
      if ("error" in outcome) failed.push({ row, reason: outcome.error });
      else if ("skipped" in outcome) {
        (source.section.isTable ? skippedInTables : skipped).push({ row, reason: outcome.skipped });
      } else {
        records.push(...outcome.records);
        for (const [kind, warning] of outcome.warnings) {
          checkWarnings.set(kind, checkWarnings.get(kind) ?? warning);
        }
      }
    }
  });

  const warnings = [...checkWarnings.values()].slice(0, MAX_CHECK_WARNINGS);
  const unrequestedCount = runs.reduce((sum, run) => sum + run.unrequestedRecordCount, 0);
  if (unrequestedCount > 0) {
    warnings.unshift(
      `Discarded ${formatCount(unrequestedCount, "record")} for rows that the model was not given.`,
    );
  }
  if (skipped.length > 0) {
    warnings.unshift(`Outside any table, the model found no record in ${describeRows(skipped)} See skipped.`);
  }
  if (skippedInTables.length > 0) {
    warnings.unshift(
      `The model skipped ${describeRows(skippedInTables)} They are laid out as records; see skipped.`,
    );
  }
  if (failed.length > 0) {
    warnings.unshift(
      `Incomplete: after ${MAX_ATTEMPTS} attempts there is no valid record for ${describeRows(failed)}`,
    );
  }
  records.sort((a, b) => a._row - b._row);
  const complete = failed.length + skippedInTables.length === 0;
  return { records, complete, failed, skipped: [...skippedInTables, ...skipped, ...excludedRows], warnings };
}

export function describeRows(notes: RowNote[]): string {
  return `${formatCount(notes.length, "row")}. The first is row ${notes[0].row}: ${notes[0].reason}.`;
}
