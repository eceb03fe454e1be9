/** Keeps the model's responses for an unfinished extraction, so that repeating it does not pay for them again. */
import type { Message } from "@anthropic-ai/sdk/resources/messages";
import { hash } from "node:crypto";
import type { ModelClient } from "./provider.ts";

export class Checkpoint {
  /** By batch index, then by call number and request hash. A changed row changes the hash of its request. */
  readonly #responses = new Map<number, Map<string, Message>>();

  /** Returns a client for the batch `batchIndex` that replays stored responses, and stores those from `callModel`. */
  wrapClient(batchIndex: number, callModel: ModelClient): ModelClient {
    const responses = this.#responses.getOrInsertComputed(batchIndex, () => new Map());
    // A retry can repeat an earlier request exactly, and must get a new response.
    let callCount = 0;
    return async (request, signal) => {
      const key = `${callCount++} ${hash("sha256", JSON.stringify(request))}`;
      const response = responses.get(key) ?? await callModel(request, signal);
      responses.set(key, response);
      return response;
    };
  }

  /** Discards the responses of a batch that failed, since replaying them would repeat the failure. */
  discardBatch(batchIndex: number): void {
    this.#responses.delete(batchIndex);
  }
}
