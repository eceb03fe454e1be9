import type { VNode } from "preact";
import type { Distribution, Distributions } from "../../distributions.ts";
import { type Column, findColumnType, formatCount, formatInteger, formatPercent } from "../format.ts";
import { getOptionClass } from "../grid/value.tsx";

const MIN_ABBREVIATED = 10_000;

export function findDistribution(column: Column, distributions?: Distributions): Distribution | undefined {
  return distributions?.sampled
    ? distributions.columns.find((item) => item.column === column.name)
    : undefined;
}

/** A histogram for an ordered type, and otherwise a stacked bar of the most frequent values. Empty cells are hatched. */
export function DistributionChart(
  { column, distributions }: { column: Column; distributions?: Distributions },
): VNode {
  const distribution = findDistribution(column, distributions);
  if (!distribution) return <div class="chart" />;
  const { sampled, rows } = distributions!;
  const { blanks } = distribution;
  const spread = describeDistribution(column, distribution, sampled < rows);
  const empty = blanks > 0 ? `${formatPercent(blanks, sampled)} empty` : "";
  const text = [spread, empty].filter(Boolean).join(", ");
  return (
    <div class="chart" role="img" aria-label={text} title={text}>
      <div class="marks">
        {"bins" in distribution
          ? <Histogram bins={distribution.bins} blanks={blanks} />
          : <StackedBar top={distribution.top} column={column} blanks={blanks} rows={sampled} />}
      </div>
      <p>
        <span>{spread}</span>
        <span>{empty}</span>
      </p>
    </div>
  );
}

function Histogram({ bins, blanks }: { bins: number[]; blanks: number }): VNode {
  // The scale ignores the empty cells, whose count may be far larger than any bin.
  const maxCount = Math.max(...bins);
  const getBarStyle = (count: number): { height: string } => ({
    height: count === 0 ? "0" : `max(1px, ${Math.min(1, count / maxCount) * 100}%)`,
  });
  return (
    <>
      {bins.map((count, index) => <i key={index} class="bin" style={getBarStyle(count)} />)}
      {blanks > 0 && <i class="bin blanks" style={getBarStyle(blanks)} />}
    </>
  );
}

function StackedBar(
  props: Pick<Extract<Distribution, { top: unknown }>, "top" | "blanks"> & { column: Column; rows: number },
): VNode {
  const { top, column, blanks, rows } = props;
  const frequent = top.filter(({ count }) => column.options || count > Math.max(1, rows / 100));
  const others = frequent.reduce((rest, { count }) => rest - count, rows - blanks);
  return (
    <>
      {frequent.map(({ value, count }, index) => (
        <i key={index} class={`share ${getOptionClass(value, column) ?? ""}`} style={{ flexGrow: count }} />
      ))}
      {others > 0 && <i class="share others" style={{ flexGrow: others }} />}
      {blanks > 0 && <i class="share blanks" style={{ flexGrow: blanks }} />}
    </>
  );
}

function describeDistribution(column: Column, distribution: Distribution, isSample: boolean): string {
  if ("bins" in distribution) {
    const { min, max } = distribution;
    if (typeof min === "number") return [...new Set([min, max as number].map(formatApproximate))].join(" – ");
    if (!findColumnType(column)!.timeResolution) return [...new Set([min, max])].join(" – ");
    const [from, to] = [min, max].map((value) => new Date(value as string));
    const month = from.getUTCFullYear() === to.getUTCFullYear() ? "short" : undefined;
    return new Intl.DateTimeFormat("en-US", { month, year: "numeric", timeZone: "UTC" }).formatRange(
      from,
      to,
    );
  }
  const { distinct, singletons } = distribution;
  if (distinct === 0) return "";
  if (isSample && distinct === singletons) return "many values";
  // Values that occur once in a sample indicate that the sample has missed others.
  return isSample && singletons > 0 ? `${formatInteger(distinct)}+ values` : formatCount(distinct, "value");
}

function formatApproximate(value: number): string {
  return Math.abs(value) < MIN_ABBREVIATED
    ? String(Number(value.toPrecision(4)))
    : value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
}
