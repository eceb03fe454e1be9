/** The activity feed, undo, rollback and merging. */
import assert from "node:assert/strict";
import { delayToolCalls, getButton, getField, testInBrowser, waitForValue } from "./support.ts";

const DUPLICATE_PAIRS = ["nut", "Nut", "bolt", "Bolt", "pin", "Pin"].map((item) => ({ item }));

testInBrowser("the feed states each operation's whole effect", async (fixture) => {
  const { page, agent, sheet } = fixture;
  const rows = Array.from({ length: 250 }, (_, index) => ({ id: index, state: "new" }));
  await fixture.createSheet({ id: "integer", state: "text" }, rows, { key_column: "id" });
  await agent.ok("update_rows", {
    sheet,
    where: { state: "new" },
    values: { state: "done" },
    expected_count: 250,
    dry_run: false,
  });
  await agent.ok("import", { sheet, text: "id,state\n1,a\n2,b\n3,c\n900,d\n901,e", on_duplicate: "update" });
  const op = await fixture.updateRow(1, { state: "redo" });
  await fixture.openRoute({ view: "activity" });

  await waitForValue(() => page.locator("article header p").allTextContents(), [
    "agent updated 1 row",
    "agent imported a file: added 2 rows and updated 3 rows",
    "agent updated 250 rows",
    "agent added 250 rows",
    "agent created the sheet",
  ]);
  const operation = page.getByRole("article", { name: `Operation ${op}` });
  assert.deepEqual(await operation.locator("del, ins").allTextContents(), ["done", "redo"]);
  await getButton(page, "247 more changes").click();
  await getButton(page, "197 more changes").waitFor();
  await getButton(page, `Undo operation ${op}`).click();
  await operation.getByText(`undone by ${op + 1}`).waitFor();
});

testInBrowser("an undo of many rows from one row's history must be confirmed", async (fixture) => {
  const { page, agent, sheet } = fixture;
  await fixture.createSheet({ n: "integer" }, Array.from({ length: 500 }, (_, n) => ({ n })));
  await fixture.openSheet({ row: "7" });
  const operation = page.getByRole("article").filter({ hasText: "added 500 rows" });
  const dialog = page.getByRole("dialog");
  await operation.getByRole("button", { name: "Undo" }).dblclick();
  await dialog.getByText("removes 500 added rows").waitFor();
  await getButton(dialog, "Cancel").click();
  assert.equal((await agent.data("count_rows", { sheet })).count, 500);

  await operation.getByRole("button", { name: "Undo" }).click();
  await getButton(dialog, "Undo").click();
  await fixture.waitForStored("n", []);
});

testInBrowser("an agent's write does not move the Undo button under the pointer", async (fixture) => {
  const { page, updateRow } = fixture;
  await fixture.createSheet({ n: "integer" }, [{ n: 1 }, { n: 2 }]);
  const op = await updateRow(1, { n: 10 });
  await fixture.openRoute({ view: "activity" });
  await getButton(page, `Undo operation ${op}`).hover();
  await updateRow(2, { n: 20 });
  await getButton(page, "Show 1 new").waitFor();
  await page.mouse.down();
  await page.mouse.up();
  await fixture.waitForStored("n", [1, 20]);
  await page.mouse.move(0, 0);
  await page.getByRole("article", { name: `Operation ${op + 2}` }).waitFor();
});

testInBrowser("an actor is rolled back after a preview, keeping later work", async (fixture) => {
  const { page, agent, sheet } = fixture;
  await fixture.createSheet({ item: "text", n: "integer" }, [{ item: "bolt", n: 1 }, { item: "nut", n: 2 }], {
    key_column: "item",
  });
  await agent.ok("update_rows", {
    sheet,
    where: { n: { gt: 0 } },
    values: { n: 0 },
    expected_count: 2,
    dry_run: false,
    actor: "rogue",
  });
  await agent.ok("append_rows", { sheet, rows: [{ n: 0 }], actor: "rogue" });
  await fixture.updateRow(2, { n: 22 });
  await fixture.openRoute({ sheet: undefined, view: "activity" });
  await getButton(page, "Roll back an actor").click();
  await getField(page, "Actor").fill("rouge");
  await getButton(page, "rogue").click();
  await page.getByText("removes 1 added row, reverts 1 changed row").waitFor();
  await page.getByText("“nut”, n, which agent changed later").waitFor();
  assert.deepEqual(await agent.column(sheet, "n"), [0, 22, 0]);
  await getButton(page, "Roll back").click();
  await fixture.waitForStored("n", [1, 22]);
});

