/** The editors of each type, collisions, and adding and deleting rows. */
import assert from "node:assert/strict";
import { getButton, getCell, getField, pressKeys, testInBrowser, waitForValue } from "./support.ts";

const STOCK_COLUMNS = { item: "text", qty: "integer", note: "text" };
const STOCK_ROWS = [{ item: "bolt", qty: 10 }, { item: "nut", qty: 20 }, { item: "washer", qty: 30 }];

testInBrowser(
  "each type is edited with its own control",
  async ({ page, agent, sheet, createSheet, openSheet }) => {
    await createSheet({
      name: "text",
      price: { type: "number", scale: 2 },
      done: "boolean",
      due: "date",
      seen: "datetime",
      stage: { type: "select", options: ["open", "closed"] },
      extra: "json",
    }, [{ name: "first", due: "2026-01-02" }]);
    await openSheet();
    const { keyboard } = page;

    await getCell(page, 1, 1).click();
    await keyboard.type("$1,200.50");
    await pressKeys(page, "Tab", "Space");
    await getCell(page, 1, 3).dblclick();
    await getField(page.getByRole("dialog"), "due").fill("2026-09-30");
    await keyboard.press("Enter");
    await getCell(page, 1, 4).dblclick();
    await getField(page.getByRole("dialog"), "seen").fill("2026-09-30T14:05:09");
    await keyboard.press("Enter");
    await getCell(page, 1, 5).dblclick();
    await page.getByRole("option", { name: "closed" }).click();
    await getCell(page, 1, 6).click();
    await keyboard.type('{"a": [1]}\n');
    await getCell(page, 1, 0).click();
    await keyboard.type("discarded");
    await pressKeys(page, "Escape", "F2");
    await keyboard.type(" one");
    await page.getByRole("searchbox").click();

    await waitForValue(() => agent.rows(sheet), [{
      _id: 1,
      _version: 8,
      name: "first one",
      price: 1200.5,
      done: true,
      due: "2026-09-30",
      seen: "2026-09-30T14:05:09.000Z",
      stage: "closed",
      extra: { a: [1] },
    }]);
    assert.equal(await getCell(page, 1, 1).innerText(), "1,200.50");
    assert.equal((await agent.data("history", { limit: 1 }))[0].actor, "tester");
  },
);

testInBrowser(
  "lists, addresses, links and durations are edited",
  async ({ page, agent, sheet, createSheet, openSheet }) => {
    const tags = { type: "multi_select", options: ["vip", "late", "new"] };
    await createSheet({ tags, email: "email", site: "url", time: "duration" }, [{ tags: ["late"] }]);
    await openSheet();
    await getCell(page, 1, 0).dblclick();
    await getField(page, "vip").check();
    await getField(page, "new").check();
    await getField(page, "late").uncheck();
    await page.keyboard.press("Enter");
    await getCell(page, 1, 1).click();
    for (const text of ["ann@example.com", "https://example.com/a", "2h 30m"]) {
      await page.keyboard.type(text);
      await page.keyboard.press("Tab");
    }
    await waitForValue(() => agent.rows(sheet), [
      {
        _id: 1,
        _version: 5,
        tags: ["vip", "new"],
        email: "ann@example.com",
        site: "https://example.com/a",
        time: "2:30:00",
      },
    ]);
    await waitForValue(() => getField(page, "Total of time").innerText(), "2:30:00");
  },
);

testInBrowser(
  "a reference is picked from the rows of its sheet",
  async ({ page, agent, createSheet, openSheet, waitForStored }) => {
    const vendors = [{ code: "V1", name: "Halcyon Coffee" }, { code: "V2", name: "Birchwood Hardware" }];
    await agent.createSheet("vendors", { code: "text", name: "text" }, vendors, {
      key_column: "code",
      unique_key: true,
    });
    await createSheet({ vendor: { references: "vendors" }, n: "integer" }, [{ n: 1 }, { n: 2 }]);
    await openSheet();
    await getCell(page, 1, 0).click();
    await page.keyboard.type("birch");
    await waitForValue(() => page.getByRole("option").allInnerTexts(), ["V2 Birchwood Hardware"]);
    await page.getByRole("option").click();
    await getCell(page, 2, 0).dblclick();
    await page.getByRole("option", { name: "V1" }).waitFor();
    await pressKeys(page, "ArrowDown", "Enter");
    await waitForStored("vendor", ["V2", "V1"]);
  },
);

testInBrowser(
  "Tab in a date control saves only after its last part",
  async ({ page, agent, sheet, createSheet, openSheet, waitForStored }) => {
    await createSheet({ due: "date", note: "text" }, [{ due: "2026-01-02" }]);
    await openSheet();
    await getCell(page, 1, 0).dblclick();
    await pressKeys(page, "ArrowUp", "Tab", "ArrowUp");
    assert.equal(await getField(page.getByRole("dialog"), "due").inputValue(), "2026-02-03");
    while (await page.getByRole("dialog").count() > 0) await page.keyboard.press("Tab");
    await page.keyboard.type("next\n");
    await waitForStored("note", ["next"]);
    assert.deepEqual(await agent.rows(sheet), [{ _id: 1, _version: 3, due: "2026-02-03", note: "next" }]);
  },
);

