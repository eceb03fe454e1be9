import { mapCooperatively } from "../cooperative.ts";
import { GramIndex } from "../gram_index.ts";
import { MAX_NAME_LENGTH } from "../name.ts";
import { normalizeKeepingEmails } from "../exclusion_rules.ts";
import { splitWords } from "../words.ts";
import { type Cluster, clusterPairs, type Pair, type PairScorer } from "./clustering.ts";
import { Field } from "./field.ts";
import { NameScorer } from "./name_scorer.ts";
import { RowScorer } from "./row_scorer.ts";

export type DuplicateMode = "normalized" | "fuzzy";

/** A row's cells as text. An empty cell is "". */
export type Cells = string[];

/** Each record is compared with `NEIGHBOR_COUNT` neighbors, which are found by reading about `SEARCH_BUDGET` ids. */
const NEIGHBOR_COUNT = 10;
const SEARCH_BUDGET = 1000;
/** A neighbor is skipped if its overlap is below this fraction of the record's overlap with itself. */
const MIN_RELATIVE_OVERLAP = 0.25;
const ROWS_PER_STEP = 200;

/** Rows that are equal when normalized. */
interface Group {
  cells: Cells;
  /** The normalized cells. */
  keys: Cells;
  rows: number[];
}

function* groupRows(rows: Cells[], verbatim: boolean[]): Generator<void, Group[]> {
  const groups = new Map<string, Group>();
  for (const [row, cells] of rows.entries()) {
    if (row % (10 * ROWS_PER_STEP) === 0) yield;
    const keys = cells.map((cell, index) => verbatim[index] ? cell : normalizeKeepingEmails(cell));
    if (keys.every((key) => key === "")) continue;
    const id = keys.length === 1 ? keys[0] : JSON.stringify(keys);
    const group = groups.get(id);
    if (group) group.rows.push(row);
    else groups.set(id, { cells, keys, rows: [row] });
  }
  return [...groups.values()];
}

/** Returns the text by which a record's neighbors are found. Each cell is truncated, so that none dominates. */
const getSearchText = ({ keys }: Group): string =>
  keys.filter((key) => key !== "").map((key) => key.slice(0, MAX_NAME_LENGTH / 2)).join(" ");

/** Returns the pairs to score: each of `records` with its nearest neighbors in `index`. */
function* findCandidatePairs(records: Group[], index: GramIndex): Generator<void, Pair[]> {
  const pairs: Pair[] = [];
  const pairedWith: number[][] = [];
  for (const [a, record] of records.entries()) {
    const words = splitWords(getSearchText(record).slice(0, 2 * MAX_NAME_LENGTH));
    const nearest = index.findNearest(words, NEIGHBOR_COUNT + 1, SEARCH_BUDGET);
    const neighbors = nearest.filter(({ id, overlap }) =>
      id !== a && overlap >= MIN_RELATIVE_OVERLAP * nearest[0].overlap
    );
    pairedWith.push(neighbors.map(({ id }) => id));
    for (const b of pairedWith[a]) if (b > a || !pairedWith[b].includes(a)) pairs.push({ a, b, logOdds: 0 });
    if (a % ROWS_PER_STEP === 0) yield;
  }
  return pairs;
}

function* createScorer(records: Group[], index: GramIndex): Generator<void, PairScorer> {
  const fields = records[0].cells.map(() => new Field());
  if (fields.length === 1) return new NameScorer(records.map(({ cells }) => cells[0]), index.wordCounts);
  for (const [row, { cells, keys }] of records.entries()) {
    fields.forEach((field, position) => field.add(cells[position], keys[position]));
    if (row % (5 * ROWS_PER_STEP) === 0) yield;
  }
  return new RowScorer(fields, records.length);
}

function* clusterSimilarGroups(groups: Group[]): Generator<void, Cluster[]> {
  const index = yield* GramIndex.create(yield* mapCooperatively(groups, getSearchText));
  const pairs = yield* findCandidatePairs(groups, index);
  const scorer = yield* createScorer(groups, index);
  yield* scorer.scoreAll(pairs);
  return (yield* clusterPairs(groups.length, pairs, scorer)).map(({ members, score }) => (
    { members: members.flatMap((member) => groups[member].rows).sort((a, b) => a - b), score }
  ));
}

/**
 * Returns the clusters of two or more duplicate `rows`, as indexes, in descending order of score. Blank rows are in no
 * cluster. `verbatim` marks the columns that are not normalized. Yields every few milliseconds.
 */
export function* findClusters(
  rows: Cells[],
  mode: DuplicateMode,
  verbatim: boolean[] = [],
): Generator<void, Cluster[]> {
  const groups = yield* groupRows(rows, verbatim);
  const clusters = mode === "fuzzy" && groups.length > 1
    ? yield* clusterSimilarGroups(groups)
    : groups.map(({ rows }) => ({ members: rows, score: 1 }));
  return clusters
    .filter(({ members }) => members.length > 1)
    .map(({ members, score }) => ({ members, score: Math.round(score * 100) / 100 }))
    .sort((a, b) => b.score - a.score || a.members[0] - b.members[0]);
}
