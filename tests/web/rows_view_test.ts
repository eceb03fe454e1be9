/** Scrolling, search, filters, totals, groups, downloads and the URL. */
import assert from "node:assert/strict";
import {
  chooseOption,
  downloadCsv,
  getButton,
  getCell,
  getColumnTexts,
  getField,
  pressKeys,
  testInBrowser,
  waitForValue,
} from "./support.ts";

const INVOICE_COLUMNS = {
  vendor: "text",
  due: "date",
  amount: { type: "number", scale: 2 },
  paid: "boolean",
};
const INVOICES = [
  { vendor: "Acme", due: "2026-01-15", amount: 0.1, paid: true },
  { vendor: "Birch", due: "2026-01-31", amount: 0.2, paid: false },
  { vendor: "Acme", due: "2026-02-01", amount: 1200 },
];

testInBrowser(
  "a sheet taller than any element scrolls to each of its rows",
  async ({ page, sheet, environment, openSheet }) => {
    const rowCount = 160_000;
    const lines = Array.from(
      { length: rowCount },
      (_, index) => `${index + 1},${index % 4 === 0 ? "" : index % 2}`,
    );
    Deno.writeTextFileSync(`${environment.directory}/${sheet}.csv`, `n,odd\n${lines.join("\n")}\n`);
    assert.equal((await environment.run(["import", `${sheet}.csv`])).code, 0);
    await openSheet();
    const grid = page.getByRole("grid");
    const getTopRow = async () => Number((await getColumnTexts(page, 0))[0]);

    await page.getByRole("img", { name: /2[3-7]% empty/ }).waitFor();
    await grid.evaluate((element) => element.scrollTop = (element.scrollHeight - element.clientHeight) / 2);
    await waitForValue(async () => Math.abs(await getTopRow() - rowCount / 2) < 20, true);
    const middleRow = await getTopRow();
    await grid.hover();
    await page.mouse.wheel(0, 28 * 10);
    await waitForValue(getTopRow, middleRow + 10);

    await grid.evaluate((element) => element.scrollTop = element.scrollHeight);
    await waitForValue(async () => (await getColumnTexts(page, 0)).at(-1), String(rowCount));
    await grid.press("Control+Home");
    await waitForValue(getTopRow, 1);
    await pressKeys(page, "Control+ArrowDown", "ArrowUp");
    await waitForValue(() => page.locator(".cell.active").innerText(), String(rowCount - 1));
    assert.ok(await page.getByRole("row").count() < 40);

    const offsets: number[] = [];
    page.on(
      "request",
      (request) => request.url().endsWith("query_rows") && offsets.push(request.postDataJSON().offset),
    );
    await getButton(page, "odd").click();
    await waitForValue(getTopRow, 3);
    assert.deepEqual(offsets.slice(offsets.indexOf(0)), [0]);
  },
);

testInBrowser("search finds names, misspellings, amounts, dates and parts of ids", async (fixture) => {
  const { page } = fixture;
  await fixture.createSheet(
    { name: "text", ref: "text", account: "integer", amount: "number", paid: "date" },
    [
      { name: "Gaurav Hans", ref: "INV-20931", account: 7744100, amount: -1200.5, paid: "2026-03-25" },
      { name: "Renée Dubois", ref: "INV-88412", account: 5150, amount: 35, paid: "2026-04-03" },
    ],
    { key_column: "name" },
  );
  await fixture.openSheet();
  const cases = [
    ["gourav hans", "Close match", ["Gaurav Hans"]],
    ["renee dubois", "Exact match", ["Renée Dubois"]],
    ["1,200.50", "Found", ["Gaurav Hans"]],
    ["8841", "Found", ["Renée Dubois"]],
    ["4410", "Found", ["Gaurav Hans"]],
    ["2026-04", "Found", ["Renée Dubois"]],
    ["25/03/2026", "Found", ["Gaurav Hans"]],
    ["zzqqxx", "No match", []],
  ] as const;
  for (const [query, status, names] of cases) {
    await page.getByRole("searchbox").fill(query);
    await fixture.waitForDisplayed(0, names);
    await page.getByText(status, { exact: true }).waitFor();
  }
  await getButton(page, "Show all rows").click();
  await fixture.waitForDisplayed(0, ["Gaurav Hans", "Renée Dubois"]);
});

testInBrowser(
  "counts, totals and downloads cover every match of a search",
  async ({ page, createSheet, openSheet }) => {
    const rows = Array.from({ length: 2600 }, (_, index) => ({
      payee: `${index < 2400 ? "Café" : "Garage"} ${index}`,
      amount: index % 2 + 1,
    }));
    await createSheet({ payee: "text", amount: "integer" }, rows, { key_column: "payee" });
    await openSheet({ search: "cafe", filter: '[["amount", "eq", 2]]' });
    await page.getByText("1,200 matching rows").waitFor();
    await waitForValue(() => getField(page, "Total of amount").innerText(), "2400");
    assert.equal((await downloadCsv(page)).length, 1200);
  },
);

