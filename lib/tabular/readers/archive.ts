/** Reads the XML parts of a workbook's zip file. */
import { Buffer } from "node:buffer";
import { crc32 } from "node:zlib";
// @ts-types="./saxen.d.ts"
import { decode, Parser } from "saxen";
// @ts-types="@types/yauzl"
import yauzl from "yauzl";
import { formatValue } from "../../errors.ts";
import { yieldIfDue } from "../../scheduler.ts";
import type { ReadOptions } from "../workbook.ts";
import { assertSize, createPasswordError, MAX_WORKBOOK_BYTES, toCorruptFileError } from "./errors.ts";

const MAX_CODE_POINT = 0x10ffff;

export type Attributes = Record<string, string | undefined>;

/** SAX callbacks. Element names have no namespace prefix. Attribute values are raw: decode them with `unescapeXml`. */
export interface XmlHandler {
  open(name: string, attributes: () => Attributes): void;
  close?(name: string): void;
  text?(text: string): void;
}

export function unescapeXml(text: string): string {
  if (!text.includes("&")) return text;
  // saxen truncates a numeric character reference to 16 bits, which would corrupt emoji.
  return text.replace(
    /&(?:#x([\da-f]+)|#(\d+)|\w+);/gi,
    (entity, hex?: string, decimal?: string) => {
      if (!hex && !decimal) return decode(entity);
      const codePoint = hex ? parseInt(hex, 16) : Number(decimal);
      if (codePoint > MAX_CODE_POINT) throw toCorruptFileError(`${formatValue(entity)} is not a character`);
      return String.fromCodePoint(codePoint);
    },
  );
}

export class Archive {
  private constructor(
    private readonly zip: yauzl.ZipFile,
    private readonly entries: Map<string, yauzl.Entry>,
    readonly uncompressedBytes: number,
  ) {}

  /** yauzl enforces each entry's declared size, so the size limit can be checked before decompression. */
  static async open(bytes: Uint8Array, maxBytes = MAX_WORKBOOK_BYTES): Promise<Archive> {
    try {
      const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      const zip = await yauzl.fromBufferPromise(buffer);
      const entries = await Array.fromAsync(zip.eachEntry());
      const uncompressedBytes = entries.reduce((sum, entry) => sum + entry.uncompressedSize, 0);
      assertSize(uncompressedBytes, maxBytes, "a workbook once unpacked");
      if (entries.some((entry) => entry.isEncrypted())) throw createPasswordError();
      return new Archive(
        zip,
        new Map(entries.map((entry) => [entry.fileName.toLowerCase(), entry])),
        uncompressedBytes,
      );
    } catch (error) {
      throw toCorruptFileError(error);
    }
  }

  get comment(): string {
    return this.zip.comment;
  }

  /** The sum of the CRC-32 values of all entries. */
  get checksum(): number {
    return this.entries.values().reduce((sum, entry) => sum + entry.crc32, 0);
  }

  has(part: string): boolean {
    return this.entries.has(part.toLowerCase());
  }

  /** Streams the XML of `part` through `handler`. */
  async parse(part: string, handler: XmlHandler, options: ReadOptions = {}): Promise<void> {
    for await (const _ of this.parseIncrementally(part, handler, options));
  }

  /** Like `parse`, but yields after each chunk. */
  async *parseIncrementally(part: string, handler: XmlHandler, options: ReadOptions): AsyncIterable<void> {
    const parser = createParser(handler);
    try {
      for await (const text of this.readText(part, options)) yield void parser.write(text);
      parser.end();
    } catch (error) {
      options.signal?.throwIfAborted();
      throw toCorruptFileError(error);
    }
  }

  async *readText(part: string, { signal, onProgress }: ReadOptions): AsyncIterable<string> {
    try {
      const entry = this.entries.get(part.toLowerCase());
      if (!entry) throw new Error(`${part} is missing`);
      const decoder = new TextDecoder();
      let [checksum, read] = [0, 0];
      for await (const chunk of await this.zip.openReadStreamPromise(entry)) {
        checksum = crc32(chunk, checksum);
        yield decoder.decode(chunk, { stream: true });
        onProgress?.((read += chunk.length) / entry.uncompressedSize);
        await yieldIfDue(signal);
      }
      if (checksum !== entry.crc32) throw new Error(`${part} fails its checksum`);
    } catch (error) {
      signal?.throwIfAborted();
      throw toCorruptFileError(error);
    }
  }
}

function createParser(handler: XmlHandler): Parser {
  const stripPrefix = (name: string): string => name.length < 3 ? name : name.slice(name.indexOf(":") + 1);
  const parser = new Parser();
  parser.on("openTag", (name, attributes) => handler.open(stripPrefix(name), attributes));
  parser.on("closeTag", (name) => handler.close?.(stripPrefix(name)));
  parser.on("text", (text) => handler.text?.(unescapeXml(text)));
  parser.on("cdata", (text) => handler.text?.(text));
  parser.on("error", (error) => {
    throw error;
  });
  return parser;
}
