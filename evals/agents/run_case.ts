/** Runs one case with an agent command, against a real server on a newly seeded database. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { truncateText } from "../../lib/errors.ts";
import { SheetStore } from "../../lib/mod.ts";
import { COMMAND, COMMAND_ARGS } from "../harness/command.ts";
import { openInProcess } from "../harness/in_process.ts";
import { TestEnvironment } from "../harness/environment.ts";
import { seedTraps } from "../traps/database.ts";
import type { Case } from "./case.ts";
import { gradeAnswer, gradeCalls, gradeState, takeSnapshot } from "./grade.ts";
import { buildPrompt } from "./suites.ts";
import { readTranscript, SERVER, type Transcript } from "./transcript.ts";

export interface AgentCommand {
  /** The program and its arguments. It reads the task from stdin, and `--mcp-config FILE` is added. */
  commandLine: string[];
  timeoutSeconds: number;
}

export interface GradedCase extends Transcript {
  name: string;
  /** Empty for a pass. */
  failures: string[];
}

/** Runs and grades `evalCase`, and saves the agent's stdout in `outputDirectory` under the case's name. */
export async function runCase(
  evalCase: Case,
  agent: AgentCommand,
  outputDirectory: string,
): Promise<GradedCase> {
  await using environment = await TestEnvironment.create();
  const { run } = await openInProcess(environment);
  const callTool = async (tool: string, args: object): Promise<void> => {
    const { error } = await run(tool, args);
    if (error) throw new Error(error.message);
  };
  await seedTraps(callTool);
  for (const [tool, args] of evalCase.setUp ?? []) await callTool(tool, args);
  await using store = await SheetStore.open(environment.db);
  const before = await takeSnapshot(store);
  for (const [name, content] of Object.entries(evalCase.files ?? {})) {
    await Deno.writeTextFile(join(environment.directory, name), content);
  }

  const { stdout, failure } = await runAgent(agent, environment, buildPrompt(evalCase));
  await Deno.writeTextFile(join(outputDirectory, `${evalCase.name}.jsonl`), stdout);
  const transcript = readTranscript(stdout);
  const { answer, error, calls } = transcript;
  const failures = [
    ...answer === undefined ? [`did not finish: ${error ?? failure}`] : gradeAnswer(evalCase, answer),
    ...gradeCalls(evalCase, calls),
    ...await gradeState(evalCase, store, before),
  ];
  return { name: evalCase.name, failures, ...transcript };
}

async function runAgent(
  { commandLine: [program, ...args], timeoutSeconds }: AgentCommand,
  { directory, db }: TestEnvironment,
  prompt: string,
): Promise<{ stdout: string; failure: string }> {
  const config = join(directory, "servers.json");
  const server = { command: COMMAND, args: [...COMMAND_ARGS, "--db", db, "--files", directory] };
  await Deno.writeTextFile(config, JSON.stringify({ mcpServers: { [SERVER]: server } }));

  const child = spawn(program, [...args, "--mcp-config", config], {
    cwd: directory,
    timeout: timeoutSeconds * 1000,
  });
  // Ignore EPIPE: an agent that fails at start-up may exit without reading stdin.
  child.stdin.on("error", () => {}).end(prompt);
  const [[code], stdout, stderr] = await Promise.all([
    once(child, "exit"),
    text(child.stdout),
    text(child.stderr),
  ]);
  const failure = child.killed
    ? `timed out after ${timeoutSeconds} s`
    : `status ${code}. ${truncateText(stderr.trim(), 300)}`;
  return { stdout, failure };
}
