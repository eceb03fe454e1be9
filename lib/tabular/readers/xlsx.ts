/**
 * Reads an xlsx workbook with a SAX parser. The workbook libraries parse a whole file in one blocking call, and take
 * several times as long.
 */
import { isUnmodifiedExport } from "../record_markers.ts";
import type { ReadOptions, Workbook, Worksheet } from "../workbook.ts";
import { type Archive, unescapeXml } from "./archive.ts";
import { createNumberReader, getBuiltInFormat } from "./number_formats.ts";
import { type CellStyle, type Lookups, SharedStrings, SheetReader } from "./xlsx_cells.ts";
import { getRelationshipId, readElements, readRelationships, type Relationship } from "./xlsx_parts.ts";
import { openWorksheetPart } from "./xlsx_worksheet.ts";

/** Returns undefined if `archive` is not an xlsx workbook. */
export async function openXlsx(archive: Archive, options: ReadOptions): Promise<Workbook | undefined> {
  const main = (await readRelationships(archive, "")).find(({ type }) => type === "officeDocument")?.part;
  if (!main?.endsWith(".xml")) return undefined;
  const { workbook, workbookPr, sheet } = await readElements(archive, main, [
    "workbook",
    "workbookPr",
    "sheet",
  ]);
  if (workbook.length === 0) return undefined;

  const related = await readRelationships(archive, main);
  const date1904 = workbookPr.some(({ date1904 }) => date1904 === "1" || date1904 === "true");
  let lookups: Promise<Lookups> | undefined;

  const worksheets = sheet.flatMap((attributes): Worksheet[] => {
    const id = getRelationshipId(attributes);
    const part = related.find((other) => other.id === id && other.type === "worksheet")?.part;
    if (!part) return [];
    const createReader = async (): Promise<SheetReader> =>
      new SheetReader(await (lookups ??= readLookups(archive, related, date1904, options)));
    const hidden = attributes.state === "hidden" || attributes.state === "veryHidden";
    return [{
      name: unescapeXml(attributes.name ?? ""),
      hidden,
      ...openWorksheetPart(archive, part, createReader, options),
    }];
  });
  return { format: "xlsx", worksheets, date1904, hasOnlyRecords: isUnmodifiedExport(archive) };
}

async function readLookups(
  archive: Archive,
  related: Relationship[],
  date1904: boolean,
  { signal }: ReadOptions,
): Promise<Lookups> {
  const findPart = (type: string): string | undefined =>
    related.find((other) => other.type === type && archive.has(other.part))?.part;
  const [stringsPart, stylesPart] = [findPart("sharedStrings"), findPart("styles")];
  const shared = new SharedStrings();
  if (stringsPart) await archive.parse(stringsPart, shared, { signal });
  return {
    strings: shared.strings,
    styles: stylesPart ? await readStyles(archive, stylesPart, date1904) : [],
  };
}

async function readStyles(archive: Archive, part: string, date1904: boolean): Promise<CellStyle[]> {
  const custom = new Map<string | undefined, string>();
  const formatIds: string[] = [];
  let section = "";
  await archive.parse(part, {
    open(name, attributes) {
      if (name === "numFmts" || name === "cellXfs") section = name;
      else if (section === "cellXfs" && name === "xf") formatIds.push(attributes().numFmtId ?? "0");
      else if (section === "numFmts") {
        custom.set(attributes().numFmtId, unescapeXml(attributes().formatCode ?? ""));
      }
    },
    close(name) {
      if (name === section) section = "";
    },
  });
  return formatIds.map((id) => {
    const format = custom.get(id) ?? getBuiltInFormat(id);
    return !format || /^general$/i.test(format) ? {} : { format, read: createNumberReader(format, date1904) };
  });
}
