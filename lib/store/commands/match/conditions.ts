/** Validates the `on` argument of `match_rows`, and converts stored values to the cells that the matcher compares. */
import { formatValue, KardexError } from "../../../errors.ts";
import type { JoinCell, JoinCondition } from "../../../match/join/types.ts";
import { getColumnType, type StoredValue } from "../../../values/mod.ts";
import type { Column } from "../../catalog/sheet.ts";
import { isEmptyCell } from "../../sheets/cells.ts";
import { getKeyMatchMode, normalizeKey } from "../../sheets/keys.ts";
import type { SheetContext } from "../../sheets/sheet_context.ts";
import { DAY_MS } from "../../../values/parsing/dates.ts";
import type { RequestContext } from "../../context.ts";
import { withDetails } from "../../warning_details.ts";

const MAX_CONDITIONS = 10;

export interface ConditionArgs {
  column: string;
  against_column?: string;
  compare?: JoinCondition["compare"];
  tolerance?: number;
}

export interface Condition extends JoinCondition {
  column: Column;
  againstColumn: Column;
  /** Whether the cells are in days. */
  isTemporal: boolean;
  /** Converts a stored value of either column. */
  toCell(stored: StoredValue): JoinCell;
}

/** Returns a name for the values that `column` can be compared with. */
function getDomain(column: Column): string {
  const { timeResolution, isNumeric, storage, shape } = getColumnType(column);
  if (shape !== "scalar") return "document";
  if (timeResolution) return "time";
  if (isNumeric) return "number";
  return storage === "text" ? "text" : column.type;
}

/** Returns the conversion of non-empty values under an exact condition. Points in time become days. */
function createExactConverter(
  column: Column,
  againstColumn: Column,
  against: SheetContext,
): (stored: string | number) => JoinCell {
  const types = [column, againstColumn].map(getColumnType);
  if (types[0].timeResolution) {
    // A datetime is compared with a date by its UTC day.
    const round = types.some((type) => type.timeResolution === "day") ? Math.floor : Number;
    return (stored) => round(Date.parse(stored as string) / DAY_MS);
  }
  const isNormalizedKey = againstColumn.id === against.sheet.keyColumn &&
    getKeyMatchMode(against.sheet, againstColumn) === "normalized";
  const normalizing =
    [column, againstColumn].find((each) => getColumnType(each).keyNormalizer?.isAlwaysApplied) ??
      (isNormalizedKey ? againstColumn : undefined);
  return normalizing ? (stored) => normalizeKey(normalizing, stored) : (stored) => stored;
}

function resolveCondition(
  args: ConditionArgs,
  index: number,
  target: SheetContext,
  against: SheetContext,
): Condition {
  const column = target.getColumn(args.column);
  const againstColumn = against.getColumn(args.against_column ?? args.column);
  const createError = (reason: string, problem: string): KardexError =>
    new KardexError("validation", `on[${index}]: ${problem}`, { reason, column: column.name });
  const describeColumn = ({ name, type }: Column): string => `${formatValue(name)} (${type})`;

  const domain = getDomain(column);
  if (domain !== getDomain(againstColumn)) {
    throw createError(
      "incomparable_columns",
      `column ${describeColumn(column)} cannot be compared with against_column ${
        describeColumn(againstColumn)
      }. ` +
        "Give both the same type with update_column.",
    );
  }
  if (column.currency && againstColumn.currency && column.currency !== againstColumn.currency) {
    throw createError(
      "incomparable_columns",
      `column ${
        formatValue(column.name)
      } is in ${column.currency}, but against_column is in ${againstColumn.currency}. ` +
        "Compare amounts of one currency.",
    );
  }
  const { tolerance } = args;
  const isFreeText = getColumnType(column).isFreeText && domain === "text";
  const compare = args.compare ?? (isFreeText && tolerance === undefined ? "fuzzy" : "exact");
  if (compare !== "exact" && domain !== "text") {
    throw createError(
      "fuzzy_needs_text",
      `compare is ${compare}, but column ${
        describeColumn(column)
      } is not text. Use "exact", with a tolerance if needed.`,
    );
  }
  if (tolerance !== undefined && !getColumnType(column).toAxisPosition) {
    throw createError(
      "tolerance_not_supported",
      `tolerance is ${tolerance}, but column ${
        describeColumn(column)
      } is not a number, duration or date. Remove tolerance.`,
    );
  }
  const convert = compare === "exact" ? createExactConverter(column, againstColumn, against) : String;
  const toCell = (stored: StoredValue): JoinCell =>
    isEmptyCell(stored) ? null : convert(stored as string | number);
  return { column, againstColumn, compare, tolerance, isTemporal: domain === "time", toCell };
}

export function resolveConditions(
  on: ConditionArgs[],
  target: SheetContext,
  against: SheetContext,
): Condition[] {
  if (on.length === 0 || on.length > MAX_CONDITIONS) {
    throw new KardexError(
      "validation",
      `on has ${on.length} conditions. Send from 1 to ${MAX_CONDITIONS}, such as [{"column": "name"}].`,
      { reason: "invalid_condition_count" },
    );
  }
  return on.map((args, index) => resolveCondition(args, index, target, against));
}

/** Returns a warning for each amount that is mostly negative on one side only, as a bank statement's debits are. */
export function describeOppositeSigns(
  request: RequestContext,
  conditions: Condition[],
  rows: JoinCell[][],
  againstRows: JoinCell[][],
): string[] {
  return conditions.flatMap(({ column, againstColumn }, index) => {
    if (!getColumnType(column).isNumeric) return [];
    const [balance, againstBalance] = [rows, againstRows].map((side) =>
      side.reduce((total, cells) => total + Math.sign(Number(cells[index])), 0)
    );
    if (balance * againstBalance >= 0) return [];
    const [negative, positive] = balance < 0 ? ["column", "against_column"] : ["against_column", "column"];
    const [negativeColumn, positiveColumn] = balance < 0 ? [column, againstColumn] : [againstColumn, column];
    const warning =
      `on[${index}]: ${negative} is mostly negative and ${positive} mostly positive, and amounts of opposite ` +
      `sign do not match. Compare a formula column instead: add_column with the formula -${negativeColumn.name}.`;
    return withDetails(request, warning, {
      reason: "opposite_signs",
      negative: negativeColumn,
      positive: positiveColumn,
    });
  });
}
