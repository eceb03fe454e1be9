/** How a candidate relates to the query, from the most to the least reliable relation. */
export type Tier = "exact" | "normalized" | "token_set" | "prefix" | "fuzzy" | "phonetic";

export interface Candidate {
  value: string;
  /** From 0 to 1. Only `exact` and `normalized` candidates reach 1. */
  score: number;
  tier: Tier;
  /** The number of rows that have this value. */
  rows: number;
}

export interface Resolution {
  status: "exact" | "unique_fuzzy" | "ambiguous" | "none";
  /** The matching stored value if `status` is `exact` or `unique_fuzzy`, and otherwise null. */
  match: string | null;
  /** In descending order of score. */
  candidates: Candidate[];
}