testInBrowser("an incomplete date is not saved", async ({ page, agent, sheet, createSheet, openSheet }) => {
  await createSheet({ due: "date" }, [{ due: "2026-01-02" }]);
  await openSheet();
  for (const keys of [["Backspace"], ["Tab", "Tab", "2", "7"]]) {
    await getCell(page, 1, 0).dblclick();
    await pressKeys(page, ...keys, "Enter");
    await page.getByText("The date is incomplete.").waitFor();
    await page.keyboard.press("Escape");
  }
  assert.deepEqual(await agent.column(sheet, "_version"), [1]);
});

testInBrowser("an edit that collides with an agent's shows the agent's value", async (fixture) => {
  const { page, agent, sheet, updateRow, waitForDisplayed } = fixture;
  await fixture.createSheet(STOCK_COLUMNS, STOCK_ROWS);
  await fixture.openSheet();
  const collide = async (typed: string, agentValues: object) => {
    await getCell(page, 1, 1).click();
    await page.keyboard.type(typed);
    await updateRow(1, agentValues);
    await page.keyboard.press("Enter");
  };

  await collide("11", { qty: 77 });
  assert.match(await page.getByRole("alert").innerText(), /agent wrote[^]*77/);
  await getButton(page, "Keep theirs").click();
  await waitForDisplayed(1, ["77", "20", "30"]);

  await collide("12", { qty: 88 });
  await getButton(page, "Use mine").click();
  await waitForDisplayed(1, ["12", "20", "30"]);

  await collide("13", { note: "recounted" });
  await waitForValue(() => agent.rows(sheet, { limit: 1 }), [{
    _id: 1,
    _version: 6,
    item: "bolt",
    qty: 13,
    note: "recounted",
  }]);
});

testInBrowser("a cell over the response limit is edited and copied whole", async (fixture) => {
  const { page, agent, sheet } = fixture;
  const longText = "0123456789".repeat(6000);
  const titles = ["a", "b", "c"];
  await fixture.createSheet(
    { title: "text", body: "text" },
    titles.map((title) => ({ title, body: longText })),
  );
  await fixture.openSheet();
  await fixture.waitForDisplayed(0, titles);

  await getCell(page, 2, 1).click();
  await page.keyboard.press("Control+c");
  await page.getByText("Copied 1 row.").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), longText);

  await page.keyboard.press("Enter");
  await page.getByRole("textbox", { name: "body" }).waitFor();
  await fixture.updateRow(2, { title: "renamed" });
  await page.keyboard.type("!\n");
  const sql = `SELECT length(body), substr(body, 59999) FROM ${sheet} WHERE _id = 2`;
  await waitForValue(async () => (await agent.data("run_sql", { sql })).rows, [[60_001, "89!"]]);
});

testInBrowser(
  "the last column of a row wider than a response is edited",
  async ({ page, agent, sheet, createSheet, openSheet }) => {
    const names = Array.from(
      { length: 500 },
      (_, index) => `a_column_with_a_name_that_is_rather_long_${index}`,
    );
    await createSheet(Object.fromEntries(names.map((name) => [name, "text"])), [{ [names[499]]: "far" }]);
    await openSheet();
    await page.getByRole("grid").press("End");
    assert.equal(await getCell(page, 1, 499).innerText(), "far");
    await page.keyboard.press("Enter");
    await page.getByRole("textbox").waitFor();
    await page.keyboard.type("ther\n");
    await waitForValue(() => agent.column(sheet, names[499], { columns: [names[499]] }), ["farther"]);
  },
);

testInBrowser(
  "the Add row dialog marks the invalid field",
  async ({ page, createSheet, openSheet, waitForStored }) => {
    await createSheet(STOCK_COLUMNS, STOCK_ROWS);
    await openSheet();
    await getButton(page, "Add row").click();
    const dialog = page.getByRole("dialog");
    await getField(dialog, "item").fill("pin");
    await getField(dialog, "qty").fill("1.5");
    await getButton(dialog, "Add").click();
    assert.match(await dialog.getByRole("alert").innerText(), /^“1.5” is not/);
    assert.equal(await getField(dialog, "qty").getAttribute("aria-invalid"), "true");
    await getField(dialog, "qty").fill("-4");
    await page.keyboard.press("Enter");
    await page.getByRole("complementary", { name: "Row 4" }).getByText("added 1 row").waitFor();
    await waitForStored("qty", [10, 20, 30, -4]);
  },
);

testInBrowser(
  "errors name the row by its key, and no tool argument",
  async ({ page, createSheet, openSheet }) => {
    const columns = { item: "text", qty: { type: "integer", required: true, label: "Quantity" } };
    await createSheet(columns, STOCK_ROWS, { key_column: "item", unique_key: true });
    await openSheet();
    await getCell(page, 2, 1).click();
    await page.keyboard.press("Delete");
    assert.equal(await page.getByRole("alert").innerText(), "“nut”, Quantity: a value is required.");
    await getButton(page, "Dismiss").click();

    await getButton(page, "Add row").click();
    const dialog = page.getByRole("dialog");
    await getField(dialog, "item").fill("bolt");
    await getField(dialog, "Quantity").fill("1");
    await page.keyboard.press("Enter");
    assert.match(await dialog.getByRole("alert").innerText(), /another row already has this key/i);
  },
);

