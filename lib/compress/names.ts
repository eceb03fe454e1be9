/** A separate module, so that tools/list does not load the encoders. */
export const ENCODINGS = ["table", "anchor", "invertedIndex", "formatAggregation"] as const;
export type Encoding = (typeof ENCODINGS)[number];
