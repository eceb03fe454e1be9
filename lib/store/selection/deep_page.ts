/**
 * Finds a page far into a selection without sorting the rows before it. A sample gives two rows between which
 * the page almost surely lies. One scan counts the rows before the first and collects those up to the second.
 */
import { type Sql, sql, TRUE } from "../../db/sql.ts";
import { listIndexes } from "../indexes/index_registry.ts";
import type { PageArgs } from "../result.ts";
import { buildIdPredicate } from "../sheets/rows.ts";
import type { OrderBy, Selection } from "./selection.ts";

/** Below this, the engine's top-N sort costs little more than its scan. */
export const MIN_DEEP_OFFSET = 10_000;
const SAMPLE_SIZE = 5000;
/** In standard deviations of a sampled row's rank. About one page in 200 then needs the full sort. */
const MARGIN = 2.8;

type SampledRow = [id: number, isNull: number];

/** Returns the ids of `page` in order, or undefined if this method does not apply or its sample missed the page. */
export async function findDeepPageIds(
  { source, predicate }: Selection,
  order: OrderBy,
  { limit, offset }: Required<PageArgs>,
): Promise<number[] | undefined> {
  if (offset < MIN_DEEP_OFFSET || order.keys.length > 1) return undefined;
  const { context, sheet, from } = source;
  const { rowCount, nextRowId } = await context.getCounters(sheet.id);
  if (order.keys.length === 0) {
    // In a whole sheet whose ids have no gaps, a row's id gives its offset.
    if (predicate !== TRUE || rowCount !== nextRowId - 1) return undefined;
    return Array.from({ length: Math.min(limit, rowCount - offset) }, (_, index) => offset + index + 1);
  }
  const [{ column, isDescending }] = order.keys;
  if (column.id < 0 || column.computed) return undefined;
  const isIndexed = (await listIndexes(context.tx, sheet)).some(({ terms: [first] }) =>
    first.columnId === column.id && first.isDescending === isDescending
  );
  if (isIndexed) return undefined;

  // One random id in each stride, so that periodic data cannot bias the sample.
  const stride = Math.ceil(nextRowId / SAMPLE_SIZE);
  const sampleIds = Array.from(
    { length: SAMPLE_SIZE },
    (_, index) => index * stride + Math.ceil(Math.random() * stride),
  );
  const cell = source.getColumnSql(column);
  const sample = await source.fetchAll(
    sql<SampledRow>`SELECT _id, CASE WHEN ${cell} IS NULL THEN 1 ELSE 0 END FROM ${from}
      WHERE ${buildIdPredicate(sampleIds)} AND (${predicate}) ${order.clause}`,
  );
  const rank = offset / stride;
  const margin = 1 + MARGIN * Math.sqrt(rank * Math.max(0, 1 - rank / SAMPLE_SIZE));
  const lower = sample[Math.min(sample.length - 1, Math.floor(rank - margin))];
  const upper = sample[Math.ceil(rank + limit / stride + margin)];
  if (!lower) return undefined;

  const buildPrecedes = ([id, isNull]: SampledRow): Sql => {
    if (isNull) return sql`(${cell} IS NOT NULL OR _id < ${id})`;
    const bound = sql`(SELECT ${cell} FROM ${from} WHERE _id = ${id})`;
    return isDescending
      ? sql`(${cell} >= ${bound} AND (${cell} > ${bound} OR _id < ${id}))`
      : sql`(${cell} <= ${bound} AND (${cell} < ${bound} OR _id < ${id}))`;
  };
  const [[coveredCount, idList]] = await source.fetchAll(
    sql<[number, string | null]>`SELECT count(*),
        string_agg(CAST(_id AS TEXT), ',') FILTER (WHERE ${buildPrecedes(lower)} IS NOT TRUE)
      FROM ${from} WHERE (${predicate}) AND ${upper ? buildPrecedes(upper) : TRUE}`,
  );
  const candidateIds = idList?.split(",").map(Number) ?? [];
  const skippedCount = coveredCount - candidateIds.length;
  if (skippedCount > offset || (upper && coveredCount < offset + limit)) return undefined;
  const rows = await source.fetchAll(
    sql<[number]>`SELECT _id FROM ${from} WHERE ${buildIdPredicate(candidateIds)} ${order.clause}
      LIMIT ${limit} OFFSET ${offset - skippedCount}`,
  );
  return rows.flat();
}
