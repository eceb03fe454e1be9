/** Creating sheets, and editing columns, formulas, checks and saved views. */
import assert from "node:assert/strict";
import { chooseOption, getButton, getCell, getField, testInBrowser, waitForValue } from "./support.ts";

const LINE_COLUMNS = { item: "text", qty: "integer", price: { type: "number", scale: 2 } };
const LINES = [
  { item: "bolt", qty: 3, price: 1.25 },
  { item: "o'ring", qty: -1, price: 2 },
  { item: "bolt", qty: 2, price: 4 },
];

testInBrowser("a sheet is created", async ({ page, agent, openRoute }) => {
  await openRoute({ sheet: undefined });
  await getButton(page, "New sheet").click();
  await getField(page, "Sheet name").fill("Expenses");
  await getField(page, "Column name").fill("receipt");
  await getButton(page, "Add a column").click();
  const second = getField(page, "Column 2");
  await getField(second, "Column name").fill("amount");
  await chooseOption(second, "Type", "number");
  await getField(second, "Decimal places").fill("2");
  await getField(second, "Currency").fill("eur");
  await chooseOption(page, "Key column", "receipt");
  await getButton(page, "Create").click();
  await page.getByRole("columnheader", { name: "amount" }).waitFor();
  const { key_column, unique_key, columns: [, { type, scale, currency }] } = await agent.data(
    "describe_sheet",
    { sheet: "expenses" },
  );
  assert.deepEqual([key_column, unique_key, type, scale, currency], ["receipt", true, "number", 2, "EUR"]);
});

testInBrowser(
  "a column is added, edited and dropped",
  async ({ page, agent, sheet, createSheet, openSheet, waitForStored }) => {
    await createSheet({ item: "text" }, [{ item: "bolt" }]);
    await openSheet();
    await getButton(page, "Add column").click();
    await getField(page, "Name").fill("stage");
    await chooseOption(page, "Type", "select");
    await getField(page, "Options").fill("open\nclosed");
    await getField(page, "Default").fill("open");
    await getButton(page, "Add").click();
    await waitForStored("stage", ["open"]);

    await getButton(page, "Details and filter for stage").click();
    await getButton(page, "Edit column").click();
    await getField(page, "Name").fill("state");
    await chooseOption(page, "Type", "integer");
    await getButton(page, "Save").click();
    await page.getByRole("dialog").getByRole("alert").waitFor();
    await chooseOption(page, "Type", "text");
    await getButton(page, "Save").click();
    await waitForStored("state", ["open"]);

    await getButton(page, "Details and filter for state").click();
    await getButton(page, "Edit column").click();
    await getButton(page, "Drop column").click();
    await getButton(page, "Drop").click();
    await waitForValue(() => agent.rows(sheet).then(([row]) => "state" in row), false);
    await page.getByRole("dialog").first().waitFor({ state: "detached" });
  },
);

testInBrowser(
  "a formula is previewed, saved, kept current and read-only",
  async ({ page, createSheet, openSheet, waitForDisplayed }) => {
    await createSheet(LINE_COLUMNS, LINES);
    await openSheet();
    await getButton(page, "Add column").click();
    await getField(page, "Name").fill("total");
    await chooseOption(page, "Type", "formula");
    await getField(page, "Formula").fill("qty * prise");
    assert.match(await page.getByRole("alert").innerText(), /Did you mean\s*price/);
    await getField(page, "Formula").fill("qty * price");
    await getField(page, "Decimal places").fill("2");
    await waitForValue(() => getField(page, "Preview").locator("dd").allTextContents(), [
      "3.75",
      "-2.00",
      "8.00",
    ]);
    await getButton(page, "Add").click();

    await waitForDisplayed(3, ["3.75", "-2.00", "8.00"]);
    await getCell(page, 1, 1).click();
    await page.keyboard.type("4\n");
    await waitForDisplayed(3, ["5.00", "-2.00", "8.00"]);
    await getCell(page, 1, 3).click();
    await page.keyboard.type("9");
    await page.getByText("computed by a formula").waitFor();
  },
);

testInBrowser(
  "a rollup follows writes to the other sheet",
  async ({ agent, sheet, createSheet, openSheet, waitForDisplayed }) => {
    await createSheet({ name: "text" }, [{ name: "Acme" }], { key_column: "name", unique_key: true });
    await agent.createSheet("bills", { vendor: { references: sheet }, amount: "integer" });
    await agent.ok("add_column", { sheet, column: { name: "owed", formula: "sum(bills.amount)" } });
    await openSheet();
    await agent.ok("append_rows", { sheet: "bills", rows: [{ vendor: "Acme", amount: 7 }] });
    await waitForDisplayed(1, ["7"]);
  },
);

testInBrowser(
  "a check is previewed, and then refuses an edit with its message",
  async ({ page, createSheet, openSheet }) => {
    await createSheet(LINE_COLUMNS, LINES, { key_column: "item" });
    await openSheet();
    await getButton(page, "Settings").click();
    await getButton(page, "Add a check").click();
    await getField(page, "Check name").fill("in_stock");
    await getField(page, "Must be true").fill("qty >= 0");
    await page.getByText("1 row would fail: o'ring").waitFor();
    await getField(page, "Must be true").fill("qty >= -1");
    await page.getByText("Every row passes.").waitFor();
    await getField(page, "Message").fill("At most one may be owed.");
    await getButton(page, "Save").click();
    await page.getByText("Changed the settings.").waitFor();
    await getCell(page, 1, 1).click();
    await page.keyboard.type("-5\n");
    assert.match(await page.getByRole("alert").innerText(), /At most one may be owed\./);
  },
);

