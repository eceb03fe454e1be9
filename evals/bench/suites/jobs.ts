/** What an agent pays for a whole job: the calls of its script, and the o200k tokens of their arguments and replies. */
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { fillPlaceholders } from "../../agents/case.ts";
import { JOBS } from "../../agents/jobs.ts";
import type { Json } from "../../harness/client.ts";
import { type Bench, measureTime } from "../bench.ts";

export async function run(bench: Bench): Promise<void> {
  const results: [name: string, callCount: number, tokenCount: number, ms: number][] = [];
  for (const { name, setUp = [], careful: { steps } } of JOBS) {
    await using client = await bench.connectClient(bench.getPath(`${name}.db`));
    for (const [tool, args] of setUp) await client.ok(tool, args);
    const texts: string[] = [];
    let response: Json;
    const ms = await measureTime(async () => {
      for (const [tool, args] of steps) {
        const argsText = fillPlaceholders(JSON.stringify(args), response);
        response = await client.ok(tool, JSON.parse(argsText));
        texts.push(argsText, JSON.stringify(response));
      }
    });
    results.push([name, steps.length, countTokens(texts.join("")), ms]);
  }
  bench.printTable("The cost of each job", ["job", "calls", "tokens", "ms"], results);
  bench.checkTarget("Most calls for a job", Math.max(...results.map((row) => row[1])), { atMost: 2 });
  bench.checkTarget("Most tokens for a job", Math.max(...results.map((row) => row[2])), { atMost: 600 });
}
