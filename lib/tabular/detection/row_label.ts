import { forEachCell, type GridRow } from "../grid.ts";
import { type CellKind, getCellKind, getCellLabel, isValueKind } from "./cells.ts";
import type { TableProfile } from "./table_profile.ts";
import { classifyTotalLabel, type TotalKeyword } from "./keywords.ts";

/** The label of a possible total row, and which of the table's descriptor columns the row fills. */
export interface RowLabel {
  /** Empty if the row has no text cell. */
  text: string;
  column: number;
  keyword: TotalKeyword | undefined;
  /** The label is in a column of numbers or dates. */
  isInTypedColumn: boolean;
  /** The descriptor columns other than `column`. */
  otherDescriptors: number[];
  /** The `otherDescriptors` in which the row has a value other than "All" or "Total". */
  filledDescriptors: number[];
}

export function getRowLabel(row: GridRow, { descriptors, typed }: TableProfile): RowLabel {
  const kinds: CellKind[] = [];
  const labels: string[] = [];
  // The label may be in a column that neither the header nor any record uses.
  let index: number | undefined;
  let ownKeyword: TotalKeyword | undefined;
  forEachCell(row, (cell, column) => {
    if ((kinds[column] = getCellKind(cell)) !== "text") return;
    labels[column] = getCellLabel(cell);
    if (ownKeyword) return;
    ownKeyword = classifyTotalLabel(labels[column]);
    if (ownKeyword || index === undefined) index = column;
  });
  const text = labels[index!] ?? "";
  const others = descriptors.filter((column) => column !== index);
  const filledDescriptors = others.filter((column) =>
    kinds[column] === "text" ? !/^(?:all|total)$/i.test(labels[column]) : isValueKind(kinds[column])
  );
  // "Total: Search" is unambiguous only if a descriptor is blank, since "Total: The Movie" may be a title.
  const keyword = filledDescriptors.length < others.length && /^total: \p{L}/iu.test(text)
    ? "unambiguous"
    : ownKeyword;
  return {
    text,
    column: index!,
    keyword,
    isInTypedColumn: typed.includes(index!),
    otherDescriptors: others,
    filledDescriptors,
  };
}
