/** One call of each store tool on a ledger. Each iteration uses different rows. */
import type { Json } from "../../harness/client.ts";
import { createInvoice, createInvoices, hashIndex, LEDGER, STATUSES, VENDORS } from "./ledger.ts";

/** `last` is the data of the previous job's response in the same iteration, so that a write can be followed by its undo. */
export type RequestFactory = (iteration: number, previousData: Json) => [tool: string, args: Json];

export function createJobs(rowCount: number): Record<string, RequestFactory> {
  const sheet = LEDGER.name;
  const pickId = (iteration: number, salt: number): number => 1 + hashIndex(iteration, salt, rowCount);
  const buildFilter = (iteration: number): Json => ({
    status: STATUSES[iteration % 4],
    amount: { gte: hashIndex(iteration, 0, 5000) },
  });
  const pickMisspeltVendor = (iteration: number): string =>
    VENDORS[hashIndex(iteration, 1, VENDORS.length)].replace(/.(?=..$)/, "");
  const selectHundredRows = (iteration: number): Json => ({
    where: { _id: { gt: iteration * 100, lte: iteration * 100 + 100 } },
    dry_run: false,
    expected_count: 100,
  });
  const undo: RequestFactory = (_, previousData) => ["undo", { op: previousData.op }];

  return {
    "list_sheets": () => ["list_sheets", {}],
    "resolve_sheet": () => ["resolve_sheet", { query: "legder" }],
    "describe_sheet, after a write": () => ["describe_sheet", { sheet }],
    "column_values": (iteration) => ["column_values", {
      sheet,
      column: "vendor",
      where: buildFilter(iteration),
    }],
    "resolve_values": (iteration) => ["resolve_values", {
      sheet,
      column: "vendor",
      values: [pickMisspeltVendor(iteration)],
    }],
    "find_rows": (iteration) => ["find_rows", { sheet, query: pickMisspeltVendor(iteration) }],
    "find_duplicates, exact": () => ["find_duplicates", {
      sheet,
      columns: ["vendor", "amount", "due"],
      mode: "exact",
    }],
    "query_rows, by key": (iteration) => ["query_rows", {
      sheet,
      where: { code: createInvoice(pickId(iteration, 2)).code },
    }],
    "query_rows, filtered and sorted": (
      iteration,
    ) => ["query_rows", { sheet, where: buildFilter(iteration), order_by: ["-amount"] }],
    "query_rows, latest_by": () => ["query_rows", { sheet, latest_by: "vendor", latest_order: "due" }],
    "query_rows, as_of": (
      iteration,
    ) => ["query_rows", { sheet, as_of: 1 + Math.ceil(rowCount / 10_000), where: buildFilter(iteration) }],
    "count_rows, grouped sum": (
      iteration,
    ) => ["count_rows", { sheet, where: buildFilter(iteration), group_by: ["vendor"], sum: ["amount"] }],
    "get_row": (iteration) => ["get_row", { sheet, id: pickId(iteration, 3) }],
    "run_sql, by key": (
      iteration,
    ) => ["run_sql", {
      sql: "SELECT * FROM ledger WHERE code = ?",
      params: [createInvoice(pickId(iteration, 4)).code],
    }],
    "run_sql, scan": (
      iteration,
    ) => ["run_sql", {
      sql: "SELECT sum(amount) FROM ledger WHERE status = ?",
      params: [STATUSES[iteration % 4]],
    }],
    "history": () => ["history", { sheet }],
    "create_sheet": (iteration) => ["create_sheet", { ...LEDGER, name: `other ${iteration}` }],
    "drop, a sheet": (iteration) => ["drop", { sheet: `other ${iteration}`, dry_run: false }],
    "annotate": (iteration) => ["annotate", { sheet, description: `Iteration ${iteration}` }],
    "append_rows, 100": (iteration) => ["append_rows", {
      sheet,
      rows: createInvoices(rowCount + 1 + iteration * 100, 100),
    }],
    "update_row": (
      iteration,
    ) => ["update_row", {
      sheet,
      id: rowCount + 1 + iteration * 100,
      values: { amount: -1 },
      expected_version: 1,
    }],
    "update_rows, 100": (iteration) => ["update_rows", {
      sheet,
      values: { amount: -2 },
      ...selectHundredRows(iteration),
    }],
    "delete_rows, 100": (iteration) => ["delete_rows", { sheet, ...selectHundredRows(iteration) }],
    "undo, 100 rows": undo,
    "merge_rows": (
      iteration,
    ) => ["merge_rows", {
      sheet,
      groups: [{ keep_id: 1, merge_ids: [rowCount + 2 + iteration * 100] }],
      dry_run: false,
    }],
    "add_column": (iteration) => ["add_column", { sheet, column: { name: `note_${iteration}` } }],
    "update_column, rename": (
      iteration,
    ) => ["update_column", { sheet, column: `note_${iteration}`, name: `remark_${iteration}` }],
    "drop, an empty column": (iteration) => ["drop", {
      sheet,
      column: `remark_${iteration}`,
      dry_run: false,
    }],
  };
}
