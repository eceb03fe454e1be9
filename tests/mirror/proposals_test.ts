import assert from "node:assert/strict";
import { decideProposal } from "../../lib/tools/proposal_tools.ts";
import { testWithMirror } from "./harness.ts";

for (const [keep, expectedQuantity] of [["sheet", 11], ["local", 12]]) {
  testWithMirror(
    `a proposal to keep the ${keep} value is scoped to its sheet, and resolves on approval`,
    async (harness) => {
      const tab = await harness.createStockSheet();
      tab.edit(1, { qty: 11 });
      await harness.update(1, { qty: 12 });
      await harness.sync();
      const [{ id }] = await harness.data("list_conflicts");
      const { data } = await harness.call(
        "resolve_conflict",
        { id, keep },
        { actor: "bot", requiresApproval: true },
      );
      assert.deepEqual([data.op, (await harness.data("list_conflicts")).length], [null, 1]);

      const { store, features } = harness;
      const outsider = { actor: "outsider", token: "t", sheetIds: new Set([99]) };
      assert.deepEqual((await harness.call("proposals", {}, outsider)).data, []);
      await decideProposal(
        { store, features, caller: { actor: "dana", canApprove: true } },
        { id: data.proposal_id, decision: "approve" },
      );
      await harness.assertConverges(tab);
      assert.equal(tab.records()[0].qty, expectedQuantity);
    },
  );
}
