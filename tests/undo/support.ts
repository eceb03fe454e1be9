import type { Json, TestClient } from "../../evals/harness/client.ts";

/** Calls a tool that writes, and returns its operation number. */
export async function write(client: TestClient, tool: string, args: Json): Promise<number> {
  return (await client.data(tool, args)).op;
}

export function deleteRow(client: TestClient, sheet: string, id: number, actor?: string): Promise<number> {
  return write(client, "delete_rows", {
    sheet,
    where: { _id: id },
    dry_run: false,
    expected_count: 1,
    actor,
  });
}

/** `rows` are objects with an `_id` and the new values. */
export function updateRows(client: TestClient, sheet: string, rows: Json[], actor?: string): Promise<number> {
  return write(client, "update_rows", { sheet, rows, dry_run: false, expected_count: rows.length, actor });
}

export function mergeRow(
  client: TestClient,
  sheet: string,
  mergedId: number,
  keptId: number,
): Promise<number> {
  return write(client, "merge_rows", {
    sheet,
    groups: [{ keep_id: keptId, merge_ids: [mergedId] }],
    dry_run: false,
  });
}

export function undo(client: TestClient, op: number): Promise<number> {
  return write(client, "undo", { op });
}

/** Creates `customers` with the keys C1 and C2, and `invoices` with one row that refers to C1. */
export async function createInvoices(client: TestClient): Promise<void> {
  const customers = [{ code: "C1", name: "Ada" }, { code: "C2", name: "Bo" }];
  await client.createSheet("customers", { code: "text", name: "text" }, customers, {
    key_column: "code",
    unique_key: true,
  });
  await client.createSheet("invoices", { customer: { references: "customers" } }, [{ customer: "C1" }]);
}
