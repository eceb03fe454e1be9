/** A batch of one-row steps against the same writes as separate calls, over stdio. */
import type { Json } from "../../harness/client.ts";
import { type Bench, callTool, getPercentile, measureTime } from "../bench.ts";
import { createInvoices, LEDGER } from "../store/ledger.ts";

const STEP_COUNT = 100;
const ITERATIONS = 9;
const STORED_ROW_COUNT = 10_000;

export async function run(bench: Bench): Promise<void> {
  await using agent = await bench.connectClient(bench.getPath("batch.db"));
  await callTool(agent, "create_sheet", LEDGER);
  await callTool(agent, "append_rows", { sheet: LEDGER.name, rows: createInvoices(1, STORED_ROW_COUNT) });

  let lastNumber = 0;
  const createArguments: Record<string, () => Json> = {
    append_rows: () => ({ sheet: LEDGER.name, rows: createInvoices(STORED_ROW_COUNT + ++lastNumber, 1) }),
    update_row: () => ({ sheet: LEDGER.name, id: ++lastNumber, values: { amount: -1 }, expected_version: 1 }),
  };
  for (const [tool, createArgs] of Object.entries(createArguments)) {
    const createSteps = (): Json[] =>
      Array.from({ length: STEP_COUNT }, () => ({ tool, args: createArgs() }));
    const [callTimes, batchTimes]: number[][] = [[], []];
    for (let iteration = 0; iteration < ITERATIONS; iteration++) {
      callTimes.push(
        await measureTime(async () => {
          for (const { args } of createSteps()) await callTool(agent, tool, args);
        }),
      );
      batchTimes.push(await measureTime(() => callTool(agent, "batch", { steps: createSteps() })));
    }
    const [callsMs, batchMs] = [callTimes, batchTimes].map((times) => getPercentile(times, 50));
    bench.printTable(
      `${STEP_COUNT} ${tool} of one row, median ms`,
      ["separate calls", "one batch"],
      [[callsMs, batchMs]],
    );
    bench.checkTarget(`Speed-up of a batch of ${tool}`, callsMs / batchMs, { atLeast: 3 });
  }
}
