/** A small database for fault tests, with the main column types, keys, a foreign key and some history. */
import assert from "node:assert/strict";
import type { Json } from "../../evals/harness/client.ts";

export const CONFIG = {
  entities: [{
    name: "User",
    tableName: "users",
    properties: {
      id: { type: "string", primary: true },
      age: { type: "number", nullable: true },
      seen: { type: "date", nullable: true },
    },
  }],
};

export const ORDER_COLUMNS = [
  { name: "code", type: "text" },
  { name: "customer", type: "text", references: "customers" },
  { name: "amount", type: "number", scale: 2 },
  { name: "weight", type: "number" },
  { name: "count", type: "integer", default: 1 },
  { name: "paid", type: "boolean" },
  { name: "due", type: "date" },
  { name: "at", type: "datetime" },
  { name: "stage", type: "select", options: ["new", "sent"] },
  { name: "extra", type: "json" },
];

/** Creates the sheets through `run`, which calls a tool and returns its envelope. */
export async function seedFixture(run: (tool: string, args: Json) => Promise<Json>): Promise<void> {
  const calls: [string, Json][] = [
    ["create_sheet", {
      name: "customers",
      columns: [{ name: "email" }, { name: "name" }, { name: "zip" }],
      key_column: "email",
      unique_key: true,
      key_match: "normalized",
    }],
    ["append_rows", {
      sheet: "customers",
      rows: [
        { email: "ann@x.test", name: "Ann Lee", zip: "007" },
        { email: "bo@x.test", name: "Bo Müller", zip: "12" },
        { email: "ann.lee@x.test", name: "ANN LEE" },
        { email: "cy@x.test", name: "Cy Park", zip: "3" },
      ],
    }],
    ["create_sheet", { name: "orders", columns: ORDER_COLUMNS, key_column: "code" }],
    ["append_rows", {
      sheet: "orders",
      rows: [
        { code: "A1", customer: "ann@x.test", amount: 1.5, paid: true, due: "2026-01-02", stage: "new" },
        {
          code: "A2",
          customer: "ann.lee@x.test",
          weight: 0.1,
          at: "2026-01-02T03:04:05Z",
          extra: { a: [1] },
        },
        { code: "a2", customer: "bo@x.test", amount: -7, paid: false, stage: "sent" },
        { code: "B1" },
      ],
    }],
    ["update_row", { sheet: "orders", id: 1, values: { count: 2 }, expected_version: 1 }],
    ["delete_rows", { sheet: "orders", where: { code: "B1" }, dry_run: false, expected_count: 1 }],
    ["update_column", { sheet: "customers", column: "zip", type: "integer" }],
    ["create_sheet", { name: "notes", columns: [{ name: "name" }, { name: "count" }] }],
    ["append_rows", { sheet: "notes", rows: [{ name: "x", count: "1" }], idempotency_key: "note" }],
  ];
  for (const [tool, args] of calls) assert.equal((await run(tool, args)).error, undefined);
}
