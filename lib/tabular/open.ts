/** Opens a file of any supported format. The format is detected from the content, not the extension. */
import { Buffer } from "node:buffer";
import { basename } from "node:path";
import { formatValue, getErrorMessage, KardexError } from "../errors.ts";
import {
  assertSize,
  createUnsupportedFormatError,
  MAX_TEXT_BYTES,
  MAX_WORKBOOK_BYTES,
} from "./readers/errors.ts";
import { openInlineText, openText, removeNuls, stripJsonWrapping, type TextFile } from "./readers/text.ts";
import type { FileSource, ReadOptions, Workbook } from "./workbook.ts";

const INSPECTED_BYTES = 4096;
const ZIP = "504b0304";
const COMPOUND_FILE = "d0cf11e0";
const MHTML_START = /^(?:[\w-]+:.*\s+){0,20}?Content-Type: *multipart\/related/i;
const OTHER_FORMATS: [RegExp, string][] = [
  [/^%PDF-/, "a PDF document"],
  [/^\{\\rtf/, "an RTF document"],
  [/^\s*(?:OFXHEADER:|!Type:)/i, "an OFX or QIF bank statement"],
  [MHTML_START, "an MHTML web archive"],
];
const MARKUP_START =
  /^\s*<(?:\?xml|!doctype|!--|(?:\w+:)?workbook|html|head|body|table|meta|style|link|div|form|h\d)\b/i;
const XML_2003_ROOT = /<(?:\w+:)?Workbook\s[^>]*urn:schemas-microsoft-com:office:spreadsheet/;
/** Excel's HTML and XML, flat OpenDocument, Gnumeric, Uniform Office, SYLK and DIF. */
const TEXT_WORKBOOK =
  /^\s*<[^]*(?:schemas-microsoft-com:office:(?:excel|spreadsheet)|opendocument:xmlns|gnumeric\.org|schemas\.uof\.org)|^ID;P|^TABLE\s+0,1\s/;
const WORKBOOK_EXTENSION = /\.(?:xl\w{1,2}|f?o[dt]s|[su][xot][cs]|numbers|gnumeric|ett?|w[kqb]\w|qpw|123)$/i;
/** Text has a smaller share of control characters, apart from NULs that pad its end. */
const MAX_CONTROL_SHARE = 0.05;
const JSON_START = /^\s*(?:\{\s*["}]|\[\s*(?:[[\]{"]|(?:-?\d[\d.]*|true|false|null)\s*,))/;

export async function openWorkbook(source: FileSource, options: ReadOptions = {}): Promise<Workbook> {
  if ("text" in source) return await openTextFormat(openInlineText(source.text, options), options);

  const { size, start } = source.bytes
    ? { size: source.bytes.length, start: source.bytes }
    : await inspectFile(source.path);
  const signature = getSignature(start);
  if (signature !== ZIP && signature !== COMPOUND_FILE) {
    assertSize(size, MAX_TEXT_BYTES, "a text file");
    return await openTextFormat(await openText(source, size, options), options);
  }

  assertSize(size, MAX_WORKBOOK_BYTES, "a workbook");
  const bytes = source.bytes ?? await Deno.readFile(source.path, { signal: options.signal });
  const openBinary = async (uncompressedBytes: number): Promise<Workbook> =>
    await (await import("./readers/other_workbooks.ts")).openOtherWorkbook(
      bytes,
      "xls",
      uncompressedBytes,
      options,
    );
  if (signature === COMPOUND_FILE) return await openBinary(size);

  const archive = await (await import("./readers/archive.ts")).Archive.open(bytes);
  if (archive.has("xl/workbook.bin")) return await openBinary(archive.uncompressedBytes);
  const workbook = await (await import("./readers/xlsx.ts")).openXlsx(archive, options) ??
    await (await import("./readers/ods.ts")).openOds(archive, bytes, options);
  if (!workbook) throw createUnsupportedFormatError("a zip archive with no workbook in it");
  return workbook;
}

/**
 * Whether the file at `path` is a workbook: a zip or compound file, a spreadsheet program's text format, or anything
 * but plain text under a workbook's extension.
 */
export async function isWorkbookFile(path: string): Promise<boolean> {
  const { start } = await inspectFile(path);
  if ([ZIP, COMPOUND_FILE].includes(getSignature(start))) return true;
  // The patterns are ASCII, so they match UTF-8 and UTF-16 once the byte order mark and the NULs are removed.
  const head = String.fromCharCode(...start.filter((byte) => byte > 0 && byte < 0x80));
  if (TEXT_WORKBOOK.test(head) || (MHTML_START.test(head) && /Workbook|office:excel/.test(head))) return true;
  const hasControlBytes = start.some((byte) => byte > 0 && byte < 9);
  return WORKBOOK_EXTENSION.test(path) && (hasControlBytes || /^\s*</.test(head) || MHTML_START.test(head));
}

function getSignature(bytes: Uint8Array): string {
  return Buffer.from(bytes.subarray(0, 4)).toString("hex");
}

/** Returns the size and the first bytes of the file at `path`. */
async function inspectFile(path: string): Promise<{ size: number; start: Buffer }> {
  const name = formatValue(basename(path));
  try {
    const { size, isFile } = await Deno.stat(path);
    if (!isFile) {
      throw new KardexError("validation", `${name} is a directory or a device. Name a file.`, {
        reason: "not_a_file",
      });
    }
    using file = await Deno.open(path);
    const start = Buffer.alloc(INSPECTED_BYTES);
    await file.read(start);
    return { size, start };
  } catch (error) {
    if (error instanceof KardexError) throw error;
    if (error instanceof Deno.errors.NotFound) {
      throw new KardexError(
        "not_found",
        `There is no file at path ${formatValue(path)}. Check its name, or give its absolute path.`,
        {
          reason: "file_not_found",
        },
      );
    }
    throw new KardexError("refused", `${name} cannot be read: ${getErrorMessage(error)}`, {
      reason: "file_unreadable",
    });
  }
}

async function openTextFormat(input: TextFile, options: ReadOptions): Promise<Workbook> {
  for (const [start, kind] of OTHER_FORMATS) {
    if (start.test(input.head)) throw createUnsupportedFormatError(kind);
  }
  if (isBinary(input.head)) {
    throw createUnsupportedFormatError(
      "binary data, or UTF-16 text without a byte order mark (then set `encoding`)",
    );
  }
  let hasRemovedNuls = false;
  const file = removeNuls(input, () => hasRemovedNuls = true);
  const workbook = MARKUP_START.test(file.head)
    ? await openMarkup(file, options)
    : JSON_START.test(stripJsonWrapping(file.head))
    ? await (await import("./readers/json.ts")).openJson(file)
    : (await import("./readers/csv.ts")).openCsv(file);
  return { ...workbook, hasRemovedNuls: () => hasRemovedNuls };
}

async function openMarkup(file: TextFile, options: ReadOptions): Promise<Workbook> {
  if (XML_2003_ROOT.test(file.head)) {
    return await (await import("./readers/xml_2003.ts")).openXml2003(file, options);
  }
  if (/^\s*<\?xml/.test(file.head) && !/<(?:html|table)[\s>]/i.test(file.head)) {
    throw createUnsupportedFormatError("XML other than an Excel 2003 workbook");
  }
  return await (await import("./readers/html.ts")).openHtml(file);
}

function isBinary(head: string): boolean {
  if (!head.includes("\0")) return false;
  const characters = [...head];
  const end = characters.findLastIndex((character) => character !== "\0") + 1;
  const controlCount =
    characters.slice(0, end).filter((character) =>
      character < "\t" || (character > "\r" && character < "\x1a")
    ).length;
  return controlCount > Math.max(1, MAX_CONTROL_SHARE * end);
}
