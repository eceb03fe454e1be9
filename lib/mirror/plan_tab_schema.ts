/** Plans the changes that make a tab's title, headers and styles match the sheet's definition. */
import { formatValue } from "../errors.ts";
import type { CellWrite, RowWrite } from "../store/sheets/mirror_state.ts";
import type { Sheet } from "../store/catalog/sheet.ts";
import type { Grid, Request, TabProperties } from "./google/client.ts";
import { getColumnHeader, getFormulaIds, ID_HEADER, type Layout, TabSyncError } from "./layout.ts";
import type { TabSchema } from "./state.ts";
import { buildStyleRequests, getColumnStyle, ID_STYLE, type StyleTarget } from "./styles.ts";

/** Google allows 100 characters; the remainder is reserved for a numeric suffix. */
const MAX_TITLE_CHARACTERS = 90;

export interface TabSchemaPlan {
  shape: TabSchema;
  /** Zero or one write, to the header row. */
  writes: RowWrite[];
  /** At most one request, which renames the tab. */
  tabRequests: Request[];
  styleRequests: Request[];
}

/** Returns the layout of a tab that has not been created yet. */
export function createInitialLayout(sheet: Sheet): Layout {
  const indexes = sheet.columns.map(({ id }, index): [number, number] => [id, index + 1]);
  return {
    headerRow: 0,
    header: [],
    idColumn: 0,
    columns: new Map(indexes),
    formulaIds: getFormulaIds(sheet),
    rows: [],
  };
}

export function planNewTab(sheet: Sheet, tabId: number, tabs: readonly TabProperties[]): TabSchemaPlan {
  const layout = createInitialLayout(sheet);
  const name = getTabName(sheet);
  const empty: TabSchema = { tabId, name, title: chooseUniqueTitle(name, tabs), headers: {}, styles: {} };
  const { shape, writes, styleRequests } = planColumns(sheet, empty, layout, []);
  writes[0].cells.unshift([layout.idColumn, "", ID_HEADER]);
  const bold = {
    range: { sheetId: tabId, startRowIndex: 0, endRowIndex: 1 },
    cell: { userEnteredFormat: { textFormat: { bold: true } } },
    fields: "userEnteredFormat.textFormat.bold",
  };
  styleRequests.push(
    { repeatCell: bold },
    ...buildStyleRequests(getStyleTarget(tabId, layout, layout.idColumn), {}, ID_STYLE),
  );
  return { shape, writes, tabRequests: [], styleRequests };
}

export function planTabSchema(
  sheet: Sheet,
  shape: TabSchema,
  layout: Layout,
  grid: Grid,
  tabs: readonly TabProperties[],
): TabSchemaPlan {
  const plan = planColumns(sheet, shape, layout, grid);
  plan.shape.name = getTabName(sheet);
  const hasOriginalTitle = tabs.some(({ id, title }) => id === shape.tabId && title === shape.title);
  if (plan.shape.name !== shape.name && hasOriginalTitle) {
    const title = plan.shape.title = chooseUniqueTitle(
      plan.shape.name,
      tabs.filter(({ id }) => id !== shape.tabId),
    );
    plan.tabRequests.push({
      updateSheetProperties: { properties: { sheetId: shape.tabId, title }, fields: "title" },
    });
  }
  return plan;
}

/** Returns the requests that apply the column styles to new grid rows, starting at `firstRow`. */
export function styleNewRows({ tabId, styles }: TabSchema, layout: Layout, firstRow: number): Request[] {
  return [...layout.columns].flatMap(([id, index]) =>
    buildStyleRequests(
      { ...getStyleTarget(tabId, layout, index), firstRow },
      {},
      { ...styles[id], note: undefined },
    )
  );
}

/** Appends new columns on the right. Dropped columns are cleared, because deleting by index races with users. */
function planColumns(sheet: Sheet, before: TabSchema, layout: Layout, grid: Grid): TabSchemaPlan {
  const shape: TabSchema = { ...before, headers: {}, styles: {} };
  const cells: CellWrite[] = [];
  const styleRequests: Request[] = [];
  const mirrored = new Set(layout.columns.values());
  let width = grid.reduce((max, row) => Math.max(max, row.length), 0);

  for (const column of sheet.columns) {
    const index = layout.columns.get(column.id) ?? width++;
    const header = shape.headers[column.id] = getColumnHeader(column, sheet);
    const current = layout.header[index] ?? "";
    if (header !== before.headers[column.id] && header !== current) {
      if (layout.header.some((other, otherIndex) => other === header && !mirrored.has(otherIndex))) {
        throw new TabSyncError(
          `The header ${
            formatValue(header)
          } is already used by a column that was added in the spreadsheet. Rename that column.`,
        );
      }
      cells.push([index, current, header]);
    }
    const style = shape.styles[column.id] = getColumnStyle(column);
    styleRequests.push(
      ...buildStyleRequests(
        getStyleTarget(shape.tabId, layout, index),
        before.styles[column.id] ?? {},
        style,
      ),
    );
  }
  for (const [id, index] of layout.columns) {
    if (id in shape.headers) continue;
    cells.push([index, layout.header[index], ""]);
    styleRequests.push(
      ...buildStyleRequests(getStyleTarget(shape.tabId, layout, index), before.styles[id] ?? {}, {}),
    );
  }
  const writes = cells.length > 0 ? [{ at: layout.headerRow, label: ID_HEADER, rowId: 0, cells }] : [];
  return { shape, writes, tabRequests: [], styleRequests };
}

function getStyleTarget(sheetId: number, { headerRow }: Layout, column: number): StyleTarget {
  return { sheetId, column, headerRow, firstRow: headerRow + 1 };
}

function getTabName({ name, dropped }: Sheet): string {
  return dropped ? `(dropped) ${name}` : name;
}

/** Returns `name`, with a numeric suffix if one of `tabs` has that title. Existing tabs are never reused. */
function chooseUniqueTitle(name: string, tabs: readonly TabProperties[]): string {
  const taken = new Set(tabs.map(({ title }) => title.toLowerCase()));
  const stem = name.slice(0, MAX_TITLE_CHARACTERS).toWellFormed().trim();
  for (let attempt = 1;; attempt++) {
    const title = attempt === 1 ? stem : `${stem} (${attempt})`;
    if (!taken.has(title.toLowerCase())) return title;
  }
}
