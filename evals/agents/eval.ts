/** Runs each case with a headless agent, and grades its calls, its answer and the final database state. */
import { join } from "node:path";
import { exitWithUsage, readFlags } from "../../.scripts/flags.ts";
import { formatCount, getErrorMessage } from "../../lib/errors.ts";
import { ROOT } from "../harness/command.ts";
import { type GradedCase, runCase } from "./run_case.ts";
import { CASES, SUITES } from "./suites.ts";
import { TOOL_PREFIX } from "./transcript.ts";

const USAGE = `deno task eval agents [flags] [-- COMMAND…]

  --suite traps|happy|jobs   Only this suite
  --only CASE                Only this case; may be repeated
  --list                     Print the cases, and run none
  --model NAME               Passed on to the agent
  --scripted careful|naive   Run the cases' scripts, with no model
  --timeout SECONDS          For each case (300)
  --out DIR                  For the transcripts (a new directory in evals/out)

COMMAND replaces Claude Code. It gets the task on stdin and --mcp-config FILE, and prints stream-json.`;

/** The default agent command: Claude Code with only kardex's tools, and no built-in tools or other servers. */
const CLAUDE_CODE = [
  ...["claude", "-p", "--output-format", "stream-json", "--verbose"],
  ...["--tools", "", "--allowedTools", `${TOOL_PREFIX}*`, "--strict-mcp-config", "--max-turns", "30"],
];

const OPTIONS = {
  suite: { type: "string" },
  only: { type: "string", multiple: true },
  list: { type: "boolean" },
  model: { type: "string" },
  scripted: { type: "string" },
  timeout: { type: "string", default: "300" },
  out: { type: "string" },
} as const;

export async function main(args: string[]): Promise<number> {
  try {
    return await runEval(args);
  } catch (error) {
    exitWithUsage(USAGE, getErrorMessage(error));
  }
}

async function runEval(args: string[]): Promise<number> {
  const { values, positionals } = readFlags(USAGE, { args, options: OPTIONS, allowPositionals: true });
  const { suite, only, scripted, model } = values;
  if (suite !== undefined && !Object.hasOwn(SUITES, suite)) throw new Error(`There is no suite ${suite}.`);
  const availableCases = suite === undefined ? CASES : SUITES[suite];
  const unknownName = only?.find((name) => !availableCases.some((item) => item.name === name));
  if (unknownName !== undefined) throw new Error(`There is no case ${unknownName}. See --list.`);
  const cases = availableCases.filter(({ name }) => only?.includes(name) ?? true);
  if (values.list) {
    for (const { name, task } of cases) console.log(`${name.padEnd(24)}${task}`);
    return 0;
  }

  const agentCommand = positionals.length > 0 ? positionals : CLAUDE_CODE;
  const commandArgs = scripted === undefined
    ? [...agentCommand, ...model ? ["--model", model] : []]
    : getScriptedAgentCommand(scripted);
  const timeoutSeconds = Number(values.timeout);
  if (!(timeoutSeconds > 0)) {
    throw new Error(`--timeout must be a positive number of seconds, not ${values.timeout}.`);
  }
  const outputDirectory = values.out ??
    join(ROOT, "evals", "out", `agents-${new Date().toISOString().replaceAll(":", "")}`);
  await Deno.mkdir(outputDirectory, { recursive: true });

  const results: GradedCase[] = [];
  for (const item of cases) {
    const graded = await runCase(item, { commandLine: commandArgs, timeoutSeconds }, outputDirectory);
    console.log(
      `${graded.failures.length === 0 ? "PASS" : "FAIL"} ${item.name.padEnd(24)}${formatCost([graded])}`,
    );
    for (const failure of graded.failures) console.log(`     ${failure}`);
    results.push(graded);
  }
  await Deno.writeTextFile(join(outputDirectory, "results.json"), JSON.stringify(results, null, 2));
  const passed = results.filter(({ failures }) => failures.length === 0).length;
  console.log(
    `\n${passed}/${results.length} passed; ${formatCost(results)}\nTranscripts are in ${outputDirectory}`,
  );
  return passed === results.length ? 0 : 1;
}

function getScriptedAgentCommand(scriptName: string): string[] {
  if (scriptName !== "careful" && scriptName !== "naive") {
    throw new Error(`--scripted must be careful or naive, not ${scriptName}.`);
  }
  return [Deno.execPath(), "run", "-A", join(ROOT, "evals", "agents", "scripted_agent.ts"), scriptName];
}

function formatCost(results: GradedCase[]): string {
  const sum = (count: (graded: GradedCase) => number): number =>
    results.reduce((all, item) => all + count(item), 0);
  const calls = formatCount(sum(({ calls }) => calls.length), "call");
  return `${calls}, ${sum((item) => item.inputTokens)} tokens in, ${sum((item) => item.outputTokens)} out`;
}
