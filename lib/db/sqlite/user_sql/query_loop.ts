/** Handles requests from stdin, one at a time, until stdin closes. */
import { Buffer } from "node:buffer";
import { narrowPermissions } from "../../../permissions.ts";
import type { ChildRequest, ChildResponse } from "./protocol.ts";
import { ReadOnlyDatabase, toQueryError } from "./read_only_database.ts";

const scope = self as unknown as { name: string; postMessage(message: string): void };
const chunk = new Uint8Array(65_536);
let database: ReadOnlyDatabase | undefined;
let stream: Iterator<ChildResponse> | undefined;

// The main thread shares these permissions.
narrowPermissions({ read: [scope.name] });
let prefetched: ChildResponse | undefined;
for (let line = readLine(); line !== undefined; line = readLine()) {
  const response = prefetched ?? handleRequest(JSON.parse(line));
  const bytes = Buffer.from(`${JSON.stringify(response)}\n`);
  for (let written = 0; written < bytes.length;) written += Deno.stdout.writeSync(bytes.subarray(written));
  // An unfinished stream is either continued or killed, so its next page is read while the parent handles this one.
  prefetched = "error" in response || response.done ? undefined : handleRequest({ kind: "next" });
}
scope.postMessage("closed");

function handleRequest(request: ChildRequest): ChildResponse {
  try {
    database ??= new ReadOnlyDatabase(scope.name);
    if (request.kind === "page") return { ...database.readPage(request.query), done: true };
    if (request.kind === "stream") stream = database.streamPages(request.query);
    return stream?.next().value;
  } catch (error) {
    const queryError = toQueryError(error, scope.name);
    return { error: { ...queryError, message: queryError.message } };
  }
}

function readLine(): string | undefined {
  const parts: Uint8Array[] = [];
  while (parts.at(-1)?.at(-1) !== 0x0a) {
    const count = Deno.stdin.readSync(chunk);
    if (count === null) return undefined;
    parts.push(chunk.slice(0, count));
  }
  return Buffer.concat(parts).toString();
}