testInBrowser(
  "duplicates are merged with the marked values",
  async ({ page, agent, sheet, createSheet, openRoute }) => {
    await createSheet({ name: "text", email: "text", city: "text" }, [
      { name: "Acme Ltd", city: "Leeds" },
      { name: "ACME LTD.", email: "ap@acme.example", city: "York" },
      { name: "acme ltd", city: "Porto" },
      { name: "Other" },
    ], { key_column: "name" });
    await openRoute({ view: "duplicates" });
    await page.getByLabel("Leave out row 3").check();
    await getButton(page, "York").click();
    assert.deepEqual(await page.locator("[aria-pressed=true]").allTextContents(), [
      "Acme Ltd",
      "ap@acme.example",
      "York",
    ]);
    await getButton(page, "Merge").click();
    await page.getByRole("article", { name: "Rows 1, 3" }).waitFor();
    assert.deepEqual(await agent.rows(sheet, { limit: 1 }), [
      { _id: 1, _version: 2, name: "Acme Ltd", email: "ap@acme.example", city: "York" },
    ]);
    assert.deepEqual(await agent.column(sheet, "_id"), [1, 3, 4]);
  },
);

testInBrowser(
  "a second click on Merge does not merge the next cluster",
  async ({ page, agent, sheet, createSheet, openRoute }) => {
    await createSheet({ item: "text" }, DUPLICATE_PAIRS, { key_column: "item" });
    await openRoute({ view: "duplicates" });
    await getButton(page, "Merge").first().click();
    await page.getByText("2 clusters").waitFor();
    for (const clickCount of [2, 1]) {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
    }
    await getButton(page, "Merge").last().click();
    await page.getByText("1 cluster", { exact: true }).waitFor();
    assert.equal((await agent.rows(sheet)).length, 4);
  },
);

testInBrowser("rows that have changed since they were shown are not merged", async (fixture) => {
  const { page } = fixture;
  await fixture.createSheet({ item: "text", qty: "integer" }, DUPLICATE_PAIRS.slice(0, 2), {
    key_column: "item",
  });
  await fixture.openRoute({ view: "duplicates" });
  await getButton(page, "Merge").waitFor();
  await delayToolCalls(page, "kardex_find_duplicates", async () => {
    await fixture.updateRow(2, { qty: 7 });
    await getButton(page, "Merge").click();
    await page.getByText("“Nut” has changed").waitFor();
  });
  await fixture.waitForStored("qty", [null, 7]);
});

testInBrowser("an undo's confirmation shows column labels and formatted amounts", async (fixture) => {
  const { page, agent, sheet } = fixture;
  const net = { type: "number", scale: 2, currency: "GBP", label: "Net amount" };
  await fixture.createSheet({ net }, [{ net: 1 }, { net: 2 }]);
  const rows = [{ _id: 1, net: 10 }, { _id: 2, net: 20 }];
  const { op } = await agent.data("update_rows", { sheet, rows, expected_count: 2, dry_run: false });
  await fixture.openRoute({ view: "activity" });
  await getButton(page, `Undo operation ${op}`).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByText("£20.00").waitFor();
  assert.deepEqual(await dialog.locator("dt").allTextContents(), ["Net amount", "Net amount"]);
});

testInBrowser("the activity and an undo's preview name rows by key and columns by label", async (fixture) => {
  const { page, agent } = fixture;
  const sheet = "Spare Parts";
  const rows = ["bolt", "nut", "pin"].map((part) => ({ Part: part, "Unit Price": 1 }));
  await agent.createSheet(sheet, { Part: "text", "Unit Price": { type: "number", scale: 2 } }, rows, {
    key_column: "Part",
  });
  const write = { sheet, dry_run: false, expected_count: 2 };
  const { op } = await agent.data("update_rows", {
    ...write,
    where: { _id: [1, 2] },
    values: { unit_price: 2 },
  });
  await agent.ok("delete_rows", { ...write, where: { _id: 2 }, expected_count: 1 });
  await fixture.openRoute({ sheet: undefined, view: "activity" });
  const getOperation = (op: number) => page.getByRole("article", { name: `Operation ${op}` });
  await getOperation(op).getByRole("link", { name: sheet }).waitFor();
  assert.deepEqual((await getOperation(op).locator(".change").allTextContents()).sort(), [
    "“bolt”Unit Price1.00→2.00",
    "“nut”Unit Price1.00→2.00",
  ]);
  await getOperation(op - 1).getByText("“bolt” to “pin”").waitFor();
  await getOperation(op + 1).getByRole("link", { name: "“nut”" }).waitFor();

  await getButton(page, `Undo operation ${op + 1}`).click();
  await getOperation(op + 1).getByText("undone by").waitFor();
  await getButton(page, `Undo operation ${op}`).click();
  await page.getByRole("dialog").getByRole("link", { name: "“bolt”" }).waitFor();
  await page.getByRole("dialog").getByText(`In ${sheet}, this reverts 2 changed rows`).waitFor();
  await getButton(page, "Cancel").click();

  await agent.ok("update_rows", {
    ...write,
    where: { _id: 1 },
    values: { unit_price: 3 },
    expected_count: 1,
  });
  await getButton(page, `Undo operation ${op}`).click();
  await page.getByText(`“bolt”, Unit Price: operation ${op} cannot be undone`).waitFor();
});
