/** Selects the few rows that are worth scoring against a row: those that meet its exact conditions and share its words. */
import { mapCooperatively } from "../cooperative.ts";
import { GramIndex, type Neighbor } from "../gram_index.ts";
import { MAX_NAME_LENGTH } from "../name.ts";
import { normalize } from "../normalize.ts";
import { splitWords } from "../words.ts";
import type { JoinCell, JoinCondition, RowGroup } from "./types.ts";

export const SHORTLIST_SIZE = 16;
/** The number of posting list entries that one lookup reads. It is constant, so that a join takes linear time. */
const SEARCH_BUDGET = 2500;
/** A neighbor is skipped if its overlap is below this fraction of the nearest one's. */
const MIN_RELATIVE_OVERLAP = 0.6;
/** A range of at most this many rows is scanned for those that are within every tolerance. */
const MAX_SCANNED_RANGE = 500;

export interface Shortlist {
  targets: RowGroup[];
  /** An upper bound on the number of groups that meet the exact conditions. */
  eligibleCount: number;
}

/** Returns the index of the first of `items` that satisfies `predicate`, which must hold for all later ones. */
function bisect<Item>(items: Item[], predicate: (item: Item) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (predicate(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Tests whether `a - b` is greater than `tolerance` by more than floating-point rounding error. */
function exceeds(a: JoinCell, b: JoinCell, tolerance: number): boolean {
  const [x, y] = [a as number, b as number];
  return x - y > tolerance + 4 * Number.EPSILON * Math.max(Math.abs(x), Math.abs(y));
}

/** The indexes of a join's conditions, by their use in blocking. */
export class BlockingRules {
  readonly equalityIndexes: number[] = [];
  readonly textIndexes: number[] = [];
  readonly ranges: { index: number; tolerance: number }[] = [];

  constructor(conditions: JoinCondition[]) {
    conditions.forEach(({ compare, tolerance }, index) => {
      if (compare !== "exact") this.textIndexes.push(index);
      else if (tolerance === undefined) this.equalityIndexes.push(index);
      else this.ranges.push({ index, tolerance });
    });
  }

  /** Returns a key that is equal for rows that can match, or null if `cells` cannot match because of blanks. */
  getBlockKey(cells: JoinCell[]): string | null {
    const isBlank = (index: number): boolean => cells[index] === null;
    if (this.equalityIndexes.some(isBlank) || this.ranges.some(({ index }) => isBlank(index))) return null;
    if (this.textIndexes.length > 0 && this.textIndexes.every(isBlank)) return null;
    if (this.equalityIndexes.length === 0) return "";
    return JSON.stringify(this.equalityIndexes.map((index) => cells[index]));
  }

  isWithinTolerances(a: JoinCell[], b: JoinCell[]): boolean {
    return this.ranges.every(({ index, tolerance }) =>
      !exceeds(a[index], b[index], tolerance) && !exceeds(b[index], a[index], tolerance)
    );
  }

  /** Returns the normalized text by which `cells` are indexed. Each cell is truncated, so that none dominates. */
  getSearchText(cells: JoinCell[]): string {
    const maxLength = Math.max(MAX_NAME_LENGTH / this.textIndexes.length, MAX_NAME_LENGTH / 4);
    return this.textIndexes.map((index) => normalize(String(cells[index] ?? "").slice(0, maxLength)))
      .filter((text) => text !== "").join(" ");
  }
}

/** The `against` rows that have one block key. */
export class Block {
  /** `members` in the order of each condition with a tolerance. */
  readonly #sortedMembers: RowGroup[][];
  #grams?: GramIndex;

  constructor(private readonly rules: BlockingRules, readonly members: RowGroup[]) {
    this.#sortedMembers = rules.ranges.map(({ index }) =>
      members.toSorted((a, b) => (a.cells[index] as number) - (b.cells[index] as number))
    );
  }

  /**
   * Returns the shortlist of the row `cells`, yielding periodically if it has to build the index. `getSearchWords`
   * gives the lookups for a row that only contains a name. Their distant neighbors are kept too.
   */
  *findShortlist(
    cells: JoinCell[],
    getSearchWords?: (cells: JoinCell[]) => string[][],
  ): Generator<void, Shortlist> {
    const { rules } = this;
    const { members, start, end } = this.#findNarrowestRange(cells);
    if (end - start <= MAX_SCANNED_RANGE || rules.textIndexes.length === 0) {
      const targets: RowGroup[] = [];
      for (let index = start; index < end && targets.length <= SHORTLIST_SIZE; index++) {
        if (rules.isWithinTolerances(cells, members[index].cells)) targets.push(members[index]);
      }
      if (targets.length <= SHORTLIST_SIZE) return { targets, eligibleCount: targets.length };
      if (rules.textIndexes.length === 0) return { targets, eligibleCount: end - start };
    }
    const grams = this.#grams ??= yield* this.#buildIndex();
    const isEligible = rules.ranges.length === 0
      ? undefined
      : (id: number): boolean => rules.isWithinTolerances(cells, this.members[id].cells);
    const findNearest = (words: string[]): Neighbor[] =>
      grams.findNearest(words, SHORTLIST_SIZE, SEARCH_BUDGET, isEligible);
    const neighbors = getSearchWords?.(cells).flatMap(findNearest) ??
      findNearest(splitWords(rules.getSearchText(cells)))
        .filter(({ overlap }, _, [nearest]) => overlap >= MIN_RELATIVE_OVERLAP * nearest.overlap);
    return { targets: [...new Set(neighbors.map(({ id }) => this.members[id]))], eligibleCount: end - start };
  }

  #findNarrowestRange(cells: JoinCell[]): { members: RowGroup[]; start: number; end: number } {
    let narrowest = { members: this.members, start: 0, end: this.members.length };
    this.rules.ranges.forEach(({ index, tolerance }, rangeIndex) => {
      const members = this.#sortedMembers[rangeIndex];
      const start = bisect(members, (member) => !exceeds(cells[index], member.cells[index], tolerance));
      const end = bisect(members, (member) => exceeds(member.cells[index], cells[index], tolerance));
      if (end - start < narrowest.end - narrowest.start) narrowest = { members, start, end };
    });
    return narrowest;
  }

  *#buildIndex(): Generator<void, GramIndex> {
    const texts = yield* mapCooperatively(this.members, ({ cells }) => this.rules.getSearchText(cells));
    return yield* GramIndex.create(texts);
  }
}
