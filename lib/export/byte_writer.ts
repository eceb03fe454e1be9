import { Buffer } from "node:buffer";

const INITIAL_CAPACITY = 64 * 1024;
const MAX_BYTES_PER_CODE_UNIT = 3;

/** Collects many short strings as UTF-8. Concatenating them and encoding the result takes several times as long. */
export class ByteWriter {
  #buffer = Buffer.allocUnsafe(INITIAL_CAPACITY);
  #length = 0;

  writeBytes(bytes: Uint8Array): void {
    const buffer = this.#reserve(bytes.length);
    let length = this.#length;
    for (let index = 0; index < bytes.length; index++) buffer[length++] = bytes[index];
    this.#length = length;
  }

  writeText(text: string): void {
    const buffer = this.#reserve(text.length * MAX_BYTES_PER_CODE_UNIT);
    let length = this.#length;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code > 0x7f) return void (this.#length += buffer.write(text, this.#length));
      buffer[length++] = code;
    }
    this.#length = length;
  }

  /** Returns a copy of the bytes that were written since the last call. */
  take(): Uint8Array {
    const bytes = Buffer.copyBytesFrom(this.#buffer, 0, this.#length);
    this.#length = 0;
    return bytes;
  }

  #reserve(byteCount: number): Buffer {
    const required = this.#length + byteCount;
    if (required > this.#buffer.length) this.#buffer = Buffer.concat([this.#buffer], 2 * required);
    return this.#buffer;
  }
}
