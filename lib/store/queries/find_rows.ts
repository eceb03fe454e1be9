import { formatCount, formatValue, KardexError } from "../../errors.ts";
import type { Candidate, Resolution, Tier } from "../../match/resolution.ts";
import { MIN_SCORE_MARGIN } from "../../match/ranking.ts";
import { getExcerpt, type Hit } from "../../match/search.ts";
import { suggestSimilar } from "../../match/suggest.ts";
import { type CellValue, getColumnType, serializeValue, type StoredValue } from "../../values/mod.ts";
import { getKeyMatchMode, normalizeKey } from "../sheets/keys.ts";
import { getConflictWarnings } from "../sheets/mirror_state.ts";
import { createResult, getPageCounts, type ListResult, type PageArgs, parsePagination } from "../result.ts";
import { getOutputColumns } from "../sheets/computed_columns.ts";
import { buildIdPredicate, readStoredRows, type Row } from "../sheets/rows.ts";
import { type Column, getKeyColumn, type Sheet } from "../catalog/sheet.ts";
import { getVisibleSheets, type RequestContext, runRead, type TransactionContext } from "../context.ts";
import { getColumnNames, matchNames, openSheet, type SheetContext } from "../sheets/sheet_context.ts";
import { serializeRowPreview, truncateValue } from "../sheets/row_preview.ts";
import { ColumnSearch, type RowHit } from "./column_search.ts";

const DEFAULT_ENTITY_LIMIT = 10;
const MAX_ROW_IDS = 20;
const MAX_PREVIEW_ROWS = 3;
const MAX_MATCHES = 3;
const MAX_SUGGESTIONS = 5;

export interface FindRowsArgs extends PageArgs {
  query: string;
  sheet?: string;
  columns?: string[];
}

/** The matching rows of one sheet that share a key, or one row that has none. */
export interface Entity {
  sheet: string;
  key: CellValue;
  score: number;
  tier: Tier;
  matches: { column: string; value: string }[];
  row_count: number;
  row_ids: number[];
  /** The last few rows, with long cells truncated. */
  rows: Row[];
}

export interface FoundRows {
  status: Resolution["status"];
  entities: Entity[];
}

/** The hits of one entity, best first. */
interface HitGroup {
  sheet: Sheet;
  hits: RowHit[];
  /** The number of columns with a hit. */
  columnCount: number;
}

const isSearchable = (column: Column): boolean => getColumnType(column).isSearchable;

/** Returns the searchable columns of `sheet`. The key is first, so that it has priority in the index cache. */
function getSearchableColumns(sheet: Sheet): Column[] {
  const isKey = (column: Column): number => Number(column.id === sheet.keyColumn);
  return sheet.columns.filter(isSearchable).sort((a, b) => isKey(b) - isKey(a));
}

function resolveSheetColumns(target: SheetContext, names: string[] = []): Column[] {
  if (names.length === 0) return getSearchableColumns(target.sheet);
  return [...new Set(names.map((name) => target.getUserColumn(name)))].map((column) => {
    if (isSearchable(column)) return column;
    throw new KardexError(
      "validation",
      `Column ${
        formatValue(column.name)
      } has type ${column.type}, which find_rows does not search. Filter on it with query_rows.`,
      { reason: "column_not_searchable", column: column.name },
    );
  });
}

function resolveColumnsInAllSheets(context: TransactionContext, names: string[] = []): [Sheet, Column[]][] {
  const sheets = getVisibleSheets(context).filter((sheet) => sheet.status !== "archived");
  const findColumns = (sheet: Sheet, name: string): Column[] =>
    matchNames(getSearchableColumns(sheet), name, getColumnNames);
  const unknown = names.find((name) => sheets.every((sheet) => findColumns(sheet, name).length === 0));
  if (unknown !== undefined) {
    const suggestions = suggestSimilar(
      unknown,
      sheets.flatMap(getSearchableColumns).map((column) => column.name),
    );
    throw new KardexError("not_found", `No sheet has a text column ${formatValue(unknown)}. Check columns.`, {
      reason: "column_not_found",
      column: unknown,
      suggestions,
    });
  }
  return sheets.map((sheet) => [
    sheet,
    names.length === 0
      ? getSearchableColumns(sheet)
      : [...new Set(names.flatMap((name) => findColumns(sheet, name)))],
  ]);
}

/** Returns a value that is equal for all the rows of one entity. */
function getEntityKey(sheet: Sheet, { key, id }: RowHit): StoredValue {
  if (key === null) return `\0${sheet.id} ${id}`;
  const column = getKeyColumn(sheet) as Column;
  return getKeyMatchMode(sheet, column) === "normalized" ? normalizeKey(column, key) : key;
}

const isKeyHit = ({ sheet, hits }: HitGroup): boolean => hits[0].column.id === sheet.keyColumn;
const getBestHit = ({ hits }: HitGroup): Hit => hits[0].hit;

function groupByKey(sheet: Sheet, hits: RowHit[]): HitGroup[] {
  const groups = Map.groupBy(
    hits.sort((a, b) => b.hit.score - a.hit.score),
    (hit) => getEntityKey(sheet, hit),
  );
  return [...groups.values()].map((hits) => ({
    sheet,
    hits,
    columnCount: new Set(hits.map(({ column }) => column)).size,
  }));
}