testInBrowser(
  "filters, sort and search survive reload and Back",
  async ({ page, createSheet, openSheet, waitForDisplayed }) => {
    await createSheet(INVOICE_COLUMNS, INVOICES);
    await openSheet();
    assert.doesNotMatch(page.url(), /token/);
    await getButton(page, "Details and filter for amount").click();
    await getButton(page, "Descending").click();
    await getButton(page, "Details and filter for paid").click();
    await chooseOption(page, "Condition", "is not");
    await chooseOption(page, "Value", "true");
    await getButton(page, "Add filter").click();
    await waitForDisplayed(2, ["1,200.00", "0.20"]);
    await page.getByRole("searchbox").pressSequentially("birch");
    await waitForDisplayed(2, ["0.20"]);

    await page.reload();
    await waitForDisplayed(2, ["0.20"]);
    await page.goBack();
    await waitForDisplayed(2, ["1,200.00", "0.20"]);
    await page.goBack();
    await waitForDisplayed(2, ["1,200.00", "0.20", "0.10"]);
  },
);

testInBrowser("a selection shows its sum, average and count", async ({ page, createSheet, openSheet }) => {
  await createSheet(INVOICE_COLUMNS, [...INVOICES, ...Array(300).fill({ amount: 0.01 })]);
  await openSheet();
  await waitForValue(() => getField(page, "Total of amount").innerText(), "1,203.30");
  await getCell(page, 1, 2).click();
  await page.keyboard.press("Shift+ArrowDown");
  await page.getByText("Sum 0.30 · Average 0.15 · Count 2").waitFor();
  await page.keyboard.press("Control+Shift+ArrowDown");
  await page.getByText("Sum 1,203.30 · Average 3.9713 · Count 303").waitFor();
});

testInBrowser(
  "groups have subtotals, and a click filters to one",
  async ({ page, createSheet, openSheet, waitForDisplayed }) => {
    await createSheet(INVOICE_COLUMNS, INVOICES);
    await openSheet({ group: "vendor" });
    const getSubtotals = () =>
      getField(page, "Subtotals").locator("tbody :is(th, .numeric)").allTextContents();
    await waitForValue(getSubtotals, ["Acme", "2", "1,200.10", "Birch", "1", "0.20"]);
    await getButton(page, "Group").click();
    await chooseOption(page, "Group by", "due");
    await waitForValue(getSubtotals, ["2026-01", "2", "0.30", "2026-02", "1", "1,200.00"]);
    await page.keyboard.press("Escape");
    await getButton(page, "2026-01").click();
    await waitForDisplayed(1, ["2026-01-15", "2026-01-31"]);
  },
);

testInBrowser("the earlier view steps before an operation, and downloads", async (fixture) => {
  const { page, waitForDisplayed } = fixture;
  await fixture.createSheet({ state: "text" }, [{ state: "new" }]);
  const op = await fixture.updateRow(1, { state: "open" });
  await fixture.updateRow(1, { state: "done" });
  await fixture.openRoute({ view: "activity" });
  await getButton(page, `See the sheet as it stood after operation ${op}`).click();
  await waitForDisplayed(0, ["open"]);
  assert.equal(await page.getByRole("grid").getAttribute("aria-readonly"), "true");
  await page.getByRole("link", { name: "Before this operation" }).click();
  await waitForDisplayed(0, ["new"]);
  assert.deepEqual(await downloadCsv(page), ["new"]);
  await page.getByRole("link", { name: "Back to now" }).click();
  await waitForDisplayed(0, ["done"]);
});

testInBrowser(
  "markup stays text in every view, and nothing loads from elsewhere",
  async ({ page, sheet, createSheet, openSheet }) => {
    const markup = "<script>document.title='run'</script><img src=x onerror=document.title='run'>";
    const columns = { body: { type: "text", label: "<b>Body</b>" } };
    await createSheet(columns, [{ body: markup }, { body: markup }], {
      description: markup,
      actor: "<i>me</i>",
    });
    const urls: string[] = [];
    page.on("request", (request) => urls.push(request.url()));
    await openSheet();
    assert.equal(await getCell(page, 1, 0).textContent(), markup);
    for (const view of ["Activity", "Duplicates"]) {
      await page.getByRole("main").getByRole("link", { name: view }).click();
      await page.getByRole("article").getByText(markup).first().waitFor();
      assert.equal(await page.locator("main :is(script, img, b)").count(), 0);
    }
    assert.equal(await page.title(), `${sheet} · kardex`);
    const { origin } = new URL(page.url());
    assert.deepEqual(urls.filter((url) => url !== `${origin}/` && !url.startsWith(`${origin}/api/`)), []);
  },
);
