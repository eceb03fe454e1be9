/** Errors and warnings are worded for people, without the names of tools and arguments. */
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { chooseOption, dropFile, getButton, getCell, getField, pasteText, testInBrowser } from "./support.ts";

const TOOL_VOCABULARY = /\b_[a-z]+|\w\[\d+\]|[a-z]+_[a-z]+|Step \d|`|undefined|annotate/;

/** Waits for a message that contains `text`, and checks the wording of every displayed message. */
async function expectMessage(page: Page, text: string): Promise<void> {
  const messages = page.locator(".error-message, .warnings, .toast");
  await messages.filter({ hasText: text }).first().waitFor();
  for (const message of await messages.allTextContents()) assert.doesNotMatch(message, TOOL_VOCABULARY);
}

testInBrowser("a filter's warning and errors name the page's controls", async (fixture) => {
  const { page } = fixture;
  await fixture.createSheet({ "Vendor Name": "text", n: "integer" }, [
    { vendor_name: "Acme" },
    { vendor_name: "ACME" },
  ]);
  await fixture.openSheet({ filter: '[["vendor_name", "eq", "Acme"]]' });
  await expectMessage(page, "Vendor Name also holds");
  await fixture.openRoute({ filter: '[["n", "starts_with", "1"]]' });
  await expectMessage(page, "does not suit");
});

testInBrowser("a paste's warning has no step number or tool name", async (fixture) => {
  const { page } = fixture;
  await fixture.createSheet({ name: "text" }, [{ name: "Acme" }], { key_column: "name" });
  await fixture.openSheet();
  await getCell(page, 1, 0).click();
  await pasteText(page, "Acme\nACME");
  await expectMessage(page, "differ only in case");
});

testInBrowser("an import's warnings and errors name the dialog's controls", async (fixture) => {
  const { page } = fixture;
  await fixture.openRoute({ sheet: undefined });
  await dropFile(page, "loads.csv", "load,weight\nA,1.450\nB,2.125\n");
  await expectMessage(page, "“Decimal mark”");
  await chooseOption(page, "Decimal mark", "Comma: 1.200,50");
  await getField(page, "Encoding").fill("klingon");
  await page.keyboard.press("Enter");
  await expectMessage(page, "Encoding");
  await getButton(page, "Cancel").click();
  await dropFile(page, "numbers.csv", "1,2\n3,4\n");
  await expectMessage(page, "“Header rows”");
});

testInBrowser("a typed percentage is read as in an import", async (fixture) => {
  const { page } = fixture;
  await fixture.createSheet({ rate: "number", note: "text" }, [{ rate: 1 }]);
  await fixture.openSheet();
  await getCell(page, 1, 0).click();
  await page.keyboard.type("20%");
  await page.keyboard.press("Tab");
  await page.keyboard.type("20%\n");
  await fixture.waitForStored("note", ["20%"]);
  await fixture.waitForStored("rate", [0.2]);
});
