/** Browser tests: `kardex open` in one process, an agent in another, and a new browser context for each test. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Browser, Locator, Page } from "playwright-core";
import { bundlePage } from "../../.scripts/bundle_page.ts";
import { CHROMIUM, launchChromium, readLink } from "../../evals/harness/browser.ts";
import type { Json, TestClient } from "../../evals/harness/client.ts";
import { type RunOptions, TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";

const TIMEOUT_MS = 20_000;

interface Server {
  environment: TestEnvironment;
  agent: TestClient;
  link: string;
}

// Each test file runs in its own isolate, so these are shared by the tests of one file.
let bundle: Promise<void> | undefined;
let browser: Promise<Browser> | undefined;
let sharedServer: Promise<Server> | undefined;
let sheetCount = 0;

Deno.test.afterAll(async () => {
  await (await browser)?.close();
  await (await sharedServer)?.environment[Symbol.asyncDispose]();
});

/** One test's browser tab, and a sheet name that no other test uses. */
export class PageFixture {
  readonly sheet = `sheet_${++sheetCount}`;
  readonly agent: TestClient;
  readonly environment: TestEnvironment;

  constructor(readonly page: Page, private readonly server: Server) {
    ({ agent: this.agent, environment: this.environment } = server);
  }

  createSheet = (columns: Json, rows?: Json[], settings?: Json): Promise<void> =>
    this.agent.createSheet(this.sheet, columns, rows, settings);

  /** Opens the page at `route`, which by default is the test's sheet. */
  openRoute = async (route: Json = {}): Promise<void> => {
    const parameters = Object.entries({ sheet: this.sheet, ...route }).filter(([, value]) =>
      value !== undefined
    );
    await this.page.goto(`${this.server.link}&${new URLSearchParams(parameters as string[][])}`);
  };

  /** Opens the test's sheet, and waits for its first rows. */
  openSheet = async (route?: Json): Promise<void> => {
    await this.openRoute(route);
    await this.page.getByRole("rowheader", { name: /^Row \d/ }).first().waitFor();
  };

  /** Updates a row of the test's sheet as the agent, and returns the operation's number. */
  updateRow = async (id: number, values: Json): Promise<number> => {
    const args = { sheet: this.sheet, rows: [{ _id: id, ...values }], expected_count: 1, dry_run: false };
    return (await this.agent.data("update_rows", args)).op;
  };

  /** Waits until the stored values of `column` are `expected`. */
  waitForStored = (column: string, expected: unknown[]): Promise<void> =>
    waitForValue(() => this.agent.column(this.sheet, column), expected);

  /** Waits until the grid's column at `columnIndex` displays `expected`. */
  waitForDisplayed = (columnIndex: number, expected: readonly string[]): Promise<void> =>
    waitForValue(() => getColumnTexts(this.page, columnIndex), expected);
}

/** A bundle includes the page. To run from source, it must be built first. */
async function ensurePageIsBuilt(): Promise<void> {
  if (!Deno.env.has("KARDEX_TEST_MAIN") && !Deno.env.has("KARDEX_TEST_COMMAND")) {
    await (bundle ??= bundlePage());
  }
}

/** A test of the page's routes, without a browser. */
export function testWithPageBuilt(name: string, body: (environment: TestEnvironment) => Promise<void>): void {
  testWithEnvironment(name, async (environment) => {
    await ensurePageIsBuilt();
    await body(environment);
  });
}

export async function startOpenCommand(
  environment: TestEnvironment,
  args: string[] = [],
  options?: RunOptions,
): Promise<string> {
  return await readLink(environment.cleanup.use(environment.spawn(["open", ...args], options)));
}

async function startServer(): Promise<Server> {
  await ensurePageIsBuilt();
  const environment = await TestEnvironment.create();
  const agent = await environment.connectClient();
  return { environment, agent, link: await startOpenCommand(environment) };
}

/** A test in a browser. It fails on an uncaught script error or a violation of the content security policy. */
export function testInBrowser(name: string, body: (fixture: PageFixture) => Promise<void>): void {
  const options = { ignore: !CHROMIUM, sanitizeOps: false, sanitizeResources: false };
  Deno.test(`in a browser, ${name}`, options, async () => {
    const [launched, server] = await Promise.all([
      browser ??= launchChromium(),
      sharedServer ??= startServer(),
    ]);
    await using context = await launched.newContext({
      viewport: { width: 1280, height: 720 },
      permissions: ["clipboard-read", "clipboard-write"],
    });
    context.setDefaultTimeout(TIMEOUT_MS);
    const page = await context.newPage();
    const pageErrors: string[] = [];
    page.on("pageerror", (error) => pageErrors.push(error.stack ?? error.message));
    page.on(
      "console",
      (message) => /Content.Security|Trusted/.test(message.text()) && pageErrors.push(message.text()),
    );
    await body(new PageFixture(page, server)).finally(() => assert.deepEqual(pageErrors, []));
  });
}

/** `id` is the row's `_id`; `columnIndex` counts from 0. */
export function getCell(page: Page, id: number, columnIndex: number): Locator {
  return page.locator(`[role=row]:has([aria-label="Row ${id}"]) [aria-colindex="${columnIndex + 2}"]`);
}

export function getColumnTexts(page: Page, columnIndex: number): Promise<string[]> {
  return page.locator(`.row:not(.absent) [role=gridcell][aria-colindex="${columnIndex + 2}"]`)
    .allTextContents();
}

export function getButton(scope: Page | Locator, name: string): Locator {
  return scope.getByRole("button", { name, exact: true });
}

export function getField(scope: Page | Locator, label: string): Locator {
  return scope.getByLabel(label, { exact: true });
}

export async function chooseOption(scope: Page | Locator, label: string, option: string): Promise<void> {
  await getField(scope, label).selectOption({ label: option });
}

export async function pressKeys(page: Page, ...keys: string[]): Promise<void> {
  for (const key of keys) await page.keyboard.press(key);
}

export async function pasteText(page: Page, text: string): Promise<void> {
  await page.evaluate((text) => navigator.clipboard.writeText(text), text);
  await page.keyboard.press("Control+v");
}

/** Waits until `read` returns `expected`. */
export async function waitForValue(read: () => Promise<unknown>, expected: unknown): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS;
  while (Date.now() < deadline && !isDeepStrictEqual(await read(), expected)) await sleep(50);
  assert.deepEqual(await read(), expected);
}

/** Delays the page's calls of `tool` until `body` has finished. */
export async function delayToolCalls(page: Page, tool: string, body: () => Promise<void>): Promise<void> {
  const finished = Promise.withResolvers<void>();
  await page.route(`**/${tool}`, (route) => finished.promise.then(() => route.continue()));
  await body();
  finished.resolve();
}

/** Drops a file on the page, as a file manager would. */
export async function dropFile(page: Page, name: string, content: Uint8Array | string): Promise<void> {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  await getButton(page, "Import a file").waitFor({ state: "attached" });
  const dataTransfer = await page.evaluateHandle(([name, bytes]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
  }, [name, [...bytes]] as const);
  await page.dispatchEvent("main", "drop", { dataTransfer });
}

/** Clicks Download and then CSV, and returns the file's lines after its header. */
export async function downloadCsv(page: Page): Promise<string[]> {
  await getButton(page, "Download").click();
  const [download] = await Promise.all([page.waitForEvent("download"), getButton(page, "CSV").click()]);
  return Deno.readTextFileSync(await download.path()).trimEnd().split("\n").slice(1);
}
