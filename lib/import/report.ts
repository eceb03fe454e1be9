/** Builds an import's response, truncated to the size limit. */
import { formatValue, formatValueList } from "../errors.ts";
import { countFittingItems, getJsonSize, MAX_EMBEDDED_LIST_BYTES } from "../response_size.ts";
import { createResult, type Result } from "../store/result.ts";
import type { RowList } from "../store/sheets/rows.ts";
import type { Sheet } from "../store/catalog/sheet.ts";
import type { TypeName } from "../values/mod.ts";
import { formatRange } from "../tabular/a1.ts";
import type { SkippedRow } from "../tabular/detection/tables.ts";
import type { Workbook } from "../tabular/workbook.ts";
import type { ImportArgs } from "./args.ts";
import type { ImportPlan } from "./plan.ts";
import type { DetectedTable } from "./worksheet_profile.ts";
import type { SkippedWorksheet } from "./worksheets.ts";

/** One skipped row with its text or, if there are too many to list, all remaining rows with one reason. */
export type SkippedEntry = { row: number; reason: string; text: string } | {
  rows: string;
  count: number;
  reason: string;
};

export interface ImportedSheet {
  name: string;
  slug: string;
  /** Null for a text file. */
  worksheet: string | null;
  range: string;
  /** The number of rows that were added. */
  rows: number;
  updated: number;
  duplicates: number;
  /** When appending, `header` is the file's header that fills the column, or null. */
  columns: { name: string; label: string | null; type: TypeName; header?: string | null }[];
  /** The number of columns that were omitted to fit the response. */
  more_columns?: number;
  skipped: SkippedEntry[];
  /** In a dry run, the first rows that would be added, if they fit the response. */
  sample?: RowList;
}

export interface ImportReport {
  /** Null in a dry run. */
  op: number | null;
  dry_run: boolean;
  sheets: ImportedSheet[];
  skipped_worksheets: SkippedWorksheet[];
}

export interface StepOutcome {
  detected: DetectedTable;
  sheet: Sheet;
  /** When appending, the file's header for each of the sheet's columns. */
  headers?: (string | undefined)[];
  sample?: RowList;
  appended: number;
  updated: number;
  duplicates: number;
}

interface CompletedImport {
  op: number;
  args: ImportArgs;
  workbook: Workbook;
  plan: ImportPlan;
  /** One for each step of the plan. */
  outcomes: StepOutcome[];
}

interface Detail {
  rows: number;
  spans: number;
  columns: number;
}

const MAX_WARNING_BYTES = 8000;
/** The limits on what is listed for each sheet, tried in order until the response fits. */
const DETAILS: Detail[] = [
  { rows: 200, spans: 300, columns: Infinity },
  { rows: 10, spans: 100, columns: Infinity },
  { rows: 0, spans: 100, columns: Infinity },
  { rows: 0, spans: 20, columns: 100 },
  { rows: 0, spans: 5, columns: 10 },
  { rows: 0, spans: 1, columns: 0 },
];

export function reportImport(completed: CompletedImport): Result<ImportReport> {
  const { op, args: { dry_run = false }, workbook: { format, worksheets }, plan, outcomes } = completed;
  const isText = format === "csv" || format === "html" || (format === "json" && worksheets.length === 1);
  const sheets = reportSheets(outcomes, !isText);
  const data = { op: dry_run ? null : op, dry_run, sheets, skipped_worksheets: plan.skippedWorksheets };
  const isOneSheet = sheets.every(({ slug }) => slug === sheets[0].slug);
  return {
    ...createResult(data, collectWarnings(completed)),
    resolved: isOneSheet ? { sheet: sheets[0].slug, columns: {} } : {},
  };
}

function collectWarnings(
  { plan, outcomes, workbook: { encoding, ignoredFields = [], hasRemovedNuls }, args }: CompletedImport,
): string[] {
  const warnings = plan.steps.flatMap((step, index) => {
    const { detected, sheet } = outcomes[index];
    const subject = "spec" in step.into
      ? `Sheet ${formatValue(sheet.name)}`
      : `Worksheet ${formatValue(detected.worksheet)}`;
    return step.warnings.map((warning) => plan.steps.length > 1 ? `${subject}: ${warning}` : warning);
  });
  const skipped = plan.skippedWorksheets.map(({ worksheet, reason }) =>
    `${formatValue(worksheet)} (${reason})`
  );
  if (skipped.length > 0) {
    warnings.unshift(
      `Not imported: ${skipped.slice(0, 10).join(", ")}${skipped.length > 10 ? " and more" : ""}.`,
    );
  }
  if (ignoredFields.length > 0) {
    warnings.unshift(`Not imported, being outside the records: ${formatValueList(ignoredFields)}.`);
  }
  if (encoding && !args.encoding && !/^(?:utf|ascii)/i.test(encoding)) {
    warnings.unshift(`The text was read as ${encoding}. If its letters look wrong, set \`encoding\`.`);
  }

  if (hasRemovedNuls?.()) {
    warnings.unshift("NUL characters were removed from the text, since they cannot be stored.");
  }

  const kept = warnings.slice(0, countFittingItems(warnings, MAX_WARNING_BYTES));
  const more = warnings.length - kept.length;
  return more === 0
    ? kept
    : [...kept, `${more} more warnings were cut; a dry run of one worksheet or range shows its own.`];
}

function reportSheets(outcomes: readonly StepOutcome[], hasWorksheetNames: boolean): ImportedSheet[] {
  let sheets: ImportedSheet[] = [];
  for (const detail of DETAILS) {
    sheets = outcomes.map((outcome) => reportSheet(outcome, hasWorksheetNames, detail));
    if (getJsonSize(sheets) <= MAX_EMBEDDED_LIST_BYTES) break;
  }
  return sheets;
}

function reportSheet(
  { detected, sheet, appended, updated, duplicates, sample, headers }: StepOutcome,
  hasWorksheetNames: boolean,
  detail: Detail,
): ImportedSheet {
  const { range, skipped } = detected.table;
  const listed = skipped.slice(0, detail.rows).map(({ index, reason, text }) => ({
    row: index + 1,
    reason,
    text,
  }));
  const grouped = [...Map.groupBy(skipped.slice(detail.rows), ({ reason }) => reason)]
    .map(([reason, rows]) => ({ rows: formatRowSpans(rows, detail.spans), count: rows.length, reason }));
  return {
    name: sheet.name,
    slug: sheet.slug,
    worksheet: hasWorksheetNames ? detected.worksheet : null,
    range: formatRange(range),
    rows: appended,
    updated,
    duplicates,
    columns: sheet.columns.slice(0, detail.columns).map(({ name, label, type }, index) => ({
      name,
      label,
      type,
      ...(headers && { header: headers[index] ?? null }),
    })),
    ...(sheet.columns.length > detail.columns && { more_columns: sheet.columns.length - detail.columns }),
    skipped: [...listed, ...grouped],
    ...(sample && detail.rows > 0 && { sample }),
  };
}

/** Formats the row numbers of `rows` as "3, 7-9, …", with at most `maxSpans` spans. */
function formatRowSpans(rows: readonly SkippedRow[], maxSpans: number): string {
  const spans: [first: number, last: number][] = [];
  for (const { index } of rows) {
    const span = spans.at(-1);
    if (span?.[1] === index) span[1]++;
    else spans.push([index + 1, index + 1]);
  }
  const formatted = spans.slice(0, maxSpans).map(([first, last]) =>
    first === last ? `${first}` : `${first}-${last}`
  );
  return [...formatted, ...spans.length > maxSpans ? ["…"] : []].join(", ");
}
