/** This tab's undo and redo stacks, one pair for each sheet. */
import type { Reply } from "../reply.ts";
import { getSheetId } from "../revisions.ts";
import { navigateTo } from "../route.ts";
import { showErrorToast, showToast } from "../toasts.tsx";
import type { WriteResult } from "../writes.ts";
import { confirmAndUndo } from "./undo_dialog.tsx";

/** Operation numbers, oldest first. Those in `redo` are undos: undoing one is a redo. */
type Stacks = Record<"undo" | "redo", number[]>;

const stacksBySheetId = new Map<number | undefined, Stacks>();

function getStacks(sheet: string): Stacks {
  const id = getSheetId(sheet);
  if (!stacksBySheetId.has(id)) stacksBySheetId.set(id, { undo: [], redo: [] });
  return stacksBySheetId.get(id)!;
}

export function recordWrite(sheet: string, op: number): void {
  const stacks = getStacks(sheet);
  stacks.undo.push(op);
  stacks.redo = [];
}

/**
 * Displays `text` and the warnings of `reply`, with an Undo button, and records the write for `sheet`.
 * Pass null for a write that cannot be undone.
 */
export function showWriteToast(
  text: string,
  { data: { op }, resolved, warnings }: Reply<WriteResult>,
  sheet: string | null | undefined = resolved.sheet,
): void {
  if (op === null) {
    const action = { label: "Review", run: () => navigateTo({ view: "review" }) };
    return showToast({ text: "Proposed. Nothing is written until someone approves it.", action });
  }
  if (sheet) recordWrite(sheet, op);
  const action = sheet === null
    ? undefined
    : { label: "Undo", run: () => undoOperation(op).catch(showErrorToast) };
  showToast({ text: [text, ...warnings].join(" "), action });
}

/** Undoes `op`. The stacks change only if that succeeds, so a failed undo never exposes an older operation. */
export async function undoOperation(op: number): Promise<void> {
  const reply = await confirmAndUndo(op);
  if (!reply) return;
  const undoOp = reply.data.op;
  let isRedo = false;
  for (const stacks of undoOp === null ? [] : stacksBySheetId.values()) {
    const source = stacks.redo.includes(op) ? "redo" : "undo";
    if (!stacks[source].includes(op)) continue;
    isRedo = source === "redo";
    stacks[source] = stacks[source].filter((other) => other !== op);
    stacks[isRedo ? "undo" : "redo"].push(undoOp!);
  }
  showWriteToast(isRedo ? "The edit was redone." : `Operation ${op} was undone.`, reply, null);
}

export async function undoLastWrite(sheet: string): Promise<void> {
  const op = getStacks(sheet).undo.at(-1);
  if (op !== undefined) await undoOperation(op);
}

export async function redoLastUndo(sheet: string): Promise<void> {
  const op = getStacks(sheet).redo.at(-1);
  if (op !== undefined) await undoOperation(op);
}
