/** Converts cell writes to `batchUpdate` requests. Values are typed, so Google never parses text as a formula. */
import type { RecordedCell, RowWrite } from "../store/sheets/mirror_state.ts";
import type { Request } from "./google/client.ts";

const FIELDS = "userEnteredValue";

interface Block {
  start: { sheetId: number; rowIndex: number; columnIndex: number };
  rows: { values: object[] }[];
  fields: string;
}

export function buildCellRequests(sheetId: number, writes: readonly RowWrite[]): Request[] {
  const appended = writes.filter(({ at: index }) => index === null).map(({ cells }) => {
    const values: object[] = [];
    for (const [column, , value] of cells) values[column] = toCellData(value);
    return { values: Array.from(values, (cell) => cell ?? {}) };
  });
  return [
    ...groupIntoRectangles(sheetId, writes).map((updateCells) => ({ updateCells })),
    ...(appended.length > 0 ? [{ appendCells: { sheetId, rows: appended, fields: FIELDS } }] : []),
  ];
}

/** Groups adjacent written cells into rectangles. A rectangle contains only cells that are written. */
function groupIntoRectangles(sheetId: number, writes: readonly RowWrite[]): Block[] {
  const blocks: Block[] = [];
  const openBlocks = new Map<string, Block>();
  const positionalWrites = writes.flatMap(({ at: index, cells }) =>
    index === null ? [] : [{ at: index, cells }]
  );
  for (const { at: index, cells } of positionalWrites.sort((a, b) => a.at - b.at)) {
    const runs: { first: number; values: object[] }[] = [];
    for (const [column, , value] of cells.toSorted(([a], [b]) => a - b)) {
      const run = runs.at(-1);
      if (run && run.first + run.values.length === column) run.values.push(toCellData(value));
      else runs.push({ first: column, values: [toCellData(value)] });
    }
    for (const { first, values } of runs) {
      const span = `${first} ${values.length}`;
      let block = openBlocks.get(span);
      if (!block || block.start.rowIndex + block.rows.length !== index) {
        block = { start: { sheetId, rowIndex: index, columnIndex: first }, rows: [], fields: FIELDS };
        blocks.push(block);
        openBlocks.set(span, block);
      }
      block.rows.push({ values });
    }
  }
  return blocks;
}

function toCellData(value: RecordedCell): object {
  if (value === "" || value === null) return {};
  if (typeof value === "string") return { userEnteredValue: { stringValue: value } };
  return { userEnteredValue: typeof value === "number" ? { numberValue: value } : { boolValue: value } };
}
