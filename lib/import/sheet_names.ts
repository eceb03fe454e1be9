/** Chooses the names of the sheets that an import creates. */
import { normalize } from "../match/normalize.ts";
import type { TransactionContext } from "../store/context.ts";
import { getSheetNames } from "../store/sheets/sheet_context.ts";
import type { DetectedTable } from "./worksheet_profile.ts";

const DEFAULT_WORKSHEET = /^(?:sheet|tabelle|feuil(?:le)?|hoja|foglio|planilha|blad|лист|data) ?\d*$/i;
const MAX_TITLE_LENGTH = 50;
const MAX_NAME_LENGTH = 200;

/**
 * The largest of `tables` gets `requestedName`. The others are named after their title, their worksheet or the file.
 */
export function chooseSheetNames(
  tables: readonly DetectedTable[],
  requestedName: string | undefined,
  fileName: string | undefined,
): string[] {
  const largest = tables.reduce((a, b) => b.table.rowCount > a.table.rowCount ? b : a);
  const byWorksheet = Map.groupBy(tables, ({ worksheet }) => worksheet);
  return tables.map((detected) => {
    if (requestedName !== undefined && detected === largest) return requestedName;
    const { worksheet, table: { title } } = detected;
    const siblings = byWorksheet.get(worksheet)!;
    const isGeneric = byWorksheet.size === 1 && DEFAULT_WORKSHEET.test(worksheet);
    const base = (isGeneric && fileName) || worksheet.trim() || "Imported";
    const ownTitle = siblings.length > 1 && title && title.length <= MAX_TITLE_LENGTH ? title : undefined;
    if (requestedName === undefined) return (ownTitle ?? base).slice(0, MAX_NAME_LENGTH).toWellFormed();
    return [requestedName, ownTitle ?? (byWorksheet.size > 1 ? base : undefined)].filter(Boolean).join(" ");
  });
}

export function getUsedSheetNames({ catalog }: TransactionContext): Set<string> {
  return new Set(catalog.live.flatMap(getSheetNames).map(normalize));
}

/** Returns `requestedName`, with a number if it is in use, and adds its normalized form to `usedNames`. */
export function reserveUniqueName(requestedName: string, usedNames: Set<string>): string {
  let name = requestedName;
  for (let copy = 2; usedNames.has(normalize(name)); copy++) name = `${requestedName} ${copy}`;
  usedNames.add(normalize(name));
  return name;
}
