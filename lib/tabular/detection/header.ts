/** Selects the header among the rows above the first record. Indexes refer to the array of rows that is passed in. */
import type { GridRow } from "../grid.ts";
import {
  countNonEmptyCells,
  findLastGap,
  getCellKind,
  getCellLabel,
  getNonEmptyColumns,
  hasGap,
  hasValues,
  isBlankCell,
  isNumericHeader,
  isValueCell,
  isValueKind,
  isYear,
} from "./cells.ts";
import { buildHeaderLabels, countDuplicateLabels, isStubRow } from "./labels.ts";
import type { Merges } from "./merges.ts";
import type { TableProfile } from "./table_profile.ts";
import { isPlaceholder, isSeparatorRow, splitKeyValue, startsLikeNote } from "./keywords.ts";

export const MAX_HEADER_ROWS = 5;

/** Returns the index of the first of `candidates` that labels about as many columns as the widest does. */
export function findMainHeader(
  candidates: readonly GridRow[],
  estimate: TableProfile,
  isAboveValues: boolean,
): number | undefined {
  // The first column often has no label.
  const denseColumns = estimate.columns.slice(1).filter((column) => estimate.isDenseColumn(column));
  const columns = denseColumns.length > 0 ? denseColumns : estimate.columns.slice(1);
  const hasWideCandidate = isAboveValues && candidates.some((row) => countNonEmptyCells(row) > 1);
  const coverages = candidates.map((row, index) => {
    const isPreamble = isFileMetadata(row, candidates[index + 1], estimate, isAboveValues);
    if (isPreamble || isSeparatorRow(row) || (hasWideCandidate && countNonEmptyCells(row) === 1)) return 0;
    return columns.filter((column) => !isBlankCell(row.cells[column])).length;
  });
  const maximum = Math.max(0, ...coverages);
  if (maximum === 0 || (isAboveValues && maximum * 3 <= columns.length)) return undefined;
  // A preamble row may be as wide as a narrow table, but a blank row separates it from the header.
  const afterGap = findLastGap(candidates);
  const headerFollowsGap = isAboveValues && afterGap > 0 && columns.length < 3 &&
    coverages.at(-1) === maximum &&
    !isBlankCell(candidates.at(-1)!.cells[estimate.columns[0]]);
  const main = coverages.findIndex((coverage, index) =>
    coverage >= maximum * (isAboveValues ? 0.85 : 0.6) && !(headerFollowsGap && index < afterGap)
  );
  const isAddress = (cell: unknown): boolean =>
    typeof cell === "string" && /^\S+@\S+\.\w+$|^https?:\/\//.test(cell);
  return candidates[main].cells.some(isAddress) ? undefined : main;
}

