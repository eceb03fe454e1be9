/** Derives from a read tool's arguments how it reads its sheet, for adaptive indexes. */
import { getColumnType } from "../../values/mod.ts";
import { type AccessPattern, recordAccess, toSheetAccess } from "../indexes/adaptive_indexes.ts";
import { listClauses, parseWhere, type Where } from "./parse_where.ts";
import type { Selection } from "./selection.ts";

const RANGE_OPERATORS: ReadonlySet<string> = new Set(["in", "gt", "gte", "lt", "lte"]);

/** Counts one read of `selection`, whose filter is `where`. Call it last, since a read's work may start again. */
export async function recordSelectionAccess(
  { source, target }: Selection,
  where: Where | undefined,
  { groupBy = [], orderBy = [], otherColumns = [] }: Partial<AccessPattern>,
): Promise<void> {
  if (source.query) return;
  const conditions = parseWhere(where);
  const pattern: AccessPattern = { equalities: [], ranges: [], groupBy, orderBy, otherColumns: [] };
  for (const clause of listClauses(conditions)) {
    const column = target.getColumn(clause.column);
    const isSearchable = conditions.includes(clause) && !getColumnType(column).keyNormalizer?.isAlwaysApplied;
    if (isSearchable && clause.operator === "eq") pattern.equalities.push(column);
    else if (isSearchable && RANGE_OPERATORS.has(clause.operator)) pattern.ranges.push(column);
    else pattern.otherColumns.push(column);
  }
  pattern.otherColumns.push(...otherColumns);
  const access = await toSheetAccess(source.context, source.sheet, pattern);
  if (access) recordAccess(source.context.request, access);
}