testInBrowser(
  "Delete targets the row in the panel",
  async ({ page, createSheet, openSheet, waitForStored }) => {
    await createSheet(STOCK_COLUMNS, STOCK_ROWS);
    const deleteRow = async () => {
      await getButton(page, "Delete the selected rows").click();
      await getButton(page.getByRole("dialog", { name: "Delete 1 row?" }), "Delete").click();
    };
    await openSheet({ row: "3", filter: '[["qty", "lt", 30]]' });
    await page.getByRole("complementary", { name: "Row 3" }).getByText("washer").first().waitFor();
    assert.equal(await page.locator(".cell.active").count(), 0);
    await deleteRow();
    await waitForStored("item", ["bolt", "nut"]);

    await getCell(page, 1, 0).click();
    await page.keyboard.press("ArrowDown");
    await page.getByRole("complementary", { name: "Row 2" }).waitFor();
    await deleteRow();
    await waitForStored("item", ["bolt"]);
  },
);

testInBrowser("a row that has changed since it was shown is not deleted", async (fixture) => {
  const { page, waitForStored } = fixture;
  await fixture.createSheet(STOCK_COLUMNS, STOCK_ROWS, { key_column: "item" });
  await fixture.openSheet();
  await getCell(page, 2, 0).click();
  await getButton(page, "Delete the selected rows").click();
  const dialog = page.getByRole("dialog");
  await dialog.waitFor();
  await fixture.updateRow(2, { qty: 7 });
  await getButton(dialog, "Delete").click();
  await dialog.getByText("“nut” has changed").waitFor();
  await waitForStored("qty", [10, 7, 30]);
});

testInBrowser("an agent's writes are highlighted, and the selection follows its row", async (fixture) => {
  const { page, agent, sheet } = fixture;
  await fixture.createSheet(STOCK_COLUMNS, STOCK_ROWS);
  await fixture.openSheet({ sort: "+qty" });
  await getCell(page, 2, 2).click();

  await fixture.updateRow(3, { note: "live" });
  assert.deepEqual(await page.locator(".cell.changed").first().innerText(), "live");
  await agent.ok("append_rows", { sheet, rows: [{ item: "pin", qty: 1 }] });
  await page.locator(".cell.changed", { hasText: "pin" }).waitFor();
  await page.keyboard.type("mine\n");
  await fixture.waitForStored("note", [null, "mine", "live", null]);

  await agent.ok("add_column", { sheet, column: { name: "bin" } });
  await page.getByRole("columnheader", { name: "bin" }).waitFor();
  await agent.ok("drop", { sheet, dry_run: false });
  await page.getByText("This could not be shown").waitFor();
});

testInBrowser("a renamed sheet keeps updating, and keeps its open editor", async (fixture) => {
  const { page, agent, sheet } = fixture;
  await fixture.createSheet(STOCK_COLUMNS, STOCK_ROWS);
  await fixture.openSheet();
  await getCell(page, 1, 2).click();
  await page.keyboard.type("typed ");
  await agent.ok("annotate", { sheet, name: "Renamed stock" });
  await page.getByRole("heading", { name: "Renamed stock" }).waitFor();
  await agent.ok("append_rows", { sheet: "renamed_stock", rows: [{ item: "pin" }] });
  await page.keyboard.type("across\n");
  await fixture.waitForDisplayed(2, ["typed across", "", "", ""]);
  assert.match(page.url(), /sheet=renamed_stock/);
});

testInBrowser(
  "an unsaved edit is announced on leaving the sheet, and restored on return",
  async (fixture) => {
    const { page } = fixture;
    await fixture.createSheet(STOCK_COLUMNS, STOCK_ROWS);
    await fixture.openRoute({ sheet: undefined });
    await page.getByRole("navigation").getByRole("link", { name: `${fixture.sheet} ` }).click();
    await getCell(page, 2, 2).click();
    await page.keyboard.type("half a thought");
    await page.goBack();
    await page.getByText("“half a thought” is not saved").waitFor();
    await page.goForward();
    await getField(page.getByRole("dialog"), "note").press("Enter");
    await fixture.waitForStored("note", [null, "half a thought", null]);
  },
);

testInBrowser(
  "a reload asks for confirmation while a draft is unsaved",
  async ({ page, createSheet, openSheet }) => {
    await createSheet(STOCK_COLUMNS, STOCK_ROWS);
    await openSheet();
    await getCell(page, 1, 2).click();
    await page.keyboard.type("draft");
    const prompted = page.waitForEvent("dialog");
    await page.evaluate(() => void setTimeout(() => location.reload()));
    const prompt = await prompted;
    assert.equal(prompt.type(), "beforeunload");
    await prompt.dismiss();
    assert.equal(await getField(page.getByRole("dialog"), "note").inputValue(), "draft");
  },
);
