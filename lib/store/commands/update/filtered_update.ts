/** `update_rows` with `where`: the matching rows get the constants of `values` and the results of `set`. */
import { buildLimit, fetchAll, joinSql, sql } from "../../../db/sql.ts";
import { formatValue, KardexError } from "../../../errors.ts";
import type { StoredValue } from "../../../values/mod.ts";
import type { Operation } from "../../operation.ts";
import { parsePagination } from "../../result.ts";
import { compileWriteFilter } from "../../selection/filter.ts";
import type { Where } from "../../selection/parse_where.ts";
import { RowSource } from "../../selection/row_source.ts";
import { compileOrderBy } from "../../selection/selection.ts";
import { type Assignments, compileAssignments } from "../../sheets/assignments.ts";
import { type CellReader, locateStoredRow, type RowLocation } from "../../sheets/cells.ts";
import { iterateIdBatches, prefetchBatches } from "../../sheets/batches.ts";
import { MemoryLimit } from "../../sheets/memory_limit.ts";
import { buildIdPredicate, quoteTable } from "../../sheets/rows.ts";
import type { UpdatePlan } from "./update_plan.ts";

export interface FilteredUpdateArgs {
  where?: Where;
  values?: Record<string, unknown>;
  /** Expressions by column name, which are evaluated on each row as it was before the update. */
  set?: Record<string, unknown>;
  order_by?: string[];
  limit?: number;
}

export async function planFilteredUpdate(
  operation: Operation,
  reader: CellReader,
  args: FilteredUpdateArgs,
): Promise<UpdatePlan> {
  const { target } = reader;
  const values = args.set && !args.values ? {} : reader.readChanges(args.values, () => "values");
  const assignments = args.set && compileAssignments(operation, target, args.set);
  const repeated = assignments?.columns.find(({ id }) => id in values);
  if (repeated) {
    throw new KardexError(
      "validation",
      `Column ${formatValue(repeated.name)} is in both values and set. Give it once.`,
      {
        reason: "column_given_twice",
        column: repeated.name,
      },
    );
  }
  const source = new RowSource(operation, target.sheet);
  const filter = await compileWriteFilter(source, target, args.where);
  const order = compileOrderBy(source, target, args.order_by);
  const ids = args.limit === undefined ? await source.readIds(filter.predicate) : (await source.fetchAll(
    sql<[number]>`SELECT _id FROM ${source.from} WHERE ${filter.predicate} ${order.clause}
      ${buildLimit(parsePagination(args).limit)}`,
  )).flat();
  await filter.addDiagnostics(ids.length);
  if (!assignments) return { ids, getValues: () => values };

  const sortedIds = args.limit === undefined ? ids : ids.toSorted((a, b) => a - b);
  const results = await evaluateAssignments(operation, reader, assignments, sortedIds);
  return {
    ids,
    getValues(id) {
      const [row, rowIndex] = [{ ...values }, findSortedIndex(sortedIds, id)];
      assignments.columns.forEach((column, index) => row[column.id] = results[index][rowIndex]);
      return row;
    },
  };
}

/** Returns one array for each column, in the order of `sortedIds`. An object for each row would make garbage collection pause other calls. */
async function evaluateAssignments(
  operation: Operation,
  reader: CellReader,
  { selectList, readResult }: Assignments,
  sortedIds: readonly number[],
): Promise<StoredValue[][]> {
  const results = selectList.map((): StoredValue[] => []);
  const memoryLimit = new MemoryLimit("The results of set");
  const batches = iterateIdBatches(operation, reader.target.sheet, sortedIds);
  const selectBatch = (ids: number[]): Promise<StoredValue[][]> =>
    fetchAll(
      operation.tx,
      sql`SELECT ${joinSql(selectList)} FROM ${quoteTable(reader.target.sheet)} WHERE ${
        buildIdPredicate(ids)
      } ORDER BY _id`,
    );
  for await (const [ids, rows] of prefetchBatches(batches, selectBatch)) {
    rows.forEach((cells, rowIndex) => {
      const locate = (): RowLocation => locateStoredRow(ids[rowIndex]);
      cells.forEach((cell, index) => {
        const value = readResult(reader, index, cell, locate);
        // A number takes only its element of the array.
        if (typeof value === "string") memoryLimit.addCell(value);
        results[index].push(value);
      });
    });
  }
  return results;
}

function findSortedIndex(sortedIds: readonly number[], id: number): number {
  let [low, high] = [0, sortedIds.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sortedIds[middle] < id) low = middle + 1;
    else high = middle;
  }
  return low;
}
