/** The mirror's assumptions that Google's documentation does not state. Each check runs on its own scratch tab. */
import assert from "node:assert/strict";
import { generateTabId } from "../../lib/mirror/batch_sender.ts";
import { isSameCell } from "../../lib/mirror/cells.ts";
import type { Grid, Request, SheetsClient } from "../../lib/mirror/google/client.ts";
import { GoogleError } from "../../lib/mirror/google/http.ts";
import { buildCellRequests } from "../../lib/mirror/requests.ts";
import { buildStyleRequests, escapeText } from "../../lib/mirror/styles.ts";
import type { Cell } from "../../lib/store/sheets/mirror_state.ts";

const RACES = 8;
const LARGE_TAB_ROWS = 10_000;

/** A tab of five rows and five columns, and the copies made of it. */
export class Scratch {
  readonly id = generateTabId();

  constructor(readonly client: SheetsClient, readonly prefix: string) {}

  getTitle(id: number): string {
    return `${this.prefix} ${id}`;
  }

  add(sheetId: number = this.id, title: string = this.getTitle(sheetId)): Request {
    return { addSheet: { properties: { sheetId, title, gridProperties: { rowCount: 5, columnCount: 5 } } } };
  }

  copy(newSheetId: number, sourceSheetId: number = this.id): Request[] {
    return [
      { duplicateSheet: { sourceSheetId, newSheetId, newSheetName: this.getTitle(newSheetId) } },
      { updateSheetProperties: { properties: { sheetId: newSheetId, hidden: true }, fields: "hidden" } },
    ];
  }

  /** Writes `rows` starting at the row `index`, or appends them if it is null. */
  write(index: number | null, rows: Cell[][]): Request[] {
    return buildCellRequests(
      this.id,
      rows.map((row, offset) => ({
        at: index === null ? null : index + offset,
        label: "",
        rowId: 0,
        cells: row.map((cell, column) => [column, null, cell]),
      })),
    );
  }

  async read(id: number = this.id): Promise<Grid> {
    return (await this.client.readValues([this.getTitle(id)]))[0];
  }
}

interface GridResource {
  data: {
    rowData?: { values?: { dataValidation?: { condition: { values: { userEnteredValue: string }[] } } }[] }[];
  }[];
}

/** Copies the tab `sourceId` as a batch does, then deletes the copy. Throws if Google rejects either step. */
export async function copyAndDelete(scratch: Scratch, sourceId: number): Promise<void> {
  const copyId = generateTabId();
  await scratch.client.batchUpdate(scratch.copy(copyId, sourceId));
  await scratch.client.batchUpdate([{ deleteSheet: { sheetId: copyId } }]);
}

/** Converts the first three rows of the scratch tab to a Table with a text and a number column. */
function addTable({ id, client, prefix }: Scratch): Promise<void> {
  const range = { sheetId: id, startRowIndex: 0, endRowIndex: 3, startColumnIndex: 0, endColumnIndex: 2 };
  const columnProperties = [
    { columnIndex: 0, columnName: "item", columnType: "TEXT" },
    { columnIndex: 1, columnName: "qty", columnType: "DOUBLE" },
  ];
  const name = `${prefix} ${id}`.replaceAll(" ", "_");
  return client.batchUpdate([{ addTable: { table: { name, range, columnProperties } } }]);
}

