/** MCP over Streamable HTTP. There are no sessions, so any process can serve any request. */
import { createMcpHandler, type McpServerFactory, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { logReply, toLoggedName } from "../http/call_log.ts";
import type { AuthenticatedRequest, Route } from "../http/route.ts";
import { createServer } from "./server.ts";

export const MCP_PATH = "/mcp";
export const MCP_ROUTE: Route = { method: "POST", path: MCP_PATH, handle: handleMcpRequest };
const KEEP_ALIVE_INTERVAL_MS = 1000;

const createRequestServer: McpServerFactory = ({ authInfo }) => {
  const authenticated = authInfo?.extra?.authenticated as AuthenticatedRequest;
  const { store, features, caller } = authenticated.call;
  return createServer({
    store,
    features,
    getCaller: () => caller,
    onReply: (toolName, reply) => logReply(authenticated, toolName, reply),
  });
};
const defaultHandler = createMcpHandler(createRequestServer, { keepAliveMs: KEEP_ALIVE_INTERVAL_MS });
/** Tool calls are always streamed: Deno detects a disconnected client only when a write, such as a keep-alive, fails. */
const toolCallHandler = createMcpHandler(createRequestServer, {
  keepAliveMs: KEEP_ALIVE_INTERVAL_MS,
  responseMode: "sse",
});

async function handleMcpRequest(authenticated: AuthenticatedRequest): Promise<Response> {
  const { request, call, log } = authenticated;
  const text = await authenticated.readText();
  let body: { method?: unknown; params?: { name?: unknown } } | null;
  try {
    body = JSON.parse(text);
  } catch {
    const error = { code: ProtocolErrorCode.ParseError, message: "The request body is not valid JSON." };
    return Response.json({ jsonrpc: "2.0", id: null, error }, { status: 400 });
  }
  const isToolCall = body?.method === "tools/call";
  log.rpc = toLoggedName(body?.method);
  if (isToolCall) log.tool = toLoggedName(body?.params?.name);
  // Clients of revision 2025-03-26 may send a JSON-RPC batch.
  if (Array.isArray(body) && body.length > 1) authenticated.countCalls(body.length - 1);

  // `authInfo` is the SDK's way to pass a request's context to the server factory.
  const authInfo = { token: "", clientId: call.caller.actor, scopes: [], extra: { authenticated } };
  return await (isToolCall ? toolCallHandler : defaultHandler).fetch(request, { parsedBody: body, authInfo });
}
