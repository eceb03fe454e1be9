import assert from "node:assert/strict";
import { buildDealerGroupWorkbook } from "../../evals/examples/workbooks.ts";
import {
  chooseOption,
  dropFile,
  getButton,
  getCell,
  getField,
  testInBrowser,
  waitForValue,
} from "./support.ts";

const STATEMENT_COLUMNS = { date: "date", payee: "text", amount: "number", category: "text" };
const JANUARY = [
  { date: "2026-01-30", payee: "Tesco", amount: 12.5, category: "food" },
  { date: "2026-01-31", payee: "Rent", amount: 900 },
];
const OVERLAPPING_CSV =
  "date,payee,amount\n2026-01-30,Tesco,12.5\n2026-01-31,Rent,900\n2026-02-01,Tesco,7\n2026-02-01,Tesco,7\n";
const IMPORT_URL = /api\/import\?.*idempotency_key/;

testInBrowser(
  "a workbook is previewed, and imported only when confirmed",
  async ({ page, agent, openRoute }) => {
    const { bytes, orders } = await buildDealerGroupWorkbook();
    await openRoute({ sheet: undefined });
    await dropFile(page, "scan.pdf", "%PDF-1.7");
    assert.match(await page.getByRole("alert").innerText(), /PDF/);
    await dropFile(page, "Dealer group.xlsx", bytes);
    await page.getByText(`${orders.length} new rows`).waitFor();
    await chooseOption(page, "Type of Qty", "text");
    await agent.fails("query_rows", { sheet: "Q1 Orders" }, "not_found");

    await getButton(page, "Import").click();
    await waitForValue(() => getCell(page, 1, 0).innerText(), orders[0].order_id);
    assert.deepEqual(
      await agent.column("Q1 Orders", "Qty", { columns: ["Qty"] }),
      orders.map(({ qty }) => String(qty)),
    );
  },
);

for (
  const [kind, settings] of [
    ["keyless sheet", {}],
    ["sheet keyed by payee", { key_column: "payee" }],
  ] as const
) {
  testInBrowser(`an overlapping statement adds only its new rows to a ${kind}`, async (fixture) => {
    const { page } = fixture;
    await fixture.createSheet(STATEMENT_COLUMNS, JANUARY, settings);
    await fixture.openSheet();
    await dropFile(page, "february.csv", OVERLAPPING_CSV);
    await page.getByText("2 rows already there will be skipped").waitFor();
    assert.deepEqual(await page.locator(".preview td:first-child").allTextContents(), [
      "2026-02-01",
      "2026-02-01",
    ]);
    await getButton(page, "Import").click();
    await fixture.waitForStored("amount", [12.5, 900, 7, 7]);
  });
}

testInBrowser("the matching columns are chosen", async (fixture) => {
  const { page } = fixture;
  await fixture.createSheet(STATEMENT_COLUMNS, JANUARY);
  await fixture.openSheet();
  await dropFile(
    page,
    "reworded.csv",
    "date,payee,amount\n2026-01-30,TESCO STORES 41,12.5\n2026-02-02,Bakery,3\n",
  );
  await page.getByRole("heading", { name: `${fixture.sheet} 2 new rows` }).waitFor();
  await getField(getField(page, "Matching columns"), "payee").uncheck();
  await page.getByText("1 row already there").waitFor();
  await getButton(page, "Import").click();
  await fixture.waitForStored("payee", ["Tesco", "Rent", "Bakery"]);
});

testInBrowser("headers are mapped, and the date order and decimal mark are set", async (fixture) => {
  const { page, agent, sheet } = fixture;
  await fixture.createSheet(STATEMENT_COLUMNS);
  await fixture.openRoute();
  await dropFile(
    page,
    "bank.csv",
    "Booked\tpayee\tamount\tBranch\n03/04/2026\tTesco\t1.250\tx1\n05/04/2026\tRent\t2.125\tx2\n",
  );
  await chooseOption(page, "Into", sheet);
  await page.getByRole("alert").getByText("“Booked” and “Branch”").waitFor();
  await chooseOption(page, "“Booked” goes to", "date");
  await chooseOption(page, "“Branch” goes to", "Leave it out");
  await page.getByRole("alert").getByText("Date order").waitFor();
  await chooseOption(page, "Date order", "Day first");
  await chooseOption(page, "Decimal mark", "Comma: 1.200,50");
  await getButton(page, "Import").click();
  await fixture.waitForStored("date", ["2026-04-03", "2026-04-05"]);
  assert.deepEqual(await agent.column(sheet, "amount"), [1250, 2125]);
});

testInBrowser("tables are chosen, and each has its own types", async ({ page, agent, openRoute }) => {
  const csv =
    "code,colour\n1,red\n2,blue\n3,pink\n\n\ncode,height,depth\n7,1.5,2\n8,2.5,3\n9,3.5,4\n\n\ntown,size\nLeeds,1\nYork,2\nHull,3\n";
  await openRoute({ sheet: undefined });
  await dropFile(page, "three.csv", csv);
  await getField(page, "Tables to import").getByRole("checkbox").last().uncheck();
  await waitForValue(() => page.locator(".preview").count(), 2);
  await chooseOption(page.locator(".preview").first(), "Type of code", "text");
  await getButton(page, "Import").click();
  await page.getByText("Imported 6 new rows.").waitFor();
  const [{ sheets }] = await agent.data("history", { summary: true, limit: 1 });
  const codes = await Promise.all(sheets.map(({ sheet }: { sheet: string }) => agent.column(sheet, "code")));
  assert.deepEqual(codes, [["1", "2", "3"], [7, 8, 9]]);
});

testInBrowser("Cancel stops an import, even if its request reaches the server later", async (fixture) => {
  const { page, agent, sheet } = fixture;
  await fixture.createSheet(STATEMENT_COLUMNS, JANUARY);
  await fixture.openSheet();
  await page.route(IMPORT_URL, () => {});
  await dropFile(page, "february.csv", OVERLAPPING_CSV);
  await page.getByText("already there will be skipped").waitFor();
  const [request] = await Promise.all([page.waitForRequest(IMPORT_URL), getButton(page, "Import").click()]);
  await getButton(page, "Cancel").click();
  await page.getByText("The import was cancelled").waitFor();

  const headers = { authorization: request.headers().authorization };
  const response = await fetch(request.url(), { method: "POST", headers, body: OVERLAPPING_CSV });
  assert.equal((await response.json()).error.reason, "cancelled");
  assert.equal((await agent.rows(sheet)).length, JANUARY.length);
});

for (
  const [button, toast] of [["Import", /^Imported 2 new rows/], ["Cancel", /^Too late to cancel/]] as const
) {
  testInBrowser(`${button} after a lost response reports the one import`, async (fixture) => {
    const { page } = fixture;
    await fixture.createSheet(STATEMENT_COLUMNS, JANUARY);
    await fixture.openSheet();
    await page.route(IMPORT_URL, async (route) => {
      const request = route.request();
      const headers = { authorization: request.headers().authorization };
      await (await fetch(request.url(), { method: "POST", headers, body: OVERLAPPING_CSV })).text();
      await route.abort();
    }, { times: 1 });
    await dropFile(page, "february.csv", OVERLAPPING_CSV);
    await page.getByText("already there will be skipped").waitFor();
    await getButton(page, "Import").click();
    await page.getByRole("dialog").getByText("cannot be reached").waitFor();
    await getButton(page, button).click();
    await page.getByText(toast).waitFor();
    await fixture.waitForStored("amount", [12.5, 900, 7, 7]);
  });
}
