/** The child's main thread. Queries run in a Worker, so this thread can watch the parent and the memory limit. */
import { getEntryUrl } from "../../../entries.ts";
import { MEMORY_LIMIT_BYTES } from "./protocol.ts";

const WATCH_INTERVAL_MS = 100;

export function runSqlChild(path: string): void {
  new Worker(getEntryUrl("query_loop"), { type: "module", name: path }).onmessage = () => Deno.exit(0);

  // On Windows the parent's id is slow to get and never changes, and Deno ends a child with its parent.
  const parentPid = Deno.build.os === "windows" ? undefined : Deno.ppid;
  setInterval(() => {
    const isOrphaned = parentPid !== undefined && Deno.ppid !== parentPid;
    if (isOrphaned || Deno.memoryUsage().rss > MEMORY_LIMIT_BYTES) Deno.exit(1);
  }, WATCH_INTERVAL_MS);
}

if (import.meta.main) runSqlChild(Deno.args[0]);
