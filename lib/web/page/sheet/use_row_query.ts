/** Loads the rows that the route's filters, search and sort select. */
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { SearchResult } from "../../search.ts";
import type { SheetSchema } from "../../schema.ts";
import { type Sort, toOrderBy } from "../grid/header.tsx";
import { RowCache } from "../grid/row_cache.ts";
import { type LoadState, useDebounced, useLoad, useTick } from "../hooks.ts";
import { getRevision } from "../revisions.ts";
import { route } from "../route.ts";
import { type Condition, parseConditions } from "./filters.tsx";
import { createRowReader, type RowFilter, searchSheet } from "./reads.ts";

const SEARCH_DEBOUNCE_MS = 200;
const CLOCK_INTERVAL_MS = 60_000;

export interface RowQuery {
  rows: RowCache;
  conditions: Condition[];
  sort?: Sort;
  searchText: string;
  search: LoadState<SearchResult>;
  /** Selects every row that matches the conditions and the search. Undefined until the search has a result. */
  filter?: RowFilter;
  /** Changes when the user changes `filter`, but not when a write does. */
  filterKey: string;
  revision: string;
}

/** Returns a value that changes when the rows of `schema` may have changed. */
function useDataRevision(schema: SheetSchema): string {
  const tick = useTick(CLOCK_INTERVAL_MS);
  // Views and formulas can depend on other sheets, and on the clock.
  const isDerived = schema.kind === "view" || schema.columns.some(({ formula }) => formula !== undefined);
  return isDerived ? `${getRevision()} ${tick}` : getRevision(schema.slug);
}

export function useRowQuery(schema: SheetSchema): RowQuery {
  const { slug: sheet, columns } = schema;
  const { as_of, filter: filterJson, sort: orderBy = "", search: typedText = "" } = route.value;
  const revision = useDataRevision(schema);
  const conditions = parseConditions(filterJson);
  const sortColumn = columns.find(({ name }) => name === orderBy.slice(1));
  const sort = sortColumn && { column: sortColumn.name, isDescending: orderBy[0] === "-" };

  const searchText = useDebounced(typedText.trim(), SEARCH_DEBOUNCE_MS);
  const search = useLoad(
    searchText ? (signal) => searchSheet(sheet, searchText, as_of, signal) : undefined,
    [searchText, as_of],
    revision,
  );
  const filter = searchText && !search.data
    ? undefined
    : { sheet, as_of, where: [...conditions, ...search.data ? [search.data.where] : []] };
  const filterKey = JSON.stringify([as_of, filterJson, searchText]);

  const rows = useMemo(() => new RowCache(), []);
  const queryKey = filter && `${filterKey} ${toOrderBy(sort)}`;
  const previousQueryKey = useRef<string | undefined>(undefined);
  useLayoutEffect(() => {
    const read = filter && createRowReader(filter, toOrderBy(sort), columns);
    // A write that changes the search's result is a refresh, which keeps the scroll position and the selection.
    if (read && queryKey === previousQueryKey.current) rows.refresh(read);
    else if (read) rows.setQuery(read);
    previousQueryKey.current = queryKey;
  }, [queryKey, revision, schema, search.data]);
  useLayoutEffect(() => () => rows.close(), []);

  return { rows, conditions, sort, searchText, search, filter, filterKey, revision };
}
