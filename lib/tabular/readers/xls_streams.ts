/** The records of an xls file's workbook stream. */
import { CFB } from "@e965/xlsx";
import { Buffer } from "node:buffer";
import { createPasswordError, createUnsupportedFormatError } from "./errors.ts";

/** The types of the records that open and close a worksheet. */
const [BEGIN, END] = [0x0809, 0x000a];
const HEADER_BYTES = 4;
const ZERO_BLOCK = Buffer.alloc(64);

export interface XlsRecord {
  type: number;
  body: Buffer;
}

/**
 * Yields the records of the compound file in `bytes`. Throws if it has no workbook stream, or a block of zeros, as an
 * interrupted copy leaves. The format has no checksum, and SheetJS skips such blocks.
 */
export function* readXlsRecords(bytes: Uint8Array): Generator<XlsRecord> {
  const file = CFB.parse(bytes);
  if (CFB.find(file, "EncryptedPackage")) throw createPasswordError();
  const entry = CFB.find(file, "Workbook") ?? CFB.find(file, "Book");
  if (!entry && file.FileIndex[0]?.name) {
    throw createUnsupportedFormatError("an Office file with no worksheets");
  }
  if (!entry?.content) throw new Error("its list of contents is blank");

  const stream = Buffer.from(entry.content);
  let depth = 0;
  for (let offset = 0; offset + HEADER_BYTES <= stream.length;) {
    const type = stream.readUInt16LE(offset);
    if (type === BEGIN) depth++;
    if (type === END) depth--;
    // Zeros after the last worksheet are padding.
    if (
      type === 0 && (depth > 0 || offset === 0) &&
      ZERO_BLOCK.equals(stream.subarray(offset, offset + ZERO_BLOCK.length))
    ) {
      throw new Error("part of it is blank");
    }
    const start = offset + HEADER_BYTES;
    offset = start + stream.readUInt16LE(offset + 2);
    yield { type, body: stream.subarray(start, offset) };
  }
}
