/** Truncates a response to the size that clients accept, and reports each truncation in it. */
import { Buffer } from "node:buffer";
import { countFittingItems, getJsonSize, MAX_RESPONSE_BYTES, tryStringify } from "../response_size.ts";
import type { Cut, Envelope } from "./envelope.ts";

/** Reserved for the truncation warning and the paging fields. */
const RESERVE_BYTES = 300;
const MARKER_BYTES = 30;
const CUT_WARNING =
  'Values too long for a reply end in "…[cut". Ask for fewer columns, or read a cell in parts with substr in run_sql.';

export interface ToolResponse {
  envelope: Envelope;
  /** The envelope as compact JSON. */
  text: string;
}

export interface Paging {
  /** The property of `data` that holds the list, unless `data` is the list. */
  list?: string;
  offset: number;
}

export function truncateResponse(envelope: Envelope, paging: Paging = { offset: 0 }): ToolResponse {
  const text = tryStringify(envelope);
  if (text !== undefined && isWithinLimit(text)) return { envelope, text };

  const budget = MAX_RESPONSE_BYTES - RESERVE_BYTES;
  const { error, resolved, warnings, suggestions } = envelope;
  const shortened = truncateColumns({
    ...envelope,
    ...(error && { error: truncateJson(error, budget / 8) as Envelope["error"] }),
    resolved: truncateJson(resolved, budget / 8) as Envelope["resolved"],
    warnings: truncateJson(warnings, budget / 8) as string[],
    suggestions: truncateJson(suggestions, budget / 16) as string[],
  }, budget / 2);
  let truncated = truncateList(shortened, paging, budget);
  if (getJsonSize(truncated) > budget) {
    const data = truncateJson(truncated.data, budget - getJsonSize({ ...truncated, data: null }));
    truncated = withCut(truncated, "values", data, CUT_WARNING);
  }
  return { envelope: truncated, text: JSON.stringify(truncated) };
}

/** A UTF-16 unit takes at most three bytes, so most replies need not be measured. */
function isWithinLimit(text: string): boolean {
  return text.length * 3 <= MAX_RESPONSE_BYTES || Buffer.byteLength(text) <= MAX_RESPONSE_BYTES;
}

/** Omits the last columns of a row list whose column names alone exceed `budget` bytes. */
function truncateColumns(envelope: Envelope, budget: number): Envelope {
  const { columns, rows } = Object(envelope.data);
  if (!Array.isArray(columns) || !Array.isArray(rows)) return envelope;
  const kept = countFittingItems(columns, budget);
  if (kept === columns.length) return envelope;
  const warning =
    `Only the first ${kept} of ${columns.length} columns fit a reply. Ask for the others by name.`;
  const data = { columns: columns.slice(0, kept), rows: rows.map((row) => row.slice(0, kept)) };
  return withCut(envelope, "columns", data, warning);
}

function withCut(envelope: Envelope, cut: Cut, data: unknown, warning: string): Envelope {
  return { ...envelope, data, warnings: [...envelope.warnings, warning], cut: [...envelope.cut ?? [], cut] };
}

/** Keeps the whole items that fit `budget`, and at least one, so that paging always advances. */
function truncateList(envelope: Envelope, { list, offset }: Paging, budget: number): Envelope {
  const data = envelope.data as Record<string, unknown> | null;
  const items = list === undefined ? data : data?.[list];
  if (envelope.total === undefined || !Array.isArray(items)) return envelope;
  const withItems = (kept: unknown[]): Envelope => ({
    ...envelope,
    data: list === undefined ? kept : { ...data, [list]: kept },
  });

  const returned = Math.max(1, countFittingItems(items, budget - getJsonSize(withItems([]))));
  if (returned >= items.length) return envelope;
  return {
    ...withItems(items.slice(0, returned)),
    returned,
    truncated: true,
    next_offset: offset + returned,
  };
}

/** Truncates `value` to about `budget` bytes, largest members first, and marks each truncation. */
function truncateJson(value: unknown, budget: number): unknown {
  if (getJsonSize(value) <= budget) return value;
  if (typeof value === "string") return truncateString(value, budget);
  if (typeof value !== "object" || value === null) return value;

  const isList = Array.isArray(value);
  const entries = Object.entries(value);
  const overhead = isList ? entries.length + 2 : getJsonSize(Object.keys(value)) + entries.length;
  const share = computeSizeCap(entries.map(([, inner]) => getJsonSize(inner)), budget - overhead);
  const isNested = entries.some(([, inner]) => typeof inner === "object" && inner !== null);
  if (share >= (isNested ? 20 * MARKER_BYTES : MARKER_BYTES)) {
    return isList
      ? value.map((inner) => truncateJson(inner, share))
      : Object.fromEntries(entries.map(([key, inner]) => [key, truncateJson(inner, share)]));
  }
  const kept = countFittingItems(isList ? value : entries, budget - MARKER_BYTES - 10);
  const mark = `…[cut ${entries.length - kept} more]`;
  return isList
    ? [...value.slice(0, kept), mark]
    : { ...Object.fromEntries(entries.slice(0, kept)), "…": mark };
}

/** Returns the largest cap on each of `sizes` that keeps their sum within `budget`. */
function computeSizeCap(sizes: number[], budget: number): number {
  let left = budget;
  for (const [index, size] of sizes.sort((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return share;
    left -= size;
  }
  return budget;
}

function truncateString(text: string, budget: number): string {
  for (let length = Math.min(text.length, budget);; length = Math.floor(length * 0.9)) {
    const cut = `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…[cut from ${text.length}]`;
    if (length <= 0 || getJsonSize(cut) <= budget) return cut;
  }
}
