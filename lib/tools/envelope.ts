/** The JSON object that every tool returns. */
import { type ErrorCode, getErrorMessage, KardexError } from "../errors.ts";
import type { PageCounts, Result } from "../store/result.ts";

export type Cut = "columns" | "values";

export interface SerializedError {
  code: ErrorCode;
  message: string;
  reason?: string;
  column?: string;
  row_id?: number;
  row_index?: number;
  step?: number;
}

export type Envelope = Result<unknown> & Partial<PageCounts> & {
  ok: boolean;
  error?: SerializedError;
  /** What was truncated to fit the response limit. Each item has one warning, and those warnings come last. */
  cut?: Cut[];
};

export function toSuccessEnvelope(result: Result<unknown>): Envelope {
  return { ok: true, ...result };
}

export function toErrorEnvelope(thrown: unknown, isCancelled: boolean = false): Envelope {
  const { code, message, reason, column, rowId, rowIndex, step, data, suggestions } = toKardexError(
    thrown,
    isCancelled,
  );
  const fields = Object.entries({ reason, column, row_id: rowId, row_index: rowIndex, step });
  const error = { code, message, ...Object.fromEntries(fields.filter(([, value]) => value !== undefined)) };
  return { ok: false, error, resolved: {}, data: data ?? null, warnings: [], suggestions };
}

function toKardexError(thrown: unknown, isCancelled: boolean): KardexError {
  if (thrown instanceof KardexError) return thrown;
  if (isCancelled) {
    return new KardexError("refused", "The call was cancelled, and wrote nothing.", { reason: "cancelled" });
  }
  // Only a bug in kardex reaches this point. A retry would fail again, so the code is not `unavailable`.
  console.error(thrown);
  return new KardexError("refused", `kardex failed unexpectedly: ${getErrorMessage(thrown)}`, {
    reason: "internal_error",
  });
}
