/** The class of a failure. `unavailable` means that a retry can succeed; the other codes describe the call. */
export type ErrorCode = "not_found" | "validation" | "conflict" | "refused" | "read_only" | "unavailable";

export interface ErrorDetails {
  /** A stable snake_case code for the cause. Programs read this, never the message. */
  reason?: string;
  /** The name of the column that the error concerns. */
  column?: string;
  /** The `_id` of the stored row that the error concerns. */
  rowId?: number;
  /** The index, from 0, of the row of the call's input that the error concerns. */
  rowIndex?: number;
  /** The index, from 0, of the batch step that failed. */
  step?: number;
  /** Similar valid names or values, best first. */
  suggestions?: string[];
  /** What the caller needs for a retry, such as the current row of a conflict. */
  data?: Record<string, unknown>;
}

/** A failure that the caller can act on. Its message names the argument, the value and the remedy. */
export class KardexError extends Error implements ErrorDetails {
  override readonly name = "KardexError";
  readonly reason?: string;
  readonly column?: string;
  readonly rowId?: number;
  readonly rowIndex?: number;
  readonly step?: number;
  readonly suggestions: string[];
  readonly data?: Record<string, unknown>;

  constructor(readonly code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message);
    this.reason = details.reason;
    this.column = details.column;
    this.rowId = details.rowId;
    this.rowIndex = details.rowIndex;
    this.step = details.step;
    this.suggestions = details.suggestions ?? [];
    this.data = details.data;
  }

  /** Returns a copy whose message starts with `prefix`, and in which `details` replace this error's own. */
  withPrefix(prefix: string, details: ErrorDetails = {}): KardexError {
    return new KardexError(this.code, `${prefix}: ${this.message}`, { ...this, ...details });
  }
}

export function isUnavailableError(error: unknown): boolean {
  return error instanceof KardexError && error.code === "unavailable";
}

const MAX_VALUE_CHARACTERS = 80;
const MAX_LISTED_ITEMS = 10;

/** Formats `value` for a message, as JSON that is truncated when long. */
export function formatValue(value: unknown): string {
  let text: string;
  try {
    text = typeof value === "number" || typeof value === "bigint"
      ? String(value)
      : JSON.stringify(value) ?? "nothing";
  } catch {
    return "a value nested too deeply to show";
  }
  return truncateText(text, MAX_VALUE_CHARACTERS);
}

/** Truncates `text` to `maxLength` characters, and appends an ellipsis if it was longer. */
export function truncateText(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength).toWellFormed()}…` : text;
}

/** Formats the first few of `values` for a message, and says how many of `total` are left out. */
export function formatValueList(values: readonly unknown[], total: number = values.length): string {
  const listed = values.slice(0, MAX_LISTED_ITEMS);
  const remainder = total > listed.length ? ` and ${total - listed.length} more` : "";
  return listed.map(formatValue).join(", ") + remainder;
}

/** Formats `count` with `noun` in the singular or plural: "1 row", "2 rows". */
export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
