import type { Comparison } from "./comparison.ts";
import { GramIndex } from "./gram_index.ts";
import { createKeySet, getPhraseKeys, getQueryKeys, type KeySet } from "./gram_keys.ts";
import { DEFAULT_MODELS } from "./model.ts";
import { EMPTY_COLUMN, MAX_NAME_LENGTH, parseName } from "./name.ts";
import { NameList } from "./name_list.ts";
import { normalize } from "./normalize.ts";
import { compareAll, featurizeCandidates, resolveCandidates } from "./ranking.ts";
import type { Candidate, Resolution } from "./resolution.ts";
import { HashChains, NO_ID } from "./hash_chains.ts";
import { PREFETCH_COUNT } from "./hash_table.ts";
import { buildSegment } from "./index_segment.ts";
import { runChunkedJob } from "./parallel.ts";
import { ValueTable } from "./value_table.ts";
import { tokenizeText } from "./word_buffer.ts";
import { runToCompletion } from "./cooperative.ts";
import { differInEmail } from "./exclusion_rules.ts";
import { hashText, splitWords } from "./words.ts";

/** The number of values that are aligned with a query. */
const SHORTLIST_SIZE = 24;
/** The memory of parsed names. */
const LIST_BYTES_PER_CHARACTER = 50;
/** Fewer segments are built before a Worker has started. */
const MIN_WORKER_SEGMENTS = 12;
/** A smaller column is completely indexed in a fraction of a second. */
export const MIN_PARTIAL_CHARACTERS = 2_000_000;
/** More queries have most of the common keys between them. */
const MAX_PARTIAL_QUERIES = 10;
const GROUPS_PER_STEP = 500;
const CHUNKS_PER_STEP = 8;

const chunkHashes = new Int32Array(PREFETCH_COUNT);

/** The structures that a use of the index needs. Each level includes those before it. */
export type IndexLevel = "counts" | "variants" | "names";

const isSmall = ({ values, characterCount }: ValueTable): boolean =>
  values.length <= SHORTLIST_SIZE && characterCount <= SHORTLIST_SIZE * MAX_NAME_LENGTH;

/** Returns every key that `compareWithNearest` or `findPossibleContainers` reads for `query`. */
function listLookupKeys(query: string): number[] {
  const nameWords = parseName(query, EMPTY_COLUMN).words.map((word) => word.text);
  return [...getQueryKeys(nameWords), ...getPhraseKeys(splitWords(normalize(query)))];
}

/**
 * The distinct values of one column, with their row counts. The variant index and the gram index are built on first
 * use, and updated incrementally afterwards.
 */
export class NameIndex {
  #table = new ValueTable();
  /**
   * The ids of `#table` by a hash of their words. It and `#grams` lack the values that were added since the last
   * `prepare`.
   */
  #variants?: HashChains;
  #grams?: GramIndex;
  /** Present if `#grams` is partial: it has the ids of only `keySet`, which are the keys of `queries`. */
  #scope?: { queries: readonly string[]; keySet: KeySet };
  /** Replaces `#grams` in a small column. It is discarded when the set of values changes. */
  #list?: NameList;

  /** Estimates `bytes` at level "names", for `valueCount` values of `meanLength` characters. */
  static estimateBytes(valueCount: number, meanLength: number): number {
    return valueCount * (130 + 2.5 * meanLength + 4 * Math.min(meanLength, MAX_NAME_LENGTH));
  }

