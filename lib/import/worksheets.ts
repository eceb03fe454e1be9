/** Chooses the worksheets of a file that are imported, and gives a reason for each of the others. */
import { formatValue, KardexError } from "../errors.ts";
import { formatRange } from "../tabular/a1.ts";
import { createUnsupportedFormatError } from "../tabular/readers/errors.ts";
import { findWorksheet, type Workbook, type Worksheet } from "../tabular/workbook.ts";
import { isMetadataWorksheet } from "./metadata_worksheet.ts";
import {
  type DetectedTable,
  type ProfileOptions,
  profileWorksheet,
  type WorksheetProfile,
} from "./worksheet_profile.ts";

export interface SkippedWorksheet {
  worksheet: string;
  reason: string;
}

export interface DetectedTables {
  tables: DetectedTable[];
  skippedWorksheets: SkippedWorksheet[];
}

export async function findTables(
  workbook: Workbook,
  worksheetName: string | undefined,
  options: ProfileOptions,
): Promise<DetectedTables> {
  if (workbook.isProse && options.headerRows === undefined && !options.range) {
    throw createUnsupportedFormatError("prose (if each line is a record, set `header_rows`)");
  }
  const selected = selectWorksheets(workbook, worksheetName, options);
  const profiles = new Map<Worksheet, WorksheetProfile>();
  for (const worksheet of selected) profiles.set(worksheet, await profileWorksheet(worksheet, options));

  const empty = selected.filter((worksheet) => profiles.get(worksheet)!.tables.length === 0);
  const withTables = selected.filter((worksheet) => !empty.includes(worksheet));
  const withData = withTables.filter((worksheet) =>
    !isMetadataWorksheet(worksheet, profiles.get(worksheet)!, workbook)
  );
  const imported = withData.length > 0 ? withData : withTables;
  const hidden = worksheetName === undefined ? workbook.worksheets.filter(({ hidden }) => hidden) : [];
  if (imported.length === 0) throw createNoTableError(hidden, options);

  const describe = (worksheets: Worksheet[], reason: string): SkippedWorksheet[] =>
    worksheets.map(({ name }) => ({ worksheet: name, reason }));
  return {
    tables: imported.flatMap((worksheet) => collectTables(profiles.get(worksheet)!)),
    skippedWorksheets: [
      ...describe(empty, "no table"),
      ...describe(
        withTables.filter((worksheet) => !imported.includes(worksheet)),
        "contents or notes; name it in `worksheet` to import it",
      ),
      ...describe(hidden, "hidden; name it in `worksheet` to import it"),
    ],
  };
}

function selectWorksheets(
  workbook: Workbook,
  worksheetName: string | undefined,
  { range }: ProfileOptions,
): Worksheet[] {
  if (worksheetName !== undefined) return [findWorksheet(workbook, worksheetName)];
  const visible = workbook.worksheets.filter(({ hidden }) => !hidden);
  if (!range || visible.length < 2) return visible;
  throw new KardexError(
    "validation",
    "The file has several worksheets; name the `worksheet` that `range` refers to.",
    {
      reason: "worksheet_required",
      suggestions: visible.map(({ name }) => name),
    },
  );
}

/** Returns the tables of a worksheet. The rows outside every table are listed under the first. */
function collectTables({ tables, skipped }: WorksheetProfile): DetectedTable[] {
  const { table } = tables[0];
  table.skipped = table.skipped.concat(skipped).sort((a, b) => a.index - b.index);
  return tables;
}

function createNoTableError(hidden: Worksheet[], { range }: ProfileOptions): KardexError {
  const isBounded = range && Number.isFinite(range.bottom + range.right);
  const subject = range ? `The range${isBounded ? ` ${formatRange(range)}` : ""}` : "The file";
  const hint = hidden.length > 0
    ? ` Its worksheet ${formatValue(hidden[0].name)} is hidden; name it in \`worksheet\` to import it.`
    : "";
  return new KardexError("validation", `${subject} is empty: there is no table to import.${hint}`, {
    reason: "no_table",
    suggestions: hidden.map(({ name }) => name),
  });
}
