import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Chart } from "../../../store/catalog/view.ts";
import { type Column, findColumnTitle, formatCell, formatCount } from "../format.ts";
import type { Row } from "../grid/rows.ts";
import { useLoad } from "../hooks.ts";
import { ErrorMessage } from "../widgets.tsx";
import type { ChartData } from "./chart_renderer.ts";

interface Props {
  chart: Chart;
  /** If absent, the series have their stored names. */
  columns?: Column[];
  rows: Row[];
  /** The number of rows in the view, of which `rows` may be only the first. */
  total: number;
  loadRenderer(): Promise<typeof import("./chart_renderer.ts")>;
}

/** In a pivot view, `y` is no column of the result. It then stands for each pivoted column, whose values are numbers. */
function getSeriesNames({ x, y }: Chart, rows: Row[]): string[] {
  const names = [...rows[0]?.cells.keys() ?? [y]];
  if (names.includes(y)) return [y];
  return names.filter((name) => name !== x && rows.some(({ cells }) => typeof cells.get(name) === "number"));
}

export function ChartCanvas({ chart, columns, rows, total, loadRenderer }: Props): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { data: renderer, error } = useLoad(loadRenderer, []);
  const names = getSeriesNames(chart, rows);
  const data: ChartData = {
    type: chart.type,
    labels: rows.map(({ cells }) => formatCell(cells.get(chart.x)) || "(empty)"),
    series: names.map((name) => ({
      name: findColumnTitle(columns, name),
      values: rows.map(({ cells }) => (cells.get(name) ?? null) === null ? null : Number(cells.get(name))),
    })),
  };
  const seriesTitles = data.series.map(({ name }) => name).join(", ");
  useEffect(() => renderer?.drawChart(canvas.current!, data), [renderer, JSON.stringify(data)]);
  return (
    <figure class="view-chart">
      <div>
        <canvas
          ref={canvas}
          role="img"
          aria-label={`A ${chart.type} chart of ${seriesTitles} by ${findColumnTitle(columns, chart.x)}`}
        />
      </div>
      {rows.length < total && (
        <figcaption>The chart shows the first {rows.length} of {formatCount(total, "row")}.</figcaption>
      )}
      <ErrorMessage error={error} />
    </figure>
  );
}
