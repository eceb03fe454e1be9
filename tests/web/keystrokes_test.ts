/** Keys reach the cell that they were meant for, however slow the server is and whatever others write. */
import assert from "node:assert/strict";
import {
  delayToolCalls,
  getButton,
  getCell,
  getField,
  pressKeys,
  testInBrowser,
  waitForValue,
} from "./support.ts";

const QUANTITIES = [1, 2, 3, 4].map((qty) => ({ qty }));
const NOT_DONE = '[["done", "ne", true]]';

testInBrowser(
  "an arrow key saves a typed value and moves",
  async ({ page, createSheet, openSheet, waitForStored }) => {
    await createSheet({ qty: "integer", note: "text" }, QUANTITIES);
    await openSheet();
    await getCell(page, 1, 0).click();
    await pressKeys(page, "1", "0", "ArrowDown", "2", "0", "ArrowRight", "b", "ArrowUp", "a", "ArrowLeft");
    await getCell(page, 3, 0).click();
    await pressKeys(page, "Enter", "ArrowLeft", "1", "ArrowDown", "4", "0", "Enter");
    await waitForStored("qty", [10, 20, 13, 40]);
    await waitForStored("note", ["a", "b", null, null]);
  },
);

testInBrowser("a refused value stays on its cell, and later entries go to theirs", async (fixture) => {
  const { page, waitForStored } = fixture;
  await fixture.createSheet({ qty: "integer" }, QUANTITIES);
  await fixture.openSheet();
  await getCell(page, 1, 0).click();
  await page.keyboard.type("1.5\n");
  assert.match(await page.getByRole("alert").innerText(), /^“1.5” is not/);
  await page.keyboard.type("20\n30\n");
  await waitForStored("qty", [1, 20, 30, 4]);
  assert.equal(await getField(page.getByRole("dialog"), "qty").inputValue(), "1.5");

  await pressKeys(page, "Control+Home", "Enter");
  await page.keyboard.type("15\n");
  await waitForStored("qty", [15, 20, 30, 4]);
  assert.equal(await page.getByRole("dialog").count(), 0);
});

testInBrowser(
  "typing past the last row adds a row",
  async ({ page, createSheet, openSheet, waitForStored }) => {
    await createSheet({ item: "text", qty: "integer" }, [{ item: "bolt" }]);
    await openSheet();
    await getCell(page, 1, 1).click();
    await page.keyboard.type("10\n25\n");
    await waitForStored("qty", [10, 25]);
  },
);

testInBrowser(
  "ticking down a filtered list skips no row",
  async ({ page, createSheet, openSheet, waitForStored }) => {
    await createSheet({ qty: "integer", done: "boolean" }, QUANTITIES);
    await openSheet({ filter: NOT_DONE });
    await getCell(page, 1, 1).click();
    for (const remainingCount of [3, 2, 1]) {
      await page.keyboard.press("Space");
      await page.getByText(`${remainingCount} matching row`).waitFor();
      await page.keyboard.press("ArrowDown");
    }
    await waitForStored("done", [true, true, true, null]);
  },
);

testInBrowser("ticking down a list sorted by the ticks skips no row", async (fixture) => {
  const { page, waitForDisplayed } = fixture;
  await fixture.createSheet(
    { qty: "integer", done: "boolean" },
    QUANTITIES.map((row) => ({ ...row, done: false })),
  );
  await fixture.openSheet({ sort: "+done" });
  await getCell(page, 1, 1).click();
  for (const order of [["2", "3", "4", "1"], ["3", "4", "1", "2"]]) {
    await page.keyboard.press("Space");
    await waitForDisplayed(0, order);
    await page.keyboard.press("ArrowDown");
  }
});

