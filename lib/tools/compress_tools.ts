import * as z from "zod";
import { ENCODINGS } from "../compress/names.ts";
import { createResult } from "../store/result.ts";
import { flag, text } from "./fields.ts";
import { defineTool } from "./tool.ts";

export const compressTool = defineTool({
  name: "compress_spreadsheet",
  description:
    "Shows one worksheet (sheet) of a workbook, CSV or JSON file as compact text, storing nothing; for exact sums, import it instead. " +
    "auto keeps every cell, as table or anchor. table: a line is a row number, then its cells; ^ repeats the cell above; " +
    "45=6 repeats row 6; a line with no number is the next row. anchor: address,value. invertedIndex: ranges,value. " +
    "formatAggregation (layout only) and prune lose data: see omitted. If next_range is set, call again with it as range.",
  input: z.strictObject({
    xlsx_path: z.string(),
    encoding: z.enum(["auto", ...ENCODINGS]).optional(),
    sheet: text,
    range: text,
    prune: flag,
  }),
  effect: "reads",
  async run({ features, signal }, { xlsx_path, sheet, ...options }) {
    const path = features.files.resolveReadPath(xlsx_path);
    const { compressFile, PAGE_BYTES } = await import("../compress/compress_file.ts");
    const { warnings, ...data } = await compressFile(path, {
      ...options,
      worksheet: sheet,
      maxBytes: PAGE_BYTES,
      signal,
    });
    if (data.next_range) {
      warnings.push(`This reply covers only ${data.range}. The rest is ${data.next_range}.`);
    }
    return { ...createResult(data, warnings), truncated: data.next_range !== null };
  },
});
