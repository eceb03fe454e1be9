/** Converts pasted text to cell values with the import's rules, which read each column's format from all its cells. */
import { formatValue, KardexError } from "../errors.ts";
import { type RequestContext, runRead } from "../store/context.ts";
import type { Result } from "../store/result.ts";
import { toValidationError } from "../store/sheets/cells.ts";
import { openSheet } from "../store/sheets/sheet_context.ts";
import { chooseDateOrder, chooseDecimal, chooseNegativeSide } from "../tabular/inference/column_format.ts";
import { createConverter } from "../tabular/inference/convert.ts";
import { ColumnProfile } from "../tabular/inference/profile.ts";
import {
  type CellValue,
  type DateOrder,
  type DecimalMark,
  getColumnType,
  serializeValue,
} from "../values/mod.ts";

export interface PasteArgs {
  sheet: string;
  columns: string[];
  /** One text for each of `columns`. */
  rows: string[][];
  date_order?: DateOrder;
  /** Applies to the columns whose own cells do not show their decimal mark. */
  decimal?: DecimalMark;
}

export function parsePastedCells(
  request: RequestContext,
  args: PasteArgs,
): Promise<Result<Record<string, CellValue>[]>> {
  return runRead(request, (context) => {
    const target = openSheet(context, args.sheet);
    const columns = args.columns.map((name) => target.getUserColumn(name));
    const profiles = columns.map((column, columnIndex) => {
      const profile = new ColumnProfile();
      // A text column is no evidence for the format of the others.
      if (getColumnType(column).isFreeText) return profile;
      args.rows.forEach((row, rowIndex) =>
        row[columnIndex]?.trim() && profile.observe(row[columnIndex], rowIndex)
      );
      return profile;
    });

    const converters = columns.map((column, index) => {
      const profile = profiles[index];
      const dateOrder = chooseDateOrder(profile, profiles, { dateOrder: args.date_order });
      const decimal = chooseDecimal(profile, profiles, { decimal: args.decimal });
      const { timeResolution, isNumeric } = getColumnType(column);
      const createError = (reason: string, value: string, problem: string): KardexError =>
        new KardexError("validation", `${formatValue(value)} ${problem}.`, {
          reason,
          column: column.name,
          data: { value },
        });
      if (timeResolution && dateOrder.basis === "unknown" && profile.ambiguousDates.count > 0) {
        throw createError(
          "ambiguous_date_order",
          profile.ambiguousDates.example,
          "is a valid date in two orders. Set date_order",
        );
      }
      if (isNumeric && decimal.basis !== "shown") {
        const { example } = profile.ambiguousNumbers;
        throw decimal.basis === "assumed"
          ? createError(
            "decimal_mark_required",
            example,
            "is a valid number with either decimal mark. Set decimal",
          )
          : createError(
            "ambiguous_decimal_mark",
            example,
            "is among decimal points and decimal commas. Use one format",
          );
      }
      return createConverter(column, {
        // The page has removed the formula guards. "csv" would remove a second apostrophe.
        format: "html",
        trim: false,
        decimal: decimal.value,
        dateOrder: dateOrder.value,
        negativeSide: chooseNegativeSide(profile),
      });
    });

    return target.toResult(
      args.rows.map((row, rowIndex) =>
        Object.fromEntries(columns.map((column, columnIndex) => {
          const text = row[columnIndex] ?? "";
          try {
            return [
              column.name,
              text === "" ? null : serializeValue(converters[columnIndex](text), column.type),
            ];
          } catch (error) {
            throw toValidationError(error, { label: `Line ${rowIndex + 1}`, rowIndex }, column, text);
          }
        }))
      ),
    );
  });
}
