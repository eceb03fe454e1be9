/** Builds the counts, the sample and the review that `match_rows` returns. */
import { describeEvidence } from "../../../match/join/evidence.ts";
import type { GroupOutcome } from "../../../match/join/types.ts";
import { type CellValue, serializeValue } from "../../../values/mod.ts";
import type { PageArgs } from "../../result.ts";
import { truncateValue } from "../../sheets/row_preview.ts";
import type { Condition } from "./conditions.ts";
import type { MatchSide } from "./input.ts";

const SAMPLE_SIZE = 3;
const MAX_LISTED_IDS = 20;

type Values = Record<string, CellValue>;

export interface ReviewCandidate {
  against_id: number;
  /** The estimated probability that this is the match. */
  score: number;
  values: Values;
  /** By compared column, how its cell agrees with the candidate's. */
  evidence: Record<string, string>;
}

/** The undecided rows whose compared cells are all equal. */
export interface ReviewEntry {
  /** The first few of `row_count` rows. */
  ids: number[];
  row_count: number;
  values: Values;
  candidates: ReviewCandidate[];
}

export interface SampleEntry extends ReviewCandidate {
  id: number;
  against_values: Values;
  /** With `set`: the values that the row gets. */
  new_values?: Values;
}

export interface MatchReport {
  matched: number;
  /** The number of rows in the review. */
  ambiguous: number;
  unmatched: number;
  against_unmatched: number;
  /** The least certain matches. */
  sample: SampleEntry[];
  /** One page, the entries with the most rows first. */
  review: ReviewEntry[];
}

/** A matched row, and its match, as indexes in their sides. */
export type MatchedPair = [rowIndex: number, againstIndex: number];

export interface MatchComputation {
  conditions: Condition[];
  side: MatchSide;
  againstSide: MatchSide;
  outcomes: GroupOutcome[];
  /** The matches from `outcomes` and from decisions. */
  pairs: MatchedPair[];
}

function serializeValues({ columns, storedRows }: MatchSide, rowIndex: number): Values {
  return Object.fromEntries(
    columns.map((
      { name, type },
      index,
    ) => [name, truncateValue(serializeValue(storedRows[rowIndex][index], type))]),
  );
}

function serializeCandidate(
  { conditions, side, againstSide }: MatchComputation,
  rowIndex: number,
  { againstIndex, probability }: GroupOutcome["candidates"][number],
): ReviewCandidate {
  const evidence = conditions.map((condition, index) => [
    condition.column.name,
    describeEvidence(
      condition,
      side.rows[rowIndex][index],
      againstSide.rows[againstIndex][index],
      condition.isTemporal ? " days" : "",
    ),
  ]);
  return {
    against_id: againstSide.ids[againstIndex],
    score: Math.round(probability * 100) / 100,
    values: serializeValues(againstSide, againstIndex),
    evidence: Object.fromEntries(evidence),
  };
}

function buildSample(computation: MatchComputation): SampleEntry[] {
  const { side, outcomes, pairs } = computation;
  const leastCertain = outcomes.filter(({ status }) => status === "matched")
    .map(({ rowIndexes: [rowIndex], candidates: [candidate] }) => ({ rowIndex, ...candidate }))
    .sort((a, b) => a.probability - b.probability).slice(0, SAMPLE_SIZE);
  const firstPairs = pairs.slice(0, SAMPLE_SIZE).map(([rowIndex, againstIndex]) => ({
    rowIndex,
    againstIndex,
    probability: 1,
  }));
  return (leastCertain.length > 0 ? leastCertain : firstPairs).map(({ rowIndex, ...match }) => {
    const { values, ...candidate } = serializeCandidate(computation, rowIndex, match);
    return {
      id: side.ids[rowIndex],
      values: serializeValues(side, rowIndex),
      ...candidate,
      against_values: values,
    };
  });
}

/** Returns the report with one page of the review, and the number of entries in the whole review. */
export function buildReport(
  computation: MatchComputation,
  { limit, offset }: Required<PageArgs>,
): { report: MatchReport; reviewCount: number } {
  const { side, againstSide, outcomes, pairs } = computation;
  const doubtful = outcomes.filter(({ status }) => status === "ambiguous")
    .sort((a, b) => b.rowIndexes.length - a.rowIndexes.length);
  const ambiguousCount = doubtful.reduce((total, { rowIndexes }) => total + rowIndexes.length, 0);
  const review = doubtful.slice(offset, offset + limit).map(({ rowIndexes, candidates }) => ({
    ids: rowIndexes.slice(0, MAX_LISTED_IDS).map((index) => side.ids[index]),
    row_count: rowIndexes.length,
    values: serializeValues(side, rowIndexes[0]),
    candidates: candidates.map((candidate) => serializeCandidate(computation, rowIndexes[0], candidate)),
  }));
  const report = {
    matched: pairs.length,
    ambiguous: ambiguousCount,
    unmatched: side.ids.length - pairs.length - ambiguousCount,
    against_unmatched: againstSide.ids.length - new Set(pairs.map(([, againstIndex]) => againstIndex)).size,
    sample: buildSample(computation),
    review,
  };
  return { report, reviewCount: doubtful.length };
}
