/** The result of a call, and pagination. */
import { KardexError } from "../errors.ts";

const DEFAULT_PAGE_ROWS = 50;
export const MAX_PAGE_ROWS = 1000;

/** A successful envelope, without `ok`. */
export interface Result<Data> {
  /** The sheet's slug, and the real name of each column that the call named differently. */
  resolved: { sheet?: string; columns?: Record<string, string> };
  data: Data;
  /** Facts that may change what the answer means. */
  warnings: string[];
  /** Similar valid names or values. */
  suggestions: string[];
}

export interface PageCounts {
  total: number;
  returned: number;
  truncated: boolean;
  next_offset: number | null;
}

export type ListResult<Data> = Result<Data> & PageCounts;

export interface PageArgs {
  limit?: number;
  offset?: number;
}

export function createResult<Data>(
  data: Data,
  warnings: string[] = [],
  suggestions: string[] = [],
): Result<Data> {
  return { resolved: {}, data, warnings, suggestions };
}

export function parsePagination(
  args: PageArgs,
  defaultLimit: number = DEFAULT_PAGE_ROWS,
): Required<PageArgs> {
  const { limit = defaultLimit, offset = 0 } = args;
  if (limit <= MAX_PAGE_ROWS) return { limit, offset };
  throw new KardexError(
    "validation",
    `limit is ${limit}, but a page holds at most ${MAX_PAGE_ROWS}. Page with offset.`,
    { reason: "limit_too_large" },
  );
}

export function getPageCounts(offset: number, returned: number, total: number): PageCounts {
  const truncated = offset + returned < total;
  return { total, returned, truncated, next_offset: truncated ? offset + returned : null };
}

/** Returns the total number of items. `countAll` is called only if the `returned` items do not show the end. */
export async function resolveTotal(
  page: Required<PageArgs>,
  returned: number,
  countAll: () => Promise<number>,
): Promise<number> {
  const isLastPage = returned < page.limit && (returned > 0 || page.offset === 0);
  return isLastPage ? page.offset + returned : await countAll();
}
