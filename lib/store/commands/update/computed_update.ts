/** `update_rows` with `sql`: a SELECT gives each row's `_id` and new values. */
import { formatValue, formatValueList, KardexError } from "../../../errors.ts";
import { ID, VERSION } from "../../catalog/sheet.ts";
import { yieldToEventLoop } from "../../context.ts";
import type { Operation } from "../../operation.ts";
import { type CellReader, locateStoredRow, type RowLocation } from "../../sheets/cells.ts";
import { createRowConverter, type SelectedRows } from "../selected_rows.ts";
import { PerRowUpdatePlan, type UpdatePlan } from "./update_plan.ts";

export async function planComputedUpdate(
  operation: Operation,
  reader: CellReader,
  selected: SelectedRows,
): Promise<UpdatePlan> {
  const { columns, origins, tables, pages } = selected;
  const [idIndex, versionIndex] = [columns.indexOf(ID.name), columns.indexOf(VERSION.name)];
  const valueIndexes = [...columns.keys()].filter((index) => index !== idIndex && index !== versionIndex);
  if (idIndex < 0 || valueIndexes.length === 0 || new Set(columns).size < columns.length) {
    throw new KardexError(
      "validation",
      `The SELECT gives ${
        formatValueList(columns)
      }. It must give _id and each new value once, named with AS after its column.`,
      { reason: "invalid_select_columns" },
    );
  }
  const { slug } = reader.target.sheet;
  if (origins[idIndex] === ID && tables[idIndex] !== slug) {
    throw new KardexError(
      "validation",
      `The SELECT gives the _id of ${tables[idIndex]}, but the rows to update are those of ${slug}.`,
      { reason: "id_of_other_sheet" },
    );
  }

  const convertRow = createRowConverter(reader.target, selected, valueIndexes);
  const plan = new PerRowUpdatePlan();
  for (const rows of pages) {
    for (const row of rows) {
      const id = row[idIndex];
      const locate = (): RowLocation =>
        typeof id === "number" ? locateStoredRow(id) : `Row _id ${formatValue(id)}`;
      plan.add(id, row[versionIndex], reader.readChanges(convertRow(row), locate), locate);
    }
    await yieldToEventLoop(operation.request);
  }
  return plan;
}
