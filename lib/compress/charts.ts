import { Buffer } from "node:buffer";
import type { Chart as WorkbookChart } from "hucre";
import { formatRange, parseRange } from "../tabular/a1.ts";
import { getCellText, type Grid } from "../tabular/grid.ts";
import { createEscaper } from "./escape.ts";

const CHART_TYPES = ["bar", "line", "pie", "scatter", "area"] as const;

export interface Chart {
  type: (typeof CHART_TYPES)[number] | "other";
  /** The cells that the chart covers. */
  anchorRange: string;
  title?: string;
  dataRanges?: string[];
  series?: string[];
  axes?: { x?: string; y?: string };
}

const escapeLabel = createEscaper('"');
const escapeSeriesName = createEscaper(",]");

/** `CHART(bar)@E2:I20 title="Sales" data=B2:B5 series=[Revenue] xAxis="Quarter"`. */
export function describeChart({ type, anchorRange, title, dataRanges, series, axes }: Chart): string {
  const parts = [`CHART(${type})@${anchorRange}`];
  if (title !== undefined) parts.push(`title="${escapeLabel(title)}"`);
  if (dataRanges?.length) parts.push(`data=${dataRanges.join(",")}`);
  if (series?.length) parts.push(`series=[${series.map(escapeSeriesName).join(",")}]`);
  if (axes?.x !== undefined) parts.push(`xAxis="${escapeLabel(axes.x)}"`);
  if (axes?.y !== undefined) parts.push(`yAxis="${escapeLabel(axes.y)}"`);
  return parts.join(" ");
}

/** Reads the charts of `worksheet` from an xlsx file. */
export async function readCharts(xlsx: Buffer, worksheet: string, grid: Grid): Promise<Chart[]> {
  // Zip entry names are uncompressed, so a byte search avoids parsing workbooks that have no charts.
  if (!xlsx.includes(Buffer.from("charts/chart"))) return [];
  const { readXlsx } = await import("hucre/xlsx");
  const { sheets } = await readXlsx(xlsx, { sheets: [worksheet], maxRows: 1 });
  return (sheets[0]?.charts ?? []).map((chart) => toChart(chart, worksheet, grid));
}

function toChart(
  { kinds, anchor, title, series = [], axes }: WorkbookChart,
  worksheet: string,
  grid: Grid,
): Chart {
  const from = anchor?.from ?? { row: 0, col: 0 };
  const to = anchor?.to ?? from;
  const references = series.flatMap((item) => [item.categoriesRef ?? [], item.valuesRef ?? []].flat());
  return {
    type: getChartType(kinds[0] ?? ""),
    anchorRange: formatRange({ top: from.row, left: from.col, bottom: to.row, right: to.col }),
    title,
    dataRanges: [...new Set(references.map((reference) => shortenReference(reference, worksheet)))],
    series: series.flatMap(({ name }) => name === undefined ? [] : resolveSeriesName(name, worksheet, grid)),
    axes: { x: axes?.x?.title, y: axes?.y?.title },
  };
}

/** Resolves `name` if it is a cell reference, which writers without a calculation engine store instead of the text. */
function resolveSeriesName(name: string, worksheet: string, grid: Grid): string {
  const reference = shortenReference(name, worksheet);
  if (!name.includes("!") || !/^[A-Z]{1,3}[1-9]\d{0,6}$/.test(reference)) return name;
  const { top, left } = parseRange(reference);
  return getCellText(grid.row(top)?.cells[left]) || reference;
}

function getChartType(kind: string): Chart["type"] {
  if (kind === "doughnut" || kind === "ofPie") return "pie";
  return CHART_TYPES.find((type) => kind.startsWith(type)) ?? "other";
}

/** Shortens `'Q1 Sales'!$B$2:$B$5` to `B2:B5`. The sheet name is kept if it is not `worksheet`. */
function shortenReference(reference: string, worksheet: string): string {
  const sheetPrefix = [`'${worksheet.replaceAll("'", "''")}'!`, `${worksheet}!`].find((name) =>
    reference.startsWith(name)
  );
  return reference.slice(sheetPrefix?.length).replace(/\$([A-Z]+)\$(\d+)/g, "$1$2");
}
