import { coerceValue, serializeValue } from "../../../values/mod.ts";
import { type Column, findColumnType, formatCell, formatInteger, isQuantity } from "../format.ts";
import type { Row } from "../grid/rows.ts";

/** The average has this many more decimal places than the values, if it needs them. */
const EXTRA_AVERAGE_DECIMALS = 2;
const MAX_DECIMALS = 15;

/** Describes the cells in `columns` of `rows`: the sum and average of the quantities, and the count of non-empty cells. */
export function describeSelection(rows: Row[], columns: Column[]): string {
  const getValues = ({ name }: Column) =>
    rows.flatMap(({ cells }) => cells.get(name) ?? null).filter((value) => value !== null);
  const count = columns.reduce(
    (sum, { name }) => sum + rows.filter(({ cells }) => (cells.get(name) ?? null) !== null).length,
    0,
  );
  const countText = `Count ${formatInteger(count)}`;

  const quantityColumns = columns.filter(isQuantity);
  const numbers = quantityColumns.flatMap((column) =>
    getValues(column).map((value) =>
      typeof value === "number" ? value : coerceValue(value, { type: column.type! }) as number
    )
  );
  // Amounts in different currencies, or durations and plain numbers, have no sum.
  const units = new Set(
    quantityColumns.map((column) => findColumnType(column)!.isNumeric ? column.currency : column.type),
  );
  if (numbers.length === 0 || units.size > 1) return countText;

  const decimals = numbers.reduce((max, number) => Math.max(max, countDecimals(number)), 0);
  const sum = Number(numbers.reduce((total, number) => total + number, 0).toFixed(decimals));
  const average = Number((sum / numbers.length).toFixed(decimals + EXTRA_AVERAGE_DECIMALS));
  const [column] = quantityColumns;
  const format = (number: number): string => formatCell(serializeValue(number, column.type!), column);
  return `Sum ${format(sum)} · Average ${format(average)} · ${countText}`;
}

function countDecimals(number: number): number {
  const [mantissa, exponent] = number.toExponential().split("e");
  return Math.min(MAX_DECIMALS, (mantissa.split(".")[1]?.length ?? 0) - Number(exponent));
}
