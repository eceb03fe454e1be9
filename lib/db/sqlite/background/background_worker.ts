/** A Worker that owns one connection, and handles requests in the order received. */
import { getErrorMessage } from "../../../errors.ts";
import { openPackedCursor, type PackedRows } from "../../packed_rows.ts";
import { MIN_CHECKPOINT_PAGES, runCheckpoint } from "../checkpoints.ts";
import { Connection } from "../connection.ts";
import { BUSY_TIMEOUT_MS } from "../errors.ts";
import type { WorkerRequest, WorkerResponse } from "./protocol.ts";

const scope = globalThis as unknown as {
  onmessage(event: MessageEvent<WorkerRequest>): void;
  postMessage(reply: WorkerResponse): void;
};
let connection: Connection;
let interruptFlag: Int32Array;
/** The first failure since the last reset. Later requests were sent without knowledge of it, and must not run. */
let failure: string | undefined;

scope.onmessage = ({ data: request }) => {
  try {
    if (request.method === "reset" || request.method === "close") failure = undefined;
    scope.postMessage(failure === undefined ? { value: handleRequest(request) } : { failure });
  } catch (error) {
    failure = getErrorMessage(error);
    scope.postMessage({ failure });
  }
};

function handleRequest(request: WorkerRequest): unknown {
  switch (request.method) {
    case "open":
      interruptFlag = request.interruptFlag;
      connection = new Connection(request.path, request.readOnly, throwIfInterrupted);
      // Nothing else runs on this thread, so SQLite's busy handler may block it.
      return connection.db.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    case "begin":
      // Staging only appends, and needs no cache.
      connection.enlargeCache();
      return connection.runSync(request.purpose === "write" ? "BEGIN IMMEDIATE" : "BEGIN");
    case "all":
      return connection.allSync(request.sql, request.params);
    case "run":
      return connection.runSync(request.sql, request.params);
    case "insert":
      return connection.insertSync(openPackedCursor(request.bulk), request.firstId);
    case "update":
      return connection.updateSync(openPackedCursor(request.bulk));
    case "expectFullScan":
      return connection.expectFullScanSync(request.rows);
    case "fill":
      return insertStagedRows(request.bulk, request.firstId);
    case "checkpoint":
      return runCheckpoint(connection, request.mode);
    case "flush":
      return;
    case "reset":
      Atomics.store(interruptFlag, 0, 0);
      return connection.reset();
    case "close":
      return connection?.db.close();
  }
}

function throwIfInterrupted(): void {
  if (Atomics.load(interruptFlag, 0) === 1) throw new Error("The statement was interrupted.");
}

function insertStagedRows(bulk: PackedRows, firstId?: number): void {
  // The commit that publishes these rows syncs the whole WAL, so this commit need not.
  connection.db.exec(`PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = ${MIN_CHECKPOINT_PAGES}`);
  try {
    connection.runSync("BEGIN IMMEDIATE");
    connection.insertSync(openPackedCursor(bulk), firstId);
    connection.runSync("COMMIT");
  } finally {
    connection.reset();
    connection.db.exec("PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 0");
  }
}
