import { Buffer } from "node:buffer";
import type { ToolCall } from "../tools/tool.ts";
import type { TokenUsage } from "./limits.ts";
import { HttpError } from "./http_error.ts";
import type { AuthenticatedRequest } from "./route.ts";

/** A request that counts against its token's `usage` from construction until disposal. */
export class LimitedRequest implements AuthenticatedRequest, Disposable {
  readonly #usage: TokenUsage;
  #bufferedBytes = 0;

  constructor(
    readonly request: Request,
    readonly call: ToolCall,
    readonly log: Record<string, unknown>,
    usage: TokenUsage,
  ) {
    usage.beginRequest();
    this.#usage = usage;
  }

  async readText(): Promise<string> {
    const { maxBodyBytes } = this.#usage.limits;
    const contentLength = this.#getContentLength(maxBodyBytes);
    if (contentLength !== undefined) {
      this.#reserveBytes(contentLength);
      return await this.request.text().catch(() => Promise.reject(createIncompleteBodyError()));
    }
    const chunks: Uint8Array[] = [];
    for await (const chunk of this.readChunks(maxBodyBytes)) {
      this.#reserveBytes(chunk.length);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString();
  }

  async *readChunks(maxBytes: number): AsyncGenerator<Uint8Array> {
    this.#getContentLength(maxBytes);
    let receivedBytes = 0;
    try {
      for await (const chunk of this.request.body?.values({ preventCancel: true }) ?? []) {
        if ((receivedBytes += chunk.length) > maxBytes) break;
        yield chunk;
      }
    } catch {
      throw createIncompleteBodyError();
    }
    if (receivedBytes > maxBytes) throw createBodyTooLargeError(maxBytes);
  }

  countCalls(callCount: number): void {
    this.#usage.consumeRequests(callCount);
  }

  [Symbol.dispose](): void {
    this.#usage.endRequest(this.#bufferedBytes);
  }

  /** Returns the Content-Length, unless the body is chunked. Throws if it exceeds `maxBytes`. */
  #getContentLength(maxBytes: number): number | undefined {
    const { headers } = this.request;
    const length = headers.get("content-length");
    if (length === null || headers.has("transfer-encoding")) return undefined;
    if (Number(length) <= maxBytes) return Number(length);
    throw createBodyTooLargeError(maxBytes);
  }

  #reserveBytes(bytes: number): void {
    this.#usage.reserveBytes(bytes);
    this.#bufferedBytes += bytes;
  }
}

function createIncompleteBodyError(): HttpError {
  return new HttpError(400, "incomplete_body", "The connection closed before the request body was complete.");
}

function createBodyTooLargeError(maxBytes: number): HttpError {
  return new HttpError(
    413,
    "body_too_large",
    `The request body is over the limit of ${maxBytes} bytes. Send it in smaller parts.`,
  );
}
