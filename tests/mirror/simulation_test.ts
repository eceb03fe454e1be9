import assert from "node:assert/strict";
import { simulate } from "./simulation/run.ts";

const unsanitized = { sanitizeOps: false, sanitizeResources: false };

Deno.test(
  "in 200 histories with injected failures, no edit is lost, no row is duplicated, and both sides converge",
  unsanitized,
  async () => {
    const { failures, typed, conflicts } = await simulate(1, 200);
    assert.deepEqual(failures, new Map());
    assert.ok(typed > 1000 && conflicts > 200, "the histories have become too tame to show anything");
  },
);

Deno.test("histories in which a write blanks the header as columns move converge", unsanitized, async () => {
  for (const seed of [6365, 7120]) assert.deepEqual((await simulate(seed, 1)).failures, new Map());
});

Deno.test("without snapshots, the same histories lose edits", unsanitized, async () => {
  const { failures } = await simulate(1, 25, { without: "snapshots" });
  assert.match([...failures.values()].join("\n"), /^lost/m);
});

Deno.test("without fencing tabs, the same histories duplicate or misplace rows", unsanitized, async () => {
  const { failures } = await simulate(1, 25, { without: "receipts" });
  assert.match([...failures.values()].join("\n"), /^(doubled|misplaced)/m);
});
