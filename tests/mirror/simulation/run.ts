/** `deno run -A tests/mirror/simulation/run.ts [--count 10000] [--from 1] [--without snapshots|receipts] [--trace]` */
import { parseArgs } from "node:util";
import { FakeGoogle } from "../../../evals/harness/fake_google/server.ts";
import { type DisabledSafeguard, runHistory, type SimulationStats } from "./history.ts";

export interface Outcome extends SimulationStats {
  /** The first line of each failure, by seed. */
  failures: Map<number, string>;
}

export async function simulate(
  from: number,
  count: number,
  options: Parameters<typeof runHistory>[2] = {},
): Promise<Outcome> {
  const directory = Deno.makeTempDirSync({ prefix: "kardex-simulation-" });
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(() => Deno.removeSync(directory, { recursive: true }));
  const google = cleanUp.use(await FakeGoogle.start(directory));
  const outcome: Outcome = { requests: 0, typed: 0, conflicts: 0, failures: new Map() };
  for (let seed = from; seed < from + count; seed++) {
    try {
      const stats = await runHistory(google, seed, options);
      for (const key of ["requests", "typed", "conflicts"] as const) outcome[key] += stats[key];
    } catch (error) {
      outcome.failures.set(seed, (error as Error).message.split("\n")[0]);
    }
  }
  return outcome;
}

if (import.meta.main) {
  const { count, from, without, trace } = parseArgs({
    args: Deno.args,
    options: {
      count: { type: "string", default: "10000" },
      from: { type: "string", default: "1" },
      without: { type: "string" },
      trace: { type: "boolean" },
    },
  }).values;
  const options = { without: without as DisabledSafeguard, trace: trace ? console.log : undefined };
  const { failures, ...stats } = await simulate(Number(from), Number(count), options);
  for (const [seed, message] of failures) console.log(`seed ${seed}: ${message}`);
  console.log(`${failures.size} of ${count} histories failed. The others had`, stats);
  Deno.exit(failures.size === 0 ? 0 : 1);
}
