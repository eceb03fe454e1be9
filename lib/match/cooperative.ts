/** Runs `job` synchronously. Long jobs in lib/match are generators that yield every few milliseconds. */
export function runToCompletion<T>(job: Generator<void, T>): T {
  for (;;) {
    const step = job.next();
    if (step.done) return step.value;
  }
}

const ITEMS_PER_STEP = 1000;

/** Returns `items.map(transform)`, yielding periodically. */
export function* mapCooperatively<Item, Result>(
  items: readonly Item[],
  transform: (item: Item) => Result,
): Generator<void, Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    if (results.push(transform(item)) % ITEMS_PER_STEP === 0) yield;
  }
  return results;
}