testInBrowser(
  "filters and sort are saved as a view",
  async ({ page, agent, sheet, createSheet, openSheet, waitForDisplayed }) => {
    await createSheet(LINE_COLUMNS, LINES);
    await openSheet({ filter: '[["price", "gte", "$2"]]', sort: "-price" });
    await getButton(page, "Save as a view").click();
    await getField(page, "Name").fill("Dear lines");
    await page.getByText("ORDER BY").waitFor();
    await getButton(page, "Save").click();
    await page.getByRole("heading", { name: "Dear lines" }).waitFor();
    await waitForDisplayed(0, ["bolt", "o'ring"]);
    await agent.ok("append_rows", { sheet, rows: [{ item: "gear", price: 9 }] });
    await waitForDisplayed(0, ["gear", "bolt", "o'ring"]);
  },
);

testInBrowser(
  "groups are saved as a view whose chart loads on demand",
  async ({ page, createSheet, openSheet, waitForDisplayed }) => {
    await createSheet(LINE_COLUMNS, LINES);
    const scriptUrls: string[] = [];
    page.on("request", (request) => request.url().endsWith(".js") && scriptUrls.push(request.url()));
    await openSheet({ group: "item" });
    await getButton(page, "Save as a view").click();
    await getField(page, "Name").fill("By item");
    await chooseOption(page, "Chart", "Bars");
    assert.equal(scriptUrls.length, 0);
    await getButton(page, "Save").click();
    await waitForDisplayed(2, ["5", "-1"]);
    await page.locator("canvas[width]").waitFor();
    assert.equal(await page.locator("canvas").getAttribute("aria-label"), "A bar chart of price by item");
    assert.equal(scriptUrls.length, 1);
  },
);

testInBrowser(
  "a view shows its pivot",
  async ({ page, agent, sheet, createSheet, openSheet, waitForDisplayed }) => {
    await createSheet({ month: "text", vendor: "text", amount: "integer" }, [
      { month: "2026-01", vendor: "Acme", amount: 1 },
      { month: "2026-01", vendor: "Birch", amount: 2 },
      { month: "2026-02", vendor: "Acme", amount: 3 },
    ]);
    const pivot = { rows: ["month"], column: "vendor", value: "amount" };
    await agent.ok("save_view", {
      name: "pivoted",
      sql: `SELECT month, vendor, amount FROM ${sheet} ORDER BY 1, 2`,
      pivot,
    });
    await openSheet({ sheet: "pivoted" });
    await page.getByRole("columnheader", { name: "Birch" }).waitFor();
    await waitForDisplayed(1, ["1", "3"]);
    await agent.ok("append_rows", { sheet, rows: [{ month: "2026-02", vendor: "Cedar", amount: 4 }] });
    await waitForDisplayed(3, ["", "4"]);
  },
);

testInBrowser(
  "a formula may start with an equals sign, and its preview has the column's scale",
  async (fixture) => {
    const { page } = fixture;
    await fixture.createSheet(LINE_COLUMNS, LINES);
    await fixture.openSheet();
    await getButton(page, "Add column").click();
    await getField(page, "Name").fill("total");
    await chooseOption(page, "Type", "formula");
    await getField(page, "Formula").fill("=qty * price -- before tax");
    const getPreviewValues = () => getField(page, "Preview").locator("dd").allTextContents();
    await waitForValue(getPreviewValues, ["3.75", "-2.00", "8.00"]);
    await page.getByText("Columns: item, qty, price").waitFor();
    await getField(page, "Decimal places").fill("1");
    await waitForValue(getPreviewValues, ["3.8", "-2.0", "8.0"]);
    await getButton(page, "Add").click();
    await fixture.waitForDisplayed(3, ["3.8", "-2.0", "8.0"]);
  },
);

const SALES = [["North", "bolt", 1], ["South", "bolt", 5], ["South", "nut", 9], ["East", "bolts", 3]]
  .map(([region, item, amount]) => ({ "Sales Region": region, item, "Net Amount": amount }));
const SALES_COLUMNS = { "Sales Region": "text", item: "text", "Net Amount": "number" };

testInBrowser(
  "a view keeps the search, the grouping and the sort, under the columns' labels",
  async (fixture) => {
    const { page } = fixture;
    await fixture.createSheet(SALES_COLUMNS, SALES);
    await fixture.openSheet({ search: "BOLT", group: "sales_region", sort: "-net_amount" });
    await getButton(page, "Save as a view").click();
    await getField(page, "Name").fill("Bolts by region");
    await page.getByText("ORDER BY").waitFor();
    assert.equal(await page.getByText("not kept").count(), 0);
    await chooseOption(page, "Chart", "Bars");
    await getButton(page, "Save").click();
    // Only the view has the chart, while the sheet shows the same values.
    await page.getByRole("img", { name: "A bar chart of Net Amount by Sales Region" }).waitFor();
    await fixture.waitForDisplayed(2, ["5", "3", "1"]);
    await page.getByRole("columnheader", { name: "Sales Region" }).waitFor();
  },
);

testInBrowser("what a view cannot keep is listed before it is saved", async (fixture) => {
  const { page } = fixture;
  await fixture.createSheet(SALES_COLUMNS, SALES);
  const op = await fixture.updateRow(1, { item: "pin" });
  const omissions = page.getByRole("dialog").locator(".warnings li");
  await fixture.openSheet({ as_of: String(op - 1), group: "sales_region", sort: "+item" });
  await getButton(page, "Save as a view").click();
  await omissions.getByText("The earlier moment is not kept").waitFor();
  await omissions.getByText("The sort is not kept").waitFor();
  await getButton(page, "Cancel").click();

  await page.getByRole("link", { name: "Back to now" }).click();
  await getField(page, "Search").fill("Soutth");
  await page.getByText("Close match").waitFor();
  await getButton(page, "Save as a view").click();
  await omissions.getByText("The search is not kept").waitFor();
});
