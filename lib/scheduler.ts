import { setTimeout } from "node:timers/promises";

/** Each yield idles for about 2 ms, so a process with no other callers yields only for progress and Ctrl-C. */
const TIME_SLICE_MS = { shared: 20, exclusive: 200 };

let timeSliceMs = TIME_SLICE_MS.shared;
let lastYieldTime = 0;

/** Declares that this process serves a single call. */
export function useExclusiveTimeSlice(): void {
  timeSliceMs = TIME_SLICE_MS.exclusive;
}

/** Yields to the event loop if a time slice has passed since the last yield, then throws if `signal` is aborted. */
export async function yieldIfDue(signal?: AbortSignal): Promise<void> {
  if (performance.now() - lastYieldTime > timeSliceMs) {
    // A timer, since a call needs several turns of the event loop, and an immediate would give it only one.
    await setTimeout(0);
    lastYieldTime = performance.now();
  }
  signal?.throwIfAborted();
}
