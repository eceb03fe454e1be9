import * as z from "zod";
import { count, text, writeArguments } from "./fields.ts";
import { duplicateHandling } from "./row_tools.ts";
import { columnSpec } from "./schema_tools.ts";
import { defineTool, type Tool, type ToolDependencies } from "./tool.ts";

const worksheet = { xlsx_path: z.string(), sheet: text, range: text, offset: count };
const CHECKS =
  "Each record has its source _row and is checked against the cells; if complete is false, see failed and skipped. " +
  "Later pages (offset) call no model. After a timeout, repeat the call: it resumes.";

function hasProvider({ variables }: ToolDependencies): boolean {
  return variables.LLM_PROVIDER !== undefined;
}

const extractOrdersTool = defineTool({
  name: "extract_orders",
  description: "Has a model read the vehicle orders out of one worksheet (sheet), however it is laid out. " +
    `total_revenue covers all pages and all statuses. ${CHECKS}`,
  input: z.strictObject(worksheet),
  effect: "reads",
  openWorld: true,
  list: "orders",
  isAvailable: hasProvider,
  run: async (call, args) => await (await import("../extract/extract.ts")).extractOrders(call, args),
});

const extractRecordsTool = defineTool({
  name: "extract_records",
  description:
    "Has a model read records out of one worksheet (sheet); try kardex_import first, which needs no model. Send columns to get " +
    "the records back, or into, an existing kardex sheet, to append them all or nothing. Values are copied, not computed; " +
    `only option, boolean and json columns may be inferred. ${CHECKS}`,
  input: z.strictObject({
    ...worksheet,
    columns: z.array(columnSpec.omit({ default: true, references: true })).optional(),
    into: text,
    ...duplicateHandling,
    ...writeArguments,
  }),
  effect: "changes",
  worksReadOnly: true,
  openWorld: true,
  list: "records",
  isAvailable: hasProvider,
  loadCommand: async (call) => (await import("../extract/extract.ts")).createExtractCommand(call.features),
  run: async (call, args) => await (await import("../extract/extract.ts")).extractRecords(call, args),
});

export const EXTRACT_TOOLS: readonly Tool[] = [extractOrdersTool, extractRecordsTool];
