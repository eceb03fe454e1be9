/** Streams ledger files of an exact size in bytes. */
import { Buffer } from "node:buffer";
import { Zip, ZipDeflate } from "fflate";
import { createInvoice, LEDGER } from "../bench/store/ledger.ts";

type Cells = (string | number)[];

const HEADER = LEDGER.columns.map(({ name }) => name);
const CHUNK_CHARACTERS = 2 ** 20;
/** An upper bound on the size of one serialized row. */
const MAX_ROW_BYTES = 400;
const WORKSHEET_ROWS = 1_000_000;
const SCHEMAS = "http://schemas.openxmlformats.org";

/** Writes a CSV file of `bytes` bytes to `path`, and returns its row count. */
export async function writeCsv(path: string, bytes: number): Promise<number> {
  using file = await Deno.create(path);
  return writeRows(bytes, (cells) => `${cells.join()}\n`, (chunk) => writeAll(file, chunk));
}

/** Like `writeCsv`, where `bytes` is the uncompressed size. Rows are split into worksheets of about `WORKSHEET_ROWS`. */
export async function writeXlsx(path: string, bytes: number): Promise<number> {
  using file = await Deno.create(path);
  const zip = new Zip((error, chunk) => {
    if (error) throw error;
    writeAll(file, chunk);
  });
  const addPart = (name: string): ZipDeflate => {
    const part = new ZipDeflate(name, { level: 1 });
    zip.add(part);
    return part;
  };

  const worksheets = Math.ceil(bytes / (toXmlRow(Object.values(createInvoice(0))).length * WORKSHEET_ROWS));
  const names = Array.from({ length: worksheets }, (_, index) => `sheet${index + 1}`);
  let remainingBytes = bytes;
  for (const [name, xml] of Object.entries(buildPackageParts(names))) {
    addPart(name).push(Buffer.from(xml), true);
    remainingBytes -= xml.length;
  }
  const head = `<worksheet xmlns="${SCHEMAS}/spreadsheetml/2006/main"><sheetData>`;
  const tail = "</sheetData></worksheet>";
  let rowCount = 0;
  for (const [index, name] of names.entries()) {
    const worksheetBytes = Math.floor(remainingBytes / (worksheets - index));
    const part = addPart(`xl/${name}.xml`);
    part.push(Buffer.from(head));
    rowCount += writeRows(worksheetBytes - head.length - tail.length, toXmlRow, (chunk) => part.push(chunk));
    part.push(Buffer.from(tail), true);
    remainingBytes -= worksheetBytes;
  }
  zip.end();
  return rowCount;
}

/** Writes a header and rows, padding the last row so that the total size is `bytes`. Returns the row count. */
function writeRows(
  bytes: number,
  formatRow: (cells: Cells) => string,
  write: (chunk: Uint8Array) => void,
): number {
  let [text, remainingBytes, rowCount] = [formatRow(HEADER), bytes - Buffer.byteLength(formatRow(HEADER)), 0];
  while (remainingBytes > 2 * MAX_ROW_BYTES) {
    const row = formatRow(Object.values(createInvoice(rowCount++)));
    [text, remainingBytes] = [text + row, remainingBytes - Buffer.byteLength(row)];
    if (text.length < CHUNK_CHARACTERS) continue;
    write(Buffer.from(text));
    text = "";
  }
  const last = createInvoice(rowCount++);
  last.vendor += "x".repeat(remainingBytes - Buffer.byteLength(formatRow(Object.values(last))));
  write(Buffer.from(text + formatRow(Object.values(last))));
  return rowCount;
}

function toXmlRow(cells: Cells): string {
  const toXml = (cell: string | number): string =>
    typeof cell === "number" ? `<c><v>${cell}</v></c>` : `<c t="inlineStr"><is><t>${cell}</t></is></c>`;
  return `<row>${cells.map(toXml).join("")}</row>`;
}

function buildPackageParts(worksheets: string[]): Record<string, string> {
  const relationshipNamespace = `${SCHEMAS}/officeDocument/2006/relationships`;
  const buildRelationships = (kind: string, targets: string[]): string =>
    `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${
      targets.map((target, index) =>
        `<Relationship Id="r${index}" Type="${relationshipNamespace}/${kind}" Target="${target}.xml"/>`
      )
        .join("")
    }</Relationships>`;
  const sheetElements = worksheets.map((name, index) =>
    `<sheet name="${name}" sheetId="${index + 1}" r:id="r${index}"/>`
  );
  return {
    "_rels/.rels": buildRelationships("officeDocument", ["xl/workbook"]),
    "xl/_rels/workbook.xml.rels": buildRelationships("worksheet", worksheets),
    "xl/workbook.xml": `<workbook xmlns:r="${relationshipNamespace}"><sheets>${
      sheetElements.join("")
    }</sheets></workbook>`,
  };
}

function writeAll(file: Deno.FsFile, bytes: Uint8Array): void {
  for (let written = 0; written < bytes.length;) written += file.writeSync(bytes.subarray(written));
}
