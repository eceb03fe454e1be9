/** Column widths. Each is measured once from the first rows, and then changes only when the user resizes it. */
import { useMemo, useState } from "preact/hooks";
import { type Column, formatCell, getColumnTitle, isQuantity } from "../format.ts";
import type { RowCache } from "./row_cache.ts";
import { clamp } from "./selection.ts";

const MEASURED_ROWS = 60;
const MEASURED_CHARACTERS = 60;
const WIDTH = { min: 56, minMeasured: 104, maxMeasured: 320 };
/** The width of bold text relative to regular text. */
const BOLD_WIDTH_RATIO = 1.15;
/** In pixels. A title's padding includes its icons, and a quantity's the further digits of its total. */
const PADDING = { cell: 24, option: 40, quantity: 52, title: 56 };

export interface ColumnLayout {
  column: Column;
  index: number;
  /** From the grid's left edge, gutter included. */
  left: number;
  width: number;
}

export interface Layout {
  columns: ColumnLayout[];
  width: number;
  resize(column: Column, width: number): void;
}

export function useLayout(columns: Column[], rows: RowCache, gutter: number): Layout {
  const measuredWidths = useMemo(() => new Map<string, number>(), []);
  const [manualWidths, setManualWidths] = useState<ReadonlyMap<string, number>>(new Map());
  const hasRows = rows.getRow(0) !== undefined;
  return useMemo(() => {
    let left = gutter;
    const columnLayouts = columns.map((column, index) => {
      const width = manualWidths.get(column.name) ?? measuredWidths.get(column.name) ??
        measureColumn(column, rows);
      if (hasRows && !manualWidths.has(column.name)) measuredWidths.set(column.name, width);
      left += width;
      return { column, index, left: left - width, width };
    });
    const resize = ({ name }: Column, width: number): void =>
      setManualWidths((last) => new Map(last).set(name, Math.max(WIDTH.min, width)));
    return { columns: columnLayouts, width: left, resize };
  }, [columns, gutter, manualWidths, hasRows]);
}

let canvasContext: CanvasRenderingContext2D | undefined;

function measureColumn(column: Column, rows: RowCache): number {
  if (!canvasContext) {
    canvasContext = document.createElement("canvas").getContext("2d")!;
    const { fontSize, fontFamily } = getComputedStyle(document.body);
    canvasContext.font = `${fontSize} ${fontFamily}`;
  }
  const measureText = (text: string): number =>
    canvasContext!.measureText(text.slice(0, MEASURED_CHARACTERS)).width;
  const padding = isQuantity(column) ? PADDING.quantity : column.options ? PADDING.option : PADDING.cell;
  const cells = Array.from(
    { length: MEASURED_ROWS },
    (_, index) => measureText(formatCell(rows.getRow(index)?.cells.get(column.name), column)) + padding,
  );
  const maxWidth = Math.max(measureText(getColumnTitle(column)) * BOLD_WIDTH_RATIO + PADDING.title, ...cells);
  return Math.ceil(clamp(maxWidth, WIDTH.minMeasured, WIDTH.maxMeasured));
}
