/** The list of all tools, and the functions through which every interface calls them. */
import { formatValue, KardexError } from "../errors.ts";
import { suggestSimilar } from "../match/suggest.ts";
import { MAX_RESPONSE_BYTES } from "../response_size.ts";
import type { Result } from "../store/result.ts";
import { assertWritable, isReadOnly } from "../store/context.ts";
import type { z } from "zod";
import { parseArguments } from "./arguments.ts";
import { compressTool } from "./compress_tools.ts";
import { toErrorEnvelope, toSuccessEnvelope } from "./envelope.ts";
import { exportTool } from "./export_tools.ts";
import { EXTRACT_TOOLS } from "./extract_tools.ts";
import { type ToolResponse, truncateResponse } from "./response_limit.ts";
import { importTool } from "./import_tools.ts";
import { MATCH_TOOLS } from "./match_tools.ts";
import { createApplyTool, createBatchTool, proposalsTool } from "./plan_tools.ts";
import * as reads from "./read_tools.ts";
import * as rows from "./row_tools.ts";
import * as schema from "./schema_tools.ts";
import type { Tool, ToolCall, ToolDependencies } from "./tool.ts";

export const batchTool = createBatchTool(findTool);
export const applyTool = createApplyTool(findTool);

export const TOOLS: readonly Tool[] = [
  reads.listSheetsTool,
  reads.describeSheetTool,
  reads.columnValuesTool,
  reads.queryRowsTool,
  reads.countRowsTool,
  reads.getRowTool,
  reads.runSqlTool,
  reads.historyTool,
  ...MATCH_TOOLS,
  schema.createSheetTool,
  schema.addColumnTool,
  schema.updateColumnTool,
  schema.annotateTool,
  rows.appendRowsTool,
  rows.updateRowTool,
  rows.updateRowsTool,
  rows.deleteRowsTool,
  batchTool,
  applyTool,
  proposalsTool,
  rows.undoTool,
  schema.saveViewTool,
  schema.dropTool,
  importTool,
  exportTool,
  compressTool,
  ...EXTRACT_TOOLS,
];

const toolsByDependencies = new WeakMap<ToolDependencies, Map<string, Tool>>();

function getAvailableTools(features: ToolDependencies): Map<string, Tool> {
  return toolsByDependencies.getOrInsertComputed(features, () => {
    const available = [...TOOLS, ...features.extraTools ?? []].filter((tool) =>
      (tool.isAvailable?.(features) ?? true) &&
      (features.allowedTools?.some((name) => [name, `kardex_${name}`].includes(tool.name)) ?? true)
    );
    return new Map(available.map((tool) => [tool.name, tool]));
  });
}

/** Returns the tools that the caller of `call` can use. */
export function listTools(call: ToolCall): Tool[] {
  return [...getAvailableTools(call.features).values()].filter((tool) =>
    !isReadOnly(call) || !writesDatabase(tool)
  );
}

/** Runs `tool` and returns its untruncated result, or throws. */
export async function runTool<Input extends z.ZodObject, Output extends Result<unknown>>(
  call: ToolCall,
  tool: Tool<Input, Output>,
  args: unknown,
): Promise<Output> {
  if (writesDatabase(tool)) assertWritable(call, tool.name);
  return await tool.run(call, parseArguments(tool, args));
}

/** Runs the tool `name` and returns its envelope, truncated to the response limit. Never throws. */
export async function callTool(call: ToolCall, name: string, args: unknown): Promise<ToolResponse> {
  try {
    const tool = findTool(call.features, name);
    const result = await runTool({ ...call, maxResponseBytes: MAX_RESPONSE_BYTES }, tool, args);
    return truncateResponse(toSuccessEnvelope(result), {
      list: tool.list,
      offset: Number((args as { offset?: unknown } | undefined)?.offset ?? 0),
    });
  } catch (error) {
    return truncateResponse(toErrorEnvelope(error, call.signal?.aborted));
  }
}

/** `name` may omit the `kardex_` prefix. */
export function findTool(features: ToolDependencies, name: string): Tool {
  const tools = getAvailableTools(features);
  const tool = tools.get(name) ?? tools.get(`kardex_${name}`);
  if (tool) return tool;
  throw new KardexError("not_found", `There is no tool ${formatValue(name)}. Use a name from tools/list.`, {
    reason: "tool_not_found",
    suggestions: suggestSimilar(name, tools.keys()),
  });
}

function writesDatabase(tool: Tool): boolean {
  return tool.effect !== "reads" && !tool.worksReadOnly;
}
