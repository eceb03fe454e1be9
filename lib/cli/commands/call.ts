import { getErrorMessage, KardexError } from "../../errors.ts";
import { toErrorEnvelope } from "../../tools/envelope.ts";
import { type ToolResponse, truncateResponse } from "../../tools/response_limit.ts";
import { callTool } from "../../tools/registry.ts";
import type { Command, Invocation } from "../command.ts";
import { startRuntime } from "../runtime.ts";

export const command: Command = {
  usage: "call TOOL [JSON]",
  help: `Runs a tool and prints its envelope. The exit status is 1 when "ok" is false.
The kardex_ prefix may be left out. With - for JSON, the arguments are read from stdin.

  kardex call query_rows '{"sheet": "invoices", "where": {"status": "open"}}'`,
  positionals: [1, 2],
  async run(invocation) {
    const { envelope, text } = await runToolCall(invocation).catch((error) =>
      truncateResponse(toErrorEnvelope(error))
    );
    console.log(text);
    return envelope.ok ? 0 : 1;
  },
};

async function runToolCall(invocation: Invocation): Promise<ToolResponse> {
  const [name, json = "{}"] = invocation.positionals;
  const args = parseJson(json === "-" ? await new Response(Deno.stdin.readable).text() : json);
  await using runtime = await startRuntime(invocation, {
    sql: true,
  });
  return await callTool(runtime, name, args);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new KardexError("validation", `The arguments are not JSON: ${getErrorMessage(error)}.`, {
      reason: "invalid_json",
    });
  }
}
