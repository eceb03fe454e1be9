/** The MCP server: the registry's tools, for every protocol revision and transport. */
import {
  CLIENT_INFO_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { KardexError } from "../errors.ts";
import type { Caller, Store } from "../store/context.ts";
import type { ToolResponse } from "../tools/response_limit.ts";
import { getToolListing } from "../tools/listing.ts";
import { callTool, findTool, listTools } from "../tools/registry.ts";
import type { ToolCall, ToolDependencies } from "../tools/tool.ts";
import { VERSION } from "../version.ts";
import { getInstructions } from "./instructions.ts";
import { addResourcesAndPrompts } from "./resources.ts";

export interface McpServerOptions {
  store: Store;
  features: ToolDependencies;
  /** Returns the caller of a request. `clientName` is the name in the client's `clientInfo`. */
  getCaller(clientName: string | undefined): Caller;
  /** Called with each tool's reply, for logging. */
  onReply?(toolName: string, reply: ToolResponse): void;
}

export function createServer({ store, features, getCaller, onReply }: McpServerOptions): Server {
  const server = new Server(
    { name: "kardex", version: VERSION },
    { capabilities: { tools: {} }, instructions: getInstructions(store.driver.dialect) },
  );

  const createToolCall = ({ mcpReq }: ServerContext): ToolCall => {
    const progressToken = mcpReq._meta?.progressToken;
    const progress: ToolCall["progress"] = progressToken === undefined
      ? undefined
      : (progress, total, message) => {
        // A failure to deliver progress must not fail the call.
        mcpReq.notify({
          method: "notifications/progress",
          params: { progressToken, progress, total, message },
        }).catch(() => {});
      };
    return {
      store,
      features,
      caller: getCaller(getClientName(server, mcpReq.envelope)),
      signal: mcpReq.signal,
      progress,
    };
  };

  server.setRequestHandler(
    "tools/list",
    (_request, context) => ({ tools: listTools(createToolCall(context)).map(getToolListing) as never }),
  );
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    const { envelope, text } = await callTool(createToolCall(context), params.name, params.arguments);
    onReply?.(params.name, { envelope, text });
    if (!envelope.ok) assertToolExists(features, params.name);
    return {
      content: [{ type: "text", text }],
      structuredContent: { ...envelope },
      ...(!envelope.ok && { isError: true }),
    };
  });
  addResourcesAndPrompts(server);
  return server;
}

/** MCP makes an unknown tool a protocol error, and every other failure a tool result. */
function assertToolExists(features: ToolDependencies, name: string): void {
  try {
    findTool(features, name);
  } catch (error) {
    const { message, reason, suggestions } = error as KardexError;
    const hint = suggestions.length > 0 ? ` Did you mean ${suggestions.join(", ")}?` : "";
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, message + hint, { reason, suggestions });
  }
}

/** Reads the name from the request's `meta` or, for a legacy client, from its `initialize` request. */
function getClientName(server: Server, meta: object | undefined): string | undefined {
  const info = (meta as Record<string, { name?: string }> | undefined)?.[CLIENT_INFO_META_KEY];
  return (info ?? server.getClientVersion())?.name;
}
