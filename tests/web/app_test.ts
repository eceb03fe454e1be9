/** The MCP App, in a host that forwards its calls to a real server. */
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { buildBrowserScript } from "../../.scripts/bundle_page.ts";
import type { Json } from "../../evals/harness/client.ts";
import { type PageFixture, testInBrowser, waitForValue } from "./support.ts";

const PEOPLE = Array.from({ length: 300 }, (_, index) => ({ name: `<b>${index + 1}</b>`, score: index + 1 }));

let hostScript: Promise<string> | undefined;

async function startHost({ page, agent }: PageFixture) {
  const tools = (await agent.client.listTools()).tools.filter(({ _meta }) => _meta?.ui) as Json[];
  assert.deepEqual(tools.map(({ name }) => name), ["kardex_query_rows", "kardex_run_sql"]);
  const [resource] = (await agent.client.readResource({ uri: tools[0]._meta.ui.resourceUri }))
    .contents as Json[];
  assert.equal(resource.mimeType, "text/html;profile=mcp-app");

  await page.exposeFunction("callServer", (params: Json) => agent.client.callTool(params));
  hostScript ??= buildBrowserScript(fileURLToPath(new URL("host.ts", import.meta.url)));
  await page.addScriptTag({ content: await hostScript, type: "module" });
  await page.waitForFunction("globalThis.showApp");
  const app = page.frameLocator("iframe");
  return {
    app,
    showResult: (name: string, args: object) =>
      page.evaluate((given) => (globalThis as Json).showApp(...given), [resource.text, {
        name,
        arguments: args,
      }]),
    async getFirstRow() {
      const cells = app.locator('[aria-rowindex="2"] [role=gridcell]');
      // Unlike allTextContents, waitFor survives the frame's navigation to its document.
      await cells.first().waitFor();
      return await cells.allTextContents();
    },
  };
}

testInBrowser("the MCP App shows a row list, and reads the rest through the host", async (fixture) => {
  const { sheet } = fixture;
  await fixture.createSheet({ name: "text", score: "integer" }, PEOPLE);
  const { app, showResult, getFirstRow } = await startHost(fixture);

  await showResult("kardex_query_rows", { sheet, where: { score: { gt: 100 } }, limit: 20 });
  await app.getByText(`${sheet} · 20 of 200 rows`).waitFor();
  assert.deepEqual(await getFirstRow(), ["<b>101</b>", "101"]);
  assert.equal(await app.locator("html").evaluate((root) => root.style.colorScheme), "dark");
  await app.getByRole("button", { name: "Show all" }).click();
  await app.getByText(`${sheet} · 200 rows`).waitFor();
  await app.getByRole("grid").press("Control+End");
  await waitForValue(() => app.locator(".cell.active").innerText(), "300");
  await app.getByRole("button", { name: "score" }).click();
  await app.getByRole("button", { name: "score" }).click();
  await waitForValue(getFirstRow, ["<b>300</b>", "300"]);

  await showResult("kardex_run_sql", { sql: `SELECT min(score) AS n, max(score) AS n FROM ${sheet}` });
  await waitForValue(getFirstRow, ["1", "300"]);
  await showResult("kardex_query_rows", { sheet: "absent" });
  assert.match(await app.getByRole("alert").innerText(), /sheet does not exist/);
});

testInBrowser("the MCP App draws a view's chart", async (fixture) => {
  const { agent, sheet } = fixture;
  await fixture.createSheet({ month: "text", vendor: "text", amount: "integer" }, [
    { month: "2026-01", vendor: "Acme", amount: 1 },
    { month: "2026-01", vendor: "Birch", amount: 2 },
  ]);
  await agent.ok("save_view", {
    name: "spend",
    sql: `SELECT month, vendor, amount FROM ${sheet}`,
    pivot: { rows: ["month"], column: "vendor", value: "amount" },
    chart: { type: "line", x: "month", y: "amount" },
  });
  const { app, showResult, getFirstRow } = await startHost(fixture);
  await showResult("kardex_query_rows", { sheet: "spend" });
  await waitForValue(getFirstRow, ["2026-01", "1", "2"]);
  assert.equal(
    await app.locator("canvas[width]").getAttribute("aria-label"),
    "A line chart of Acme, Birch by month",
  );
});
