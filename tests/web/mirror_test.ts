import assert from "node:assert/strict";
import { TestEnvironment } from "../../evals/harness/environment.ts";
import { startGoogle } from "../mirror/harness.ts";
import { getButton, getField, startOpenCommand, testInBrowser, waitForValue } from "./support.ts";

/** A database with a mirrored sheet of two rows, and a fake of Google. */
async function createMirroredStock() {
  const environment = await TestEnvironment.create();
  const { env, spreadsheet } = await startGoogle(environment);
  const agent = await environment.connectClient();
  await agent.createSheet("stock", { item: "text", qty: "integer" }, [
    { item: "bolt", qty: 1 },
    { item: "nut", qty: 2 },
  ]);
  await agent.ok("annotate", { sheet: "stock", mirror: true });
  await environment.run(["sync"], { env });
  return {
    agent,
    tab: spreadsheet.tab("stock"),
    /** Synchronizes once more, and returns the link to the Mirror view. */
    async syncAndServe() {
      await environment.run(["sync"], { env });
      return `${await startOpenCommand(environment, [], { env })}&view=mirror`;
    },
    [Symbol.asyncDispose]: () => environment[Symbol.asyncDispose](),
  };
}

testInBrowser("conflicts are resolved either way, and a double click resolves one", async ({ page }) => {
  await using mirror = await createMirroredStock();
  for (const id of [1, 2]) {
    mirror.tab.edit(id, { qty: 100 + id });
    await mirror.agent.ok("update_row", {
      sheet: "stock",
      id,
      values: { qty: 200 + id },
      expected_version: 1,
    });
  }
  await page.goto(await mirror.syncAndServe());
  const getConflict = (id: number) => page.getByRole("article", { name: `row ${id}` });
  await waitForValue(() => getConflict(1).locator(".side p").allTextContents(), ["1", "201", "101"]);
  await getButton(getConflict(1), "Keep this: In the spreadsheet").click();
  await page.getByRole("link", { name: "Mirror 1" }).waitFor();
  await getConflict(1).waitFor({ state: "detached" });
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await getButton(getConflict(2), "Keep this: In kardex").click();
  await page.getByText("No conflicts").waitFor();
  assert.deepEqual(await mirror.agent.column("stock", "qty"), [101, 202]);
});

testInBrowser("a new spreadsheet row with an invalid cell is corrected", async ({ page }) => {
  await using mirror = await createMirroredStock();
  mirror.tab.addRow({ item: "pin", qty: "a few" });
  await page.goto(await mirror.syncAndServe());
  await getField(page.getByRole("article"), "qty").fill("3");
  await getButton(page, "Save the corrected row").click();
  await page.getByText("No conflicts").waitFor();
  assert.deepEqual((await mirror.agent.rows("stock"))[2], { _id: 3, _version: 1, item: "pin", qty: 3 });
});

testInBrowser("a value whose column was dropped can only be dismissed", async ({ page }) => {
  await using mirror = await createMirroredStock();
  mirror.tab.edit(1, { qty: 99 });
  await mirror.agent.ok("drop", { sheet: "stock", column: "qty", dry_run: false });
  await page.goto(await mirror.syncAndServe());
  const conflict = page.getByRole("article");
  await conflict.getByText("99").waitFor();
  assert.deepEqual(await conflict.getByRole("button").allTextContents(), ["Dismiss"]);
  await getButton(conflict, "Dismiss").click();
  await page.getByText("No conflicts").waitFor();
});

testInBrowser("a tab's problem is displayed once, without system columns", async ({ page }) => {
  await using mirror = await createMirroredStock();
  const values = { item: "x".repeat(60_000) };
  await mirror.agent.ok("update_row", { sheet: "stock", id: 1, values, expected_version: 1 });
  await page.goto(await mirror.syncAndServe());
  await waitForValue(() => page.locator(".error-message, .warnings li").allTextContents(), [
    "stock has cells that are too long for Google Sheets, which shows only their start.",
  ]);
});