/** Whether `row` is a comment, or metadata such as a station's id and position. `next` is the candidate below it. */
function isFileMetadata(
  row: GridRow,
  next: GridRow | undefined,
  estimate: TableProfile,
  isAboveValues: boolean,
): boolean {
  const isFull = (line: GridRow): boolean => countNonEmptyCells(line) === estimate.columns.length;
  // The last line of a comment may name the columns.
  if (/^#\s/.test(getCellLabel(row.cells[0]))) return !(isAboveValues && next === undefined && isFull(row));
  if (next === undefined || countNonEmptyCells(next) < 2) return false;
  if (isKeyValueLine(row)) return true;
  if (!isFull(next) || hasValues(next)) return false;
  // In two columns, "Account, Checking" is as wide as the header. Text over dates cannot be a record, so it is the header.
  const isAboveNarrowHeader = isAboveValues && estimate.columns.length === 2 && estimate.typed.length === 2 &&
    /^\p{Lu}\p{Ll}/u.test(getCellLabel(next.cells[estimate.columns[1]]));
  return isAboveNarrowHeader || (getCellKind(row.cells[0]) === "number" && hasValues(row));
}

/** Whether `row` consists of labels and their values, such as "Client:, Acme" or "Client, Acme, Date, 2026-01-05". */
function isKeyValueLine(row: GridRow): boolean {
  const cells = getNonEmptyColumns(row).map((column) => row.cells[column]);
  const labels = cells.map(getCellLabel);
  if (labels.every((label) => splitKeyValue(label) && label.includes(": "))) return labels.length <= 3;
  if (
    cells.length % 2 !== 0 || cells.some((cell, index) => index % 2 === 0 && getCellKind(cell) !== "text")
  ) {
    return false;
  }
  return cells.some((cell, index) =>
    index % 2 === 1 && !labels[index].endsWith(":") &&
    (labels[index - 1].endsWith(":") || (isValueCell(cell) && !isYear(cell)))
  );
}

/**
 * Extends the header around the row at `main`. It covers `top` up to but not including `end`, and the rows from `end`
 * to `bodyIndex` describe the columns.
 */
export function extendHeader(
  rowRun: readonly GridRow[],
  main: number,
  firstRecord: number,
  estimate: TableProfile,
  merges: Merges,
): { top: number; end: number; bodyIndex: number } {
  const translated = findTranslatedHeader(rowRun, main, firstRecord, estimate);
  if (translated) return { ...translated, bodyIndex: firstRecord };
  const descriptionsEnd = findDescriptionsEnd(rowRun, main, estimate);
  let [top, end] = [main, main + 1];
  const limit = Math.min(firstRecord, rowRun.length - 1);
  while (!descriptionsEnd && end < limit && end - top < MAX_HEADER_ROWS) {
    if (!continuesHeader(rowRun[end - 1], rowRun[end], estimate, merges)) break;
    end++;
  }
  while (top > 0 && end - top < MAX_HEADER_ROWS) {
    if (!isColumnGroupRow(rowRun[top - 1], rowRun.slice(top, end), estimate, merges)) break;
    top--;
  }

  const isNumbered = end < rowRun.length - 1 && isColumnNumbering(rowRun[end], estimate);
  return { top, end, bodyIndex: descriptionsEnd ?? (isNumbered ? end + 1 : end) };
}

/** Finds a header of several rows that is repeated, with the same layout, in other languages up to `firstRecord`. */
function findTranslatedHeader(
  rowRun: readonly GridRow[],
  main: number,
  firstRecord: number,
  { typed }: TableProfile,
): { top: number; end: number } | undefined {
  const patterns = rowRun.slice(0, firstRecord).map(({ cells }) =>
    typed.some((column) => isValueCell(cells[column]))
      ? ""
      : typed.filter((column) => !isBlankCell(cells[column])).join()
  );
  for (let height = 2; height <= MAX_HEADER_ROWS && patterns.length === firstRecord; height++) {
    const top = firstRecord - Math.ceil((firstRecord - main) / height) * height;
    const repeated = patterns.slice(top);
    if (top < 0 || repeated.length < 2 * height || repeated.includes("") || new Set(repeated).size === 1) {
      continue;
    }
    if (repeated.every((pattern, index) => pattern === repeated[index % height])) {
      return { top, end: top + height };
    }
  }
  return undefined;
}

/**
 * Whether the row at `end` names the label columns of a cross-table whose header starts at `top`, as "Region, City"
 * does under a row of years. It could also be a section header, so unless those columns have no other label, no similar row may follow.
 */
export function namesRowLabels(
  window: readonly GridRow[],
  top: number,
  end: number,
  estimate: TableProfile,
): boolean {
  const [row, header] = [window[end], window.slice(top, end)];
  const columns = getNonEmptyColumns(row);
  const firstAmount = estimate.amounts.find((column) => !columns.includes(column));
  const isCandidate = !hasGap(header.at(-1)!, row) && !hasValues(row) && isStubRow(row, header) &&
    firstAmount === columns.at(-1)! + 1;
  if (!isCandidate) return false;
  const isUnlabelled = (column: number): boolean => header.every(({ cells }) => isBlankCell(cells[column]));
  if (columns.length > 1 && columns.every(isUnlabelled)) return true;
  const namesHeaderRows = header.length > 1 &&
    header.every(({ cells }) => !isBlankCell(cells[columns.at(-1)!]));
  const later = window.slice(end + 1, window.findLastIndex((other) => estimate.matchesTypes(other)));
  return (namesHeaderRows || (isUnlabelled(columns[0]) && (header.length > 1 || columns.length > 1))) &&
    later.every(hasValues);
}

/** Returns the index after rows such as "Unit" and "Frequency", in a table whose first column is dates or numbers. */
function findDescriptionsEnd(
  rowRun: readonly GridRow[],
  main: number,
  estimate: TableProfile,
): number | undefined {
  const [first] = estimate.columns;
  if (!isValueKind(estimate.kinds[first])) return undefined;
  const end = rowRun.findIndex((row, index) => index > main && getCellKind(row.cells[first]) !== "text");
  if (end < 0 || getCellKind(rowRun[end].cells[first]) !== estimate.kinds[first]) return undefined;
  const textRows = rowRun.slice(main + 1, end).filter((row) =>
    estimate.countTypeMismatches(row) === estimate.typed.length
  );
  return textRows.length >= 2 && estimate.typed.length > 1 ? end : undefined;
}

/** Whether `row` is "(1) (2) (3)", or 1, 2, 3 with one of the numbers in a text column. */
function isColumnNumbering(row: GridRow, estimate: TableProfile): boolean {
  const nonEmptyColumns = getNonEmptyColumns(row);
  const labels = nonEmptyColumns.map((column) => getCellLabel(row.cells[column]));
  if (nonEmptyColumns.length < 2) return false;
  if (labels.every((label, index) => label === `(${index + 1})` || label === `[${index + 1}]`)) return true;
  return nonEmptyColumns.length > 2 && labels.every((label, index) => label === String(index + 1)) &&
    nonEmptyColumns.some((column) => estimate.kinds[column] === "text");
}

/** Whether `row` continues the header row `above`, for example with units or the members of column groups. */
function continuesHeader(above: GridRow, row: GridRow, estimate: TableProfile, merges: Merges): boolean {
  if (hasGap(above, row) || isSeparatorRow(row)) return false;
  if (merges.spansRows(above, row)) return true;
  const nonEmptyColumns = getNonEmptyColumns(row);
  const isUnderMerge = merges.getHorizontalMerges(above).some(({ left, right }) =>
    nonEmptyColumns.some((index) => index > left && index <= right)
  );
  if (isUnderMerge && nonEmptyColumns.length > 1 && estimate.typed.length > 0) return true;

  const [first] = estimate.columns;
  const lacksName = estimate.isDenseColumn(first) && isBlankCell(row.cells[first]);
  const mismatchCount = estimate.countTypeMismatches(row);
  const hasDuplicates = countDuplicateLabels(above.cells.map(getCellLabel)) > 0;
  if (isNumericHeader(row)) return lacksName || (hasDuplicates && row.cells.some(isYear));
  if (estimate.typed.some((column) => isValueCell(row.cells[column]))) return false;
  // A survey names a question once, and each of its choices in the row below.
  if (mismatchCount === 0) {
    return lacksName && estimate.typed.includes(first) && nonEmptyColumns.length > 1 &&
      nonEmptyColumns.some((column) => isBlankCell(above.cells[column]));
  }
  // If the header labels every column, units appear only over typed columns, so text in a text column is a record's.
  const isComplete = !hasDuplicates && countNonEmptyCells(above) === estimate.columns.length;
  if (lacksName && !(isComplete && nonEmptyColumns.some((column) => estimate.kinds[column] === "text"))) {
    return true;
  }
  if (mismatchCount < estimate.typed.length) return false;
  if (mismatchCount < 2) return isTranslation(above, row, estimate.typed[0]);
  // Text in every typed column is another header row, unless it is a placeholder such as "tbd".
  const words = estimate.typed.map((column) => getCellLabel(row.cells[column]));
  return hasDuplicates || isBlankCell(above.cells[first]) || !words.some(isPlaceholder);
}

/** Whether `row` repeats a label of `above`, or labels `typedColumn` in another script. */
function isTranslation(above: GridRow, row: GridRow, typedColumn: number): boolean {
  const isLatin = ({ cells }: GridRow): boolean => /\p{Script=Latin}/u.test(getCellLabel(cells[typedColumn]));
  const hasLetters = ({ cells }: GridRow): boolean => /\p{L}{2}/u.test(getCellLabel(cells[typedColumn]));
  const repeatsLabel = getNonEmptyColumns(row).some((column) => row.cells[column] === above.cells[column]);
  return countNonEmptyCells(row) === countNonEmptyCells(above) && [above, row].every(hasLetters) &&
    (repeatsLabel || isLatin(above) !== isLatin(row));
}

/** Whether `row`, directly above `header`, labels groups of its columns and is not a title or a note. */
function isColumnGroupRow(row: GridRow, header: GridRow[], estimate: TableProfile, merges: Merges): boolean {
  const nonEmptyColumns = getNonEmptyColumns(row);
  const [first] = estimate.columns;
  if (hasGap(row, header[0]) || startsLikeNote(row) || isSeparatorRow(row)) return false;
  if (nonEmptyColumns.at(-1)! <= first || getCellLabel(row.cells[nonEmptyColumns[0]]).endsWith(":")) {
    return false;
  }

  const labels = buildHeaderLabels(header, merges);
  if (countDuplicateLabels(buildHeaderLabels([row, ...header], merges)) < countDuplicateLabels(labels)) {
    return true;
  }
  const merged = merges.getHorizontalMerges(row);
  if (nonEmptyColumns.length === 1) {
    const spansAllColumns = ({ left, right }: { left: number; right: number }): boolean =>
      estimate.columns.slice(1).every((column) => column >= left && column <= right);
    return merged.length === 1 && !spansAllColumns(merged[0]);
  }
  const allGroups = merged.length === nonEmptyColumns.length;
  // Two adjacent cells above distinct labels are a key and its value, such as "Unit, EUR".
  const isPair = nonEmptyColumns.length === 2 && nonEmptyColumns[1] === nonEmptyColumns[0] + 1 &&
    labels.filter(Boolean).length > 2 && !labels.some((label) => /^\p{Ll}/u.test(label ?? ""));
  return allGroups || (!isPair && !isKeyValueLine(row) && (nonEmptyColumns[0] > first || !labels[first]));
}
