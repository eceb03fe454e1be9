/**
 * A fake agent: `scripted_agent.ts careful|naive --mcp-config FILE`, with the task on stdin.
 * It makes the case's calls over MCP, and prints Claude Code's stream-json. It estimates a token as four characters.
 */
import { parseArgs } from "node:util";
import { type Json, TestClient } from "../harness/client.ts";
import { fillPlaceholders } from "./case.ts";
import { buildPrompt, CASES } from "./suites.ts";
import { SERVER, TOOL_PREFIX } from "./transcript.ts";

const { values, positionals: [scriptName] } = parseArgs({
  options: { "mcp-config": { type: "string", default: "" } },
  allowPositionals: true,
});
const prompt = await new Response(Deno.stdin.readable).text();
const script = CASES.find((each) => buildPrompt(each) === prompt)?.[scriptName as "careful" | "naive"];
if (!script) throw new Error(`There is no ${scriptName} script for this task.`);

const { mcpServers } = JSON.parse(await Deno.readTextFile(values["mcp-config"]));
await using client = await TestClient.launch({
  ...mcpServers[SERVER],
  env: Deno.env.toObject(),
  name: scriptName,
});
const printMessage = (message: object): void => console.log(JSON.stringify(message));
const estimateTokens = (value: unknown): number => Math.ceil(JSON.stringify(value).length / 4);
printMessage({ type: "system", subtype: "init", mcp_servers: [{ name: SERVER, status: "connected" }] });

const responses: Json[] = [];
for (const [tool, args] of script.steps) {
  const input = JSON.parse(fillPlaceholders(JSON.stringify(args), responses.at(-1)));
  const id = `toolu_${responses.length}`;
  const toolUse = { type: "tool_use", id, name: `${TOOL_PREFIX}kardex_${tool}`, input };
  printMessage({ type: "assistant", message: { role: "assistant", content: [toolUse] } });
  const response = await client.call(tool, input);
  const result = {
    type: "tool_result",
    tool_use_id: id,
    content: JSON.stringify(response),
    is_error: !response.ok,
  };
  printMessage({ type: "user", message: { role: "user", content: [result] } });
  responses.push(response);
}

const result = fillPlaceholders(script.answer, responses.at(-1));
const usage = {
  input_tokens: estimateTokens([prompt, responses]),
  output_tokens: estimateTokens([script.steps, result]),
};
printMessage({
  type: "result",
  subtype: "success",
  is_error: false,
  num_turns: responses.length + 1,
  result,
  usage,
});