  get #isListed(): boolean {
    return this.#variants !== undefined && !this.#grams && isSmall(this.#table);
  }

  /** The number of distinct values. */
  get size(): number {
    return this.#table.size;
  }

  /** An estimate of the memory in use. */
  get bytes(): number {
    return this.#table.bytes + (this.#variants?.bytes ?? 0) + (this.#grams?.bytes ?? 0) +
      (this.#isListed ? LIST_BYTES_PER_CHARACTER * this.#table.characterCount : 0);
  }

  /** An estimate of `bytes` after `prepare("names")`. */
  get preparedBytes(): number {
    return NameIndex.estimateBytes(this.size, this.#table.characterCount / (this.size || 1));
  }

  /** Makes room for `valueCount` distinct values, so that no later addition rehashes them all. */
  reserve(valueCount: number): void {
    this.#table.reserve(valueCount);
  }

  add(value: string, rowCount: number = 1): void {
    this.#add(value, rowCount);
  }

  /** Adds one occurrence of `value`, and records `rowId` for as long as no other row has that value. */
  addRow(value: string, rowId: number): void {
    this.#add(value, -rowId);
  }

  /**
   * Calls `addRow` for each of `values` that is not null, with the same element of `rowIds`, yielding periodically.
   */
  *addRows(values: (string | null)[], rowIds: number[]): Generator<void> {
    for (let start = 0; start < values.length; start += PREFETCH_COUNT) {
      this.#addChunk(values, rowIds, start, Math.min(PREFETCH_COUNT, values.length - start));
      if (start > 0 && start % (CHUNKS_PER_STEP * PREFETCH_COUNT) === 0) yield;
    }
  }

  #addChunk(values: (string | null)[], rowIds: number[], start: number, count: number): void {
    for (let index = 0; index < count; index++) chunkHashes[index] = hashText(values[start + index] ?? "");
    this.#table.prefetch(chunkHashes);
    for (let index = 0; index < count; index++) {
      const value = values[start + index];
      if (value !== null) this.#add(value, -rowIds[start + index], chunkHashes[index]);
    }
  }

  #add(value: string, occurrence: number, hash?: number): void {
    const nextId = this.#table.values.length;
    const id = this.#table.add(value, occurrence, hash);
    if (id === NO_ID) return;
    this.#list = undefined;
    if (id < nextId) this.#grams?.wordCounts.updateValue(value, 1);
  }

  remove(value: string, rowCount: number = 1): void {
    if (!this.#table.remove(value, rowCount)) return;
    this.#list = undefined;
    this.#grams?.wordCounts.updateValue(value, -1);
  }

  countRows(value: string): number {
    return this.#table.countRows(this.#table.findId(value));
  }

  /** Returns the id of the only row that has `value`, if it is known. */
  getSingleRowId(value: string): number | undefined {
    const occurrence = this.#table.getOccurrence(this.#table.findId(value));
    return occurrence < 0 ? -occurrence : undefined;
  }

  /** Returns the present values with their row counts. Later changes do not affect the result. */
  entries(): Iterable<[value: string, rowCount: number]> {
    return this.#table.entries();
  }

  /** Tests whether the structures of `level` exist, and serve each of `queries` or, without them, any query. */
  hasLevel(level: IndexLevel, queries?: readonly string[]): boolean {
    if (level !== "names") return level === "counts" || this.#variants !== undefined;
    if (!this.#grams) return this.#isListed;
    const scope = this.#scope;
    return !scope || (queries?.every((query) => scope.queries.includes(query)) ?? false);
  }

  /**
   * Brings the structures of `level` up to date, and frees the memory of removed values, yielding periodically. The
   * index must not be modified until it returns. Calling it is optional: each method synchronously builds what it lacks.
   *
   * With a few `queries`, the first gram index of a large column is partial: it gives the same results for these
   * queries in a fraction of the time, and any other query needs another call.
   */
  *prepare(level: IndexLevel, queries?: readonly string[]): Generator<void> {
    if (this.hasLevel(level, queries) && !this.#table.needsCompaction) {
      if (level !== "counts" && this.#variants!.size < this.#table.values.length) {
        yield* this.#indexNewValues();
      }
      return;
    }
    // Other callers keep using the present structures meanwhile.
    const rebuilt = new NameIndex();
    const table = rebuilt.#table = yield* this.#table.compact();
    if (level === "names" && !isSmall(table)) {
      rebuilt.#grams = new GramIndex();
      const isFirstOfLargeColumn = !this.#grams && table.characterCount >= MIN_PARTIAL_CHARACTERS;
      if (isFirstOfLargeColumn && queries && queries.length <= MAX_PARTIAL_QUERIES) {
        // A process's first parse builds the lexicon, which takes a whole time slice.
        yield;
        rebuilt.#scope = { queries, keySet: createKeySet(queries.flatMap(listLookupKeys)) };
        yield;
      }
    }
    if (level !== "counts") {
      const isCurrent = table === this.#table && this.#variants?.size === table.values.length;
      rebuilt.#variants = isCurrent ? this.#variants! : new HashChains();
      yield rebuilt.#variants.reserve(table.size);
      yield* rebuilt.#indexNewValues();
    }
    [this.#table, this.#variants] = [table, rebuilt.#variants];
    [this.#grams, this.#scope] = [rebuilt.#grams, rebuilt.#scope];
  }

  *#indexNewValues(): Generator<void> {
    const [{ values }, variants, grams] = [this.#table, this.#variants!, this.#grams];
    const keySet = this.#scope?.keySet;
    const pages = values.listPages((grams ?? variants).size);
    yield* runChunkedJob({
      chunkCount: pages.length,
      getInput: (index) => ({ ...pages[index], hasKeys: grams !== undefined, keySet }),
      processChunk: buildSegment,
      consumeOutput(segment) {
        // These values may be indexed already, by an earlier level or by a lookup while this generator was paused.
        if (segment.firstId === variants.size) variants.addAll(segment.valueHashes);
        if (segment.firstId === grams?.size) grams.append(segment);
      },
      workerSetup: grams && pages.length >= MIN_WORKER_SEGMENTS ? [] : undefined,
    });
  }

  #getVariantIndex(): HashChains {
    runToCompletion(this.prepare("variants"));
    return this.#variants!;
  }

  #getLookupStructure(query: string): GramIndex | NameList {
    runToCompletion(this.prepare("names", this.#scope && [query]));
    return this.#grams ?? (this.#list ??= new NameList(Array.from(this.entries(), ([value]) => value)));
  }

  /** Returns the values of `ids` that have not been removed. */
  #getValues(ids: number[]): string[] {
    return ids.filter((id) => this.#table.countRows(id) > 0).map((id) => this.#table.values.getText(id));
  }

  /** Returns the stored values that equal `value` when normalized, including `value` if it is stored. */
  findVariants(value: string): string[] {
    const variants = this.#getVariantIndex();
    const candidates = this.#getValues(variants.listIds(variants.getLastId(tokenizeText(value).hashAll())));
    if (candidates.length === 0) return candidates;
    const normalized = normalize(value);
    return candidates.filter((candidate) => normalize(candidate) === normalized);
  }

  /** Returns each group of two or more stored values that are equal when normalized, yielding periodically. */
  *findVariantGroups(): Generator<void, string[][]> {
    const variants = this.#getVariantIndex();
    // The index may be compacted while this generator is paused, which replaces the table and the ids.
    const table = this.#table;
    const groups: string[][] = [];
    let collisionCount = 0;
    for (const ids of variants.iterateCollisions()) {
      const values = ids.filter((id) => table.countRows(id) > 0).map((id) => table.values.getText(id));
      for (const group of Map.groupBy(values, normalize).values()) if (group.length > 1) groups.push(group);
      if (++collisionCount % GROUPS_PER_STEP === 0) yield;
    }
    return groups;
  }

  /** Yields every stored value that contains the words of `query`, whole and in order, and some false positives. */
  *findPossibleContainers(query: string): Generator<string> {
    const structure = this.#getLookupStructure(query);
    const words = splitWords(normalize(query));
    const wordCounts = structure instanceof NameList ? structure : structure.wordCounts;
    if (words.length === 0 || words.some((word) => wordCounts.count(word) === 0)) return;
    if (structure instanceof NameList) return yield* structure.names.map(({ text }) => text).reverse();
    // The index may be compacted while this generator is paused, which replaces the table and the ids.
    const table = this.#table;
    for (const id of structure.findPossibleContainers(words)) {
      if (table.countRows(id) > 0) yield table.values.getText(id);
    }
  }

  /** Aligns `query` with the `shortlistSize` nearest values, and returns the comparisons, most similar first. */
  compareWithNearest(query: string, shortlistSize: number = SHORTLIST_SIZE): Comparison[] {
    const grams = this.#getLookupStructure(query);
    if (grams instanceof NameList) return compareAll(parseName(query, grams), grams.names);
    const name = parseName(query, grams.wordCounts);
    const table = this.#table;
    const isPresent = (id: number): boolean => table.countRows(id) > 0;
    const ids = this.size <= shortlistSize ? [...Array(table.values.length).keys()] : grams
      .findNearest(name.words.map((word) => word.text), shortlistSize, undefined, isPresent)
      .map(({ id }) => id);
    const values = this.#getValues(ids);
    return compareAll(name, values.map((value) => parseName(value, grams.wordCounts)));
  }

  /** Returns the resolution of `query` if it equals a stored value when normalized. It needs only level "variants". */
  resolveExactly(query: string, limit: number = 5): Resolution | undefined {
    const isBlank = normalize(query) === "";
    const candidates = this.findVariants(query)
      .filter((value) => isBlank ? value === query : !differInEmail(query, value))
      .map((value): Candidate => (
        { value, score: 1, tier: value === query ? "exact" : "normalized", rows: this.countRows(value) }
      ))
      .sort((a, b) => Number(b.value === query) - Number(a.value === query) || b.rows - a.rows);
    if (candidates.length === 0) return;
    const match = candidates.length === 1 || candidates[0].value === query ? candidates[0].value : null;
    return { status: match === null ? "ambiguous" : "exact", match, candidates: candidates.slice(0, limit) };
  }

  /** Resolves `query` to a stored value, with up to `limit` candidates. */
  resolve(query: string, limit: number = 5): Resolution {
    const exact = this.resolveExactly(query, limit);
    if (exact) return exact;
    const featurized = featurizeCandidates(
      this.compareWithNearest(query, Math.max(SHORTLIST_SIZE, 2 * limit)),
      { limit },
    );
    const { status, match, candidates } = resolveCandidates(
      featurized,
      DEFAULT_MODELS.name,
      (value) => this.countRows(value),
    );
    return { status, match, candidates: candidates.slice(0, limit) };
  }
}
