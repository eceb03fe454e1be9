/** Files of made-up payments, with the mix of types that ledgers have. */
import { writeXlsxStream } from "hucre/xlsx";

type Field = string | number | boolean | Date;

const HEADER = [
  "id",
  "date",
  "customer",
  "city",
  "quantity",
  "amount",
  "paid",
  "reference",
  "rate",
  "remark",
];
const CITIES = ["Lisbon", "Zürich", "Washington, DC", "Osaka", "São Paulo", "Leeds", "Nairobi"];
const DAY_MS = 86_400_000;

function createRecord(row: number): Field[] {
  const spread = Math.imul(row + 1, 0x9e3779b1) >>> 4;
  return [
    row + 1,
    new Date(Date.UTC(2021, 0, 1) + spread % 1800 * DAY_MS),
    `Customer ${spread % 60_000}`,
    CITIES[spread % CITIES.length],
    spread % 40 + 1,
    spread % 500_000 / 100,
    spread % 3 > 0,
    `INV-${spread.toString(36).toUpperCase()}`,
    spread % 1000 / 10_000,
    `Batch ${row % 977} of the month`,
  ];
}

/** `continental` writes semicolons, decimal commas and dd.mm.yyyy. */
export async function writeCsv(
  path: string,
  rows: number,
  { continental = false, firstRow = 0 }: { continental?: boolean; firstRow?: number },
): Promise<void> {
  const delimiter = continental ? ";" : ",";
  function formatField(field: Field): string {
    if (field instanceof Date) {
      const day = field.toISOString().slice(0, 10);
      return continental ? day.split("-").reverse().join(".") : day;
    }
    if (typeof field === "number") return continental ? String(field).replace(".", ",") : String(field);
    return String(field).includes(delimiter) ? `"${field}"` : String(field);
  }
  function* chunks(): Generator<string> {
    yield `${HEADER.slice(0, 8).join(delimiter)}\n`;
    for (let start = 0; start < rows; start += 5000) {
      const records = Array.from(
        { length: Math.min(5000, rows - start) },
        (_, index) => createRecord(firstRow + start + index),
      );
      yield records.map((record) => `${record.slice(0, 8).map(formatField).join(delimiter)}\n`).join("");
    }
  }
  await Deno.writeTextFile(path, ReadableStream.from(chunks()));
}

export async function writeWorkbook(path: string, rows: number): Promise<void> {
  const columns = HEADER.map((header) => ({ header, numFmt: header === "date" ? "yyyy-mm-dd" : undefined }));
  const records = Array.from({ length: rows }, (_, row) => createRecord(row));
  await Deno.writeFile(path, writeXlsxStream(records, { name: "Payments", columns }));
}
