/** The browser view in Chromium: how soon rows show, what the page weighs, and what it costs the stdio server. */
import { cpSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { compressAsset } from "../../../lib/web/routes.ts";
import { CHROMIUM, launchChromium, readLink } from "../../harness/browser.ts";
import { createCleanEnvironment } from "../../harness/command.ts";
import { Bench, getPercentile, measureTime } from "../bench.ts";
import { writeLedgerFile } from "../ledger/ledger.ts";

const ITERATIONS = 7;
/** Between the write and the jump, so that the jump is not timed behind the charts being read again. */
const PAUSE_MS = 1000;
/** Distinct text, amounts, dates and a few repeated names. */
const SORTED_COLUMNS = ["order_id", "total", "order_date", "dealership"];
/** Longer than the build of an index, which the sort starts. */
const INDEX_PAUSE_MS = 3000;
const START_ITERATIONS = 15;
const TARGETS = {
  firstRowsMs: 500,
  jumpMs: 100,
  sortedJumpMs: 200,
  liveMs: 1000,
  pageKb: 100,
  startRatio: 1.1,
};

/** Runs in the page, so that the driver's round trips are not timed. Gives the time of the first frame after `test`. */
const PAINTED = `globalThis.painted = (test) => new Promise((done) => {
  const look = () => test() ? setTimeout(() => done(performance.now())) : requestAnimationFrame(look);
  requestAnimationFrame(look);
});
globalThis.isFilled = () => document.querySelector("[aria-busy=false] .cell") && !document.querySelector(".absent");
globalThis.topRow = () => document.querySelector(".row").ariaRowIndex;
globalThis.firstRows = painted(isFilled);`;

export async function run(bench: Bench): Promise<void> {
  await compareStarts(bench);
  if (!CHROMIUM) return console.log("Chromium is not on the PATH, so the page was not timed.");

  const db = bench.getPath("web.db");
  const sizes = [1000, bench.quick ? 200_000 : 1_000_000];
  for (const rows of sizes) {
    const file = await writeLedgerFile(bench, rows, "csv");
    await bench.runKardex(["import", file, "--sheet", `rows_${rows}`, "--db", db]);
  }
  await using server = new Deno.Command(Deno.execPath(), {
    args: bench.getKardexArgs(["open", "--db", db]),
    cwd: bench.directory,
    clearEnv: true,
    env: createCleanEnvironment(bench.directory),
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const link = await readLink(server);
  await using agent = await bench.connectClient(db);
  await using browser = await launchChromium();

  const results = [];
  for (const rows of sizes) {
    const sheet = `rows_${rows}`;
    const iterations: number[][] = [];
    for (let iteration = 0; iteration < ITERATIONS; iteration++) {
      await using page = await openPage(browser, `${link}&sheet=${sheet}`);
      const first = await page.evaluate<number>("firstRows");
      const charts = await page.evaluate<number>(`painted(() => document.querySelector(".bin"))`);

      const values = { model: `Iteration ${iteration}` };
      await agent.ok("update_row", { sheet, id: iteration + 1, values, expected_version: 1 });
      const live = await measureTime(() =>
        page.evaluate(`painted(() => document.querySelector(".changed"))`)
      );
      await page.waitForTimeout(PAUSE_MS);
      iterations.push([first, charts, live, await timeJump(page, 0.47 + iteration / 100)]);
    }
    results.push([
      rows,
      ...iterations[0].map((_, index) => getPercentile(iterations.map((iteration) => iteration[index]), 50)),
    ]);
  }
  bench.printTable(
    `The grid on a sheet of 10 columns, median ms of ${ITERATIONS} new tabs`,
    ["rows", "first rows", "charts", "an agent's write", "jump to the middle"],
    results,
  );

  const [rows, first, , live, jump] = results.at(-1)!;
  bench.checkTarget(`First rows of ${rows}, ms`, first, { atMost: TARGETS.firstRowsMs });
  bench.checkTarget(`Jump to the middle of ${rows}, ms`, jump, { atMost: TARGETS.jumpMs });
  bench.checkTarget("Another process's write on screen, ms", live, { atMost: TARGETS.liveMs });
  await timeSortedJumps(bench, browser, `${link}&sheet=rows_${rows}`);
  const html = await (await fetch(link)).bytes();
  bench.checkTarget("The page with its script and styles, gzipped kB", compressAsset(html).length / 1000, {
    atMost: TARGETS.pageKb,
  });
}

/** Opens `url` in a context of its own, whose cache is empty. */
async function openPage(browser: Browser, url: string): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.addInitScript(PAINTED);
  await page.goto(url);
  return page;
}

/** Sorts by columns that have no index, and jumps at once, and again after the store has built one. */
async function timeSortedJumps(bench: Bench, browser: Browser, url: string): Promise<void> {
  const results: number[][] = [];
  for (const column of SORTED_COLUMNS) {
    await using page = await openPage(browser, url);
    await page.evaluate(`painted(() => document.querySelector(".bin"))`);
    await page.waitForTimeout(PAUSE_MS);
    await timeJump(page, 0.1);
    const sort = await timeStep(
      page,
      `document.querySelector('.heading[aria-label="${column}"] .name').click()`,
    );
    const unindexed = [await timeJump(page, 0.5), await timeJump(page, 0.8)];
    const duringBuild = await timeJump(page, 0.3);
    await page.waitForTimeout(INDEX_PAUSE_MS);
    const indexed = [];
    for (let iteration = 0; iteration < ITERATIONS; iteration++) {
      indexed.push(await timeJump(page, 0.95 - iteration / 8));
    }
    results.push([sort, ...unindexed, duringBuild, getPercentile(indexed, 50), Math.max(...indexed)]);
  }
  bench.printTable(
    "The largest sheet, sorted by a column for the first time, ms",
    ["column", "sort", "first jump", "second", "third", `median of ${ITERATIONS} later`, "slowest later"],
    results.map((times, index) => [SORTED_COLUMNS[index], ...times]),
  );
  const findSlowest = (index: number): number => Math.max(...results.map((times) => times.at(index)!));
  const target = { atMost: TARGETS.sortedJumpMs };
  bench.checkTarget("Slowest first jump when sorted, ms", findSlowest(1), target);
  bench.checkTarget("Slowest jump when sorted and indexed, ms", findSlowest(-1), target);
}

function timeJump(page: Page, fraction: number): Promise<number> {
  return timeStep(
    page,
    `const grid = document.querySelector(".grid"); grid.scrollTop = grid.scrollHeight * ${fraction}`,
  );
}

/** From an action that moves the grid until the frame in which every row on screen is there. */
function timeStep(page: Page, action: string): Promise<number> {
  return page.evaluate(`(async () => {
    const [started, from] = [performance.now(), topRow()];
    ${action};
    return await painted(() => topRow() !== from && isFilled()) - started;
  })()`);
}

/** Against a copy of the bundle without the page's chunk, which could not start if it loaded that. */
async function compareStarts(bench: Bench): Promise<void> {
  const copy = bench.getPath("without-page");
  cpSync(dirname(bench.main), copy, { recursive: true });
  const [chunk] = readdirSync(copy).filter((name) => /^page-.*\.js$/.test(name));
  Deno.removeSync(join(copy, chunk));

  const bundles = [bench, new Bench(join(copy, "main.js"), bench.directory, bench.quick)];
  const times: number[][] = [[], []];
  for (let iteration = 0; iteration < START_ITERATIONS; iteration++) {
    for (const [index, bundle] of bundles.entries()) {
      const started = performance.now();
      await using agent = await bundle.connectClient(bench.getPath("start.db"));
      await agent.client.listTools();
      times[index].push(performance.now() - started);
    }
  }
  const [withPage, without] = times.map((iterations) => getPercentile(iterations, 50));
  bench.printTable(
    "The stdio server's start to tools/list, median ms",
    ["with the page", "without"],
    [[
      withPage,
      without,
    ]],
  );
  bench.checkTarget("Start with the page, against without", withPage / without, {
    atMost: TARGETS.startRatio,
  });
}
