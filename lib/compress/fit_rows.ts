const INITIAL_ROW_COUNT = 256;
/** The search stops once a page reaches this fraction of `maxBytes`. */
const MIN_FILL_RATIO = 0.9;

export interface Sized {
  bytes: number;
}

/**
 * Renders nearly the largest row count that fits in `maxBytes`, or returns undefined if one row exceeds it.
 * Uses interpolation search, so the cost depends on the page size rather than on `totalRowCount`.
 */
export function fitRows<Page extends Sized>(
  totalRowCount: number,
  maxBytes: number,
  render: (rowCount: number) => Page,
): Page | undefined {
  let best: Page | undefined;
  let [maxFittingCount, minOverflowCount] = [0, totalRowCount + 1];
  let rowCount = Math.min(totalRowCount, INITIAL_ROW_COUNT);
  for (let attempt = 1; minOverflowCount - maxFittingCount > 1; attempt++) {
    const page = render(rowCount);
    if (page.bytes <= maxBytes) [best, maxFittingCount] = [page, rowCount];
    else minOverflowCount = rowCount;
    if (best && minOverflowCount <= totalRowCount && best.bytes >= maxBytes * MIN_FILL_RATIO) break;
    const estimatedCount = Math.floor(rowCount * maxBytes / Math.max(page.bytes, 1));
    // Overshoot until an attempt overflows, so that a sheet that just fits is returned whole.
    if (minOverflowCount > totalRowCount) rowCount = Math.ceil(estimatedCount * 1.5);
    // Uneven row sizes skew the estimate, so bisect on alternate attempts.
    else {
      rowCount = attempt % 2 === 0
        ? Math.floor(estimatedCount * 0.97)
        : (maxFittingCount + minOverflowCount) >>> 1;
    }
    rowCount = Math.min(Math.max(rowCount, maxFittingCount + 1), minOverflowCount - 1);
  }
  return best;
}
