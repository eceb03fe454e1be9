/** The messages between `WorkerConnection` and its Worker. */
import type { StoredValue } from "../../../values/column_type.ts";
import type { PackedRows } from "../../packed_rows.ts";
import type { CheckpointMode } from "../checkpoints.ts";

export type WorkerRequest =
  | { method: "open"; path: string; readOnly: boolean; interruptFlag: Int32Array }
  | { method: "begin"; purpose: "read" | "write" }
  | { method: "all" | "run"; sql: string; params?: readonly StoredValue[] }
  | { method: "fill" | "insert" | "update"; bulk: PackedRows; firstId?: number }
  | { method: "checkpoint"; mode: CheckpointMode }
  | { method: "expectFullScan"; rows: number }
  | { method: "flush" | "reset" | "close" };

/** The Worker sends one response for each request, in order. */
export type WorkerResponse = { value: unknown } | { failure: string };
