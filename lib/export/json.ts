import { formatValue, KardexError } from "../errors.ts";
import type { CellValue } from "../values/mod.ts";
import type { ExportColumn, ExportSource } from "./source.ts";

export async function* writeJsonArray(source: ExportSource): AsyncGenerator<string> {
  const toObject = createObjectWriter(source.columns);
  let separator = "\n";
  yield "[";
  for await (const batch of source.batches) {
    if (batch.length === 0) continue;
    yield separator + batch.map(toObject).join(",\n");
    separator = ",\n";
  }
  yield "\n]\n";
}

export async function* writeJsonLines(source: ExportSource): AsyncGenerator<string> {
  const toObject = createObjectWriter(source.columns);
  for await (const batch of source.batches) {
    if (batch.length > 0) yield `${batch.map(toObject).join("\n")}\n`;
  }
}

/**
 * Returns a function that serializes a row. It builds the text directly, since an object would reorder a key such as
 * "2024".
 */
function createObjectWriter(columns: ExportColumn[]): (row: CellValue[]) => string {
  const names = columns.map((column) => column.name);
  const duplicateName = names.find((name, index) => names.indexOf(name) !== index);
  if (duplicateName !== undefined) {
    throw new KardexError(
      "validation",
      `Two columns are named ${formatValue(duplicateName)}, and a JSON object would keep only one. ` +
        "Rename one with AS.",
      { reason: "duplicate_column_name", column: duplicateName },
    );
  }
  const keys = names.map((name, index) => `${index === 0 ? "" : ","}${JSON.stringify(name)}:`);
  return (row) => {
    let text = "{";
    for (let index = 0; index < keys.length; index++) text += keys[index] + JSON.stringify(row[index]);
    return `${text}}`;
  };
}
