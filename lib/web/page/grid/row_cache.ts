/** Caches the rows in and near the viewport. At most one request is in flight, so fast scrolling queues none. */
import { signal } from "@preact/signals";
import { isEqual } from "../format.ts";
import { type ApiError, createPageError, toApiError } from "../reply.ts";
import type { ReadRows, Row, RowPage } from "./rows.ts";

/** A missing row within this distance of the viewport triggers a request, which extends to `PREFETCH_ROWS`. */
const PREFETCH_THRESHOLD_ROWS = 30;
const PREFETCH_ROWS = 90;
const MAX_CACHE_DISTANCE = 1000;
const MAX_ROWS_PER_READ = 1000;
const HIGHLIGHT_MS = 2500;

export interface CacheSummary extends Omit<RowPage, "rows"> {
  /** Incremented when the rows belong to a new query, but not by a refresh. */
  queryId: number;
  error?: ApiError;
}

export class RowCache {
  /** Undefined until the first request completes. Replaced whenever any row changes. */
  readonly summary = signal<CacheSummary | undefined>(undefined);
  /** True from `setQuery` until its first page arrives, while the previous query's rows are displayed. */
  readonly isLoadingQuery = signal(false);
  readonly #slots = new Map<number, { row: Row; generation: number }>();
  readonly #highlights = new Map<number, ReadonlySet<string>>();
  #read?: ReadRows;
  #abortController = new AbortController();
  #generation = 0;
  #first = 0;
  #end = 0;
  #isFetching = false;
  #refreshState: "enabled" | "paused" | "deferred" = "enabled";
  /** The last generation in which the result was empty. */
  #emptyGeneration = -1;

  setQuery(read: ReadRows): void {
    this.close();
    this.#read = read;
    this.#abortController = new AbortController();
    this.#isFetching = false;
    this.#refreshState = "enabled";
    this.isLoadingQuery.value = true;
    this.#fetchMissingRows();
  }

  close(): void {
    this.#abortController.abort();
  }

