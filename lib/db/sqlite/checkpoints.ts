/** Bounds the size of the WAL. SQLite's automatic checkpoint is off, since it would copy any amount on the main thread. */
import type { Connection } from "./connection.ts";

/** SQLite's default threshold. */
export const MIN_CHECKPOINT_PAGES = 1000;
const MAX_MAIN_THREAD_PAGES = 1500;
/** Large writes dirty many of the same pages, so one checkpoint for several of them copies less. */
const MAX_WAL_PAGES = 4000;
const WRITES_BETWEEN_RESTARTS = 32;
const CHECKPOINT_TIMEOUT_MS = 50;

export type CheckpointMode = "PASSIVE" | "RESTART" | "TRUNCATE";

/** Returns the checkpoint that is due after the process's write number `writeCount`, if any. */
export function planCheckpoint(
  connection: Connection,
  writeCount: number,
): { mode: CheckpointMode; needsWorker: boolean } | undefined {
  const [[, pageCount, copiedCount]] = connection.allSync<number[]>("PRAGMA wal_checkpoint(NOOP)");
  const needsWorker = pageCount - copiedCount > MAX_MAIN_THREAD_PAGES;
  if (pageCount < (needsWorker ? MAX_WAL_PAGES : MIN_CHECKPOINT_PAGES)) return undefined;
  // Overlapping readers keep the WAL from being reset, so a restart waits briefly for them to finish.
  // The first write is included, since a command-line process makes no others.
  const needsRestart = pageCount > MAX_WAL_PAGES && writeCount % WRITES_BETWEEN_RESTARTS === 1;
  return { mode: needsRestart ? "RESTART" : "PASSIVE", needsWorker };
}

/** Returns false if another connection prevented the checkpoint. */
export function runCheckpoint(connection: Connection, mode: CheckpointMode): boolean {
  const [[busyTimeout]] = connection.allSync<[number]>("SELECT timeout FROM pragma_busy_timeout");
  connection.db.exec(`PRAGMA busy_timeout = ${CHECKPOINT_TIMEOUT_MS}`);
  try {
    return connection.allSync<number[]>(`PRAGMA wal_checkpoint(${mode})`)[0][0] === 0;
  } finally {
    connection.db.exec(`PRAGMA busy_timeout = ${busyTimeout}`);
  }
}
