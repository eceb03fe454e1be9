import assert from "node:assert/strict";

export const HAS_PROC: boolean = Deno.build.os === "linux";

/** Returns the ids of the running children of process `pid`, whichever of its threads started them. */
export function listChildProcesses(pid: number): number[] {
  const pids = [...Deno.readDirSync("/proc")].map(({ name }) => Number(name)).filter(Boolean);
  return pids.filter((each) => isRunning(each) && readProcessStatus(each).includes(`\nPPid:\t${pid}\n`));
}

export function isRunning(pid: number): boolean {
  return /\nState:\t[^Z]/.test(readProcessStatus(pid));
}

/** Polls `predicate` until it is true, and fails after about 30 seconds. */
export async function waitUntil(predicate: () => boolean | Promise<boolean>): Promise<void> {
  for (let attempts = 0; !await predicate(); attempts++) {
    assert.ok(attempts < 1500, `timed out waiting for ${predicate}`);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

function readProcessStatus(pid: number): string {
  try {
    return Deno.readTextFileSync(`/proc/${pid}/status`);
  } catch {
    return "";
  }
}
