/** Parses the output of `claude -p --output-format stream-json`, which has one JSON message per line. */

/** The server's name in the agent's MCP config. */
export const SERVER = "kardex";
export const TOOL_PREFIX = `mcp__${SERVER}__`;

export interface Call {
  /** The tool's name, without `TOOL_PREFIX` and `kardex_`. */
  tool: string;
  args: unknown;
  ok: boolean;
}

export interface Transcript {
  /** The calls to kardex, in order. */
  calls: Call[];
  /** Absent if the agent did not finish. */
  answer?: string;
  /** The reason that the agent reported for not finishing, if any. */
  error?: string;
  /** Cached tokens included. */
  inputTokens: number;
  outputTokens: number;
}

type Block =
  | { type: "tool_use"; id: string; name: string; input: unknown }
  | { type: "tool_result"; tool_use_id: string; is_error?: boolean };

type Message =
  | { type: "assistant" | "user"; message: { content: string | Block[] } }
  | { type: "result"; subtype: string; is_error: boolean; result?: string; usage?: Record<string, number> };

export function readTranscript(output: string): Transcript {
  const calls = new Map<string, Call>();
  let outcome: Omit<Transcript, "calls"> = { inputTokens: 0, outputTokens: 0 };
  for (const message of output.split("\n").flatMap(parseLine)) {
    if (message.type === "result") outcome = parseResultMessage(message);
    if (message.type !== "assistant" && message.type !== "user") continue;
    const { content } = message.message;
    for (const block of Array.isArray(content) ? content : []) {
      if (block.type === "tool_use" && block.name.startsWith(TOOL_PREFIX)) {
        const tool = block.name.slice(TOOL_PREFIX.length).replace(/^kardex_/, "");
        calls.set(block.id, { tool, args: block.input, ok: false });
      }
      const call = block.type === "tool_result" && calls.get(block.tool_use_id);
      if (call) call.ok = !block.is_error;
    }
  }
  return { calls: [...calls.values()], ...outcome };
}

/** Returns the answer or error, and the token counts. The other messages repeat their turn's usage, so they are not summed. */
function parseResultMessage(message: Message & { type: "result" }): Omit<Transcript, "calls"> {
  const { subtype, is_error, result, usage = {} } = message;
  const inputs = [usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens];
  return {
    ...subtype === "success" && !is_error ? { answer: result ?? "" } : { error: result ?? subtype },
    inputTokens: inputs.reduce((sum, count) => sum + (count ?? 0), 0),
    outputTokens: usage.output_tokens ?? 0,
  };
}

/** Returns no message for an invalid `line`, since a killed agent may leave its last line truncated. */
function parseLine(line: string): Message[] {
  try {
    return line.startsWith("{") ? [JSON.parse(line)] : [];
  } catch {
    return [];
  }
}
