import assert from "node:assert/strict";
import { join } from "node:path";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { createToken, findTokenCaller, revokeToken } from "../../lib/store/auth/tokens.ts";
import { decideProposal } from "../../lib/tools/proposal_tools.ts";
import { DELETE_NEGATIVE, openShop, setQuantity } from "./support.ts";

const proposeQuantity = (sku, qty, propose = "Recount") => ({
  steps: [{ tool: "update_rows", args: { sheet: "stock", rows: [{ sku, qty }] } }],
  propose,
});

async function openFixture(environment) {
  const shop = await openShop(environment);
  const connectToken = async (name, spec) => {
    const token = await createToken(shop.agent.call, { name, workspace: "default", role: "write", ...spec });
    return shop.connect(await findTokenCaller(shop.store, token));
  };
  const decide = (client, id, decision = "approve") => decideProposal(client.call, { id, decision });
  return { ...shop, connectToken, decide, person: shop.connect({ actor: "dana", canApprove: true }) };
}

testWithEnvironment(
  "recipe: a clean-up waits for a person, who approves it on the command line",
  async (environment) => {
    const { agent: observer } = await openShop(environment);
    const agent = await environment.connectClient({ name: "cleaner", args: ["--propose"] });
    const { plan_id } = await agent.data("delete_rows", DELETE_NEGATIVE);
    const { data, warnings } = await agent.ok("apply", {
      plan_id,
      propose: "Negative stock\u001b[2J is a typo",
    });
    assert.deepEqual([data, warnings.length], [{ op: null, proposal_id: 1 }, 1]);
    assert.equal((await observer.rows("stock")).length, 2);

    const { stdout } = await environment.run(["proposals", "show", "1"]);
    assert.match(
      stdout,
      /Reason: Negative stock.*\n[^]*- stock: row _id 1 \("a"\)\n {4}sku: "a"\n {4}qty: -1/,
    );
    assert.ok(!stdout.includes("\u001b"));
    assert.equal((await environment.run(["proposals", "approve", "1", "--propose"])).code, 1);
    assert.equal(
      (await environment.run(["proposals", "approve", "1", "--comment", "Thanks", "--actor", "dana"])).code,
      0,
    );

    const [{ status, decided_by, comment, op }] = await agent.data("proposals", { id: 1 });
    assert.deepEqual([status, decided_by, comment], ["approved", "dana", "Thanks"]);
    const [{ actor, approved_by, proposal_id }] = await agent.data("history", { op });
    assert.deepEqual([actor, approved_by, proposal_id], ["cleaner", "dana", 1]);
    assert.deepEqual(await observer.rows("stock"), [["b", 5]]);
  },
);

testWithEnvironment(
  "a proposal goes stale when its rows change, and not for other writes",
  async (environment) => {
    const { agent, person, decide } = await openFixture(environment);
    const [first, second, third] = [
      await agent.data("batch", proposeQuantity("a", 1)),
      await agent.data("batch", proposeQuantity("b", 2)),
      await agent.data("batch", proposeQuantity("a", 3)),
    ].map(({ proposal_id }) => proposal_id);
    const [{ preview }] = await agent.data("proposals", { id: first });
    assert.deepEqual(preview, [{
      sheet: "stock",
      action: "update",
      row_id: 1,
      key: "a",
      before: { qty: -1 },
      after: { qty: 1 },
    }]);

    await agent.data("update_rows", setQuantity("b", 9));
    await decide(person, first);
    await assert.rejects(decide(person, second), { reason: "proposal_stale" });
    await decide(person, third, "reject");
    for (const id of [first, second, third]) {
      await assert.rejects(decide(person, id), { reason: "proposal_not_pending" });
    }
    assert.deepEqual((await agent.data("proposals")).map(({ status }) => status), [
      "rejected",
      "stale",
      "approved",
    ]);
    assert.deepEqual(await agent.rows("stock"), [["a", 1], ["b", 9]]);
  },
);

testWithEnvironment(
  "every write of a proposer becomes one proposal, however often it is retried",
  async (environment) => {
    const { agent, person, decide, connectToken } = await openFixture(environment);
    const proposer = await connectToken("intern", { role: "propose" });
    const path = join(environment.directory, "parts.csv");
    Deno.writeTextFileSync(path, "part,price\nbolt,1.5\nnut,2\n");
    const writes = [
      ["append_rows", { sheet: "stock", rows: [{ sku: "c", qty: 1 }] }],
      ["update_column", { sheet: "stock", column: "qty", type: "text" }],
      ["undo", { op: 4 }],
      ["import", { path }],
    ];
    for (const [index, [tool, args]] of writes.entries()) {
      const call = { ...args, idempotency_key: `k${index}` };
      const before = await agent.data("history");
      const reply = await proposer.data(tool, call);
      assert.deepEqual(
        [reply, await proposer.data(tool, call)],
        new Array(2).fill({ op: null, proposal_id: index + 1 }),
      );
      assert.deepEqual(await agent.data("history"), before);
      if (tool === "import") Deno.removeSync(path);
      assert.equal((await decide(person, index + 1)).data.op, 3 + index);
      assert.match((await proposer.run(tool, call)).warnings.join(), /is approved/);
    }
    assert.deepEqual(await agent.rows("parts"), [["bolt", 1.5], ["nut", 2]]);
    await proposer.fails(
      "drop",
      { sheet: "stock", dry_run: false, idempotency_key: "k0" },
      { reason: "idempotency_key_reused" },
    );
    await proposer.fails(
      "export",
      { sheet: "stock", path, overwrite: true },
      { reason: "approval_required" },
    );
  },
);

