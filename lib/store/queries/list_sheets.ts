import { buildInList, fetchAll, sql } from "../../db/sql.ts";
import { truncateText } from "../../errors.ts";
import { getJsonSize } from "../../response_size.ts";
import { type Column, getKeyColumn, type Sheet } from "../catalog/sheet.ts";
import { readOperations } from "../changelog/operations.ts";
import { getVisibleSheets, type RequestContext, runRead, type TransactionContext } from "../context.ts";
import { createResult, getPageCounts, type ListResult, MAX_PAGE_ROWS } from "../result.ts";
import { getReadableColumns } from "../sheets/computed_columns.ts";
import { getVisibleSheetsAndViews } from "../sheets/sheet_context.ts";
import { findResultColumn } from "../sql/pivot.ts";

const STALE_AFTER_MS = 90 * 24 * 60 * 60 * 1000;
const MAX_DESCRIPTION_CHARACTERS = 200;
const MAX_COLUMN_LIST_BYTES = 8000;
const MAX_LOOK_ALIKES = 3;
/** Words of a name that mark a copy of a sheet rather than another subject. */
const COPY_WORD = /^(?:v?\d+|old|new|copy|of|backup|bak|final|draft|temp|tmp|test|archived?|latest|legacy)$/;

export type Flag = "empty" | "undescribed" | "keyless" | "stale" | "look_alike";

export interface SheetSummary {
  name: string;
  slug: string;
  description: string | null;
  status: Sheet["status"];
  kind?: "view";
  /** Null for a view, whose rows are known only by running it. */
  rows: number | null;
  flags: Flag[];
  /** The names of sheets that this one could be mistaken for. */
  looks_like?: string[];
}

export interface ListedSheet extends SheetSummary {
  key_column: string | null;
  /** Each column as "name:type". Absent if the page's columns together are too many. */
  columns?: string[];
}

export function listSheets(
  request: RequestContext,
  args: { include_archived?: boolean; offset?: number },
): Promise<ListResult<ListedSheet[]>> {
  return runRead(request, async (context) => {
    const { offset = 0 } = args;
    const sheets = getVisibleSheetsAndViews(context).filter((sheet) =>
      args.include_archived || sheet.status !== "archived"
    );
    const page = sheets.slice(offset, offset + MAX_PAGE_ROWS);
    const columnLists = listColumns(context, page);
    const listed = (await summarizeSheets(context, page)).map((summary, index) => ({
      ...summary,
      key_column: getKeyColumn(page[index])?.name ?? null,
      ...(columnLists.has(page[index]) && { columns: columnLists.get(page[index]) }),
    }));
    const warnings = columnLists.size < page.length
      ? ["columns is left out for the widest sheets, to keep this reply small. describe_sheet gives them."]
      : [];
    return { ...createResult(listed, warnings), ...getPageCounts(offset, listed.length, sheets.length) };
  });
}

/** Returns the columns of as many of `sheets` as fit in `MAX_COLUMN_LIST_BYTES`, the narrowest first. */
function listColumns(context: TransactionContext, sheets: readonly Sheet[]): Map<Sheet, string[]> {
  const lists = new Map<Sheet, string[]>();
  let bytes = 0;
  for (const sheet of sheets.toSorted((a, b) => a.columns.length - b.columns.length)) {
    const columns = listKnownColumns(context, sheet).map(({ name, type }) => `${name}:${type}`);
    if ((bytes += getJsonSize(columns)) > MAX_COLUMN_LIST_BYTES) break;
    lists.set(sheet, columns);
  }
  return lists;
}

/** The pivoted columns of a view are known only by running it. */
function listKnownColumns(context: TransactionContext, sheet: Sheet): readonly Column[] {
  if (!sheet.view) return getReadableColumns(context, sheet);
  const { columns, pivot } = sheet.view;
  return pivot?.rows.map((name) => columns[findResultColumn(columns, name, "pivot.rows")]) ?? columns;
}

export async function summarizeSheets(
  context: TransactionContext,
  sheets: readonly Sheet[],
): Promise<SheetSummary[]> {
  const { tx, request: { store } } = context;
  const counterRows = await fetchAll(
    tx,
    sql<[number, number, number]>`SELECT sheet_id, row_count, revision FROM _counters
      WHERE ${buildInList(sql`sheet_id`, "integer", sheets.map((sheet) => sheet.id))}`,
  );
  const counters = new Map(counterRows.map(([id, rowCount, revision]) => [id, { rowCount, revision }]));
  const operations = await readOperations(tx, counterRows.map(([, , revision]) => revision));
  const sheetsBySubject = Map.groupBy(
    getVisibleSheets(context).filter((sheet) => sheet.status !== "archived"),
    getSubject,
  );

  return sheets.map((sheet): SheetSummary => {
    const { name, slug, description, status } = sheet;
    const summary = {
      name,
      slug,
      description: description && truncateText(description, MAX_DESCRIPTION_CHARACTERS),
      status,
    };
    if (sheet.view) {
      return { ...summary, kind: "view", rows: null, flags: description === null ? ["undescribed"] : [] };
    }
    const { rowCount, revision } = counters.get(sheet.id)!;
    const lookAlikes = (sheetsBySubject.get(getSubject(sheet)) ?? []).slice(0, MAX_LOOK_ALIKES + 1)
      .filter((other) => other.id !== sheet.id).slice(0, MAX_LOOK_ALIKES);
    const flags: Record<Flag, boolean> = {
      empty: rowCount === 0,
      undescribed: description === null,
      keyless: sheet.keyColumn === null,
      stale: store.clock() - Date.parse(operations.get(revision)!.timestamp) > STALE_AFTER_MS,
      look_alike: lookAlikes.length > 0,
    };
    return {
      ...summary,
      rows: rowCount,
      flags: (Object.keys(flags) as Flag[]).filter((flag) => flags[flag]),
      ...(lookAlikes.length > 0 && { looks_like: lookAlikes.map((other) => other.name) }),
    };
  });
}

/** Reduces a sheet's name by ignoring word order, plurals and `COPY_WORD`, so that "Candidates v2" equals "candidate (old)". */
function getSubject(sheet: Sheet): string {
  const words = sheet.slug.split("_");
  const subjectWords = words.filter((word) => !COPY_WORD.test(word));
  // "Archive" and "Test" are subjects of their own if the name has no other word.
  return (subjectWords.length > 0 ? subjectWords : words).map(getStem).sort().join("");
}

function getStem(word: string): string {
  return word.replace(/v?\d+$/, "").replace(/ies$/, "y").replace(/e?s?$/, "");
}
