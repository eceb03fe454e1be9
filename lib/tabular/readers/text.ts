/** A text file or inline text, as chunks of decoded characters. */
import chardet from "chardet";
import { Buffer, isAscii } from "node:buffer";
import { parse } from "node:path";
import { formatValue, KardexError } from "../../errors.ts";
import { Grid, type GridRow } from "../grid.ts";
import { yieldIfDue } from "../../scheduler.ts";
import type { PathSource, ReadOptions, Worksheet } from "../workbook.ts";

export interface TextFile {
  name: string;
  path?: string;
  size: number;
  encoding?: string;
  /** The first characters, from which the format is detected. */
  head: string;
  /** Reads from the start of the file on each call. */
  chunks(): AsyncIterable<string>;
}

/** Returns `file` without NUL characters, which no database column can store. Calls `onRemoved` when it finds any. */
export function removeNuls(file: TextFile, onRemoved: () => void): TextFile {
  async function* chunks(): AsyncIterable<string> {
    for await (const chunk of file.chunks()) {
      const hasNuls = chunk.includes("\0");
      if (hasNuls) onRemoved();
      yield hasNuls ? chunk.replaceAll("\0", "") : chunk;
    }
  }
  return { ...file, head: file.head.replaceAll("\0", ""), chunks };
}

const CHUNK_SIZE = 16 * 1024;
const HEAD_CHARACTERS = 64 * 1024;
const CONTEXT_BYTES = 200;
const SAMPLE_CHUNKS = 64;
const SAMPLE_BYTES = 16 * 1024;

export function openInlineText(input: string, { signal }: ReadOptions): TextFile {
  const text = input.replace(/^\uFEFF/, "");
  async function* chunks(): AsyncIterable<string> {
    for (let index = 0; index < text.length; index += CHUNK_SIZE) {
      await yieldIfDue(signal);
      yield text.slice(index, index + CHUNK_SIZE);
    }
  }
  return { name: "Imported", size: text.length, head: text.slice(0, HEAD_CHARACTERS), chunks };
}

export async function openText(source: PathSource, size: number, options: ReadOptions): Promise<TextFile> {
  const { path } = source;
  const encoding = options.encoding ?? await detectEncoding(source, options.signal);
  async function* chunks(): AsyncIterable<string> {
    const decode = createDecoder(encoding);
    let read = 0;
    for await (const bytes of readChunks(source, options.signal)) {
      options.onProgress?.((read += bytes.length) / size);
      yield decode(bytes);
    }
    yield decode();
  }
  let head = "";
  for await (const chunk of chunks()) {
    head += head === "" ? chunk.replace(/^[\r\n]+/, "") : chunk;
    if (head.length >= HEAD_CHARACTERS) break;
  }
  return { name: parse(path).name, path, size, encoding, head, chunks };
}

/** Removes the comment lines above the JSON in `text`, and a Markdown fence around it. Line numbers are preserved. */
export function stripJsonWrapping(text: string): string {
  const bare = text.replace(/^(?:[ \t]*(?:(?:```|\/\/|#).*)?\r?\n)+/, (lines) => lines.replace(/.+/g, ""));
  return bare.trimEnd().endsWith("```") ? bare.trimEnd().slice(0, -3) : bare;
}

/** Returns the single worksheet of the text `file`, whose rows come from `stream`. */
export function createStreamedWorksheet(file: TextFile, stream: () => AsyncIterable<GridRow[]>): Worksheet {
  const read = async (): Promise<Grid> => new Grid((await Array.fromAsync(stream())).flat());
  return { name: file.name, hidden: false, read, stream };
}

async function* readChunks({ path, bytes }: PathSource, signal?: AbortSignal): AsyncIterable<Uint8Array> {
  for (let offset = 0; bytes && offset < bytes.length; offset += CHUNK_SIZE) {
    await yieldIfDue(signal);
    yield bytes.subarray(offset, offset + CHUNK_SIZE);
  }
  if (bytes) return;
  using file = await Deno.open(path);
  while (true) {
    await yieldIfDue(signal);
    const buffer = new Uint8Array(CHUNK_SIZE);
    const count = file.readSync(buffer);
    if (count === null) return;
    yield buffer.subarray(0, count);
  }
}

/** Detects the encoding with chardet. It is slow, so its sample is the first lines and the non-ASCII lines. */
async function detectEncoding(source: PathSource, signal?: AbortSignal): Promise<string> {
  const nonAsciiChunks: Uint8Array[] = [];
  for await (const bytes of readChunks(source, signal)) {
    if (!isAscii(bytes) && nonAsciiChunks.push(bytes) === SAMPLE_CHUNKS) break;
  }
  const lines = Buffer.concat(nonAsciiChunks).toString("latin1").split("\n")
    .map((line) => /[\x80-\xff].*/.exec(line))
    .flatMap((found) => found ? found.input.slice(Math.max(0, found.index - CONTEXT_BYTES)) : []);
  const opening = Buffer.from(nonAsciiChunks[0] ?? []).toString("latin1", 0, CONTEXT_BYTES).split("\n").slice(
    0,
    -1,
  );
  // chardet is confident of UTF-8 only with four multibyte characters, so the sample is repeated four times.
  const sample = Buffer.from(
    [...opening, ...lines].map((line) => `${line}\n`).join("").repeat(4).slice(0, SAMPLE_BYTES),
    "latin1",
  );
  return chardet.detect(sample) ?? "utf-8";
}

function createDecoder(encoding: string): (bytes?: Uint8Array) => string {
  let decoder: TextDecoder;
  return (bytes) => {
    try {
      decoder ??= new TextDecoder(encoding, { fatal: true });
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      throw new KardexError(
        "validation",
        `The file cannot be decoded as ${formatValue(encoding)}. If it is a text file, set \`encoding\` to ` +
          `the one it was saved in, such as "utf-8", "windows-1252", "utf-16le", "gb18030" or "shift_jis".`,
        { reason: "invalid_encoding" },
      );
    }
  };
}
