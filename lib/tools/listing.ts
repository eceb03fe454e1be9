/** Converts a tool to its entry in `tools/list`. */
import * as z from "zod";
import type { Tool } from "./tool.ts";

export interface JsonSchema {
  type?: string;
  description?: string;
  enum?: string[];
  items?: JsonSchema;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  additionalProperties?: false;
}

export interface ToolListing {
  name: string;
  title: string;
  description: string;
  inputSchema: JsonSchema & { type: "object" };
  annotations: {
    readOnlyHint: boolean;
    destructiveHint: boolean;
    idempotentHint: boolean;
    openWorldHint: boolean;
  };
  _meta?: Record<string, unknown>;
}

const listings = new WeakMap<Tool, ToolListing>();

export function getToolListing(tool: Tool): ToolListing {
  return listings.getOrInsertComputed(tool, () => ({
    name: tool.name,
    title: toTitle(tool.name),
    description: tool.description,
    inputSchema: {
      ...flattenSchema(z.toJSONSchema(tool.input, { unrepresentable: "any" })),
      type: "object",
    },
    annotations: {
      readOnlyHint: tool.effect === "reads",
      destructiveHint: tool.effect === "changes",
      idempotentHint: tool.effect === "reads" || tool.idempotent === true,
      openWorldHint: tool.openWorld === true,
    },
    ...(tool.meta && { _meta: addLegacyAppKey(tool.meta) }),
  }));
}

/** Converts a tool's `name` to the title that clients display: "kardex_run_sql" becomes "Run SQL". */
function toTitle(name: string): string {
  return name.replace(/^kardex_/, "").replaceAll("_", " ").replace(
    /^.|\bsql\b/g,
    (match) => match.toUpperCase(),
  );
}

/** Older MCP Apps hosts read the flat key `ui/resourceUri`, and not `ui.resourceUri`. */
function addLegacyAppKey(meta: Record<string, unknown>): Record<string, unknown> {
  const { resourceUri } = Object(meta.ui);
  return resourceUri ? { ...meta, "ui/resourceUri": resourceUri } : meta;
}

/** Keeps the keywords that every major provider accepts. Of a union, such as "or null", the first member is advertised. */
function flattenSchema(schema: z.core.JSONSchema.JSONSchema): JsonSchema {
  const { type, description, enum: options, items, properties, required } = {
    ...schema.anyOf?.[0],
    ...schema,
  };
  const fields = Object.entries(properties ?? {})
    .map(([name, inner]) => [name, flattenSchema(inner as typeof schema)]);
  return {
    type: [type].flat()[0],
    ...(description && { description }),
    ...(options && { enum: options as string[] }),
    ...(items && { items: flattenSchema(items as typeof schema) }),
    ...(properties &&
      {
        properties: Object.fromEntries(fields),
        ...(required && { required }),
        additionalProperties: false as const,
      }),
  };
}
