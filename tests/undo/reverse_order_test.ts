import * as fc from "fast-check";
import assert from "node:assert/strict";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import { ENGINE } from "../../evals/harness/database.ts";
import { type InProcessClient, openInProcess } from "../../evals/harness/in_process.ts";
import { commitWrite, FIRST_WRITES, randomWrite } from "../support/random_writes.ts";
import { TestEnvironment } from "../../evals/harness/environment.ts";

const numRuns = Number(Deno.env.get("KARDEX_FUZZ_RUNS") ?? (ENGINE === "sqlite" ? 40 : 6));

const writeOrBatch = fc.oneof(
  { weight: 6, arbitrary: randomWrite },
  { weight: 1, arbitrary: fc.array(randomWrite, { minLength: 4, maxLength: 10 }) },
);

/** Every sheet's definition, statistics and rows, by the operation that created it. */
async function readState({ run }: InProcessClient) {
  const state = {};
  for (const { name } of (await run("list_sheets")).data) {
    const history = (await run("history", { sheet: name, limit: 1 })).total;
    const [created] = (await run("history", { sheet: name, offset: history - 1 })).data;
    state[created.op] = {
      described: (await run("describe_sheet", { sheet: name })).data,
      ...(await run("query_rows", { sheet: name, limit: 1000 })).data,
    };
  }
  return state;
}

/** A lookup by `_id` or by key reads only part of the log, and must find what the whole state has. */
async function assertLookupsAsOf(
  { run }: InProcessClient,
  sheet: string,
  as_of: number,
  { described, columns, rows },
) {
  const index = as_of % 2 === 0 ? 0 : Math.max(0, columns.indexOf(described.key_column));
  const value = rows[as_of % rows.length][index];
  const { data } = await run("query_rows", { sheet, as_of, where: { [columns[index]]: value } });
  assert.deepEqual(
    data.rows,
    rows.filter((row) => row[index] === value),
    `${columns[index]} = ${value} as of ${as_of}`,
  );
}

/** Runs, as one batch, each of `writes` that is valid after the earlier ones. */
async function commitBatch({ run }: InProcessClient, writes: { tool: string; args: object }[]) {
  const steps: object[] = [];
  for (const { tool, args } of writes.filter(({ tool }) => tool !== "undo")) {
    const { ok, data } = await run("batch", { steps: [...steps, { tool, args }], dry_run: true });
    if (ok) steps.push({ tool, args: { ...args, expected_count: data.steps.at(-1).matched } });
  }
  return await run("batch", { steps: JSON.parse(JSON.stringify(steps)), dry_run: false });
}

function omitVersions(state) {
  return Object.values(state).map(({ described, columns, rows }) => ({
    described,
    columns,
    rows: rows.map((row) => row.toSpliced(1, 1)),
  }));
}

Deno.test({
  name: "random operations, undone in reverse, restore every earlier state, and as_of gives each",
  sanitizeOps: false,
  sanitizeResources: false,
}, async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(writeOrBatch, { minLength: 15, maxLength: 40 }), async (writes) => {
      await using environment = await TestEnvironment.create();
      const kardex = await openInProcess(environment);
      const states = [{}];
      for (const write of [...FIRST_WRITES, ...writes]) {
        const reply =
          await (Array.isArray(write)
            ? commitBatch(kardex, write)
            : commitWrite(kardex.run, write, states.length - 1));
        assert.notEqual(reply.error?.code, "unavailable", reply.error?.message);
        const state = await readState(kardex);
        if (reply.ok) states[reply.data.op] = state;
        else assert.deepEqual(state, states.at(-1), "a refused write changed something");
      }

      for (const [created, { described: { name } }] of Object.entries(states.at(-1))) {
        for (const [as_of, state] of states.entries()) {
          const { data, error } = await kardex.run("query_rows", { sheet: name, as_of, limit: 1000 });
          const then = state[created];
          assert.deepEqual(
            data ?? error.code,
            then ? { columns: then.columns, rows: then.rows } : "not_found",
            `as of ${as_of}`,
          );
          if (then?.rows.length) await assertLookupsAsOf(kardex, name, as_of, then);
        }
      }
      for (let op = states.length - 1; op > 0; op--) {
        const reply = await kardex.run("undo", { op });
        assert.ok(reply.ok, `undo ${op}: ${reply.error?.message}`);
        assert.deepEqual(
          omitVersions(await readState(kardex)),
          omitVersions(states[op - 1]),
          `after undoing ${op}`,
        );
      }
      assert.deepEqual((await checkDatabase(kardex)).problems, []);
    }),
    { seed: 2, numRuns },
  );
});
