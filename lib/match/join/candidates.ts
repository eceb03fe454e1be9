/** Groups the rows of a join, and gives each group its shortlist. */
import { normalizeKeepingEmails } from "../exclusion_rules.ts";
import { Block, BlockingRules, type Shortlist, SHORTLIST_SIZE } from "./blocking.ts";
import type { JoinCell, JoinCondition, RowGroup } from "./types.ts";

const ROWS_PER_STEP = 2000;
export const GROUPS_PER_STEP = 20;
/** The most that meeting the exact conditions adds to a candidate's log odds. */
const MAX_SELECTIVITY_LOG_ODDS = 2;

export function* groupEqualRows(rows: JoinCell[][]): Generator<void, RowGroup[]> {
  const groups = new Map<JoinCell, RowGroup>();
  for (const [index, cells] of rows.entries()) {
    const key = cells.length === 1 ? cells[0] : JSON.stringify(cells);
    const group = groups.get(key);
    if (group) group.rowIndexes.push(index);
    else groups.set(key, { index: groups.size, cells, rowIndexes: [index] });
    if (index % ROWS_PER_STEP === 0) yield;
  }
  return [...groups.values()];
}

export interface CandidateSet extends Shortlist {
  /** The log of the factor by which the exact conditions reduce the number of candidates. */
  logSelectivity: number;
}

/** Returns the evidence in meeting conditions of `logSelectivity`. It is discounted, because columns correlate. */
export const weighSelectivity = (logSelectivity: number): number =>
  Math.min(logSelectivity / 2, MAX_SELECTIVITY_LOG_ODDS);

export interface CandidateSearch {
  /** The index of a cell whose normalized value is looked up, in addition to the search by similarity. */
  keyIndex?: number;
  /** Whether a row with an equal key needs no other candidates. */
  isKeySufficient?: boolean;
  /** As in `Block.findShortlist`. */
  getSearchWords?(cells: JoinCell[]): string[][];
}

export class CandidateFinder {
  readonly rules: BlockingRules;
  #targetsByBlock?: Map<string, RowGroup[]>;
  #current?: { blockKey: string; block: Block; targetsByKey: Map<string, RowGroup[]> };

  constructor(
    readonly conditions: JoinCondition[],
    readonly sources: RowGroup[],
    readonly targets: RowGroup[],
  ) {
    this.rules = new BlockingRules(conditions);
  }

  *#groupBy(
    groups: RowGroup[],
    getKey: (cells: JoinCell[]) => string | null,
  ): Generator<void, Map<string, RowGroup[]>> {
    const groupsByKey = new Map<string, RowGroup[]>();
    for (const [index, group] of groups.entries()) {
      const key = getKey(group.cells);
      if (key !== null) groupsByKey.getOrInsert(key, []).push(group);
      if (index % ROWS_PER_STEP === 0) yield;
    }
    return groupsByKey;
  }

  /** Returns the sources that can match, with those of one block together. */
  *listSources(): Generator<void, RowGroup[]> {
    return [...(yield* this.#groupBy(this.sources, (cells) => this.rules.getBlockKey(cells))).values()]
      .flat();
  }

  /**
   * Returns the candidates of the source `cells`, yielding periodically if it has to index their block. Only the
   * latest block's index is kept, and `search` must be the same for all calls.
   */
  *findCandidates(cells: JoinCell[], search: CandidateSearch): Generator<void, CandidateSet> {
    const { rules } = this;
    const { keyIndex, isKeySufficient, getSearchWords } = search;
    const getKey = (cells: JoinCell[]): string | null =>
      keyIndex === undefined || cells[keyIndex] === null
        ? null
        : normalizeKeepingEmails(cells[keyIndex] as string);
    const blockKey = rules.getBlockKey(cells) as string;
    if (this.#current?.blockKey !== blockKey) {
      this.#targetsByBlock ??= yield* this.#groupBy(this.targets, (cells) => rules.getBlockKey(cells));
      const block = new Block(rules, this.#targetsByBlock.get(blockKey) ?? []);
      this.#current = { blockKey, block, targetsByKey: yield* this.#groupBy(block.members, getKey) };
    }
    const { block, targetsByKey } = this.#current;
    const equalTargets = targetsByKey.get(getKey(cells) as string)?.values()
      .filter((target) => rules.isWithinTolerances(cells, target.cells)).take(SHORTLIST_SIZE + 1)
      .toArray() ?? [];
    const { targets, eligibleCount } = equalTargets.length > 0 && isKeySufficient
      ? { targets: equalTargets, eligibleCount: block.members.length }
      : yield* block.findShortlist(cells, getSearchWords);
    return {
      targets: equalTargets.length > 0 ? [...new Set([...targets, ...equalTargets])] : targets,
      eligibleCount,
      logSelectivity: Math.log(this.targets.length / Math.max(1, eligibleCount)),
    };
  }

  /** Calls `visit` for each source that can match, and `onProgress` with the number of sources visited. */
  *forEachSource(
    search: CandidateSearch,
    visit: (source: RowGroup, candidates: CandidateSet) => void,
    onProgress: (doneCount: number) => void,
  ): Generator<void> {
    let doneCount = 0;
    for (const source of yield* this.listSources()) {
      visit(source, yield* this.findCandidates(source.cells, search));
      if (++doneCount % GROUPS_PER_STEP === 0) yield onProgress(doneCount);
    }
    this.releaseIndexes();
  }

  releaseIndexes(): void {
    this.#targetsByBlock = this.#current = undefined;
  }
}
