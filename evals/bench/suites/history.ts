/** `as_of`, undo and purge after an update of every row, and how soon a waiting `history` call returns. */
import type { Json } from "../../harness/client.ts";
import { SheetStore } from "../../../lib/mod.ts";
import { type Bench, callTool, getPercentile, measureMedianMs, measureTime } from "../bench.ts";

const APPEND_ROWS = 10_000;
const LOOKUP_COUNT = 200;
const WAIT_COUNT = 20;
const REPEATED_UPDATE_COUNT = 1000;
const MAX_AS_OF_RATIO = 10;
const MAX_WAKE_MS = 200;

export async function run(bench: Bench): Promise<void> {
  const rowCount = bench.quick ? 20_000 : 1_000_000;
  const [db, sheet] = [bench.getPath("history.db"), "accounts"];
  await using store = await SheetStore.open(db);
  await store.createSheet({
    name: sheet,
    columns: [{ name: "code" }, { name: "owner" }, { name: "status" }, { name: "balance", type: "number" }],
    key_column: "code",
  });
  for (let start = 0; start < rowCount; start += APPEND_ROWS) {
    const rows = Array.from({ length: APPEND_ROWS }, (_, offset) => {
      const id = start + offset + 1;
      return { code: `A-${id}`, owner: `Renée ${(id * 7919) % rowCount}`, status: "open", balance: id / 4 };
    });
    await store.appendRows({ sheet, rows });
  }
  const update = { sheet, where: { status: "open" }, values: { status: "closed" }, expected_count: rowCount };
  const op = (await store.updateRows({ ...update, dry_run: false })).data.op!;

  await using client = await bench.connectClient(db, ["--files", bench.directory]);
  const getRandomId = (): number => 1 + Math.floor(Math.random() * rowCount);
  const checkAsOf = async (label: string, createFilter: () => Json): Promise<void> => {
    const measureLookup = (as_of?: number): Promise<number> =>
      measureMedianMs(
        LOOKUP_COUNT,
        () => callTool(client, "query_rows", { sheet, where: createFilter(), as_of }),
      );
    const ratio = await measureLookup(op - 1) / await measureLookup();
    bench.checkTarget(`${label} under as_of, over a plain read`, ratio, { atMost: MAX_AS_OF_RATIO });
  };
  await checkAsOf("one row by _id", () => ({ _id: getRandomId() }));
  await checkAsOf("one row by key", () => ({ code: `A-${getRandomId()}` }));

  bench.printTable(
    `After an update of all ${rowCount} rows`,
    ["call", "ms"],
    [
      [
        "count_rows with as_of",
        await measureTime(() =>
          callTool(client, "count_rows", { sheet, where: { balance: { gt: 9 } }, as_of: op - 1 })
        ),
      ],
      [
        "export with as_of",
        await measureTime(() => callTool(client, "export", { sheet, path: "earlier.csv", as_of: op - 1 })),
      ],
      [
        "history with summary",
        await measureTime(() => callTool(client, "history", { summary: true, limit: 10 })),
      ],
      [
        "purge of one _id, dry run",
        (await bench.runKardex(["purge", sheet, "--where", "_id=7", "--db", db])).ms,
      ],
      ["undo of the update", await measureTime(() => callTool(client, "undo", { op }))],
    ],
  );

  const steps = Array.from({ length: 100 }, () => ({
    tool: "update_rows",
    args: { sheet, where: { _id: 1 }, set: { balance: "balance + 1" }, expected_count: 1 },
  }));
  let lastOp = 0;
  for (let count = 0; count < REPEATED_UPDATE_COUNT; count += steps.length) {
    ({ op: lastOp } = await callTool(client, "batch", { steps, dry_run: false }));
  }
  await checkAsOf(`a row with ${REPEATED_UPDATE_COUNT} later updates`, () => ({ _id: 1 }));

  const delays: number[] = [];
  for (let since = lastOp; delays.length < WAIT_COUNT; since++) {
    const waiting = callTool(client, "history", { since, wait_seconds: 50 });
    await new Promise((resolve) => setTimeout(resolve, 20 + Math.random() * 50));
    await store.appendRows({ sheet, rows: [{ code: `B-${since}` }] });
    delays.push(await measureTime(() => waiting));
  }
  bench.checkTarget("slowest wake after a commit in another process, ms", getPercentile(delays, 100), {
    atMost: MAX_WAKE_MS,
  });
}
