/** `latest_by`: selects the latest row of each entity. */
import { buildInJsonArray, buildJsonArray, type Sql, sql } from "../../db/sql.ts";
import { formatValue, KardexError } from "../../errors.ts";
import { getColumnType } from "../../values/mod.ts";
import { type Column, getColumnById, ID } from "../catalog/sheet.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import { buildGroupingKey, countDistinct, getMatchMode, MAX_VARIANT_CHECK_VALUES } from "./distinct.ts";
import type { RowSource } from "./row_source.ts";

export interface LatestArgs {
  latest_by?: string;
  latest_order?: string;
}

/** Matches each entity's latest row, and all rows with no entity. Returns undefined if no row would be excluded. */
export async function buildLatestPredicate(
  source: RowSource,
  target: SheetContext,
  args: LatestArgs,
): Promise<Sql | undefined> {
  if (args.latest_by === undefined) {
    if (args.latest_order === undefined) return undefined;
    throw new KardexError(
      "validation",
      "latest_order needs latest_by, the column that identifies an entity.",
      {
        reason: "latest_by_required",
      },
    );
  }
  const entity = target.getColumn(args.latest_by);
  const order = args.latest_order === undefined
    ? getColumnById(source.sheet, source.sheet.timeColumn)
    : target.getColumn(args.latest_order);
  if (order && !getColumnType(order).isOrdered) {
    throw new KardexError(
      "validation",
      `latest_order ${
        formatValue(order.name)
      } is ${order.type}, which has no order. Name a date or number column.`,
      { reason: "unordered_column", column: order.name },
    );
  }
  if (entity.id === source.sheet.keyColumn && !await source.mayHaveDuplicateKeys()) return undefined;

  await source.expectFullScan();
  // The ids stay JSON text, since parsing a million of them would delay other calls.
  const [[idCount, ids]] = await source.fetchAll(
    sql<[number, string]>`SELECT count(*), ${buildJsonArray(sql`_id`)}
      FROM (${selectLatestIds(source, entity, order ?? ID)} ORDER BY 1) AS latest`,
  );
  const predicate = buildInJsonArray(sql`_id`, "integer", ids);
  if (!order) await assertDatesAgree(source, entity, predicate, idCount);
  // The latest rows hold each entity once, so they show its variants.
  if (getMatchMode(source, entity) === null && idCount <= MAX_VARIANT_CHECK_VALUES) {
    await countDistinct(source, target, entity, predicate);
  }
  return predicate;
}

/** The greater `_id` wins a tie, and a null in `order` is earlier than every value. */
function selectLatestIds(source: RowSource, entity: Column, order: Column): Sql {
  const { from } = source;
  const [cell, key, time] = [
    source.getColumnSql(entity),
    buildGroupingKey(source, entity),
    source.getColumnSql(order),
  ];
  const latest = order === ID
    ? sql`SELECT max(_id) AS _id FROM ${from} WHERE ${cell} IS NOT NULL GROUP BY ${key}`
    : sql`SELECT max(_id) AS _id
      FROM (SELECT _id, ${key} AS entity, ${time} AS moment FROM ${from}) AS events
      JOIN (SELECT ${key} AS entity, max(${time}) AS moment FROM ${from} GROUP BY 1) AS ends
      ON events.entity = ends.entity AND (events.moment = ends.moment OR ends.moment IS NULL) GROUP BY ends.entity`;
  return sql`${latest} UNION ALL SELECT _id FROM ${from} WHERE ${cell} IS NULL`;
}

/** Throws if a date column would select other rows than the `rowCount` that `isLastAppended` matches, as in a log filled in late. */
async function assertDatesAgree(
  source: RowSource,
  entity: Column,
  isLastAppended: Sql,
  rowCount: number,
): Promise<void> {
  for (const column of source.sheet.columns) {
    if (getColumnType(column).timeResolution === null) continue;
    const [[agreeingCount]] = await source.fetchAll(
      sql<[number]>`SELECT count(*)
        FROM (${selectLatestIds(source, entity, column)}) AS latest WHERE ${isLastAppended}`,
    );
    if (agreeingCount === rowCount) continue;
    throw new KardexError(
      "validation",
      `The latest row by ${column.name} is not always the last inserted. Set latest_order to ` +
        `${
          formatValue(column.name)
        }, or to "_id" for insertion order; annotate time_column sets it for the sheet.`,
      { reason: "latest_order_ambiguous", column: column.name, suggestions: [column.name, ID.name] },
    );
  }
}
