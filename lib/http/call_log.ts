/** The fields that a tool call adds to its request's log line. */
import { truncateText } from "../errors.ts";
import type { ToolResponse } from "../tools/response_limit.ts";
import { findTool } from "../tools/registry.ts";
import type { AuthenticatedRequest } from "./route.ts";

const MAX_LOGGED_NAME_LENGTH = 100;

/** Truncates `name`, which is unvalidated input. Returns undefined if it is not a string. */
export function toLoggedName(name: unknown): string | undefined {
  return typeof name === "string" ? truncateText(name, MAX_LOGGED_NAME_LENGTH) : undefined;
}

/** Logs the outcome and the operation number. An error's message is omitted, since it can contain cell values. */
export function logReply(
  { log, call }: AuthenticatedRequest,
  tool: string,
  { envelope }: ToolResponse,
): void {
  log.tool = toLoggedName(tool);
  log.outcome = envelope.error?.code ?? "ok";
  if (!envelope.ok || findTool(call.features, tool).effect === "reads") return;
  // An entity record can have a field named `op`, so its writes return the operation number as `_op`.
  const { op, _op } = Object(envelope.data);
  log.op = _op ?? op;
}
