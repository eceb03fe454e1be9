import * as z from "zod";
import { KardexError } from "../errors.ts";
import { count, flag, pointInTime, text, where } from "./fields.ts";
import { defineTool } from "./tool.ts";

export const exportTool = defineTool({
  name: "kardex_export",
  description:
    "Writes a sheet (optionally where), or the result of sql, to the file at path; with no path, returns it as text. " +
    "format: csv, tsv, json, jsonl, markdown or xlsx; default by extension. tabs: several worksheets in one xlsx.",
  input: z.strictObject({
    sheet: text,
    sql: text,
    where,
    tabs: z.array(z.strictObject({ name: text, sheet: text, sql: text, where })).max(200).optional(),
    as_of: pointInTime,
    path: text,
    format: text,
    overwrite: flag,
    offset: count,
  }),
  effect: "changes",
  idempotent: true,
  worksReadOnly: true,
  async run(call, args) {
    if (args.overwrite && call.caller.requiresApproval) {
      throw new KardexError(
        "refused",
        "overwrite is not allowed for a caller that may only propose. Choose a new path.",
        {
          reason: "approval_required",
        },
      );
    }
    const { exportRows } = await import("../export/export_rows.ts");
    return await exportRows(call, call.features.files, args);
  },
});
