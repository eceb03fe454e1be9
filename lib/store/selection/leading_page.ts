/**
 * Finds an unsorted page among a sheet's first rows. Given an index for the filter, the engine would instead sort all
 * of its matches by `_id`, although a filter that matches many rows fills the page at once.
 */
import { buildLimit, sql, TRUE } from "../../db/sql.ts";
import { ID } from "../catalog/sheet.ts";
import type { PageArgs } from "../result.ts";
import type { Where } from "./parse_where.ts";
import { findEqualityValues } from "./point_lookup.ts";
import type { Selection } from "./selection.ts";

/** The page is filled if the filter matches one row in this many. */
const SCANNED_ROWS_PER_MATCH = 30;
/** If the attempt fails, it has cost at most this part of a scan. */
const MAX_SCANNED_FRACTION = 0.1;

/** Returns the ids of `page` in order, or undefined if this method does not apply or found too few. */
export async function findLeadingPageIds(
  { source, target, predicate }: Selection,
  where: Where | undefined,
  { limit, offset }: Required<PageArgs>,
): Promise<number[] | undefined> {
  const { context, sheet, from } = source;
  const indexedColumns = sheet.columns.filter(({ id, references }) =>
    id === sheet.keyColumn || references !== null
  );
  if (
    predicate === TRUE || [ID, ...indexedColumns].some((column) => findEqualityValues(target, where, column))
  ) return undefined;
  const lastId = (offset + limit) * SCANNED_ROWS_PER_MATCH;
  if (lastId > MAX_SCANNED_FRACTION * (await context.getCounters(sheet.id)).rowCount) return undefined;
  const rows = await source.fetchAll(
    sql<[number]>`SELECT _id FROM ${from} WHERE _id BETWEEN 1 AND ${lastId} AND (${predicate})
      ORDER BY _id ${buildLimit(limit)} OFFSET ${offset}`,
  );
  return rows.length === limit ? rows.flat() : undefined;
}
