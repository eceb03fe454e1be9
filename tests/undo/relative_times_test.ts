import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { openShop, setQuantity } from "../plans/support.ts";

const HOUR_MS = 3_600_000;

testWithEnvironment("since and as_of accept relative times", async (environment) => {
  const { connect, store } = await openShop(environment);
  const connectLater = (hours) => connect({}, { ...store, clock: () => Date.now() + hours * HOUR_MS });
  const agent = connectLater(2);
  const { op } = await agent.data("update_rows", setQuantity("b", 6));
  assert.deepEqual((await agent.data("history", { since: "now-1h" })).map((entry) => entry.op), [op]);
  const { sums } = await agent.data("count_rows", { sheet: "stock", sum: ["qty"], as_of: "now-1h" });
  assert.deepEqual(sums, { qty: 4 });
  await agent.fails("history", { since: "now-1y" }, { reason: "invalid_point_in_time" });

  // The plan keeps the meaning that "now" had in its dry run.
  const { plan_id } = await agent.data("undo", { by_actor: "agent", since: "now-1h" });
  await connectLater(5).data("apply", { plan_id });
  assert.deepEqual(await agent.rows("stock"), [["a", -1], ["b", 5]]);
});

testWithEnvironment("a wait since now returns the next operation", async (environment) => {
  const { agent } = await openShop(environment);
  await setTimeout(5);
  const waiting = agent.data("history", { since: "now", wait_seconds: 20 });
  await setTimeout(100);
  const { op } = await agent.data("update_rows", setQuantity("b", 6));
  assert.deepEqual((await waiting).map((entry) => entry.op), [op]);
});
