/** A compared cell. It is text for a fuzzy condition, a number for one with a tolerance, and null if it is blank. */
export type JoinCell = string | number | null;

export interface JoinCondition {
  compare: "fuzzy" | "fuzzy_contains" | "exact";
  /** For "exact": the largest allowed difference between two numbers. */
  tolerance?: number;
}

export interface JoinInput {
  conditions: JoinCondition[];
  /** Each row has one cell for each of `conditions`. */
  rows: JoinCell[][];
  againstRows: JoinCell[][];
  isOneToOne: boolean;
}

/** The rows of one side whose compared cells are all equal. They are scored once. */
export interface RowGroup {
  /** The group's index among those of its side. */
  index: number;
  cells: JoinCell[];
  rowIndexes: number[];
}

/** How well the two cells of one fuzzy condition agree. */
export interface CellScore {
  /** "conflict" and "unrelated" cells denote different entities. "uncertain" ones need further evidence. */
  level: "equal" | "similar" | "uncertain" | "conflict" | "unrelated";
  /** The log odds of a match by these cells alone, before any exclusion rule is applied. */
  logOdds: number;
  /** Whether the pair must not be matched automatically, however well the other columns agree. */
  needsReview?: boolean;
}

/** A possible match of a group of rows. */
export interface Edge {
  target: RowGroup;
  logOdds: number;
  /** Whether a person should see it if the rows are not matched. */
  isPlausible: boolean;
  /** Whether an exclusion rule has capped `logOdds`, which nothing may then raise. */
  isCapped?: boolean;
}

export interface CandidateList<Candidate extends Edge = Edge> {
  source: RowGroup;
  edges: Candidate[];
  /** The total odds of the candidates that are left out of `edges`. */
  residualOdds: number;
}

export interface GroupOutcome {
  rowIndexes: number[];
  status: "matched" | "ambiguous" | "unmatched";
  /** The match, or the most probable candidates of an ambiguous group, as indexes in `againstRows`. */
  candidates: { againstIndex: number; probability: number }[];
}
