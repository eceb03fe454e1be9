/** Tools listed when a spreadsheet or a config file is set. The mirror's modules load on the first call. */
import * as z from "zod";
import { paging, writeArguments } from "./fields.ts";
import { defineCommandTool, defineTool, type Tool } from "./tool.ts";

const getSyncStatusTool = defineTool({
  name: "get_sync_status",
  description:
    "The state of the Google Sheets mirror: mode (local or sync), rows waiting to be sent, open conflicts, and why a tab " +
    "is paused. Writes never wait for the mirror. Pass last_error on to a person: it says what to fix.",
  input: z.strictObject({}),
  effect: "reads",
  run: async (call) => (await import("../mirror/status.ts")).getSyncStatus(call, call.features.variables),
});

const listConflictsTool = defineTool({
  name: "list_conflicts",
  description:
    "Spreadsheet edits that could not be merged: invalid values, cells that both sides changed, and deleted rows. " +
    "Each shows the base, local and spreadsheet values. Ask a person which is right, then call resolve_conflict.",
  input: z.strictObject(paging),
  effect: "reads",
  run: async (call, args) => (await import("../mirror/list_conflicts.ts")).listConflicts(call, args),
});

const resolveConflictTool = defineCommandTool({
  name: "resolve_conflict",
  description:
    "Applies a person's decision on one conflict; do not decide for them. keep sheet takes the spreadsheet's value or " +
    "deletion; keep local puts kardex's back in the spreadsheet. Or send value instead: a third value for a cell, or " +
    '{"column":value} corrections for a row.',
  input: z.strictObject({
    id: z.int(),
    keep: z.enum(["sheet", "local"]).optional(),
    value: z.unknown().meta({ type: "string" }).optional(),
    ...writeArguments,
  }),
  effect: "changes",
  idempotent: true,
  command: async () => (await import("../mirror/resolve_conflict.ts")).resolveConflictCommand,
});

export const MIRROR_TOOLS: readonly Tool[] = [getSyncStatusTool, listConflictsTool, resolveConflictTool];
