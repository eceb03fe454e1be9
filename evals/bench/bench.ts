/** The context and helpers of a benchmark suite. Each file in suites/ exports `run(bench)`. */
import { join } from "node:path";
import { printTable } from "../../lib/cli/output.ts";
import { getRunArguments } from "../../lib/permissions.ts";
import type { CellValue } from "../../lib/values/mod.ts";
import { type Json, TestClient } from "../harness/client.ts";
import { createCleanEnvironment } from "../harness/command.ts";

const CALL_TIMEOUT_MS = 600_000;

export interface Measurement {
  ms: number;
  /** Peak resident memory. Null without /proc. */
  peakMb: number | null;
  stdout: string;
}

export class Bench {
  /** The targets that were missed. */
  readonly missedTargets: string[] = [];

  /** `main` is the bundle under test, and `directory` its temporary working directory. `quick` skips the largest inputs. */
  constructor(readonly main: string, readonly directory: string, readonly quick: boolean) {}

  /** Returns Deno's arguments for running the bundle with `args`. */
  getKardexArgs(args: string[]): string[] {
    return [...getRunArguments(this.main), ...args];
  }

  getPath(name: string): string {
    return join(this.directory, name);
  }

  /** Starts a stdio server on `db`. `TestClient.call` validates each response, so time `callTool` instead. */
  connectClient(db: string, args: string[] = [], env: Record<string, string> = {}): Promise<TestClient> {
    const launch = {
      command: Deno.execPath(),
      args: this.getKardexArgs(["--db", db, ...args]),
      cwd: this.directory,
    };
    return TestClient.launch({ ...launch, env: { ...createCleanEnvironment(this.directory), ...env } });
  }

  /** Runs kardex with `args` until it exits. */
  runKardex(args: string[], env: Record<string, string> = {}): Promise<Measurement> {
    return this.runProgram(Deno.execPath(), this.getKardexArgs(args), env);
  }

  /** Runs `command` until it exits, and throws if its status is not 0. */
  async runProgram(command: string, args: string[], env: Record<string, string> = {}): Promise<Measurement> {
    const started = performance.now();
    const child = new Deno.Command(command, {
      args,
      cwd: this.directory,
      clearEnv: true,
      env: { ...createCleanEnvironment(this.directory), ...env },
      stdin: "null",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    let peakMb: number | null = null;
    const memoryTimer = setInterval(() => peakMb = readMemoryMb(child.pid, "peak") ?? peakMb, 20);
    const { success, stdout, stderr } = await child.output();
    clearInterval(memoryTimer);
    if (!success) throw new Error(`${command} ${args.join(" ")} failed: ${new TextDecoder().decode(stderr)}`);
    return { ms: performance.now() - started, peakMb, stdout: new TextDecoder().decode(stdout) };
  }

  printTable(title: string, columns: string[], rows: CellValue[][]): void {
    console.log(`\n${title}\n`);
    printTable(
      columns,
      rows.map((row) => row.map((cell) => typeof cell === "number" ? formatSignificant(cell) : cell)),
    );
  }

  /** Prints whether `figure` is within `bound`, and adds it to `misses` if it is not. */
  checkTarget(label: string, figure: number, bound: { atLeast: number } | { atMost: number }): void {
    const isMet = "atLeast" in bound ? figure >= bound.atLeast : figure <= bound.atMost;
    const expected = "atLeast" in bound
      ? `at least ${formatSignificant(bound.atLeast)}`
      : `at most ${formatSignificant(bound.atMost)}`;
    const line = `${label}: ${formatSignificant(figure)} (${expected})`;
    console.log(`${isMet ? "MET " : "MISS"} ${line}`);
    if (!isMet) this.missedTargets.push(line);
  }
}

/** Calls kardex's `tool`, and returns the response's `data`. Throws if the call fails. */
export async function callTool(client: TestClient, tool: string, args: Json): Promise<Json> {
  return (await sendToolRequest(client, `kardex_${tool}`, args)).structuredContent.data;
}

/** Calls the tool `name` of any server, with a `progressToken`, as Claude Code does. Throws if the call fails. */
export async function sendToolRequest(client: TestClient, name: string, args: Json): Promise<Json> {
  const response = await client.sendRequest(name, args, { onprogress: () => {}, timeout: CALL_TIMEOUT_MS });
  if (response.isError) throw new Error(`${name} failed: ${response.content[0].text}`);
  return response;
}

export async function measureTime(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Returns the median time of `iterations` calls of `work`, which should vary its input to avoid cache hits. */
export async function measureMedianMs(
  iterations: number,
  work: (iteration: number) => unknown,
): Promise<number> {
  const times: number[] = [];
  for (let iteration = 0; iteration < iterations; iteration++) {
    times.push(await measureTime(() => work(iteration)));
  }
  return getPercentile(times, 50);
}

export function getPercentile(values: number[], percent: number): number {
  return values.toSorted((a, b) =>
    a - b
  )[Math.min(values.length - 1, Math.floor(values.length * percent / 100))];
}

/** Returns the current or peak resident memory of process `pid`, or null without /proc. */
export function readMemoryMb(pid: number | undefined, metric: "now" | "peak"): number | null {
  try {
    const kilobytes = new RegExp(`${metric === "now" ? "VmRSS" : "VmHWM"}:\\s+(\\d+)`).exec(
      Deno.readTextFileSync(`/proc/${pid}/status`),
    );
    return kilobytes && Number(kilobytes[1]) / 1024;
  } catch {
    return null;
  }
}

function formatSignificant(value: number): number {
  return Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
}
