/** The fault-injection, fuzz and soak runs that are too slow for the test suite. */
import { join } from "node:path";
import { buildBundle, ROOT } from "../../.scripts/bundle.ts";
import { exitWithUsage, readFlags } from "../../.scripts/flags.ts";
import { getErrorMessage } from "../../lib/errors.ts";
import { Bench } from "../bench/bench.ts";
import { checkLimits } from "./limits.ts";
import { runSoakTest } from "./soak.ts";
import { HTTP_TRANSPORT, STDIO_TRANSPORT } from "./soak_transports.ts";

const RUNS: Record<string, (bench: Bench) => Promise<void>> = {
  kills: (bench) => runKillTest(bench, "tests/store/concurrency_test.ts"),
  kills_http: (bench) => runKillTest(bench, "tests/plans/crash_test.ts"),
  fuzz: (bench) =>
    runTests(bench, ["tests/faults/fuzz_test.ts", "tests/faults/limits_test.ts"], {
      KARDEX_FUZZ_RUNS: bench.quick ? "500" : "5000",
    }),
  limits: checkLimits,
  soak: (bench) => runSoakTest(bench, STDIO_TRANSPORT),
  soak_http: (bench) => runSoakTest(bench, HTTP_TRANSPORT),
};

export async function main(args: string[]): Promise<number> {
  const names = Object.keys(RUNS);
  const usage = `deno task eval faults [${names.join("] [")}] [--quick]`;
  const { values, positionals } = readFlags(usage, {
    args,
    options: { quick: { type: "boolean", default: false } },
    allowPositionals: true,
  });
  const unknownName = positionals.find((name) => !names.includes(name));
  if (unknownName !== undefined) exitWithUsage(usage, `There is no run ${unknownName}.`);

  const directory = await Deno.realPath(await Deno.makeTempDir({ prefix: "kardex-faults-" }));
  try {
    const workDirectory = join(directory, "work");
    await Deno.mkdir(workDirectory);
    const bench = new Bench(await buildBundle(join(directory, "bundle")), workDirectory, values.quick);
    for (const name of positionals.length > 0 ? positionals : names) {
      console.log(`\n== ${name}`);
      await RUNS[name](bench).catch((error) =>
        bench.missedTargets.push(`${name}: ${getErrorMessage(error)}`)
      );
    }
    console.log(
      bench.missedTargets.length === 0
        ? "\nEvery run passed."
        : `\nFailed:\n${bench.missedTargets.join("\n")}`,
    );
    return bench.missedTargets.length === 0 ? 0 : 1;
  } finally {
    await Deno.remove(directory, { recursive: true });
  }
}

function runKillTest(bench: Bench, path: string): Promise<void> {
  return runTests(bench, ["--filter", "SIGKILL", path], { KARDEX_KILL_ROUNDS: bench.quick ? "10" : "200" });
}

/** Runs `deno test` with `args` against the bundle. `env` raises the tests' iteration counts. */
async function runTests(bench: Bench, args: string[], env: Record<string, string>): Promise<void> {
  const { success } = await new Deno.Command(Deno.execPath(), {
    args: ["test", "-A", "--no-check", ...args],
    cwd: ROOT,
    env: { KARDEX_TEST_MAIN: bench.main, ...env },
  }).spawn().status;
  if (!success) throw new Error("see the tests' output above");
}