function compareGroups(a: HitGroup, b: HitGroup): number {
  const rankExactTier = (group: HitGroup): number => Number(getBestHit(group).tier === "exact");
  return getBestHit(b).score - getBestHit(a).score || Number(isKeyHit(b)) - Number(isKeyHit(a)) ||
    rankExactTier(b) - rankExactTier(a) || b.columnCount - a.columnCount ||
    getBestHit(a).rows - getBestHit(b).rows ||
    a.sheet.id - b.sheet.id || a.hits[0].id - b.hits[0].id;
}

function getStatus(groups: HitGroup[]): FoundRows["status"] {
  if (groups.length === 0) return "none";
  const { score, isConfident } = getBestHit(groups[0]);
  const isTied = (other: Hit): boolean =>
    score === 1 ? other.score === 1 : score - other.score < MIN_SCORE_MARGIN;
  let tiedGroups = groups.filter((group) => isTied(getBestHit(group)));
  // Rows that refer to the matched key, such as a vendor's invoices, do not make the result ambiguous.
  if (isKeyHit(groups[0])) {
    const { value } = getBestHit(groups[0]);
    tiedGroups = tiedGroups.filter((group) =>
      group.sheet === groups[0].sheet || getBestHit(group).value !== value
    );
    if (getBestHit(groups[0]).tier === "exact") {
      tiedGroups = tiedGroups.filter((group) => getBestHit(group).tier === "exact");
    }
  }
  if (new Set(tiedGroups.map(({ sheet, hits }) => getEntityKey(sheet, hits[0]))).size > 1) return "ambiguous";
  return score === 1 ? "exact" : isConfident ? "unique_fuzzy" : "none";
}

async function serializeEntity(
  context: TransactionContext,
  query: string,
  { sheet, hits }: HitGroup,
): Promise<Entity> {
  const [{ key, hit: { score, tier } }] = hits;
  const ids = [...new Set(hits.map(({ id }) => id))].sort((a, b) => a - b);
  const matches = [...new Map(hits.map((rowHit) => [rowHit.hit, rowHit])).values()].slice(0, MAX_MATCHES);
  const columns = getOutputColumns(context, sheet);
  const storedRows = await readStoredRows(
    context,
    sheet,
    buildIdPredicate(ids.slice(-MAX_PREVIEW_ROWS)),
    columns,
  );
  return {
    sheet: sheet.slug,
    key: key === null ? null : serializeValue(key, (getKeyColumn(sheet) as Column).type),
    score,
    tier,
    matches: matches.map(({ column, hit }) => ({ column: column.name, value: getExcerpt(hit.value, query) })),
    row_count: ids.length,
    row_ids: ids.slice(0, MAX_ROW_IDS),
    rows: storedRows.map((row) => serializeRowPreview(row, columns)),
  };
}

function buildWarnings(
  status: FoundRows["status"],
  query: string,
  groups: HitGroup[],
  target?: SheetContext,
): string[] {
  if (status !== "exact" && status !== "unique_fuzzy") return [];
  const [{ sheet, hits }] = groups;
  const warnings: string[] = [];
  if (status === "unique_fuzzy") {
    warnings.push(
      `Nothing equals ${formatValue(query)}. The best match is ${
        formatValue(getExcerpt(hits[0].hit.value, query))
      }.`,
    );
  }
  const rowCount = new Set(hits.map(({ id }) => id)).size;
  if (rowCount > 1) {
    warnings.push(
      `${formatCount(rowCount, "row")} of ${sheet.slug} have the key ${formatValue(hits[0].key)}.`,
    );
  }
  if (!target && sheet.status !== "active") {
    warnings.push(`Sheet ${formatValue(sheet.name)} is ${sheet.status}.`);
  }
  return warnings;
}

function buildSuggestions(nearMisses: Candidate[]): string[] {
  const values = nearMisses.sort((a, b) => b.score - a.score).map(({ value }) => truncateValue(value));
  return [...new Set(values)].slice(0, MAX_SUGGESTIONS);
}

export function findRows(request: RequestContext, args: FindRowsArgs): Promise<ListResult<FoundRows>> {
  return runRead(request, async (context) => {
    const { limit, offset } = parsePagination(args, DEFAULT_ENTITY_LIMIT);
    const target = args.sheet === undefined ? undefined : openSheet(context, args.sheet);
    const scope: [Sheet, Column[]][] = target
      ? [[target.sheet, resolveSheetColumns(target, args.columns)]]
      : resolveColumnsInAllSheets(context, args.columns);

    const search = new ColumnSearch(context, args.query);
    let groups: HitGroup[] = [];
    for (const [sheet, columns] of scope) {
      groups = groups.concat(groupByKey(sheet, await search.findRowHits(sheet, columns)));
    }
    groups.sort(compareGroups);

    const status = getStatus(groups);
    const entities: Entity[] = [];
    const page = groups.slice(offset, offset + limit);
    for (const group of page) entities.push(await serializeEntity(context, args.query, group));
    const response = target ? target.toResult({ status, entities }) : createResult({ status, entities });
    response.warnings.push(...search.warnings, ...buildWarnings(status, args.query, groups, target));
    for (const { sheet, hits } of page.filter((group) => group.sheet.mirror)) {
      response.warnings.push(...await getConflictWarnings(context, sheet, hits.map((hit) => hit.id)));
    }
    if (status === "none") response.suggestions.push(...buildSuggestions(search.nearMisses));
    return { ...response, ...getPageCounts(offset, entities.length, groups.length) };
  });
}
