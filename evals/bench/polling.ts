import { setTimeout as sleep } from "node:timers/promises";
import type { TestClient } from "../harness/client.ts";
import { callTool, measureTime } from "./bench.ts";

const POLL_INTERVAL_MS = 25;

/** Times `work`, and meanwhile repeatedly reads row 1 of `sheet`. */
export async function measureWithPolling(
  client: TestClient,
  sheet: string,
  work: () => Promise<unknown>,
): Promise<{ ms: number; longestWaitMs: number }> {
  let [isRunning, longestWaitMs] = [true, 0];
  const timing = measureTime(work).finally(() => isRunning = false);
  // The `await` below reports a failure.
  const completion = timing.catch(() => {});
  while (isRunning) {
    const waitMs = await measureTime(() => callTool(client, "get_row", { sheet, id: 1 }));
    longestWaitMs = Math.max(longestWaitMs, waitMs);
    await Promise.race([sleep(POLL_INTERVAL_MS), completion]);
  }
  return { ms: await timing, longestWaitMs };
}
