/// <reference lib="dom" />
/** The envelope, as the page and the MCP App receive it. */
import { getErrorMessage } from "../../errors.ts";
import type { Envelope, SerializedError } from "../../tools/envelope.ts";

export type Reply<Data> = Envelope & { data: Data };
export type Arguments = Record<string, unknown>;

/** A failed call, or an action that the page itself rejects. Code reads `fields`, never `message`. */
export class ApiError extends Error {
  readonly suggestions: string[];
  readonly cut: Envelope["cut"];
  readonly data: Record<string, unknown>;
  /** The display names of the column and the row in `fields`, if they are known. */
  columnTitle?: string;
  rowName?: string;

  constructor(readonly fields: SerializedError, envelope: Partial<Envelope> = {}) {
    super(fields.message);
    this.suggestions = envelope.suggestions ?? [];
    this.cut = envelope.cut;
    this.data = (envelope.data ?? {}) as Record<string, unknown>;
  }
}

/** Creates an error that originates in the page. `message` is displayed as it is. */
export function createPageError(message: string, column?: string): ApiError {
  return new ApiError({ code: "refused", reason: "page_error", message, column });
}

/** Returns `envelope` if the call succeeded, and throws its error otherwise. */
export function unwrapEnvelope<Data>(envelope: Envelope): Reply<Data> {
  if (envelope.error) throw new ApiError(envelope.error, envelope);
  return envelope as Reply<Data>;
}

export function toApiError(thrown: unknown): ApiError {
  return thrown instanceof ApiError ? thrown : createPageError(getErrorMessage(thrown));
}

/** Omits the warnings about truncation, since the page fetches a truncated row again when it needs all of it. */
export function getVisibleWarnings({ warnings, cut = [] }: Envelope): string[] {
  return warnings.slice(0, warnings.length - cut.length);
}
