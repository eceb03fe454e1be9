/** Per-token limits on request rate, concurrency and buffered bytes, within one process. */
import { HttpError } from "./http_error.ts";

export interface Limits {
  maxBodyBytes: number;
  /** For each token. This is also the burst size. */
  requestsPerMinute: number;
}

export const DEFAULT_LIMITS: Limits = { maxBodyBytes: 16 * 2 ** 20, requestsPerMinute: 60_000 };
const MAX_OPEN_REQUESTS = 256;
/** A token's open requests may together buffer this many times `maxBodyBytes`. */
const MAX_BUFFERED_BODIES = 8;
const MINUTE_MS = 60_000;

/** One token's usage: a token bucket for its rate, and counters for its open requests. */
export class TokenUsage {
  #remainingRequests: number;
  #lastRefillTime = performance.now();
  #openRequestCount = 0;
  #bufferedBytes = 0;

  constructor(readonly limits: Limits) {
    this.#remainingRequests = limits.requestsPerMinute;
  }

  /** Whether the state equals that of a new instance, so that it can be evicted. */
  get isIdle(): boolean {
    return this.#openRequestCount === 0 && performance.now() - this.#lastRefillTime > MINUTE_MS;
  }

  beginRequest(): void {
    if (this.#openRequestCount >= MAX_OPEN_REQUESTS) {
      throw createRateLimitError(
        `This token has ${MAX_OPEN_REQUESTS} open requests, which is the limit.`,
        1,
      );
    }
    this.consumeRequests(1);
    this.#openRequestCount++;
  }

  endRequest(bufferedBytes: number): void {
    this.#openRequestCount--;
    this.#bufferedBytes -= bufferedBytes;
  }

  consumeRequests(requestCount: number): void {
    const { requestsPerMinute } = this.limits;
    const now = performance.now();
    const refill = (now - this.#lastRefillTime) * requestsPerMinute / MINUTE_MS;
    this.#remainingRequests = Math.min(requestsPerMinute, this.#remainingRequests + refill);
    this.#lastRefillTime = now;
    if (this.#remainingRequests < requestCount) {
      const seconds = Math.ceil((requestCount - this.#remainingRequests) * 60 / requestsPerMinute);
      throw createRateLimitError(
        `This token is over its limit of ${requestsPerMinute} requests a minute.`,
        seconds,
      );
    }
    this.#remainingRequests -= requestCount;
  }

  reserveBytes(bytes: number): void {
    const maxBytes = MAX_BUFFERED_BODIES * this.limits.maxBodyBytes;
    if (this.#bufferedBytes + bytes > maxBytes) {
      throw createRateLimitError(
        `This token's open requests would buffer more than ${maxBytes} bytes, which is the limit.`,
        1,
      );
    }
    this.#bufferedBytes += bytes;
  }
}

export class RateLimiter {
  readonly #usages = new Map<string, TokenUsage>();
  #lastEvictionTime = performance.now();

  constructor(readonly limits: Limits) {}

  getUsage(rateLimitKey: string): TokenUsage {
    this.#evictIdleUsages();
    return this.#usages.getOrInsertComputed(rateLimitKey, () => new TokenUsage(this.limits));
  }

  #evictIdleUsages(): void {
    if (performance.now() - this.#lastEvictionTime < MINUTE_MS) return;
    this.#lastEvictionTime = performance.now();
    for (const [key, usage] of this.#usages) if (usage.isIdle) this.#usages.delete(key);
  }
}

function createRateLimitError(message: string, seconds: number): HttpError {
  return new HttpError(429, "rate_limited", `${message} Try again in ${seconds} s.`, {
    "retry-after": String(seconds),
  });
}
