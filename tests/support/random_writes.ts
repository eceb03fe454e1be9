/** Seeded random writes over a few small sheets. Many are refused, which must change nothing. */
import * as fc from "fast-check";
import type { Json } from "../../evals/harness/client.ts";

const sheet = fc.constantFrom("a", "a", "a", "b");
const column = fc.constantFrom("k", "v", "v", "w", "x");
const type = fc.constantFrom("text", "text", "number", "integer", "boolean", "date", "datetime", "json");
const key = fc.constantFrom("1", "01", "2", "p", "P", "q", null);
const cell = fc.constantFrom("1", "0", "007", 1, 2.5, "yes", "2026-01-02", null, "é");
const where = fc.oneof(
  fc.record({ _id: fc.record({ lte: fc.integer({ min: 1, max: 6 }) }) }),
  fc.record({ k: key }),
  fc.record({ _id: fc.integer({ min: 1, max: 8 }) }),
);
const row = fc.record({ k: key, v: cell }, { requiredKeys: ["k"] });
const createCallArbitrary = (tool: string, args: Record<string, fc.Arbitrary<unknown>>, weight = 1) => ({
  weight,
  arbitrary: fc.record({ sheet, ...args }).map((generated) => ({
    tool,
    args: { ...generated } as Record<string, unknown>,
  })),
});

export const FIRST_WRITES = ["a", "b"].flatMap((name) => [
  { tool: "create_sheet", args: { name, columns: [{ name: "k" }, { name: "v" }], key_column: "k" } },
  { tool: "append_rows", args: { sheet: name, rows: [{ k: "1", v: "007" }, { k: "2", v: "1" }] } },
]);

export const randomWrite = fc.oneof(
  createCallArbitrary("append_rows", {
    rows: fc.array(row, { minLength: 1, maxLength: 4 }),
    on_duplicate: fc.constantFrom("warn", "warn", "skip", "update"),
  }, 5),
  createCallArbitrary("update_rows", {
    where,
    values: fc.dictionary(column, cell, { minKeys: 1, maxKeys: 2, noNullPrototype: true }),
  }, 5),
  createCallArbitrary("delete_rows", { where }, 2),
  createCallArbitrary("merge_rows", {
    groups: fc.tuple(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 2, max: 5 })).map((
      [keep_id, id],
    ) => [{ keep_id, merge_ids: [id] }]),
  }),
  createCallArbitrary("add_column", {
    column: fc.record(
      { name: column, type, default: cell, required: fc.boolean() },
      { requiredKeys: ["name"] },
    ),
  }, 3),
  createCallArbitrary("update_column", { column, type }, 4),
  createCallArbitrary("update_column", { column, name: column }),
  createCallArbitrary("update_column", { column, required: fc.boolean(), default: cell }),
  createCallArbitrary("update_column", {
    column,
    type: fc.constant("select"),
    options: fc.constant(["1", "0", "007", "2", "yes", "p", "q"]),
  }),
  createCallArbitrary("update_column", {
    column,
    rename_values: fc.constantFrom({ "1": "2" }, { "007": "1", "1": "0" }),
  }),
  createCallArbitrary("update_column", { column, references: fc.constantFrom("a", "b", null) }, 2),
  createCallArbitrary("annotate", {
    key_column: fc.option(column),
    unique_key: fc.boolean(),
    key_match: fc.constantFrom("exact", "normalized", null),
  }, 2),
  createCallArbitrary("annotate", {
    name: fc.constantFrom("a", "b", "c"),
    description: fc.constantFrom("d", null),
  }),
  createCallArbitrary("drop", { column }),
  createCallArbitrary("drop", {}),
  {
    weight: 1,
    arbitrary: sheet.map((name) => ({
      tool: "create_sheet",
      args: { name, columns: [{ name: "k" }, { name: "v", type: "number" }] } as Record<string, unknown>,
    })),
  },
  {
    weight: 4,
    arbitrary: fc.nat(4).map((back) => ({ tool: "undo", args: { back } as Record<string, unknown> })),
  },
);

/** Commits a generated write through `run`, and returns the envelope. An undo counts back from `lastOp`. */
export async function commitWrite(
  run: (tool: string, args: unknown) => Promise<Json>,
  { tool, args }: { tool: string; args: Record<string, unknown> },
  lastOp: number,
): Promise<Json> {
  if (tool === "undo") return await run(tool, { op: lastOp - (args.back as number) });
  if (tool === "drop" || tool === "merge_rows") return await run(tool, { ...args, dry_run: false });
  if (tool !== "update_rows" && tool !== "delete_rows") return await run(tool, args);
  const preview = await run(tool, args);
  return preview.ok
    ? await run(tool, { ...args, dry_run: false, expected_count: preview.data.matched })
    : preview;
}
