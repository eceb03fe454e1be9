import type { Tx } from "../../db/driver.ts";
import { formatValue, KardexError } from "../../errors.ts";
import { CoercionError, getColumnType } from "../../values/mod.ts";
import { parseDate, toInstant } from "../../values/parsing/dates.ts";
import { resolveRelativeTime } from "../../values/parsing/relative_times.ts";
import { findLastOpAt, getLastOp, readOperations } from "./operations.ts";

const LAST_MILLISECOND_OF_DAY = 86_399_999;

/** An operation number, or a time of writing. A relative time counts from `now`, in milliseconds since the epoch. */
export type PointInTime = number | string;

/** Returns the last operation that `since` excludes: that number, or the last one written before that time. */
export async function resolveSince(tx: Tx, since: PointInTime, now: number): Promise<number> {
  const point = parsePointInTime(since, "since", now);
  if (typeof point === "number") return point;
  return await findLastOpAt(tx, new Date(Date.parse(point.first) - 1).toISOString());
}

/** Returns the last operation that `asOf` includes, and the instant that `now()` then means. */
export async function resolveAsOf(
  tx: Tx,
  asOf: PointInTime,
  now: number,
): Promise<{ op: number; time: string }> {
  const point = parsePointInTime(asOf, "as_of", now);
  if (typeof point !== "number") return { op: await findLastOpAt(tx, point.last), time: point.last };
  const record = (await readOperations(tx, [point])).get(point);
  if (!record) await assertOperationExists(tx, point, "as_of");
  return { op: point, time: record?.timestamp ?? new Date(0).toISOString() };
}

/** Throws if `op`, the value of `argument`, is past the end of the log. */
export async function assertOperationExists(tx: Tx, op: number, argument: string): Promise<void> {
  const lastOp = await getLastOp(tx);
  if (op <= lastOp) return;
  throw new KardexError("not_found", `${argument}: there is no operation ${op}; the latest is ${lastOp}.`, {
    reason: "unknown_operation",
  });
}

/** Returns an operation number, or the first and last instant that `point` covers: a bare date is a whole day. */
function parsePointInTime(
  point: PointInTime,
  argument: string,
  now: number,
): number | { first: string; last: string } {
  if (typeof point === "number" || /^\d+$/.test(point)) return Number(point);
  try {
    const parsed = parseDate(resolveRelativeTime(point, getColumnType({ type: "datetime" }), now) as string);
    if (!parsed) {
      throw new CoercionError(
        'is neither an operation number nor a time such as "2026-09-30T14:00:00Z" or "now-1h"',
      );
    }
    const last = toInstant({ ...parsed, time: parsed.time ?? LAST_MILLISECOND_OF_DAY });
    return { first: toInstant(parsed), last };
  } catch (error) {
    if (!(error instanceof CoercionError)) throw error;
    throw new KardexError("validation", `${argument}: ${formatValue(point)} ${error.message}.`, {
      reason: "invalid_point_in_time",
    });
  }
}
