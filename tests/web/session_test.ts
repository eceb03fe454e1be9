/** Signing in and out. */
import assert from "node:assert/strict";
import { createTestToken, TestServer } from "../../evals/harness/http_server.ts";
import { getButton, getCell, testInBrowser } from "./support.ts";

testInBrowser(
  "a token's role and scope apply until it is revoked",
  async ({ page, agent, sheet, environment, createSheet }) => {
    await createSheet({ a: "text" }, [{ a: "seen" }]);
    await agent.createSheet("private", { a: "text" }, [{ a: "unseen" }]);
    const token = await createTestToken(environment, "auditor", "--role", "read", "--sheets", sheet);
    await page.setViewportSize({ width: 380, height: 640 });
    await page.goto((await TestServer.start(environment)).resolveUrl("/").href);
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");

    await page.getByText("1 sheet, 1 row").waitFor();
    await getButton(page, "Sheets").click();
    await page.getByRole("navigation", { name: "Sheets" }).getByRole("link", { name: sheet }).click();
    await getCell(page, 1, 0).dblclick();
    assert.equal(await page.getByRole("dialog").or(getButton(page, "Add row")).count(), 0);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);

    await environment.run(["token", "revoke", "auditor"]);
    assert.match(await page.locator("form").getByRole("alert").innerText(), /revoked/);
    assert.equal(await page.getByText("seen").count(), 0);
  },
);

testInBrowser(
  "Sign out leaves no toast, sheet name or undo history",
  async ({ page, sheet, createSheet, openSheet, openRoute }) => {
    await createSheet({ a: { type: "text", required: true } }, [{ a: "value" }]);
    await openSheet();
    await getCell(page, 1, 0).click();
    await page.keyboard.press("Delete");
    await page.getByRole("alert").waitFor();
    await getButton(page, "Sign out").click();
    await page.getByLabel("Token").waitFor();
    assert.ok(!`${page.url()} ${await page.title()}`.includes(sheet));

    await openRoute({ sheet: undefined });
    await page.getByRole("heading", { name: "Sheets", level: 1 }).waitFor();
    assert.equal(await page.locator(".toast").count(), 0);
  },
);
