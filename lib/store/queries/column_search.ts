/** Finds the rows whose cells match a query, column by column. */
import { fetchAll, sql } from "../../db/sql.ts";
import type { NameIndex } from "../../match/name_index.ts";
import type { Candidate } from "../../match/resolution.ts";
import { type Hit, searchIndex } from "../../match/search.ts";
import { buildNormalizedKeyPredicate, type Key, normalizeKey } from "../sheets/keys.ts";
import { buildIdPredicate, buildInPredicate, quoteColumn, quoteTable } from "../sheets/rows.ts";
import { type Column, getKeyColumn, type Sheet } from "../catalog/sheet.ts";
import { runCooperatively, type TransactionContext, yieldToEventLoop } from "../context.ts";
import {
  estimateIndexBytes,
  getValueIndex,
  iteratePartitionIndexes,
  MAX_TOTAL_BYTES,
  preloadIndexes,
} from "../indexes/value_indexes.ts";

/** The most matching rows that are read from one column. */
const MAX_ROWS = 2000;
/** More than a response shows of a near miss. */
const MAX_SUGGESTION_LENGTH = 10_000;

export interface RowHit {
  id: number;
  key: Key | null;
  column: Column;
  hit: Hit;
}

/** A matching value, with the id of its row if that is known to be the only one. */
interface ValueHit {
  hit: Hit;
  rowId: number | undefined;
}

export interface SearchLimits {
  /** The memory for the cached indexes of one search. With more, a search would evict what it needs next time. */
  cacheBytes: number;
  /** The memory for each temporary index of a column that does not fit in `cacheBytes`. */
  partitionBytes: number;
}

const DEFAULT_LIMITS: SearchLimits = { cacheBytes: MAX_TOTAL_BYTES, partitionBytes: 100 * 2 ** 20 };

/** The value is copied, since a slice would keep the whole text in memory. */
const truncateCandidate = (candidate: Candidate): Candidate => ({
  ...candidate,
  value: candidate.value.length > MAX_SUGGESTION_LENGTH
    ? structuredClone(candidate.value.slice(0, MAX_SUGGESTION_LENGTH))
    : candidate.value,
});

/** Searches any number of columns for one query. Every row of each column is searched, whatever its size. */
export class ColumnSearch {
  readonly warnings: string[] = [];
  readonly nearMisses: Candidate[] = [];
  #cachedBytes = 0;

  constructor(
    readonly context: TransactionContext,
    readonly query: string,
    private readonly limits: SearchLimits = DEFAULT_LIMITS,
  ) {}

  async findRowHits(sheet: Sheet, columns: readonly Column[]): Promise<RowHit[]> {
    await preloadIndexes(this.context, sheet, columns);
    let rowHits: RowHit[] = [];
    for (const column of columns) {
      await yieldToEventLoop(this.context.request);
      rowHits = rowHits.concat(await this.#searchColumn(sheet, column));
    }
    return rowHits;
  }

  async #searchColumn(sheet: Sheet, column: Column): Promise<RowHit[]> {
    const valueHits = new Map<string, ValueHit>();
    let isComplete = true;
    for await (const index of this.#iterateIndexes(sheet, column)) {
      const result = await runCooperatively(this.context.request, searchIndex(index, this.query));
      isComplete &&= result.isComplete;
      this.nearMisses.push(...result.nearMisses.map(truncateCandidate));
      for (const hit of result.hits) {
        const previous = valueHits.get(hit.value)?.hit;
        const rows = hit.rows + (previous?.rows ?? 0);
        const best = previous && previous.score > hit.score ? previous : hit;
        const rowId = previous ? undefined : index.getSingleRowId(hit.value);
        valueHits.set(hit.value, { hit: { ...best, rows }, rowId });
      }
    }
    if (valueHits.size === 0) return [];
    const rowHits = await this.#readRowHits(sheet, column, [...valueHits.values()]);
    if (!isComplete || rowHits.length >= MAX_ROWS) {
      this.warnings.push(
        `More rows match in ${sheet.slug}.${column.name} than are counted here. Filter with query_rows.`,
      );
    }
    return rowHits;
  }

  /** Yields the cached index of `column` if it fits, and otherwise temporary indexes that together cover it. */
  async *#iterateIndexes(sheet: Sheet, column: Column): AsyncGenerator<NameIndex> {
    const { context, limits } = this;
    if (this.#cachedBytes + await estimateIndexBytes(context, sheet, column) > limits.cacheBytes) {
      return yield* iteratePartitionIndexes(context, sheet, column, this.query, limits.partitionBytes);
    }
    const index = await getValueIndex(context, sheet, column, "names", [this.query]);
    this.#cachedBytes += index.hasLevel("names") ? index.bytes : index.preparedBytes;
    yield index;
  }

  /** Reads the rows of the highest-scoring `valueHits`, up to about `MAX_ROWS`. */
  async #readRowHits(sheet: Sheet, column: Column, valueHits: ValueHit[]): Promise<RowHit[]> {
    const byValue = new Map<string, Hit>();
    const ids: (number | undefined)[] = [];
    let rowCount = 0;
    for (const { hit, rowId } of valueHits.sort((a, b) => b.hit.score - a.hit.score)) {
      if (rowCount >= MAX_ROWS) break;
      byValue.set(hit.value, hit);
      ids.push(rowId);
      rowCount += hit.rows;
    }
    const values = [...byValue.keys()];
    const predicate = ids.every((id) => id !== undefined)
      ? buildIdPredicate(ids)
      : column.id === sheet.keyColumn
      ? buildNormalizedKeyPredicate(sheet, values.map((value) => normalizeKey(column, value)))
      : buildInPredicate(column, values);
    const key = getKeyColumn(sheet);
    const rows = await fetchAll(
      this.context.tx,
      sql<[number, Key | null, string]>`SELECT _id, ${key ? quoteColumn(key) : sql`NULL`}, ${
        quoteColumn(column)
      }
        FROM ${quoteTable(sheet)} WHERE ${predicate} ORDER BY _id LIMIT ${2 * MAX_ROWS}`,
    );
    return rows.flatMap(([id, key, value]) => {
      const hit = byValue.get(value);
      return hit ? { id, key, column, hit } : [];
    });
  }
}
