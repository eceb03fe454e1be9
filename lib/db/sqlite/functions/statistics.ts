/** The aggregates and the series of callers' SQL. `postgres/routines/numbers.ts` has the counterparts. */
import type { DatabaseSync, SQLOutputValue } from "node:sqlite";
import { KardexError } from "../../../errors.ts";
import { INVALID_PERCENTILE_ADVICE } from "../../function_rules.ts";
import { toNumber } from "./numbers.ts";

const MAX_SERIES_LENGTH = 5_000_000;

/** The non-null inputs of one group or window frame. Those before `firstIndex` have left the frame. */
interface Sample {
  values: number[];
  firstIndex: number;
  fraction: number;
  /** Deno discards an exception of an aggregate's `step`, so it is kept for `result` to throw. */
  error?: unknown;
}

export function registerStatisticsFunctions(db: DatabaseSync): void {
  const computePercentile = (values: Float64Array, fraction: number): number => {
    const position = fraction * (values.length - 1);
    const [lower, upper] = [values.sort()[Math.floor(position)], values[Math.ceil(position)]];
    return lower + (position % 1) * (upper - lower);
  };
  registerAggregate(db, "median", 1, computePercentile);
  registerAggregate(db, "percentile", 2, computePercentile);
  registerAggregate(db, "stddev", 1, computeSampleDeviation);
  const options = { deterministic: true, useBigIntArguments: true };
  db.function("_series", options, (start, stop) => buildSeries(start, stop, 1));
  db.function("_series", options, buildSeries);
}

/** Registers an aggregate and window function of `x`, or of `x` and a percentile `p`. */
function registerAggregate(
  db: DatabaseSync,
  name: string,
  argumentCount: 1 | 2,
  compute: (values: Float64Array, fraction: number) => number | null,
): void {
  const add = (sample: Sample, x: SQLOutputValue, p: SQLOutputValue): Sample => {
    if (x === null || p === null) return sample;
    try {
      sample.values.push(toNumber(x, `${name}()`));
      sample.fraction = toFraction(toNumber(p, `${name}()`));
    } catch (error) {
      sample.error ??= error;
    }
    return sample;
  };
  const remove = (sample: Sample, x: SQLOutputValue, p: SQLOutputValue): Sample => {
    if (x !== null && p !== null) sample.firstIndex++;
    return sample;
  };
  // The argument count is taken from the callbacks' lengths. The typings allow only SQL values as the state.
  db.aggregate(name, {
    useBigIntArguments: true,
    start: (): Sample => ({ values: [], firstIndex: 0, fraction: 0 }),
    step: argumentCount === 2 ? add : (sample: Sample, x: SQLOutputValue) => add(sample, x, 0.5),
    inverse: argumentCount === 2 ? remove : (sample: Sample, x: SQLOutputValue) => remove(sample, x, 0.5),
    result: ({ values, firstIndex, fraction, error }: Sample) => {
      if (error) throw error;
      return firstIndex === values.length
        ? null
        : compute(Float64Array.from(values.slice(firstIndex)), fraction);
    },
  } as never);
}

function toFraction(p: number): number {
  if (p >= 0 && p <= 100) return p > 1 ? p / 100 : p;
  throw new KardexError("validation", `${p} ${INVALID_PERCENTILE_ADVICE}`, { reason: "invalid_percentile" });
}

function computeSampleDeviation(values: Float64Array): number | null {
  if (values.length < 2) return null;
  // Measuring from the first value keeps the deviation of equal values exactly 0.
  const offsets = values.map((value) => value - values[0]);
  const mean = offsets.reduce((sum, offset) => sum + offset, 0) / values.length;
  return Math.sqrt(offsets.reduce((sum, offset) => sum + (offset - mean) ** 2, 0) / (values.length - 1));
}

/** Returns the values from `start` to `stop`, inclusive, as a JSON array. */
function buildSeries(start: SQLOutputValue, stop: SQLOutputValue, step: SQLOutputValue): string {
  if (start === null || stop === null || step === null) return "[]";
  const [first, last, increment] = [start, stop, step].map((value) => toNumber(value, "generate_series()"));
  if (increment === 0) {
    throw new KardexError("validation", "The step of generate_series() must not be 0.", {
      reason: "invalid_sql",
    });
  }
  // The tolerance keeps the last value of a series such as 0 to 0.3 by 0.1.
  const length = Math.max(0, Math.floor((last - first) / increment + 1e-9) + 1);
  if (length > MAX_SERIES_LENGTH) {
    throw new KardexError(
      "refused",
      `generate_series() would have ${length} rows, but the limit is ${MAX_SERIES_LENGTH}.`,
      {
        reason: "series_too_long",
      },
    );
  }
  return JSON.stringify(Array.from({ length }, (_, index) => first + index * increment));
}