testInBrowser("clicked checkboxes keep their rows in place until the pointer leaves", async (fixture) => {
  const { page, waitForStored, waitForDisplayed } = fixture;
  await fixture.createSheet({ qty: "integer", done: "boolean" }, QUANTITIES);
  await fixture.openSheet({ filter: NOT_DONE });
  const boxes = await Promise.all(
    [1, 2].map((id) => getCell(page, id, 1).getByRole("checkbox").boundingBox()),
  );
  await page.mouse.click(boxes[0]!.x + 5, boxes[0]!.y + 5);
  await waitForValue(() => getField(page, "Total of qty").innerText(), "9");
  await page.mouse.dblclick(boxes[1]!.x + 5, boxes[1]!.y + 5);
  await waitForStored("done", [true, true, null, null]);
  await page.mouse.move(0, 0);
  await waitForDisplayed(0, ["3", "4"]);
});

testInBrowser(
  "a date, option or boolean typed over a cell is saved as typed",
  async ({ page, agent, sheet, createSheet, openSheet }) => {
    const stage = { type: "select", options: ["open", "closed", "lost"] };
    await createSheet({ stage, due: "date", done: "boolean" }, [{ due: "2026-01-02" }, { stage: "open" }]);
    await openSheet();
    await getCell(page, 1, 0).click();
    for (const text of ["closed", "2026-12-25", "yes"]) {
      await page.keyboard.type(text);
      await page.keyboard.press("Tab");
    }
    await getCell(page, 2, 0).click();
    await page.keyboard.type("L\n");
    await waitForValue(() => agent.rows(sheet), [
      { _id: 1, _version: 4, stage: "closed", due: "2026-12-25", done: true },
      { _id: 2, _version: 2, stage: "lost", due: null, done: null },
    ]);
  },
);

testInBrowser(
  "a cell is corrected while its last edit is pending",
  async ({ page, createSheet, openSheet, waitForStored }) => {
    await createSheet({ qty: "integer", done: "boolean" }, [10, 20, 30, 40].map((qty) => ({ qty })));
    await openSheet();
    const { keyboard } = page;
    await delayToolCalls(page, "kardex_update_row", async () => {
      for (const [id, first, second] of [[1, "11\n", "10\n"], [2, "2\n", "\n5\n"], [3, "33\n"]] as const) {
        await getCell(page, id, 0).click();
        await keyboard.type(first);
        await getCell(page, id, 0).click();
        await (second ? keyboard.type(second) : keyboard.press("Delete"));
      }
      await getCell(page, 4, 1).click();
      await keyboard.type("  ");
    });
    await waitForStored("done", [null, null, null, false]);
    await waitForStored("qty", [10, 25, null, 40]);
  },
);

testInBrowser(
  "keys pressed while a truncated row loads all reach its editor",
  async ({ page, agent, sheet, createSheet, openSheet }) => {
    const body = "x".repeat(50_000);
    await createSheet({ title: "text", body: "text" }, [{ title: "a", body }, { title: "b", body }]);
    await openSheet();
    await delayToolCalls(page, "view_whole_row", async () => {
      await getCell(page, 1, 0).click();
      await page.keyboard.type("hello\n");
      await getCell(page, 2, 1).click();
      await pressKeys(page, "Enter", "a", "b", "d", "Backspace", "c");
    });
    await page.getByRole("textbox", { name: "body" }).press("Enter");
    const sql = `SELECT title, substr(body, 50000) FROM ${sheet} ORDER BY _id`;
    await waitForValue(async () => (await agent.data("run_sql", { sql })).rows, [
      ["hello", "x"],
      ["b", "xabc"],
    ]);
  },
);

testInBrowser("a selection never grows to rows or columns that were not chosen", async (fixture) => {
  const { page, agent, sheet } = fixture;
  const rows = QUANTITIES.map((row) => ({ ...row, note: "kept", bin: "kept" }));
  await fixture.createSheet({ qty: "integer", spare: "text", note: "text", bin: "text" }, rows);
  await fixture.openSheet({ sort: "+qty" });
  await getCell(page, 1, 2).click();
  await page.keyboard.press("Shift+ArrowDown");
  await fixture.updateRow(2, { qty: 9 });
  await fixture.waitForDisplayed(0, ["1", "3", "4", "9"]);
  await agent.ok("drop", { sheet, column: "spare", dry_run: false });
  await page.getByRole("columnheader", { name: "spare" }).waitFor({ state: "detached" });
  await page.keyboard.press("Delete");
  await fixture.waitForStored("note", [null, "kept", "kept", "kept"]);
});

