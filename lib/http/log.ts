/** Writes JSON lines to stderr in asynchronous batches, so that a slow reader never blocks a request. */
const BATCH_INTERVAL_MS = 25;
const MAX_BUFFERED_LINES = 20_000;
const FLUSH_TIMEOUT_MS = 1000;

export class Log {
  #lines: string[] = [];
  #droppedCount = 0;
  #writing: Promise<void> = Promise.resolve();

  write(event: string, fields: Record<string, unknown> = {}): void {
    if (this.#lines.length >= MAX_BUFFERED_LINES) this.#droppedCount++;
    else if (this.#lines.push(formatLine(event, fields)) === 1) {
      setTimeout(() => this.#queueBatch(), BATCH_INTERVAL_MS);
    }
  }

  /** Waits until all lines are written, for at most FLUSH_TIMEOUT_MS. */
  flush(): Promise<unknown> {
    this.#queueBatch();
    return Promise.race([this.#writing, new Promise((resolve) => setTimeout(resolve, FLUSH_TIMEOUT_MS))]);
  }

  #queueBatch(): void {
    // A closed stderr must not stop the server.
    this.#writing = this.#writing.then(() => this.#writeBatch()).catch(() => {});
  }

  async #writeBatch(): Promise<void> {
    if (this.#droppedCount > 0) this.#lines.push(formatLine("log_overflow", { dropped: this.#droppedCount }));
    let bytes = new TextEncoder().encode(this.#lines.join(""));
    this.#lines = [];
    this.#droppedCount = 0;
    while (bytes.length > 0) bytes = bytes.subarray(await Deno.stderr.write(bytes));
  }
}

function formatLine(event: string, fields: Record<string, unknown>): string {
  return `${JSON.stringify({ time: new Date().toISOString(), event, ...fields })}\n`;
}
