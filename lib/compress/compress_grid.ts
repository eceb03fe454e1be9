/** Encodes as many rows of a grid as fit in one response. */
import { KardexError } from "../errors.ts";
import { getJsonSize } from "../response_size.ts";
import { formatRange, intersectRanges, type Range } from "../tabular/a1.ts";
import type { Grid } from "../tabular/grid.ts";
import { type Chart, describeChart } from "./charts.ts";
import { type Encoded, encodeRows } from "./encodings.ts";
import { fitRows } from "./fit_rows.ts";
import type { Encoding } from "./names.ts";
import {
  describeOmittedCharts,
  describeOmittedValues,
  describePrunedCells,
  describeRoundedNumbers,
  describeTruncatedCells,
  type Omitted,
} from "./omissions.ts";
import { pruneRows } from "./prune.ts";
import { estimateTokens, getRawLength, type Line, toLine } from "./sheet_text.ts";

export interface CompressOptions {
  encoding?: Encoding | "auto";
  range?: Range;
  /** Drop rows and columns that are far from a structural change. Applies only to `anchor`. */
  prune?: boolean;
  charts?: readonly Chart[];
  /** The maximum size of the text as a UTF-8 JSON string. */
  maxBytes?: number;
}

export interface CompressedGrid {
  encoding: Encoding;
  compressed: string;
  tokenEstimate: number;
  rawBaselineTokens: number;
  savingsRatio: number | null;
  omitted: Omitted | null;
  /** The range that the text covers, or null if there are no cells. */
  range: string | null;
  next_range: string | null;
  warnings: string[];
}

interface Page extends Encoded {
  bytes: number;
  area: Range;
  lines: Line[];
  retainedLines: Line[];
}

/** A larger declared range usually comes from formatted blank cells, and would inflate savingsRatio. */
const MAX_DECLARED_CELLS = 100_000;
const MIN_TRUNCATED_LENGTH = 32;
const EMPTY_RANGE: Range = { top: 0, left: 0, bottom: 0, right: 0 };

export function compressGrid(whole: Grid, options: CompressOptions = {}): CompressedGrid {
  const { range, maxBytes = Infinity, encoding: requestedEncoding = "auto" } = options;
  const shouldPrune = options.prune === true &&
    (requestedEncoding === "auto" || requestedEncoding === "anchor");
  const grid = range ? whole.clip(range) : whole;
  const area = getBaselineRange(whole, grid, range);
  const isFirstPage = !range || range.top <= (whole.bounds?.top ?? Infinity);
  const allCharts = isFirstPage ? options.charts ?? [] : [];
  const charts = selectChartsWithinLimit(allCharts, maxBytes / 2);

  const renderPage = (lines: Line[]): Page => {
    const bottom = lines.length < grid.rows.length ? lines[lines.length - 1].index : area.bottom;
    const retainedLines = shouldPrune ? pruneRows(lines, { ...area, bottom }) : lines;
    const encoded = encodeRows(retainedLines, shouldPrune ? "anchor" : requestedEncoding, charts);
    const bytes = maxBytes === Infinity ? 0 : measureJsonBytes(encoded.text, maxBytes);
    return { ...encoded, bytes, area: { ...area, bottom }, lines, retainedLines };
  };
  const convertedLines: Line[] = [];
  const readFirstLines = (count: number): Line[] => {
    while (convertedLines.length < count) {
      convertedLines.push(toLine(grid, grid.rows[convertedLines.length], convertedLines.at(-1)));
    }
    return convertedLines.slice(0, count);
  };
  const fitted = grid.rows.length === 0
    ? renderPage([])
    : fitRows(grid.rows.length, maxBytes, (count) => renderPage(readFirstLines(count)));
  const page = fitted ?? truncateRowToFit(convertedLines[0], maxBytes, renderPage);

  const omissions = [
    describePrunedCells(page.lines, page.retainedLines),
    page.encoding === "formatAggregation"
      ? describeOmittedValues(page.lines)
      : describeRoundedNumbers(grid.rows, page.lines),
    fitted ? undefined : describeTruncatedCells(convertedLines[0], page.lines[0]),
    describeOmittedCharts(allCharts.length - charts.length),
  ].filter((omission) => omission !== undefined);
  const warnings = omissions.map((omission) => omission.warning);
  if (options.prune && !shouldPrune) {
    warnings.push(`prune applies only to anchor, so ${requestedEncoding} was not pruned.`);
  }

  const hasMore = page.lines.length < grid.rows.length;
  const tokenEstimate = estimateTokens(page.text.length);
  const rawBaselineTokens = estimateTokens(getRawLength(page.lines, page.area));
  return {
    encoding: page.encoding,
    compressed: page.text,
    tokenEstimate,
    rawBaselineTokens,
    savingsRatio: tokenEstimate === 0 ? null : Math.round(rawBaselineTokens / tokenEstimate * 10) / 10,
    omitted: omissions.length > 0
      ? Object.assign({}, ...omissions.map((omission) => omission.omitted))
      : null,
    range: grid.bounds ? formatRange(page.area) : null,
    next_range: hasMore ? formatRange({ ...area, top: page.area.bottom + 1 }) : null,
    warnings,
  };
}

/** Returns the range of the plain-text baseline: the worksheet's used range, clipped to `range`. */
function getBaselineRange(whole: Grid, part: Grid, range: Range | undefined): Range {
  if (!whole.bounds || !part.bounds) return EMPTY_RANGE;
  const { bounds, declared = bounds } = whole;
  const used = {
    top: Math.min(declared.top, bounds.top),
    left: Math.min(declared.left, bounds.left),
    bottom: Math.max(declared.bottom, bounds.bottom),
    right: Math.max(declared.right, bounds.right),
  };
  const cells = (used.bottom - used.top + 1) * (used.right - used.left + 1);
  const effectiveRange = cells <= MAX_DECLARED_CELLS ? used : bounds;
  return range ? intersectRanges(effectiveRange, range)! : effectiveRange;
}

function selectChartsWithinLimit(charts: readonly Chart[], maxBytes: number): Chart[] {
  let bytes = 0;
  return charts.filter((chart) => (bytes += measureJsonBytes(describeChart(chart), maxBytes)) <= maxBytes);
}

/** Returns the UTF-8 size of `text` as JSON. Above twice `limit`, returns its length as a cheaper estimate. */
function measureJsonBytes(text: string, limit: number): number {
  return text.length > limit * 2 ? text.length : getJsonSize(text);
}

function truncateRowToFit(row: Line, maxBytes: number, renderPage: (lines: Line[]) => Page): Page {
  for (let maxLength = maxBytes; maxLength >= MIN_TRUNCATED_LENGTH; maxLength = Math.floor(maxLength * 0.8)) {
    const values = row.values.map((value) => {
      if (value.length <= maxLength + MIN_TRUNCATED_LENGTH) return value;
      return `${value.slice(0, maxLength).toWellFormed()}…[cut: ${value.length - maxLength} more characters]`;
    });
    const page = renderPage([{ ...row, values }]);
    if (page.bytes <= maxBytes) return page;
  }
  throw new KardexError(
    "validation",
    `Row ${row.index + 1} has ${row.values.length} cells, too many for one response. ` +
      'Select fewer columns with range, such as "A:CZ".',
    { reason: "row_too_wide" },
  );
}
