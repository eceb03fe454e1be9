import * as fc from "fast-check";
import assert from "node:assert/strict";
import { ENGINE } from "../../evals/harness/database.ts";
import { TestEnvironment } from "../../evals/harness/environment.ts";
import { type InProcessClient, openInProcess } from "../../evals/harness/in_process.ts";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import { type Choose, Model, type ModelStep, SETUP_CALLS } from "./model.ts";

const numRuns = Number(Deno.env.get("KARDEX_FUZZ_RUNS") ?? (ENGINE === "sqlite" ? 25 : 4));
const seed = Number(Deno.env.get("KARDEX_FUZZ_SEED") ?? 14);
const DRY_RUN_TOOLS = new Set(["update_rows", "delete_rows", "merge_rows", "drop", "batch"]);
const STEP_COUNTS = [1, 1, 1, 3, 8];

/** Each action of a history makes its choices from one list of numbers. */
const histories = fc.array(fc.noBias(fc.array(fc.nat(9999), { minLength: 97, maxLength: 97 })), {
  minLength: 15,
  maxLength: 40,
  size: "max",
});

function createChooser(numbers: number[]): Choose {
  let index = 0;
  return (items) => items[numbers[index++ % numbers.length] % items.length];
}

/** Drives the store and the model together. `calls` lists what was sent, for failure messages. */
class Simulation {
  readonly model = new Model();
  readonly calls: string[] = [];
  readonly expectedByOp = new Map<number, Record<string, unknown>>();

  constructor(readonly kardex: InProcessClient) {}

  async call(tool: string, args) {
    const reply = await this.kardex.run(tool, args);
    this.calls.push(`${reply.data?.op ?? "-"} ${tool} ${JSON.stringify(args)} ${reply.error?.message ?? ""}`);
    assert.notEqual(reply.error?.reason, "internal_error");
    return reply;
  }

  async readRows(as_of?: number) {
    const state = {};
    for (const sheet of ["customers", "invoices"]) {
      const { data } = await this.kardex.run("query_rows", { sheet, as_of, limit: 1000 });
      state[sheet] = data?.columns
        ? {
          columns: data.columns.slice(2).sort(),
          rows: data.rows.map((row) =>
            Object.fromEntries(data.columns.map((name, index) => [name, row[index]]).toSpliced(1, 1))
          ),
        }
        : null;
    }
    return state;
  }

  async assertMatchesModel(op?: number) {
    const expected = this.model.getExpectedRows();
    assert.deepEqual(await this.readRows(), expected);
    if (op) this.expectedByOp.set(op, expected);
  }

  async write(choose: Choose, actor?: string, stepCounts = STEP_COUNTS) {
    const { steps, commit } = this.model.generateSteps(choose, choose(stepCounts));
    if (steps.length === 0) return;
    const { tool, args }: Omit<ModelStep, "apply"> = steps.length === 1
      ? steps[0]
      : { tool: "batch", args: { steps: steps.map(({ tool, args }) => ({ tool, args })) } };
    const reply = await this.call(tool, {
      ...args,
      actor,
      ...(DRY_RUN_TOOLS.has(tool) && { dry_run: false }),
    });
    if (reply.ok) commit(reply.data.op);
    await this.assertMatchesModel(reply.data?.op);
  }

  /** Returns whether the undo succeeded. */
  async undo(ops: number[]) {
    const reply = await this.call("undo", ops.length === 1 ? { op: ops[0] } : { ops, dry_run: false });
    if (reply.ok) this.model.recordUndo(reply.data.op, ops);
    else assert.equal(reply.error.code, "conflict");
    await this.assertMatchesModel(reply.ok ? reply.data.op : undefined);
    return reply.ok;
  }
}

function testProperty(name: string, property: (simulation: Simulation, choosers: Choose[]) => Promise<void>) {
  Deno.test({ name, sanitizeOps: false, sanitizeResources: false }, async () => {
    const check = async (history: number[][]) => {
      await using environment = await TestEnvironment.create();
      const simulation = new Simulation(await openInProcess(environment));
      try {
        for (const [tool, args] of SETUP_CALLS) await simulation.call(tool, args);
        await property(simulation, history.map(createChooser));
        assert.deepEqual((await checkDatabase(simulation.kardex)).problems, []);
      } catch (error) {
        throw new Error(`${(error as Error).message}\n${simulation.calls.join("\n")}`);
      }
    };
    for (const history of await fc.sample(histories, { seed, numRuns })) await check(history);
  });
}

testProperty(
  "undo in any order gives the model's state or a conflict, and never gets stuck",
  async (simulation, choosers) => {
    const { model } = simulation;
    for (const choose of choosers) {
      const recentOps = model.allOps.slice(-choose([3, 6, 40]));
      if (recentOps.length < 3 || choose([true, true, false])) await simulation.write(choose);
      else {
        await simulation.undo([
          ...new Set(Array.from({ length: choose([1, 1, 1, 2, 3]) }, () => choose(recentOps))),
        ]);
      }
    }

    const [choose] = choosers;
    for (let remaining = model.appliedOps; remaining.length > 0;) {
      const op = choose(remaining);
      remaining = await simulation.undo([op]) ? model.appliedOps : remaining.filter((other) => other !== op);
    }
    // Only a value that needs an undone operation can hold up the rest, such as a reference to a row whose append was
    // undone. The remaining operations then have no valid intermediate state, and are undone together.
    if (model.appliedOps.length > 0) {
      const { error } = await simulation.call("undo", { op: Math.max(...model.appliedOps) });
      assert.ok(["referenced_row_missing", "invalid_value"].includes(error.reason), "an undo is stuck");
      assert.ok(
        await simulation.undo(model.appliedOps),
        "the remaining operations cannot be undone together",
      );
    }

    for (const [op, expected] of simulation.expectedByOp) {
      assert.deepEqual(await simulation.readRows(op), expected, `as_of ${op}`);
    }
  },
);

testProperty(
  "rolling back one actor with skip gives a valid state, and can be undone exactly",
  async (simulation, choosers) => {
    const hasBatches = choosers[0]([true, false]);
    for (const choose of choosers) {
      await simulation.write(choose, choose(["agent", "agent", "person"]), hasBatches ? STEP_COUNTS : [1]);
    }
    const before = await simulation.readRows();
    const rollback = await simulation.call("undo", {
      by_actor: "agent",
      on_conflict: "skip",
      dry_run: false,
    });
    // A batch may break a constraint between its steps, and then cannot always be undone in part.
    assert.ok(rollback.ok || (hasBatches && rollback.error.code === "conflict"));
    if (rollback.ok) assert.ok((await simulation.call("undo", { op: rollback.data.op })).ok);
    assert.deepEqual(await simulation.readRows(), before);

    const all = await simulation.call("undo", { ops: simulation.model.allOps, dry_run: false });
    assert.ok(all.ok);
    assert.deepEqual(await simulation.readRows(), new Model().getExpectedRows());
  },
);
