/**
 * MCP over stdin and stdout. The SDK's own stdio transport ignores a malformed line and closes on an oversized one,
 * which leaves the client waiting. This one answers both with a JSON-RPC error.
 */
import {
  type JSONRPCMessage,
  parseJSONRPCMessage,
  ProtocolErrorCode,
  type Transport,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { MAX_MESSAGE_BYTES, readLines, writeLine } from "./lines.ts";
import { createServer, type McpServerOptions } from "./server.ts";

/** How long pending requests may take after stdin closes, so that `echo … | kardex` gets its response. */
const DRAIN_TIMEOUT_MS = 500;
const DRAIN_POLL_INTERVAL_MS = 5;

/** Serves until stdin closes. */
export async function serveOverStdio(options: McpServerOptions): Promise<void> {
  const pendingIds = new Set<unknown>();
  const transport: Transport = {
    start: () => Promise.resolve(),
    close: () => Promise.resolve(transport.onclose?.()),
    send(message) {
      if (!("method" in message)) pendingIds.delete(message.id);
      return Promise.resolve(writeLine(JSON.stringify(message)));
    },
  };
  const handle = serveStdio(() => createServer(options), {
    transport,
    onerror: (error) => console.error(`kardex: ${error.message}`),
  });

  await readLines((line) => {
    const message = parseMessage(line);
    if (!message) return;
    if ("method" in message) {
      if ("id" in message) pendingIds.add(message.id);
      if (message.method === "notifications/cancelled") pendingIds.delete(message.params?.requestId);
    }
    transport.onmessage?.(message);
  });

  for (const deadline = Date.now() + DRAIN_TIMEOUT_MS; pendingIds.size > 0 && Date.now() < deadline;) {
    await new Promise((resolve) => setTimeout(resolve, DRAIN_POLL_INTERVAL_MS));
  }
  await handle.close();
}

/** Returns the message in `line`, or writes an error response. `line` is null if it was over the size limit. */
function parseMessage(line: string | null): JSONRPCMessage | void {
  if (line === null) {
    const message = `A message is over the limit of ${
      MAX_MESSAGE_BYTES / 2 ** 20
    } MB. Send fewer rows at a time.`;
    return writeError(ProtocolErrorCode.InvalidRequest, message);
  }
  if (line.trim() === "") return;
  let json: unknown;
  try {
    return parseJSONRPCMessage(json = JSON.parse(line));
  } catch {
    if (json === undefined) return writeError(ProtocolErrorCode.ParseError, "A line on stdin is not JSON.");
    writeError(
      ProtocolErrorCode.InvalidRequest,
      "A line on stdin is not a JSON-RPC message.",
      Object(json).id,
    );
  }
}

function writeError(code: number, message: string, id?: unknown): void {
  writeLine(JSON.stringify({ jsonrpc: "2.0", id, error: { code, message } }));
}