testWithEnvironment(
  "deciding needs the right to approve, another token, and every sheet",
  async (environment) => {
    const { agent, decide, connectToken } = await openFixture(environment);
    await agent.data("create_sheet", { name: "notes", columns: [{ name: "text" }] });
    const lead = await connectToken("lead", { canApprove: true });
    const intern = await connectToken("intern", { role: "propose", canApprove: true });
    const writer = await connectToken("writer", {});
    const scoped = await connectToken("scoped", { role: "read", canApprove: true, sheets: ["notes"] });
    const copyStock = { tool: "append_rows", args: { sheet: "notes", sql: "SELECT sku AS text FROM stock" } };
    const { proposal_id } = await lead.data("batch", { steps: [copyStock], propose: "Copy" });

    await assert.rejects(decide(lead, proposal_id), { reason: "own_proposal" });
    for (const client of [intern, writer]) {
      await assert.rejects(decide(client, proposal_id), { reason: "approval_not_permitted" });
    }
    await assert.rejects(decide(scoped, proposal_id), { reason: "proposal_not_found" });
    assert.deepEqual(await scoped.data("proposals"), []);

    await decide(
      scoped,
      (await intern.data("append_rows", { sheet: "notes", rows: [{ text: "hello" }] })).proposal_id,
    );
    await revokeToken(agent.call, "lead");
    assert.deepEqual((await agent.data("proposals")).map(({ status }) => status), ["approved", "stale"]);
  },
);

testWithEnvironment(
  "proposals survive backup, and purge erases them and the sheet's plans",
  async (environment) => {
    const { agent } = await openFixture(environment);
    await agent.data("append_rows", { sheet: "stock", rows: [{ sku: "secret-sku", qty: 1 }] });
    await agent.data("batch", proposeQuantity("secret-sku", 2, "About secret-sku"));
    const { plan_id } = await agent.data("delete_rows", { sheet: "stock", where: { sku: "secret-sku" } });
    const [earlier, later] = ["earlier.db", "later.db"].map((name) => join(environment.directory, name));
    await environment.run(["backup", earlier]);
    assert.equal((await environment.run(["proposals", "approve", "1"], { db: earlier })).code, 0);

    assert.equal((await environment.run(["purge", "stock", "--where", "_id=3", "--yes"])).code, 0);
    const [{ status, reason, preview }] = await agent.data("proposals", { id: 1 });
    assert.deepEqual([status, reason, preview], ["stale", null, []]);
    await agent.fails("apply", { plan_id }, { reason: "plan_not_found" });
    await environment.run(["backup", later]);
    assert.ok(!new TextDecoder("latin1").decode(Deno.readFileSync(later)).includes("secret-sku"));
  },
);

testWithEnvironment(
  "purge erases the plans and proposals that were made before their sheet existed",
  async (environment) => {
    const { agent, person, decide } = await openFixture(environment);
    const buildSteps = (sheet, name) => [
      { tool: "create_sheet", args: { name: sheet, columns: [{ name: "name" }] } },
      { tool: "append_rows", args: { sheet, rows: [{ name }] } },
    ];
    const steps = buildSteps("people", "secret-name");
    await agent.data("batch", { steps, propose: "Add people" });
    await decide(person, 1, "reject");
    await agent.data("batch", { steps: buildSteps("pets", "Rex"), propose: "Add pets" });
    await agent.data("batch", { steps, dry_run: true });
    await agent.data("apply", { plan_id: (await agent.data("batch", { steps, dry_run: true })).plan_id });
    await agent.data("annotate", { sheet: "people", name: "staff" });

    assert.equal((await environment.run(["purge", "staff", "--where", "_id=1", "--yes"])).code, 0);
    assert.deepEqual(
      (await agent.data("proposals")).map(({ status, reason }) => [status, reason]),
      [["pending", "Add pets"], ["rejected", null]],
    );
    const backupPath = join(environment.directory, "backup.db");
    await environment.run(["backup", backupPath]);
    assert.ok(!new TextDecoder("latin1").decode(Deno.readFileSync(backupPath)).includes("secret-name"));
  },
);

testWithEnvironment("a proposal goes stale when another cell of its row changes", async (environment) => {
  const { agent, person, decide } = await openFixture(environment);
  const propose = async (tool, args) =>
    (await agent.data("batch", { steps: [{ tool, args: { sheet: "stock", ...args } }], propose: "Review" }))
      .proposal_id;
  await agent.data("add_column", { sheet: "stock", column: { name: "status" } });
  const [changedRow, unchangedRow, wholeColumn] = [
    await propose("update_rows", { rows: [{ sku: "a", status: "reorder" }] }),
    await propose("update_rows", { rows: [{ sku: "b", status: "reorder" }] }),
    await propose("add_column", { column: { name: "site", default: "north" } }),
  ];
  await agent.data("update_rows", setQuantity("a", 10_000));
  await agent.data("add_column", { sheet: "stock", column: { name: "note" } });

  await assert.rejects(decide(person, changedRow), { reason: "proposal_stale", rowId: 1 });
  await decide(person, unchangedRow);
  await decide(person, wholeColumn);
  assert.deepEqual(await agent.rows("stock"), [
    ["a", 10_000, null, null, "north"],
    ["b", 5, "reorder", null, "north"],
  ]);
});
