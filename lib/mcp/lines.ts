/** Reads stdin and writes stdout line by line. */
import { Buffer } from "node:buffer";

export const MAX_MESSAGE_BYTES = 256 * 2 ** 20;
const READ_BUFFER_BYTES = 2 ** 18;
const NEWLINE = 0x0a;

/** Calls `onLine` until stdin closes. A line over MAX_MESSAGE_BYTES is discarded as it arrives, and passed as null. */
export async function readLines(onLine: (line: string | null) => void): Promise<void> {
  const buffer = Buffer.alloc(READ_BUFFER_BYTES);
  const decoder = new TextDecoder();
  let pendingChunks: Uint8Array[] = [];
  let pendingBytes = 0;
  for (let byteCount; (byteCount = await Deno.stdin.read(buffer)) !== null;) {
    const chunk = buffer.subarray(0, byteCount);
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      const tail = chunk.subarray(start, end);
      const isTooLong = pendingBytes + tail.length > MAX_MESSAGE_BYTES;
      onLine(isTooLong ? null : decoder.decode(Buffer.concat([...pendingChunks, tail])));
      pendingChunks = [];
      pendingBytes = 0;
    }
    pendingBytes += byteCount - start;
    if (pendingBytes > MAX_MESSAGE_BYTES) pendingChunks = [];
    else if (start < byteCount) pendingChunks.push(Buffer.from(chunk.subarray(start)));
  }
}

export function writeLine(line: string): void {
  const bytes = Buffer.from(`${line}\n`);
  try {
    for (let offset = 0; offset < bytes.length;) offset += Deno.stdout.writeSync(bytes.subarray(offset));
  } catch (error) {
    // The client has exited, and stdin is about to close.
    if (!(error instanceof Deno.errors.BrokenPipe)) throw error;
  }
}
