import assert from "node:assert/strict";
import { getButton, getCell, pasteText, pressKeys, testInBrowser, waitForValue } from "./support.ts";

const PAYMENT_COLUMNS = { payee: "text", paid: "date", amount: { type: "number", scale: 2 } };

testInBrowser("cells are copied, pasted and cut", async ({ page, createSheet, openSheet, waitForStored }) => {
  const rows = [
    { item: "bolt", qty: 1 },
    { item: "nut", qty: 2 },
    { item: "=1+1", qty: -4 },
    { item: "pin" },
  ];
  await createSheet({ item: "text", qty: "integer" }, rows);
  await openSheet();
  await getCell(page, 3, 0).click();
  await pressKeys(page, "Shift+ArrowDown", "Shift+ArrowRight", "Control+x");
  await waitForStored("item", ["bolt", "nut", null, null]);
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "'=1+1\t-4\npin\t");
  await pressKeys(page, "Control+Home", "Control+v");
  await waitForStored("item", ["=1+1", "pin", null, null]);
  await waitForStored("qty", [-4, null, null, null]);
});

testInBrowser("empty cells at the end of a copy are pasted too", async (fixture) => {
  const { page } = fixture;
  await fixture.createSheet({ source: "text", target: "text" }, [
    { source: "a", target: "x" },
    { target: "y" },
  ]);
  await fixture.openSheet();
  await getCell(page, 1, 0).click();
  await pressKeys(page, "Shift+ArrowDown", "Control+c", "ArrowRight", "Control+v");
  await fixture.waitForDisplayed(1, ["a", ""]);
  await pressKeys(page, "ArrowDown", "Control+c", "ArrowUp", "Control+v");
  await fixture.waitForStored("target", [null, null]);
});

testInBrowser("a paste past the end is one operation, read as an import would", async (fixture) => {
  const { page, agent, sheet, waitForStored } = fixture;
  await fixture.createSheet(PAYMENT_COLUMNS, [{ payee: "first" }, { payee: "second" }]);
  await fixture.openSheet();
  await getCell(page, 2, 0).click();
  await pasteText(page, "Acme\t03/04/2026\t1.200\nBirch\t25/04/2026\t(35,50)\n\t\t\nCedar\t\t7,25\n");
  await waitForStored("paid", [null, "2026-04-03", "2026-04-25", null]);
  await waitForStored("amount", [null, 1200, -35.5, 7.25]);
  const [{ sheets }] = await agent.data("history", { sheet, summary: true, limit: 1 });
  assert.deepEqual([sheets[0].added, sheets[0].updated], [2, 1]);

  await page.getByText("Pasted 3 cells and 2 new rows.").waitFor();
  await page.keyboard.press("Control+z");
  await page.getByText("removes 2 added rows, reverts 1 changed row").waitFor();
  await getButton(page.getByRole("dialog"), "Undo").click();
  await waitForStored("payee", ["first", "second"]);
});

testInBrowser(
  "a paste into an empty sheet skips its header, and asks about ambiguous dates",
  async (fixture) => {
    const { page, agent, sheet } = fixture;
    await fixture.createSheet(PAYMENT_COLUMNS);
    await fixture.openRoute();
    await page.getByText("No rows", { exact: true }).waitFor();
    await pasteText(page, "Payee\tPaid\tAmount\nAcme\t03/04/2026\t$12.50");
    await getButton(page, "Month first").click();
    await waitForValue(() => agent.rows(sheet), [{
      _id: 1,
      _version: 1,
      payee: "Acme",
      paid: "2026-03-04",
      amount: 12.5,
    }]);
  },
);

testInBrowser("a paste with an invalid cell writes nothing, and names its row", async (fixture) => {
  const { page, agent, sheet } = fixture;
  await fixture.createSheet(PAYMENT_COLUMNS, [{ payee: "first" }], { key_column: "payee" });
  await fixture.openSheet();
  await page.getByText("Type or paste here").click({ position: { x: 20, y: 10 } });
  await pasteText(page, "Acme\t2026-01-01\t5\nBirch\t2026-01-02\tlots");
  assert.match(await page.getByRole("alert").innerText(), /^“Birch”, amount: “lots” is not a number/);
  assert.deepEqual(await agent.column(sheet, "payee"), ["first"]);
});

testInBrowser("a paste asks for the decimal mark only if its numbers do not show it", async (fixture) => {
  const { page, waitForStored } = fixture;
  await fixture.createSheet({ amount: "number" }, [{ amount: 1 }, { amount: 2 }]);
  await fixture.openSheet();
  for (
    const [text, answer, expected] of [
      ["1.450\n2.125", "1450", [1450, 2125]],
      ["1,450\n2,125", "1.45", [1.45, 2.125]],
      ["1.450\n2,50", undefined, [1450, 2.5]],
    ] as const
  ) {
    await getCell(page, 1, 0).click();
    await pasteText(page, text);
    if (answer) await getButton(page.getByRole("dialog"), answer).click();
    await waitForStored("amount", [...expected]);
    await fixture.waitForDisplayed(0, expected.map((amount) => amount.toLocaleString("en-US")));
  }
});
