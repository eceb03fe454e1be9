/**
 * Finds the duplicates of a bulk load without the write lock, and can verify afterwards that the result still holds.
 * It scans the sheet at most once, and keeps in memory only the keys that occur several times in the load.
 */
import { fetchAll, sql } from "../../../db/sql.ts";
import { KardexError } from "../../../errors.ts";
import type { StoredValue } from "../../../values/mod.ts";
import type { Column } from "../../catalog/sheet.ts";
import { iterateChanges } from "../../changelog/reader.ts";
import type { TransactionContext } from "../../context.ts";
import type { Operation } from "../../operation.ts";
import { buildNormalizedKeyPredicate, type Key, type KeyMatch } from "../../sheets/keys.ts";
import { BATCH_SIZE, readRowBatches } from "../../sheets/batches.ts";
import { buildColumnList, buildIdPredicate, quoteTable, type StoredRow } from "../../sheets/rows.ts";
import type { DuplicateFinder } from "./duplicate_finder.ts";
import { KeyHashSet } from "./key_hash_set.ts";
import type { KnownMatches } from "./planner.ts";

/** The state of a sheet when a load began. */
export interface Baseline {
  revision: number;
  /** Rows from this id on were appended later, and are ignored. */
  nextRowId: number;
  /** Runs `work` in a short transaction of its own, since a long one would keep the WAL growing. */
  read<T>(work: (context: TransactionContext) => Promise<T>): Promise<T>;
}

export class BulkDuplicateFinder {
  readonly columns: readonly Column[];
  readonly #keys: KeyHashSet;
  readonly #recurringVariants = new Map<Key, KeyMatch[]>();
  /** For `match_on`, a linked list of candidate row ids for each slot of `#keys`. Entry 0 ends a list. */
  readonly #listHeads: Uint32Array;
  readonly #nextEntries: number[] = [0];
  readonly #rowIds: number[] = [0];

  constructor(
    private readonly finder: DuplicateFinder,
    private readonly baseline: Baseline,
    rowCount: number,
  ) {
    this.columns = finder.columns;
    this.#keys = new KeyHashSet(rowCount);
    this.#listHeads = new Uint32Array(finder.isByKey ? 0 : this.#keys.slotCount);
  }

  /** Call with the normalized keys of every batch, and then call `indexStoredRows`. */
  addKeys(keys: readonly (Key | null)[]): void {
    for (const key of keys) if (key !== null) this.#keys.add(key);
  }

  /** Scans the sheet for candidate rows, unless the key table can find them. */
  async indexStoredRows(): Promise<void> {
    const { finder, baseline } = this;
    for (let lastId = 0; !finder.isByKey && lastId < baseline.nextRowId - 1;) {
      const query = sql<[number, ...StoredValue[]]>`SELECT _id, ${buildColumnList(this.columns)}
        FROM ${quoteTable(finder.sheet)} WHERE _id > ${lastId} ORDER BY _id LIMIT ${BATCH_SIZE}`;
      const rows = await baseline.read(({ tx }) => fetchAll(tx, query));
      for (const [id, ...values] of rows) {
        const slot = this.#keys.findSlot(finder.normalizeValues(values));
        if (slot < 0 || id >= baseline.nextRowId) continue;
        this.#nextEntries.push(this.#listHeads[slot]);
        this.#listHeads[slot] = this.#rowIds.push(id) - 1;
      }
      lastId = rows.at(-1)?.[0] ?? Infinity;
    }
  }

  /** Calls `plan` with the matches of a batch whose normalized keys are `keys`, and keeps the variants that it adds. */
  async withMatches<T>(
    keys: readonly (Key | null)[],
    plan: (known: Omit<KnownMatches, "nextRowId">) => T,
  ): Promise<T> {
    const slots = keys.map((key) => this.#keys.findSlot(key));
    if (keys.some((key, index) => key !== null && slots[index] < 0)) {
      throw new KardexError("conflict", "The file changed while it was being read. Import it again.", {
        reason: "file_changed",
      });
    }
    const mayRecur = (index: number): boolean => this.#keys.isRepeated(slots[index]);
    const unread = [...keys.keys()].filter((index) =>
      keys[index] !== null && !(mayRecur(index) && this.#recurringVariants.has(keys[index]))
    );
    const variants = await this.#readMatches(
      unread.map((index) => keys[index] as Key),
      unread.map((index) => slots[index]),
    );

    const recurringKeys = keys.filter((_, index) => mayRecur(index)) as Key[];
    for (const key of recurringKeys) {
      const cached = this.#recurringVariants.get(key);
      if (cached) variants.set(key, cached);
    }
    const result = plan({ variants, mayRecur });
    for (const key of recurringKeys) {
      if (variants.has(key)) this.#recurringVariants.set(key, variants.get(key)!);
    }
    return result;
  }

  /** Whether no write since the baseline affects the load's keys or, if `readsAllCells`, any cell of their rows. */
  async isCurrent(operation: Operation, readsAllCells: boolean): Promise<boolean> {
    const { columns, finder, baseline: { revision } } = this;
    const { sheet } = finder;
    if ((await operation.getCounters(sheet.id)).revision === revision) return true;
    const isInLoad = (row: StoredRow): boolean =>
      this.#keys.findSlot(finder.normalizeValues(columns.map(({ id }) => row[id] ?? null))) >= 0;

    for await (const changes of iterateChanges(operation, { sheetId: sheet.id, afterOp: revision })) {
      const ids: number[] = [];
      for (const change of changes) {
        if (change.kind === "purge" || (change.kind === "delete" && isInLoad(change.before))) return false;
        if (change.kind === "update" && columns.some(({ id }) => id in change.after)) return false;
        if (change.kind === "restore" || (change.kind === "update" && readsAllCells)) ids.push(change.rowId);
        if (change.kind !== "append") continue;
        for (let id = change.rowId; id <= change.lastRowId; id++) ids.push(id);
      }
      for await (const rows of readRowBatches(operation, sheet, ids, columns)) {
        if (rows.some(isInLoad)) return false;
      }
    }
    return true;
  }

  async #readMatches(keys: Key[], slots: number[]): Promise<Map<Key, KeyMatch[]>> {
    const { finder, baseline } = this;
    const ids: number[] = [];
    for (const slot of finder.isByKey ? [] : new Set(slots)) {
      for (let entry = this.#listHeads[slot]; entry > 0; entry = this.#nextEntries[entry]) {
        ids.push(this.#rowIds[entry]);
      }
    }
    if (baseline.nextRowId === 1 || (finder.isByKey ? keys : ids).length === 0) return new Map();
    const candidates = finder.isByKey
      ? buildNormalizedKeyPredicate(finder.sheet, keys)
      : buildIdPredicate(ids);
    // `+ 0` keeps the engine from scanning the id range instead of using the candidates.
    return await baseline.read((context) =>
      finder.readMatches(context, sql`${candidates} AND _id + 0 < ${baseline.nextRowId}`)
    );
  }
}
