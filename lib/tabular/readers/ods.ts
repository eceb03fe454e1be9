/** An OpenDocument spreadsheet. SheetJS reads its cells, but not which sheets are hidden. */
import type { ReadOptions, Workbook } from "../workbook.ts";
import type { Archive } from "./archive.ts";
import { openOtherWorkbook } from "./other_workbooks.ts";
import { createPasswordError } from "./errors.ts";

const MANIFEST = "META-INF/manifest.xml";

/** Undefined when the archive is something else. */
export async function openOds(
  archive: Archive,
  bytes: Uint8Array,
  options: ReadOptions,
): Promise<Workbook | undefined> {
  if (!archive.has(MANIFEST) || !await isSpreadsheet(archive)) return undefined;
  const hidden = await readHiddenFlags(archive, options);
  const workbook = await openOtherWorkbook(bytes, "ods", archive.uncompressedBytes, options);
  return {
    ...workbook,
    worksheets: workbook.worksheets.map((sheet, index) => ({ ...sheet, hidden: hidden[index] ?? false })),
  };
}

async function isSpreadsheet(archive: Archive): Promise<boolean> {
  let found = false;
  await archive.parse(MANIFEST, {
    open(name, attributes) {
      if (name === "encryption-data") throw createPasswordError();
      found ||= attributes()["manifest:media-type"]?.includes("opendocument.spreadsheet") ?? false;
    },
  });
  return found;
}

/** For each sheet in order, whether its style says not to display it. */
async function readHiddenFlags(archive: Archive, options: ReadOptions): Promise<boolean[]> {
  const hidingStyles = new Set<string | undefined>();
  const hidden: boolean[] = [];
  let style = "";
  await archive.parse("content.xml", {
    open(name, attributes) {
      if (name === "style") style = attributes()["style:name"] ?? "";
      else if (name === "table-properties" && attributes()["table:display"] === "false") {
        hidingStyles.add(style);
      } else if (name === "table") hidden.push(hidingStyles.has(attributes()["table:style-name"]));
    },
  }, options);
  return hidden;
}