testInBrowser("keys meant for a row that has left the view reach no other", async (fixture) => {
  const { page, page: { keyboard } } = fixture;
  await fixture.createSheet({ state: "text", note: "text" }, Array(4).fill({ state: "todo" }));
  await fixture.openSheet({ filter: '[["state", "eq", "todo"]]' });

  await getCell(page, 1, 0).click();
  await keyboard.type("done");
  await keyboard.press("Tab");
  await page.getByText("3 matching rows").waitFor();
  await keyboard.press("ArrowLeft");
  await keyboard.type("for the first\n");
  await page.getByText("The selected row has left this view").waitFor();
  assert.equal(await page.locator(".cell.active").count(), 0);

  await getCell(page, 2, 1).click();
  await keyboard.type("second");
  await fixture.updateRow(2, { state: "done" });
  await page.getByText("2 matching rows").waitFor();
  await keyboard.type("\nthird\n");
  await fixture.waitForStored("note", [null, "second", "third", null]);
});

testInBrowser("the selection stays on its row when a search finds more", async (fixture) => {
  const { page, agent, sheet, waitForDisplayed } = fixture;
  await fixture.createSheet(
    { item: "text", qty: "integer" },
    ["nut", "nut", "bolt"].map((item) => ({ item })),
  );
  await fixture.openSheet({ search: "nut" });
  await getCell(page, 2, 1).click();
  await agent.ok("append_rows", { sheet, rows: [{ item: "nut" }] });
  await waitForDisplayed(0, ["nut", "nut", "nut"]);
  await page.keyboard.type("5\n");
  await fixture.waitForStored("qty", [null, 5, null, null]);
});

testInBrowser(
  "Ctrl+Z undoes edits in order, and Ctrl+Y redoes them",
  async ({ page, createSheet, openSheet, waitForStored }) => {
    await createSheet({ qty: "integer" }, QUANTITIES);
    await openSheet();
    await delayToolCalls(page, "kardex_update_row", async () => {
      await getCell(page, 1, 0).click();
      await page.keyboard.type("11\n22\n33\n");
      await pressKeys(page, "Control+z", "Control+z");
    });
    await waitForValue(() => page.getByText("was undone").count(), 2);
    await waitForStored("qty", [11, 2, 3, 4]);
    await pressKeys(page, "Control+y", "Control+Shift+Z");
    await waitForStored("qty", [11, 22, 33, 4]);
    await pressKeys(page, "Control+z", "Control+z", "Control+z");
    await waitForStored("qty", [1, 2, 3, 4]);
  },
);

testInBrowser("a failed Ctrl+Z is retried, and undoes no older edit", async (fixture) => {
  const { page, agent, waitForStored } = fixture;
  await fixture.createSheet({ qty: "integer" }, QUANTITIES);
  await fixture.openSheet();
  await getCell(page, 1, 0).click();
  await page.keyboard.type("11\n22\n");
  await waitForStored("qty", [11, 22, 3, 4]);
  const op = await fixture.updateRow(2, { qty: 99 });
  for (let attempt = 0; attempt < 2; attempt++) {
    await page.getByRole("grid").press("Control+z");
    assert.match(await page.getByRole("alert").innerText(), new RegExp(`operation ${op}`));
    await getButton(page, "Dismiss").click();
  }
  await waitForStored("qty", [11, 99, 3, 4]);
  await agent.ok("undo", { op });
  await page.getByRole("grid").press("Control+z");
  await waitForStored("qty", [11, 2, 3, 4]);
});
