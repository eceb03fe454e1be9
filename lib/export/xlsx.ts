/** Writes an xlsx workbook as a stream. The XML is built directly, since the libraries take several times as long. */
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import { Buffer } from "node:buffer";
import { crc32 } from "node:zlib";
// @ts-types="@types/yazl"
import yazl from "yazl";
import { formatColumnLetters } from "../tabular/a1.ts";
import { formatWorkbookComment } from "../tabular/record_markers.ts";
import type { ExportSource } from "./source.ts";
import { escapeXml, MAIN_NAMESPACE, StyleTable, XML_DECLARATION } from "./xlsx_styles.ts";
import { renderWorksheet } from "./xlsx_worksheet.ts";

/** Writes `source` as the worksheet at `index`. Calls must not overlap. */
export type WorksheetWriter = (index: number, source: ExportSource) => Promise<void>;

interface WrittenWorksheet {
  name: string;
  columnCount: number;
  rowCount: number;
}

const MAX_NAME_CHARACTERS = 31;
/** Deflate runs on the main thread, and higher levels take much longer for a slightly smaller file. */
const COMPRESSION_LEVEL = 2;
const OFFICE_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const PACKAGE_NAMESPACE = "http://schemas.openxmlformats.org/package/2006";

/** Yields the bytes of a workbook. `fill` must write each of its `worksheetCount` worksheets once, in any order. */
export async function* writeWorkbook(
  worksheetCount: number,
  fill: (writeWorksheet: WorksheetWriter) => Promise<unknown>,
): AsyncGenerator<Uint8Array> {
  const zip = new yazl.ZipFile();
  const output = zip.outputStream as PassThrough;
  const cancellation = new AbortController();
  let checksum = 0;

  async function addPart(path: string, chunks: [string] | AsyncIterable<Uint8Array>): Promise<void> {
    const input = new PassThrough();
    zip.addReadStream(input, path, { compressionLevel: COMPRESSION_LEVEL });
    let partChecksum = 0;
    await pipeline(
      async function* () {
        for await (const chunk of chunks) {
          const bytes = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
          partChecksum = crc32(bytes, partChecksum);
          yield bytes;
        }
      },
      input,
      { signal: cancellation.signal },
    );
    checksum += partChecksum;
  }

  async function addParts(): Promise<void> {
    const parts = Array.from({ length: worksheetCount }, (_, index) => `worksheets/sheet${index + 1}.xml`);
    const styles = new StyleTable();
    const worksheets: WrittenWorksheet[] = [];
    await addPart("[Content_Types].xml", [renderContentTypes(parts)]);
    await addPart("_rels/.rels", [renderRelationships([["officeDocument", "xl/workbook.xml"]])]);
    await fill(async (index, source) => {
      const worksheet = worksheets[index] = {
        name: source.name,
        columnCount: source.columns.length,
        rowCount: 0,
      };
      await addPart(
        `xl/${parts[index]}`,
        renderWorksheet(source, styles, (rowCount) => worksheet.rowCount = rowCount),
      );
    });
    await addPart("xl/styles.xml", [styles.render()]);
    await addPart("xl/workbook.xml", [renderWorkbook(worksheets)]);
    await addPart("xl/_rels/workbook.xml.rels", [
      renderRelationships([...parts.map((part) => ["worksheet", part]), ["styles", "styles.xml"]]),
    ]);
    zip.end({ comment: formatWorkbookComment(checksum), forceZip64Format: false });
  }

  zip.on("error", (error) => output.destroy(error));
  const adding = addParts().catch((error) => output.destroy(error));
  try {
    yield* output;
  } finally {
    cancellation.abort();
    await adding;
  }
}

function renderContentTypes(worksheetParts: readonly string[]): string {
  const override = (part: string, type: string): string =>
    `<Override PartName="/xl/${part}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`;
  return `${XML_DECLARATION}<Types xmlns="${PACKAGE_NAMESPACE}/content-types">` +
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>' +
    '<Default Extension="xml" ContentType="application/xml"/>' +
    override("workbook.xml", "sheet.main") + override("styles.xml", "styles") +
    `${worksheetParts.map((part) => override(part, "worksheet")).join("")}</Types>`;
}

/** Each of `relationships` is a type and a target. Their ids count from rId1. */
function renderRelationships(relationships: string[][]): string {
  const elements = relationships.map(([type, target], index) =>
    `<Relationship Id="rId${index + 1}" Type="${OFFICE_RELATIONSHIPS}/${type}" Target="${target}"/>`
  );
  return `${XML_DECLARATION}<Relationships xmlns="${PACKAGE_NAMESPACE}/relationships">${
    elements.join("")
  }</Relationships>`;
}

function renderWorkbook(worksheets: readonly WrittenWorksheet[]): string {
  const usedNames = new Set<string>();
  const names = worksheets.map(({ name }) => reserveWorksheetName(name, usedNames));
  const sheets = names.map((name, index) =>
    `<sheet name="${escapeXml(name)}" sheetId="${index + 1}" r:id="rId${index + 1}"/>`
  );
  // An autofilter needs a hidden name for its range.
  const filterNames = worksheets.map(({ columnCount, rowCount }, index) => {
    const range = `'${names[index].replaceAll("'", "''")}'!$A$1:$${formatColumnLetters(columnCount - 1)}$${
      rowCount + 1
    }`;
    return `<definedName name="_xlnm._FilterDatabase" localSheetId="${index}" hidden="1">${
      escapeXml(range)
    }</definedName>`;
  });
  return `${XML_DECLARATION}<workbook xmlns="${MAIN_NAMESPACE}" xmlns:r="${OFFICE_RELATIONSHIPS}">` +
    `<bookViews><workbookView/></bookViews><sheets>${sheets.join("")}</sheets>` +
    `<definedNames>${filterNames.join("")}</definedNames></workbook>`;
}

/** Returns `name` within Excel's rules, with a number appended if it is in `usedNames`, to which it is added. */
function reserveWorksheetName(name: string, usedNames: Set<string>): string {
  const allowed = name.replace(/[[\]:*?/\\\p{Cc}\uFFFE\uFFFF]/gu, " ");
  for (let copy = 1;; copy++) {
    const suffix = copy === 1 ? "" : ` ${copy}`;
    const stem = allowed.slice(0, MAX_NAME_CHARACTERS - suffix.length).toWellFormed().replace(
      /^['\s]+|['\s]+$/g,
      "",
    );
    // Excel reserves "History".
    const candidate = (stem.toLowerCase() === "history" ? `${stem}_` : stem || "Sheet1") + suffix;
    if (usedNames.has(candidate.toLowerCase())) continue;
    usedNames.add(candidate.toLowerCase());
    return candidate;
  }
}
