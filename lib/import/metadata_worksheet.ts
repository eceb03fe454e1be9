/** Recognizes the worksheets that describe a workbook: its cover, table of contents and notes. */
import { getCellLabel } from "../tabular/detection/cells.ts";
import type { Workbook, Worksheet } from "../tabular/workbook.ts";
import type { WorksheetProfile } from "./worksheet_profile.ts";

const METADATA_WORKSHEET_NAME =
  /^(?:table of )?contents?$|^(?:index|toc|cover(?: ?(?:sheet|page))?|read ?me|about|info(?:rmation)?|instructions|(?:in|en)quiries|disclaimer|(?:foot)?notes)$/i;
const MAX_METADATA_ROWS = 300;

/** Whether a worksheet is short, and either lists the other worksheets or has prose rather than records. */
export function isMetadataWorksheet(
  { name }: Worksheet,
  { tables }: WorksheetProfile,
  { worksheets, format }: Workbook,
): boolean {
  const rows = tables.flatMap((
    { table },
  ) => [...table.headerRows, ...table.sections.flatMap((section) => section.rows)]);
  const length = tables.reduce((sum, { table }) => sum + table.headerRows.length + table.rowCount, 0);
  if (format === "json" || length > MAX_METADATA_ROWS) return false;
  if (tables.every(({ table }) => table.rowCount === 0 && table.range.left === table.range.right)) {
    return true;
  }

  const texts = rows.flatMap(({ cells }) =>
    cells.flatMap((cell) => typeof cell === "string" ? getCellLabel(cell) : [])
  );
  const valueColumns = tables.flatMap(({ profiles }) =>
    profiles.filter(({ numbers, dates, nonEmptyCount }) => (numbers.count + dates.count) * 2 > nonEmptyCount)
  );
  const others = worksheets.filter((other) => other.name !== name).map((other) => getCellLabel(other.name));
  const listed = others.filter((other) => texts.includes(other)).length;
  const listsOthers = listed > 1 && listed * 2 >= rows.length - 1 && valueColumns.length === 0;
  const sentences = texts.filter((text) => text.split(" ").length > 7).length;
  const isList = rows.every(({ cells }) => cells.filter(Boolean).length === 1);
  const isProse = isList && sentences * 3 > texts.length;
  // This includes "Explanatory notes", but not a table of "Credit notes".
  const hasNotes = /notes$/i.test(name.trim()) && (isList || sentences > 0);
  const hasMetadataName = (hasNotes || METADATA_WORKSHEET_NAME.test(name.trim())) &&
    (valueColumns.length === 0 ||
      /^(?:table of )?(?:contents?|index|toc)$/i.test(name.trim()) && rows.length < 50 &&
        tables[0].table.skipped.length > 0);
  return listsOthers || isProse || hasMetadataName;
}
