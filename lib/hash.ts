/** SHA-256. `node:crypto` is loaded on first use, since loading it is a noticeable part of the start-up time. */
import type { Hash } from "node:crypto";

export function computeSha256(text: string, encoding: "base64" | "hex" = "base64"): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", text, encoding);
}

export function createSha256(): Hash {
  return process.getBuiltinModule("node:crypto").createHash("sha256");
}
