/** The review inbox, and matching two sheets. */
import assert from "node:assert/strict";
import type { Json } from "../../evals/harness/client.ts";
import { createTestToken, TestServer } from "../../evals/harness/http_server.ts";
import {
  chooseOption,
  getButton,
  getCell,
  getField,
  type PageFixture,
  testInBrowser,
  waitForValue,
} from "./support.ts";

const STOCK_ROWS = [{ item: "bolt", qty: 10 }, { item: "nut", qty: 20 }];

/** Proposes to set `qty` of row `id`, and to add a row. Returns the proposal's id. */
async function proposeRecount({ agent, sheet }: PageFixture, id: number, qty: number): Promise<number> {
  const steps = [
    { tool: "update_row", args: { sheet, id, values: { qty }, expected_version: 1 } },
    { tool: "append_rows", args: { sheet, rows: [{ item: `pin ${id}`, qty: 1 }] } },
  ];
  return (await agent.data("batch", { steps, propose: `Recount of row ${id}` })).proposal_id;
}

testInBrowser("proposals show their cells, and are approved or rejected with a comment", async (fixture) => {
  const { page, agent } = fixture;
  await fixture.createSheet({ item: "text", qty: "integer" }, STOCK_ROWS, { key_column: "item" });
  await fixture.openSheet();
  const ids = [await proposeRecount(fixture, 1, 11), await proposeRecount(fixture, 2, 22)];
  await page.getByRole("link", { name: "Review 2" }).click();
  const [first, second] = ids.map((id) => page.getByRole("article", { name: `Proposal ${id}` }));
  await first.getByText("Recount of row 1").waitFor();
  await first.getByRole("rowheader", { name: "Change bolt" }).waitFor();
  assert.deepEqual((await first.locator("del, ins").allTextContents()).sort(), ["1", "10", "11", "pin 1"]);

  await getField(second, "Comment").fill("Count again.");
  await getButton(second, "Reject").dblclick();
  await page.getByText(`Rejected proposal ${ids[1]}.`).waitFor();
  await getButton(first, "Approve").click();
  await fixture.waitForStored("qty", [11, 20, 1]);
  const decisions = (await agent.data("proposals", { limit: 2 })).map((
    p: Json,
  ) => [p.status, p.decided_by, p.comment]);
  assert.deepEqual(decisions, [["rejected", "tester", "Count again."], ["approved", "tester", null]]);
});

testInBrowser("approving a proposal whose row has changed writes nothing", async (fixture) => {
  const { page } = fixture;
  await fixture.createSheet({ item: "text", qty: "integer" }, STOCK_ROWS);
  await proposeRecount(fixture, 1, 11);
  await fixture.updateRow(1, { qty: 7 });
  await fixture.openRoute({ sheet: undefined, view: "review" });
  await getButton(page, "Approve").click();
  assert.match(await page.getByRole("alert").innerText(), /nothing was written. It is now stale/);
  await fixture.waitForStored("qty", [7, 20]);
});

testInBrowser("a proposer's edit becomes a proposal that it cannot approve", async (fixture) => {
  const { page, environment, sheet } = fixture;
  await fixture.createSheet({ item: "text", qty: "integer" }, STOCK_ROWS);
  const token = await createTestToken(environment, "intern", "--role", "propose");
  await page.goto(`${(await TestServer.start(environment)).resolveUrl("/")}#token=${token}&sheet=${sheet}`);
  await getCell(page, 1, 1).click();
  await page.keyboard.type("99\n");
  await getButton(page, "Review").click();
  await page.getByRole("article").getByText("99").waitFor();
  assert.equal(await getButton(page, "Approve").count(), 0);
  await fixture.waitForStored("qty", [10, 20]);
});

testInBrowser("two sheets are matched, and a doubtful row is settled by a click", async (fixture) => {
  const { page, agent } = fixture;
  await agent.createSheet("vendors", { name: "text", code: "text" }, [
    { name: "Halcyon Coffee", code: "V1" },
    { name: "Birchwood Hardware", code: "V2" },
    { name: "Birchwood Hardware", code: "V3" },
  ]);
  const payees = ["HALCYON COFFEE", "Birchwood Hardware", "Zzyzx Quarry", "Birchwood Hardware"];
  await fixture.createSheet({ payee: "text", vendor_code: "text" }, payees.map((payee) => ({ payee })));
  await fixture.openRoute({ view: "match" });
  await chooseOption(page, "Match against", "vendors");
  await getButton(page, "Fill a column").click();
  await chooseOption(page, "With the match's", "code");
  await getButton(page, "Preview").click();
  const getFigures = () => page.locator(".figures dd").allTextContents();
  await waitForValue(getFigures, ["1", "2", "1", "1"]);
  await page.getByRole("article").getByRole("button", { name: "row 3" }).click();
  await waitForValue(getFigures, ["3", "0", "1", "3"]);
  await getButton(page, "Apply").click();
  await fixture.waitForStored("vendor_code", ["V1", "V3", null, "V3"]);
});

testInBrowser("a proposal shows column labels and formatted amounts", async (fixture) => {
  const { page, agent, sheet } = fixture;
  const net = { type: "number", scale: 2, currency: "GBP", label: "Net amount" };
  await fixture.createSheet({ net }, [{ net: 1200.5 }]);
  const steps = [{ tool: "update_row", args: { sheet, id: 1, values: { net: 12005 }, expected_version: 1 } }];
  const { proposal_id: id } = await agent.data("batch", { steps, propose: "Corrected amount" });
  await fixture.openRoute({ sheet: undefined, view: "review" });
  const card = page.getByRole("article", { name: `Proposal ${id}` });
  await card.getByRole("columnheader", { name: "Net amount" }).waitFor();
  assert.deepEqual(await card.locator("del, ins").allTextContents(), ["£1,200.50", "£12,005.00"]);
});