  /** Marks all rows stale and fetches them again, keeping the scroll position. `read` replaces the query's reader. */
  refresh(read: ReadRows | undefined = this.#read): void {
    this.#read = read;
    if (this.#refreshState !== "enabled") return void (this.#refreshState = "deferred");
    this.#generation++;
    this.#fetchMissingRows();
  }

  /** Defers `refresh` until `resumeRefresh` or a scroll, so that the visible rows keep their positions. */
  pauseRefresh(): void {
    if (this.#refreshState === "enabled") this.#refreshState = "paused";
  }

  resumeRefresh(): void {
    const isDeferred = this.#refreshState === "deferred";
    this.#refreshState = "enabled";
    if (isDeferred) this.refresh();
  }

  /** Sets the visible rows to the indexes from `first` to `end`, exclusive. */
  setViewport(first: number, end: number): void {
    [this.#first, this.#end] = [first, end];
    this.resumeRefresh();
    this.#fetchMissingRows();
  }

  getRow(index: number): Row | undefined {
    return this.#slots.get(index)?.row;
  }

  indexOf(id: number): number | undefined {
    for (const [index, { row }] of this.#slots) if (row.id === id) return index;
  }

  /** Returns the names of the columns in which `row` changed recently. */
  getHighlights(row: Row): ReadonlySet<string> | undefined {
    return this.#highlights.get(row.id);
  }

  /** Updates the cached copy of `row` if that has a lower version. Cells that `row` lacks are kept. */
  patchRow(row: Row): void {
    const slot = this.#slots.get(this.indexOf(row.id) ?? -1);
    if (slot && slot.row.version < row.version) {
      slot.row = { ...row, cells: new Map([...slot.row.cells, ...row.cells]) };
    }
    this.#notifySubscribers();
  }

  /** Returns the rows of a range if all are cached, and either all are visible or all have the same generation. */
  getCachedRange(first: number, end: number): Row[] | undefined {
    if (end - first > this.#slots.size) return undefined;
    const slots = Array.from({ length: end - first }, (_, index) => this.#slots.get(first + index));
    if (!slots.every((slot) => slot !== undefined)) return undefined;
    const isOnScreen = this.#isOnScreen(first) && this.#isOnScreen(end - 1);
    const isSameGeneration = slots.every(({ generation }) => generation === slots[0].generation);
    return isOnScreen || isSameGeneration ? slots.map(({ row }) => row) : undefined;
  }

  /** Returns the rows of a range, from the cache or the server. Throws if the displayed rows have changed index. */
  async fetchRange(first: number, end: number): Promise<Row[]> {
    const cachedRows = this.getCachedRange(first, end);
    if (cachedRows) return cachedRows;
    // The user has seen the visible rows and both ends of the range.
    const displayedSlots = [...this.#slots].filter(([index]) =>
      index >= first && index < end &&
      (index === first || index === end - 1 || this.#isOnScreen(index))
    );
    const { total } = this.summary.peek()!;
    const movedError = createPageError(
      "The rows have moved, so nothing was done. Select them again.",
    );
    const rows: Row[] = [];
    while (first + rows.length < end) {
      const limit = Math.min(MAX_ROWS_PER_READ, end - first - rows.length);
      const page = await this.#read!(first + rows.length, limit, this.#abortController.signal);
      // A larger total is accepted: rows appended after the range shift no index.
      if (page.rows.length === 0 || page.total < total) throw movedError;
      rows.push(...page.rows);
    }
    const hasDuplicates = new Set(rows.map(({ id }) => id)).size < rows.length;
    if (hasDuplicates || displayedSlots.some(([index, { row }]) => rows[index - first].id !== row.id)) {
      for (const [index] of displayedSlots) if (!this.#isOnScreen(index)) this.#slots.delete(index);
      throw movedError;
    }
    // Writes must use the displayed version as the expected one.
    for (const [index, { row }] of displayedSlots) if (this.#isOnScreen(index)) rows[index - first] = row;
    return rows;
  }

  #isOnScreen(index: number): boolean {
    return index >= this.#first && index < this.#end;
  }

  async #fetchMissingRows(): Promise<void> {
    if (this.#isFetching || !this.#read) return;
    const { signal } = this.#abortController;
    this.#isFetching = true;
    try {
      for (let gap; (gap = this.#findNextGap());) {
        const generation = this.#generation;
        const page = await this.#read(gap.offset, gap.limit, signal);
        if (signal.aborted) return;
        this.#storePage(gap.offset, page, generation);
      }
    } catch (error) {
      if (signal.aborted) return;
      const summary = this.isLoadingQuery.peek() ? this.#resetCache() : this.summary.peek()!;
      this.summary.value = { ...summary, error: toApiError(error) };
    }
    this.#isFetching = false;
  }

  /** Returns the next range to fetch. It starts at the stalest row, so continuous writes cannot starve any row. */
  #findNextGap(): { offset: number; limit: number } | undefined {
    if (this.isLoadingQuery.peek()) return { offset: 0, limit: PREFETCH_ROWS };
    const { total } = this.summary.peek()!;
    if (total === 0) {
      return this.#emptyGeneration < this.#generation ? { offset: 0, limit: PREFETCH_ROWS } : undefined;
    }

    const getAge = (index: number): number => this.#generation - (this.#slots.get(index)?.generation ?? -1);
    const first = Math.min(this.#first, total - 1);
    const end = Math.min(Math.max(this.#end, first + 1), total);
    for (const margin of [0, PREFETCH_THRESHOLD_ROWS]) {
      let oldest = Math.max(0, first - margin);
      for (let index = oldest; index < Math.min(total, end + margin); index++) {
        if (getAge(index) > getAge(oldest)) oldest = index;
      }
      if (getAge(oldest) === 0) continue;
      // Prefetch upwards, but start at a stale row: a truncated response may contain only its first row.
      const above = Math.max(0, first - (oldest < first ? PREFETCH_ROWS : PREFETCH_THRESHOLD_ROWS));
      // After a jump, one request also covers the margin above, since each may cost the server a scan.
      const includesAbove = oldest < first ? getAge(above) > 0 : oldest === first && !this.#slots.has(above);
      const offset = includesAbove ? above : oldest;
      return {
        offset,
        limit: Math.min(MAX_ROWS_PER_READ, (oldest < first ? first : end + PREFETCH_ROWS) - offset),
      };
    }
  }

  #storePage(offset: number, { rows, ...counts }: RowPage, generation: number): void {
    const before = this.isLoadingQuery.peek() ? undefined : this.summary.peek();
    const { queryId } = before ?? this.#resetCache();
    // An empty page overrides the total. Otherwise the same request would repeat forever.
    const total = rows.length === 0 ? Math.min(offset, counts.total) : counts.total;
    if (before) this.#highlightChanges(offset, rows, total > before.total ? before.total : undefined);

    rows.forEach((row, index) => this.#slots.set(offset + index, { row, generation }));
    const first = Math.min(this.#first, total);
    for (const index of this.#slots.keys()) {
      if (index >= total || Math.abs(index - first) > MAX_CACHE_DISTANCE) this.#slots.delete(index);
    }
    if (total === 0) this.#emptyGeneration = generation;
    this.summary.value = { ...counts, total, queryId };
  }

  #resetCache(): CacheSummary {
    this.#slots.clear();
    this.#highlights.clear();
    [this.#first, this.#end] = [0, this.#end - this.#first];
    this.#emptyGeneration = -1;
    this.isLoadingQuery.value = false;
    return { total: 0, warnings: [], suggestions: [], queryId: (this.summary.peek()?.queryId ?? 0) + 1 };
  }

  /** Highlights the changed cells of `rows`. `previousTotal` is given if the total has increased. */
  #highlightChanges(offset: number, rows: Row[], previousTotal?: number): void {
    const cachedById = new Map(Array.from(this.#slots.values(), ({ row }) => [row.id, row]));
    rows.forEach((row, index) => {
      const old = cachedById.get(row.id);
      const isInserted = previousTotal !== undefined &&
        (this.#slots.has(offset + index) || offset + index >= previousTotal);
      if (old ? old.version === row.version : !isInserted) return;
      const changed = new Set(
        [...row.cells.keys()].filter((name) => !old || !isEqual(old.cells.get(name), row.cells.get(name))),
      );
      this.#highlights.set(row.id, changed);
      setTimeout(() => {
        if (this.#highlights.get(row.id) === changed) this.#highlights.delete(row.id);
        this.#notifySubscribers();
      }, HIGHLIGHT_MS);
    });
  }

  #notifySubscribers(): void {
    const summary = this.summary.peek();
    this.summary.value = summary && { ...summary };
  }
}