/** Each check throws if its assumption is false, and may return a detail to report. */
export const CHECKS: Record<string, (scratch: Scratch, client: SheetsClient) => Promise<string | void>> = {
  async "an empty tab reads as no rows, and only trailing blanks are dropped"(scratch, client) {
    assert.deepEqual(await scratch.read(), []);
    await client.batchUpdate(scratch.write(0, [["a", "", "b", ""], [""], ["", "c"], [""]]));
    assert.deepEqual(await scratch.read(), [["a", "", "b"], [], ["", "c"]]);
  },

  async "text comes back unchanged, and numbers to 15 digits"(scratch, client) {
    const texts = [
      "=1+1",
      "007",
      "'quoted",
      " padded ",
      "two\r\nlines",
      "TRUE",
      "1/2",
      "😀\t\u0001",
      "x".repeat(50_000),
    ];
    const values = [...texts, 1 / 3, 2 ** 53 - 1, 1e-7, 46295.123456789, true];
    await client.batchUpdate(scratch.write(null, values.map((value) => [value])));
    const read = await scratch.read();
    assert.deepEqual(values.filter((value, index) => !isSameCell(value, read[index]?.[0])), []);
  },

  async "deleting a tab that is not there fails the whole batch"(scratch, client) {
    const batch = [...scratch.write(0, [["x"]]), { deleteSheet: { sheetId: generateTabId() } }];
    await assert.rejects(client.batchUpdate(batch), { status: 400 });
    assert.deepEqual(await scratch.read(), []);
  },

  async "a title can be used again in the batch that deletes its tab, and not before"(scratch, client) {
    const again = scratch.add(generateTabId(), scratch.getTitle(scratch.id));
    await assert.rejects(client.batchUpdate([again]), { status: 400 });
    await client.batchUpdate([{ deleteSheet: { sheetId: scratch.id } }, again]);
  },

  async "of two batches sent at once that replace one tab, exactly one is applied"(scratch, client) {
    const replace = (): Promise<void> =>
      client.batchUpdate([{ deleteSheet: { sheetId: scratch.id } }, scratch.add(generateTabId())]);
    const outcomes = await Promise.allSettled([replace(), replace()]);
    assert.deepEqual(outcomes.map(({ status }) => status).sort(), ["fulfilled", "rejected"]);
  },

  async "a hidden copy holds what the rest of its batch replaced"(scratch, client) {
    const copy = generateTabId();
    await client.batchUpdate(scratch.write(0, [["old"]]));
    await client.batchUpdate([...scratch.copy(copy), ...scratch.write(0, [["new"]])]);
    assert.deepEqual([await scratch.read(copy), await scratch.read()], [[["old"]], [["new"]]]);
  },

  async "rows that a filter hides are read, copied and written"(scratch, client) {
    const copy = generateTabId();
    const filterSpecs = [{ columnIndex: 0, filterCriteria: { hiddenValues: ["hidden"] } }];
    await client.batchUpdate([
      ...scratch.write(0, [["head"], ["hidden", 1], ["shown", 2]]),
      { setBasicFilter: { filter: { range: { sheetId: scratch.id }, filterSpecs } } },
    ]);
    await client.batchUpdate([...scratch.copy(copy), ...scratch.write(1, [["hidden", 3], ["shown", 4]])]);
    assert.deepEqual((await scratch.read(copy)).slice(1), [["hidden", 1], ["shown", 2]]);
    assert.deepEqual((await scratch.read()).slice(1), [["hidden", 3], ["shown", 4]]);
  },

  async "formats and drop-downs neither fill empty rows nor stop a write"(scratch, client) {
    const style = { options: ["a", "=b"].map(escapeText), numberFormat: { type: "TEXT", pattern: "@" } };
    await client.batchUpdate(
      buildStyleRequests({ sheetId: scratch.id, column: 0, headerRow: 0, firstRow: 0 }, {}, style),
    );
    await client.batchUpdate(scratch.write(null, [["other"]]));
    assert.deepEqual(await scratch.read(), [["other"]]);
  },

  async "drop-offset options such as 007 and 1/2 stay text"(scratch, client) {
    const options = ["007", "1/2", "50%", "=b"];
    const target = { sheetId: scratch.id, column: 0, headerRow: 0, firstRow: 0 };
    await client.batchUpdate(buildStyleRequests(target, {}, { options: options.map(escapeText) }));
    const [{ data }] = await client.getSheets<GridResource>({
      ranges: `'${scratch.getTitle(scratch.id)}'`,
      fields: "sheets.data.rowData.values.dataValidation",
    });
    const stored = data[0].rowData?.[0].values?.[0].dataValidation?.condition.values.map((value) =>
      value.userEnteredValue
    );
    assert.deepEqual(stored?.map((value) => value.replace(/^'/, "")), options);
    return `read back as ${JSON.stringify(stored)}`;
  },

  async "a tab with a Table is copied, updated and appended to, and its copy can be deleted"(
    scratch,
    client,
  ) {
    const rows = [["item", "qty"], ["bolt", 1], ["nut", 2]];
    await client.batchUpdate(scratch.write(0, rows));
    await addTable(scratch);
    const copyId = generateTabId();
    await client.batchUpdate([
      ...scratch.copy(copyId),
      ...scratch.write(1, [["007", 3]]),
      ...scratch.write(null, [["pin", 4]]),
    ]);
    assert.deepEqual(await scratch.read(copyId), rows);
    assert.deepEqual(await scratch.read(), [rows[0], ["007", 3], rows[2], ["pin", 4]]);
    await client.batchUpdate([{ deleteSheet: { sheetId: copyId } }]);
  },

  async "a style that a Table rejects is identified by its request index"(scratch, client) {
    await addTable(scratch);
    const style = { options: ["a"], numberFormat: { type: "TEXT", pattern: "@" } };
    const outcomes: string[] = [];
    for (const request of buildStyleRequests(
      { sheetId: scratch.id, column: 1, headerRow: 0, firstRow: 1 },
      {},
      style,
    )) {
      const error = await client.batchUpdate([...scratch.write(1, [["x"]]), request]).catch((thrown) =>
        thrown
      );
      if (error) assert.ok(error instanceof GoogleError && error.requestIndex === 1, error.message);
      outcomes.push(`${Object.keys(request)[0]} ${error ? "rejected" : "accepted"}`);
    }
    return outcomes.join(", ");
  },

  async "the copy of a tab with the caller's own protected range can be deleted"(scratch, client) {
    const range = { sheetId: scratch.id, startRowIndex: 0, endRowIndex: 1 };
    await client.batchUpdate([{ addProtectedRange: { protectedRange: { range } } }]);
    await copyAndDelete(scratch, scratch.id);
  },

  // The concurrent writer is a second API client. Edits from a browser may be ordered differently.
  async "another writer's edit never falls between a batch's copy and its write"(scratch, client) {
    for (let race = 0; race < RACES; race++) {
      const [copy, concurrentValue] = [generateTabId(), `concurrentValue ${race}`];
      await Promise.all([
        client.batchUpdate([...scratch.copy(copy), ...scratch.write(0, [["ours"]])]),
        client.batchUpdate(scratch.write(0, [[concurrentValue]])),
      ]);
      const grids = await client.readValues([copy, scratch.id].map((id) => scratch.getTitle(id)));
      assert.ok(grids.flat(2).includes(concurrentValue), `race ${race} lost an edit`);
    }
    return `${RACES} races`;
  },

  async "a large tab is written in one request, and copied in good time"(scratch, client) {
    const rows = Array.from(
      { length: LARGE_TAB_ROWS },
      (_, index) => [index, "x".repeat(600), index / 7, true, "end"],
    );
    await client.batchUpdate(scratch.write(null, rows));
    const [copy, started] = [generateTabId(), performance.now()];
    await client.batchUpdate(scratch.copy(copy));
    const elapsedMs = Math.round(performance.now() - started);
    assert.equal((await scratch.read(copy)).length, LARGE_TAB_ROWS);
    return `${LARGE_TAB_ROWS} rows copied in ${elapsedMs} ms`;
  },
};
