/** Computes the clusters of duplicate rows in a sheet, and caches the latest result. */
import { buildJsonArray, fetchAll, joinPredicates, joinSql, sql, TRUE } from "../../db/sql.ts";
import { formatValue, KardexError } from "../../errors.ts";
import type { Cells, DuplicateMode } from "../../match/duplicates/find_clusters.ts";
import { getColumnType } from "../../values/mod.ts";
import type { Column, Sheet } from "../catalog/sheet.ts";
import { defineStoreState, runCooperatively, type TransactionContext } from "../context.ts";
import { readRowBatches } from "../sheets/batches.ts";
import { quoteColumn, quoteTable, readRowIds } from "../sheets/rows.ts";

export const FIND_MODES = ["exact", "normalized", "fuzzy"] as const;
export type FindMode = typeof FIND_MODES[number];

/** These limits keep a call within about 2 GB, or within a few seconds of sorting by the engine. */
const EQUALITY_LIMITS = { rows: 2_000_000, cells: 10_000_000 };
const FUZZY_LIMITS = { rows: 1_000_000, cells: 2_500_000 };

export interface Cluster {
  /** In ascending order. */
  row_ids: number[];
  /** 1 if the rows are equal, or equal when normalized. */
  score: number;
}

/** The store's most recent result, which serves its further pages. */
const getCache = defineStoreState((): { key?: string; clusters: Cluster[] } => ({ clusters: [] }));

async function findEqualRows(
  { tx }: TransactionContext,
  sheet: Sheet,
  columns: readonly Column[],
): Promise<Cluster[]> {
  const cells = columns.map((column) =>
    getColumnType(column).isFreeText ? sql`nullif(${quoteColumn(column)}, '')` : quoteColumn(column)
  );
  const hasValue = joinPredicates(cells.map((cell) => sql`${cell} IS NOT NULL`), "OR");
  const groups = await fetchAll(
    tx,
    sql<[string]>`SELECT ${buildJsonArray(sql`_id`)} FROM ${quoteTable(sheet)} WHERE ${hasValue}
      GROUP BY ${joinSql(cells)} HAVING count(*) > 1 ORDER BY min(_id)`,
  );
  return groups.map(([ids]) => ({ row_ids: (JSON.parse(ids) as number[]).sort((a, b) => a - b), score: 1 }));
}

async function findSimilarRows(
  context: TransactionContext,
  sheet: Sheet,
  columns: readonly Column[],
  mode: DuplicateMode,
): Promise<Cluster[]> {
  const { findClusters } = await import("../../match/duplicates/find_clusters.ts");
  const ids = await readRowIds(context, sheet, TRUE);
  const rows: Cells[] = [];
  for await (const batch of readRowBatches(context, sheet, ids, columns)) {
    for (const row of batch) rows.push(columns.map(({ id }) => String(row[id] ?? "")));
  }
  // Punctuation is significant in a value without variants, such as a URL. Fuzzy mode still needs a scalar's words.
  const verbatim = columns.map(getColumnType)
    .map(({ shape, keyNormalizer }) => mode === "fuzzy" ? shape !== "scalar" : keyNormalizer === null);
  return (await runCooperatively(context.request, findClusters(rows, mode, verbatim)))
    .map(({ members, score }) => ({ row_ids: members.map((member) => ids[member]), score }));
}

/** Returns the clusters of the rows of `sheet` that are duplicates in `columns`, in descending order of score. */
export async function getClusters(
  context: TransactionContext,
  sheet: Sheet,
  columns: readonly Column[],
  requestedMode: FindMode,
): Promise<Cluster[]> {
  // If no column has variants, the three modes give the same clusters.
  const mode = columns.some((column) => getColumnType(column).keyNormalizer) ? requestedMode : "exact";
  const { revision, rowCount, hasDuplicateKeys } = await context.getCounters(sheet.id);
  const isCommitted = !context.touched?.has(sheet.id) && !context.uncommittedSheetIds?.has(sheet.id);
  const comparesOnlyKey = columns.every((column) => column.id === sheet.keyColumn);
  if (isCommitted && comparesOnlyKey && mode !== "fuzzy" && !hasDuplicateKeys) return [];

  const cache = getCache(context.request.store);
  const key = [sheet.id, revision, mode, ...columns.map((column) => column.id)].join();
  if (isCommitted && cache.key === key) return cache.clusters;
  const limits = mode === "fuzzy" ? FUZZY_LIMITS : EQUALITY_LIMITS;
  if (rowCount > limits.rows || rowCount * columns.length > limits.cells) {
    throw new KardexError(
      "refused",
      `Sheet ${formatValue(sheet.name)} has ${rowCount} rows, ` +
        `and mode ${mode} compares at most ${limits.rows} rows and ${limits.cells} cells. ` +
        "Name fewer columns, or use GROUP BY norm(column) in run_sql.",
      { reason: "too_many_rows" },
    );
  }
  if (mode === "exact") await context.tx.expectFullScan?.(rowCount);
  const clusters = mode === "exact"
    ? await findEqualRows(context, sheet, columns)
    : await findSimilarRows(context, sheet, columns, mode);
  if (isCommitted) Object.assign(cache, { key, clusters });
  return clusters;
}
