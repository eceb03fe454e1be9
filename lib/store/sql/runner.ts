/** Runs a SELECT outside the store's own connections, where it can be timed out and cancelled. */
import type { UserQuery, UserRows, UserSelect } from "../../db/driver.ts";
import type { StoredValue } from "../../values/mod.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { ViewSource } from "../catalog/view.ts";
import { getVisibleSheets, type RequestContext, type TransactionContext } from "../context.ts";
import type { PageArgs } from "../result.ts";
import { BATCH_SIZE } from "../sheets/batches.ts";

/** A page ends early once it has this many characters. */
const MAX_PAGE_CHARACTERS = 4_000_000;

export interface ViewContext extends TransactionContext {
  /** Under `as_of`: the earlier definitions, and for each source that is a sheet, a trusted SELECT of its earlier rows. */
  readonly past?: { catalog: Catalog; selects: ReadonlyMap<ViewSource, string> };
}

/** Is created in a transaction, but does not use it: each query has its own snapshot of committed data. */
export class SelectRunner {
  readonly #request: RequestContext;
  readonly #query: Omit<UserQuery, "offset" | "limit">;

  constructor(context: ViewContext, select: UserSelect, params: StoredValue[] = []) {
    this.#request = context.request;
    this.#query = {
      ...select,
      params,
      storedTables: [
        ...getVisibleSheets(context).map(({ slug, id }) => ({ name: slug, sheetId: id })),
        // The SELECTs of earlier rows read the log. A view's own SQL cannot name it: that was checked when it was saved.
        ...context.past ? [{ name: "_changes", sheetId: 0 }] : [],
      ],
      characters: MAX_PAGE_CHARACTERS,
      timeoutSeconds: context.request.store.sqlTimeoutSeconds,
    };
  }

  readPage(page: Required<PageArgs>): Promise<UserRows> {
    return this.#request.store.driver.runUserQuery({ ...this.#query, ...page }, this.#request.signal);
  }

  /** Yields all rows, in at least one page. */
  streamPages(): AsyncIterable<Omit<UserRows, "total">> {
    const query = { ...this.#query, offset: 0, limit: BATCH_SIZE };
    return this.#request.store.driver.streamUserQuery(query, this.#request.signal);
  }
}
