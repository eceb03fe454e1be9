/** Derives from a caller's SQL how it reads each sheet, for adaptive indexes. */
import type { ColumnAccess } from "../../db/user_sql/table_access.ts";
import type { Column } from "../catalog/sheet.ts";
import { type AccessPattern, type SheetAccess, toSheetAccess } from "../indexes/adaptive_indexes.ts";
import type { CallerQuery } from "./caller_query.ts";
import { getSqlColumns } from "./tables.ts";

/** Returns the accesses of `query` that an index would speed up. Call it in the transaction that prepared `query`. */
export async function listSheetAccesses({ context, sheets, analysis }: CallerQuery): Promise<SheetAccess[]> {
  // A pattern that occurs in several subqueries counts as one use.
  const accessesByKey = new Map<string, SheetAccess>();
  for (const selectAccesses of analysis.columnAccesses) {
    for (const [slug, accesses] of Map.groupBy(selectAccesses, ({ table }) => table)) {
      const sheet = sheets.get(slug)!;
      if (sheet.view) continue;
      const pattern = toAccessPattern(
        getSqlColumns(context, sheet),
        accesses,
        analysis.usedColumns.get(slug)!,
      );
      const access = await toSheetAccess(context, sheet, pattern);
      if (access) accessesByKey.set(access.key, access);
    }
  }
  return [...accessesByKey.values()];
}

function toAccessPattern(
  columns: readonly Column[],
  accesses: readonly ColumnAccess[],
  usedNames: ReadonlySet<string>,
): AccessPattern {
  const listColumns = (kind: ColumnAccess["kind"], candidates = accesses): Column[] =>
    candidates.filter((access) => access.kind === kind)
      .flatMap((access) => columns.find(({ name }) => name === access.column) ?? []);
  const sortTerms = accesses.filter(({ kind }) => kind === "ascending" || kind === "descending");
  const reversalIndex = sortTerms.findIndex(({ kind }) => kind !== sortTerms[0].kind);
  const sortColumns = listColumns(
    sortTerms[0]?.kind,
    reversalIndex < 0 ? sortTerms : sortTerms.slice(0, reversalIndex),
  );
  return {
    equalities: listColumns("equality"),
    ranges: listColumns("range"),
    groupBy: listColumns("group"),
    // In SQL nulls sort lowest, so one descending index, with nulls last, serves both directions.
    orderBy: sortColumns.map((column) => ({ column, isDescending: true })),
    otherColumns: columns.filter(({ name }) => usedNames.has(name)),
  };
}
