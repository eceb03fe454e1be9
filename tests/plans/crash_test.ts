import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { createTestToken, TestServer } from "../../evals/harness/http_server.ts";

const ROUND_COUNT = Number(Deno.env.get("KARDEX_KILL_ROUNDS") ?? 4);
const LINE_COUNT = 10;

const buildLines = (writer, order) => Array.from({ length: LINE_COUNT }, () => ({ writer, order }));

/** An order, its lines and the matching change of the writer's total. */
const buildBatch = (writer, order) => ({
  steps: [
    { tool: "append_rows", args: { sheet: "orders", rows: [{ writer, order }] } },
    ...buildLines(writer, order).map((line) => ({
      tool: "append_rows",
      args: { sheet: "lines", rows: [line] },
    })),
    {
      tool: "update_rows",
      args: { sheet: "totals", where: { writer }, set: { sold: `sold + ${LINE_COUNT}` }, expected_count: 1 },
    },
  ],
  dry_run: false,
  idempotency_key: `${writer}/${order}`,
});

function assertOk(envelope) {
  assert.ok(envelope.ok, JSON.stringify(envelope.error));
  return envelope.data;
}

/** Each function stores `LINE_COUNT` lines for `order`, and is safe to repeat after a kill. */
const SENDERS = {
  // Small writes share commits. The second one fails after it has written a row, which rolls back its whole group.
  async append(server, tokens, writer, order) {
    const args = { sheet: "lines", rows: buildLines(writer, order), idempotency_key: `${writer}/${order}` };
    assertOk(await server.callTool(tokens.clerk, "kardex_append_rows", args));
    if (order % 4 !== 1) return;
    const invalidArgs = { sheet: "lines", rows: [{ writer, order: -1 }] };
    const { error } = await server.callTool(tokens.clerk, "kardex_append_rows", invalidArgs);
    assert.equal(error?.reason, "check_failed");
  },
  async batch(server, tokens, writer, order) {
    assertOk(await server.callTool(tokens.clerk, "kardex_batch", buildBatch(writer, order)));
  },
  async approval(server, tokens, writer, order) {
    const proposal = { ...buildBatch(writer, order), propose: "A new order" };
    const { proposal_id: id } = assertOk(await server.callTool(tokens.clerk, "kardex_batch", proposal));
    const response = await fetch(server.resolveUrl("/api/tools/decide_proposal"), {
      method: "POST",
      headers: { authorization: `Bearer ${tokens.approver}` },
      body: JSON.stringify({ id, decision: "approve" }),
    });
    const envelope = await response.json();
    if (envelope.error?.reason !== "proposal_not_pending") assertOk(envelope);
  },
};

testWithEnvironment(
  "after SIGKILL of an HTTP server, each append, batch and approval is whole or absent, and its retry applies it once",
  async (environment) => {
    const writers = [...Array(6).fill("append"), "batch", "approval"]
      .map((kind, index) => ({ kind, name: `${kind} ${index}`, confirmedCount: 0 }));
    const observer = await environment.connectClient({ args: ["--sql-timeout", "3600"] });
    await observer.createSheet("orders", { writer: "text", order: "integer" });
    await observer.createSheet("lines", { writer: "text", order: "integer" }, [], {
      checks: [{ name: "valid_order", expression: "order >= 0" }],
    });
    await observer.createSheet(
      "totals",
      { writer: "text", sold: "integer" },
      writers.map(({ name }) => ({ writer: name, sold: 0 })),
    );
    const tokens = {
      clerk: await createTestToken(environment, "clerk"),
      approver: await createTestToken(environment, "approver", "--approve"),
    };

    const sendNextOrder = async (server, writer) => {
      await SENDERS[writer.kind](server, tokens, writer.name, writer.confirmedCount);
      writer.confirmedCount++;
    };
    /** Each writer may have up to `maxUnconfirmedCount` stored orders whose reply it did not receive. */
    const assertOrdersAreWhole = async (maxUnconfirmedCount) => {
      const { rows } = await observer.data("run_sql", {
        sql: `SELECT count(DISTINCT l."order"), count(l._id), max(t.sold),
                (SELECT count(*) FROM orders o WHERE o.writer = t.writer)
              FROM totals t LEFT JOIN lines l ON l.writer = t.writer GROUP BY t.writer ORDER BY max(t._id)`,
      });
      for (const [index, { kind, name, confirmedCount }] of writers.entries()) {
        const [storedCount, ...counts] = rows[index];
        assert.ok(storedCount >= confirmedCount && storedCount <= confirmedCount + maxUnconfirmedCount, name);
        const batchCount = kind === "append" ? 0 : storedCount;
        assert.deepEqual(counts, [storedCount * LINE_COUNT, batchCount * LINE_COUNT, batchCount], name);
      }
    };

    for (let round = 0; round <= ROUND_COUNT; round++) {
      await using server = await TestServer.start(environment);
      // This repeats the calls that the previous kill interrupted.
      await Promise.all(writers.map((writer) => sendNextOrder(server, writer)));
      await assertOrdersAreWhole(0);
      if (round === ROUND_COUNT) break;

      await Promise.all([
        sleep(5 + round * 67 % 300).then(() => server.child.kill("SIGKILL")),
        ...writers.map((writer) =>
          assert.rejects(async () => {
            while (true) await sendNextOrder(server, writer);
          }, (error) => !(error instanceof assert.AssertionError))
        ),
        server.ended,
      ]);
      await assertOrdersAreWhole(1);
    }
    const countProposals = async (status) => (await observer.ok("proposals", { status, limit: 1 })).total;
    const approvalCount = writers.at(-1).confirmedCount;
    assert.deepEqual(
      [await countProposals("approved"), await countProposals(undefined)],
      [approvalCount, approvalCount],
    );
    assert.equal((await environment.run(["check"])).code, 0);
  },
);
