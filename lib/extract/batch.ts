/** Extracts one batch of rows, including retries. */
import { KardexError } from "../errors.ts";
import { type CheckedRow, type ModelRecord, RecordChecker, RecordCheckError } from "./checker.ts";
import type { Field } from "./fields.ts";
import type { ModelClient } from "./provider.ts";
import { buildRequest, readSubmission, type Submission } from "./request.ts";
import type { SourceRow } from "./sections.ts";

export type RowOutcome = CheckedRow | { skipped: string } | { error: string };

export const MAX_ATTEMPTS = 3;
const MAX_REASON_LENGTH = 100;

export class BatchRun {
  readonly outcomes: Map<SourceRow, RowOutcome> = new Map();
  /** The number of records returned for rows that were not in the request. */
  unrequestedRecordCount = 0;
  /** The model's records that passed the checks, by row. */
  readonly accepted: Map<SourceRow, ModelRecord[]> = new Map();
  #checker: RecordChecker | undefined;

  constructor(
    private readonly callModel: ModelClient,
    private readonly fields: readonly Field[],
    private readonly signal: AbortSignal,
  ) {}

  /** Sets an outcome for each of `rows`. Retries only the rows that fail a check, up to MAX_ATTEMPTS. */
  async extractRows(rows: SourceRow[], attempt = 1, submissionError?: string): Promise<void> {
    const rowErrors = rows.flatMap((row) => {
      const outcome = this.outcomes.get(row);
      return outcome && "error" in outcome ? `Row ${row.index + 1}: ${outcome.error}.` : [];
    });
    const request = buildRequest(
      this.fields,
      rows,
      submissionError ? [submissionError, ...rowErrors] : rowErrors,
    );
    const message = await this.callModel(request, this.signal);
    const rowRange = `rows ${rows[0].index + 1} to ${rows[rows.length - 1].index + 1}`;
    if (message.stop_reason === "refusal") {
      const explanation = message.stop_details?.explanation ?? "It gave no reason.";
      throw new KardexError("refused", `The model refused to read ${rowRange}. ${explanation}`, {
        reason: "model_refused",
      });
    }
    if (message.stop_reason === "max_tokens" || message.stop_reason === "model_context_window_exceeded") {
      return await this.#extractHalves(rows, attempt);
    }

    const submission = readSubmission(message);
    if (typeof submission === "string") {
      if (attempt < MAX_ATTEMPTS) return await this.extractRows(rows, attempt + 1, submission);
      throw new KardexError(
        "unavailable",
        `The model returned no valid tool call for ${rowRange} in ${MAX_ATTEMPTS} attempts. ${submission}`,
        { reason: "invalid_model_response" },
      );
    }
    this.#checkSubmission(rows, submission, attempt);
    const failedRows = rows.filter((row) => "error" in this.outcomes.get(row)!);
    if (failedRows.length > 0 && attempt < MAX_ATTEMPTS) await this.extractRows(failedRows, attempt + 1);
  }

  /** Rechecks the accepted rows with the table-wide `checker`, and retries any that fail. */
  async recheckRows(checker: RecordChecker): Promise<void> {
    this.#checker = checker;
    const failedRows: SourceRow[] = [];
    for (const [row, modelRecords] of [...this.accepted]) {
      this.#checkRow(checker, row, modelRecords);
      if (!this.accepted.has(row)) failedRows.push(row);
    }
    if (failedRows.length > 0) await this.extractRows(failedRows.sort((a, b) => a.index - b.index), 2);
  }

  async #extractHalves(rows: SourceRow[], attempt: number): Promise<void> {
    if (rows.length === 1) {
      throw new KardexError(
        "unavailable",
        `The model exceeded its token limit on row ${rows[0].index + 1} alone. ` +
          "Request fewer columns, or exclude the row with range.",
        { reason: "token_limit_exceeded" },
      );
    }
    const middle = Math.ceil(rows.length / 2);
    await this.extractRows(rows.slice(0, middle), attempt);
    await this.extractRows(rows.slice(middle), attempt);
  }

  #checkSubmission(rows: SourceRow[], { records, skipped }: Submission, attempt: number): void {
    const byNumber = Map.groupBy(records, (record) => record._row);
    const reasons = new Map(
      skipped.map(({ _row, reason }) => [_row, reason.slice(0, MAX_REASON_LENGTH).toWellFormed()]),
    );
    const modelRecords = new Map<SourceRow, ModelRecord[]>();
    for (const row of rows) {
      const rowRecords = byNumber.get(row.index + 1);
      if (rowRecords) modelRecords.set(row, rowRecords);
      else this.outcomes.set(row, getOutcomeWithoutRecord(row, reasons.get(row.index + 1), attempt));
    }
    this.unrequestedRecordCount += records.length - [...modelRecords.values()].flat().length;
    for (const [row, rowRecords] of modelRecords) {
      this.#checkRow(this.#checker ??= new RecordChecker(this.fields, modelRecords), row, rowRecords);
    }
  }

  #checkRow(checker: RecordChecker, row: SourceRow, modelRecords: ModelRecord[]): void {
    try {
      this.outcomes.set(row, checker.check(row, modelRecords));
      this.accepted.set(row, modelRecords);
    } catch (error) {
      if (!(error instanceof RecordCheckError)) throw error;
      this.outcomes.set(row, { error: error.message });
      this.accepted.delete(row);
    }
  }
}

function getOutcomeWithoutRecord(row: SourceRow, reason: string | undefined, attempt: number): RowOutcome {
  if (reason === undefined) return { error: "it was given no record" };
  if (attempt > 1 || !row.section.isTable) return { skipped: reason };
  return { error: "it was skipped, but is laid out as a record; skip it again only if it is none" };
}
