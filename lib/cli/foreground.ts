import { KardexError } from "../errors.ts";
import { useExclusiveTimeSlice } from "../scheduler.ts";
import type { ToolCall } from "../tools/tool.ts";
import { createTerminalProgress } from "./output.ts";

/** Runs `work` with a progress line. Ctrl-C aborts its signal and does not kill the process, so that it can clean up. */
export async function runInForeground<T>(call: ToolCall, work: (call: ToolCall) => Promise<T>): Promise<T> {
  useExclusiveTimeSlice();
  const interrupted = new AbortController();
  const interrupt = (): void =>
    interrupted.abort(
      new KardexError("refused", "Interrupted; nothing was written.", { reason: "cancelled" }),
    );
  using progress = createTerminalProgress();
  Deno.addSignalListener("SIGINT", interrupt);
  try {
    return await work({ ...call, signal: interrupted.signal, progress: progress.report });
  } finally {
    Deno.removeSignalListener("SIGINT", interrupt);
  }
}
