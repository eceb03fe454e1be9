import * as z from "zod";
import { TYPE_NAMES, type TypeName } from "../values/mod.ts";
import { anyObject, count, flag, text, writeArguments } from "./fields.ts";
import { duplicateHandling } from "./row_tools.ts";
import { defineCommandTool } from "./tool.ts";

const types = (anyObject as z.ZodType<Record<string, TypeName>>).refine(
  (given) => Object.values(given).every((type) => TYPE_NAMES.includes(type)),
  `must give each column one of the types ${TYPE_NAMES.join(", ")}`,
);

const columns = (anyObject as z.ZodType<Record<string, string | null>>).refine(
  (given) =>
    Object.values(given).every((name) => name === null || (typeof name === "string" && name.trim() !== "")),
  "must map each header to a column's name, or to null",
);

export const importTool = defineCommandTool({
  name: "kardex_import",
  description:
    "Imports a file (CSV, xlsx, xls, ods, JSON) or inline text as typed sheets, leaving out titles and totals; check warnings. " +
    "Appends to an existing sheet by header; for overlapping files use on_duplicate skip with match_on. " +
    'Overrides: range ("B2:F40"), types ({"zip":"text"}), columns ({"Header":"column" or null}), header_rows (keeps every other row). ' +
    "unpivot turns the headers not in keep into rows.",
  input: z.strictObject({
    path: text,
    text,
    worksheet: text,
    range: text,
    sheet: text,
    key_column: text,
    columns: columns.optional(),
    unpivot: z.strictObject({ keep: z.array(z.string()), name: text, value: text }).optional(),
    types: types.optional(),
    encoding: text,
    date_order: z.enum(["dmy", "mdy", "ymd"]).optional(),
    decimal: z.enum([".", ","]).optional(),
    header_rows: count,
    ...duplicateHandling,
    dry_run: flag,
    ...writeArguments,
  }),
  effect: "changes",
  async command(call) {
    const { createImportCommand } = await import("../import/import_file.ts");
    return createImportCommand((path) => call.features.files.resolveReadPath(path));
  },
});
