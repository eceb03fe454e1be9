/** Defines the columns that an import creates. */
import { formatValue, KardexError } from "../errors.ts";
import { normalize } from "../match/normalize.ts";
import type { ColumnSpec } from "../store/sheets/column_spec.ts";
import { getCellLabel, isNullMarker } from "../tabular/detection/cells.ts";
import { resolveCurrency } from "../tabular/file_numbers.ts";
import { getColumnType, type TypeName } from "../values/mod.ts";
import { tryParseJson } from "../values/parsing/json.ts";
import { deduplicateLabels, findByLabel, getAddedColumnLabel, toColumnNames } from "./column_names.ts";
import type { ColumnMapping } from "./row_conversion.ts";
import type { SourceColumn } from "./source_columns.ts";
import type { DetectedTable } from "./worksheet_profile.ts";

export interface NewColumns {
  specs: ColumnSpec[];
  mappings: ColumnMapping[];
}

const MAX_OPTIONS = 500;
const MAX_DESCRIPTION_LENGTH = 1000;

/** Defines a column for each of `sources`, followed by a text column for each that has cells of another type. */
export async function defineColumns(
  detected: DetectedTable,
  sources: SourceColumn[],
  types: Record<string, TypeName>,
): Promise<NewColumns> {
  const declaredTypes = new Map(
    Object.entries(types).map(([name, type]) => [findByLabel(sources, name), type]),
  );
  const split = sources.filter((source) => !declaredTypes.has(source) && source.inferred.needsTextColumn);
  const specs: Omit<ColumnSpec, "name">[] = [];
  for (const source of sources) {
    const declared = declaredTypes.get(source);
    const spec = describeSource(source, declared);
    const hasOptions = declared && getColumnType({ type: declared }).settings.includes("options");
    const description = [readHeaderComment(detected, source), spec.description].filter(Boolean).join(" ") ||
      undefined;
    specs.push({
      ...spec,
      description,
      options: hasOptions ? await collectOptions(detected, source, declared) : undefined,
    });
  }
  specs.push(...split.map(describeTextColumn));

  const labels = deduplicateLabels([
    ...sources.map(({ label }) => label),
    ...split.map(({ label }) => getAddedColumnLabel(label, "text")),
  ]);
  const names = toColumnNames(labels);
  return {
    specs: specs.map((spec, index) => ({
      ...spec,
      name: names[index],
      label: names[index] === labels[index] ? null : labels[index],
    })),
    mappings: [
      ...sources.map((source): ColumnMapping => ({
        source,
        part: split.includes(source) ? "values" : "all",
      })),
      ...split.map((source): ColumnMapping => ({ source, part: "text", valueType: source.inferred.type })),
    ],
  };
}

/** Returns the type, currency and description of a column for `source`, with `declaredType` if the caller gave one. */
export function describeSource(
  { origin, profile, inferred, currencySymbols: symbols }: SourceColumn,
  declaredType?: TypeName,
): Omit<ColumnSpec, "name"> & { type: TypeName } {
  const isMoney = symbols.length > 0 && getColumnType(inferred).isNumeric;
  const type = declaredType ?? (isMoney ? "number" : inferred.type);
  if (origin !== "cells" && origin !== "section") {
    return { type, description: `The ${origin} of each cell in the file.` };
  }
  const hasNoValues = profile.json === 0 && profile.kinds.every(({ count }) => count === 0);
  const typeOrigin = declaredType ? null : hasNoValues ? "pending" : "inferred";
  if (!getColumnType({ type }).settings.includes("currency")) return { type, typeOrigin };

  // Symbols are removed from the values, so the definition records what they were.
  const currency = resolveCurrency(symbols);
  const unit = profile.currencySymbols.size > 0
    ? `In ${currency ?? symbols[0]}, by its symbol in the file.`
    : undefined;
  return {
    type,
    typeOrigin,
    currency,
    description: profile.percents > 0 ? "A fraction: 12% is 0.12." : unit,
  };
}

/** Describes the column that keeps those cells of `source` that are not plain values of its type. */
export function describeTextColumn({ label }: SourceColumn): Omit<ColumnSpec, "name"> {
  return {
    type: "text",
    description: `The text of ${formatValue(label)} in the file, where it was not a plain value.`,
  };
}

function readHeaderComment({ table }: DetectedTable, { column }: SourceColumn): string | undefined {
  return table.headerRows.flatMap((row) => row.annotations ?? [])
    .find((annotation) => annotation.kind === "comment" && annotation.column === column)
    ?.text.slice(0, MAX_DESCRIPTION_LENGTH).toWellFormed();
}

async function collectOptions(
  detected: DetectedTable,
  source: SourceColumn,
  type: TypeName,
): Promise<string[]> {
  const isList = getColumnType({ type }).shape === "list";
  const options = new Map<string, string>();
  for await (const { rows, section } of detected.readRecords()) {
    const texts = new Set(rows.map((row) => getCellLabel(source.readCell(row, section))));
    for (const option of texts.values().flatMap((text) => isList ? splitList(text) : [text])) {
      const isOption = /\p{L}/u.test(option)
        ? !option.startsWith("#")
        : option !== "" && !isNullMarker(option);
      if (isOption) options.getOrInsert(normalize(option), option);
    }
    if (options.size > MAX_OPTIONS) {
      throw new KardexError(
        "validation",
        `Column ${
          formatValue(source.label)
        } has over ${MAX_OPTIONS} distinct values. Make it text, not ${type}.`,
        { reason: "too_many_options", column: source.label },
      );
    }
  }
  return [...options.values()];
}

/** Splits `text`, which is a JSON array or has commas or semicolons between its elements. */
function splitList(text: string): string[] {
  const parsed = tryParseJson(text);
  return Array.isArray(parsed) ? parsed.map(String) : text.split(/[,;]/).map((element) => element.trim());
}
