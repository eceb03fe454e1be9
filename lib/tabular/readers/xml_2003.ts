/** Reads an Excel 2003 XML workbook (SpreadsheetML), which many banks offer as an ".xls" download. */
import type { ReadOptions, Workbook } from "../workbook.ts";
import { assertSize, MAX_DOCUMENT_BYTES } from "./errors.ts";
import { openOtherWorkbook } from "./other_workbooks.ts";
import { SUPERSCRIPT_END, SUPERSCRIPT_START } from "./superscripts.ts";
import type { TextFile } from "./text.ts";

export async function openXml2003(file: TextFile, options: ReadOptions): Promise<Workbook> {
  assertSize(file.size, MAX_DOCUMENT_BYTES, "an XML workbook");
  const xml = (await Array.fromAsync(file.chunks())).join("").trimStart()
    .replace(/<(\/?)(?:html:)?Sup>/g, (_, slash) => slash ? SUPERSCRIPT_END : SUPERSCRIPT_START);
  const bytes = new TextEncoder().encode(xml);
  return { ...await openOtherWorkbook(bytes, "xls", bytes.length, options), encoding: file.encoding };
}
