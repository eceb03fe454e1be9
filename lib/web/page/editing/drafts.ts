/** Conversions between a cell's value and the text in its editor. The server validates the result. */
import { type CellValue, CoercionError } from "../../../values/mod.ts";
import { parseNumber } from "../../../values/parsing/numbers.ts";
import { type Column, findColumnType, toPlainText } from "../format.ts";
import { createPageError } from "../reply.ts";

export function toDraft(value: CellValue | undefined, column: Column): string {
  const editor = findColumnType(column)?.display.editor;
  if (editor === "code" && (value ?? null) !== null) return JSON.stringify(value, null, 2);
  const text = toPlainText(value, column);
  // <input type="datetime-local"> accepts no time zone.
  return editor === "datetime_picker" ? text.replace(/(?:\.000)?Z$/, "") : text;
}

/** Converts `draft` to the value to send for `column`. */
export function parseDraft(draft: string, column: Column): unknown {
  if (draft === "") return null;
  try {
    return resolvePercentage(draft, column) ?? findColumnType(column)!.parseText(draft);
  } catch (error) {
    if (!(error instanceof CoercionError)) throw error;
    throw createPageError(`This text ${error.message}.`, column.name);
  }
}

/** Returns 0.2 for "20%" in a numeric `column`, as an import does. Tools refuse that text, by which an agent may mean 20. */
export function resolvePercentage(text: string, column: Column): number | undefined {
  const parsed = findColumnType(column)!.isNumeric ? parseNumber(text) : undefined;
  return parsed?.percent ? parsed.value : undefined;
}

/** Returns the only choice of `column` that starts with `prefix`, or else `prefix`. */
export function completeChoice(prefix: string, column: Column): string {
  const matches = findColumnType(column)?.getChoices(column)
    ?.filter((choice) => choice.toLowerCase().startsWith(prefix.toLowerCase()));
  return prefix !== "" && matches?.length === 1 ? matches[0] : prefix;
}
