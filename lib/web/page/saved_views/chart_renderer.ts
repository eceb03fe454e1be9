/** Draws a saved view's chart with Chart.js. The page loads this module on demand, as a separate script. */
import {
  ArcElement,
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PieController,
  PointElement,
  Tooltip,
} from "chart.js";

Chart.register(
  ArcElement,
  BarController,
  BarElement,
  CategoryScale,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PieController,
  PointElement,
  Tooltip,
);

const COLORS = ["#4a83e0", "#3aa56c", "#d99a2b", "#9a6be0", "#d9608f", "#2fa3b3", "#c9703f", "#8a93a3"];
const GRID_COLOR = "#8884";

export interface ChartData {
  type: "bar" | "line" | "pie";
  labels: string[];
  series: { name: string; values: (number | null)[] }[];
}

/** Returns a function that removes the chart from `canvas`. */
export function drawChart(canvas: HTMLCanvasElement, { type, labels, series }: ChartData): () => void {
  const { color, fontFamily } = getComputedStyle(canvas);
  Object.assign(Chart.defaults, { color, borderColor: GRID_COLOR });
  Chart.defaults.font.family = fontFamily;
  const isPie = type === "pie";
  const datasets = series.map(({ name, values }, index) => {
    const seriesColor = COLORS[index % COLORS.length];
    return {
      label: name,
      data: values,
      backgroundColor: isPie ? COLORS : seriesColor,
      borderColor: isPie ? GRID_COLOR : seriesColor,
      maxBarThickness: 64,
    };
  });
  const chart = new Chart(canvas, {
    type,
    data: { labels, datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      locale: "en-US",
      plugins: { legend: { position: isPie ? "right" : "top", labels: { boxWidth: 12 } } },
    },
  });
  return () => chart.destroy();
}
