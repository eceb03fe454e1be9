import type { VNode } from "preact";
import type { UndoneEntry } from "../../../store/commands/undo/report.ts";
import type { UndoResult } from "../../../store/commands/undo/undo.ts";
import type { OperationChanges } from "../../operation_feed.ts";
import { ChangeList } from "../activity/change.tsx";
import { callTool } from "../api.ts";
import { formatCount } from "../format.ts";
import { openDialog } from "../overlays.tsx";
import type { Reply } from "../reply.ts";
import { useSheetNames } from "../workspace.ts";
import { WriteDialog } from "../write_dialog.tsx";
import { applyPlan, callWriteTool, type Planned, type WriteResult } from "../writes.ts";

const MAX_LISTED_CHANGES = 5;

/**
 * Previews the undo of `op`, and applies it. Unless it changes exactly one row, the user must confirm the preview.
 * Returns undefined if they cancel.
 */
export async function confirmAndUndo(op: number): Promise<Reply<WriteResult> | undefined> {
  const { data: preview } = await callWriteTool<UndoResult & Planned>("kardex_undo", { op, dry_run: true });
  const { undone } = preview;
  if (undone.length === 1 && countRows(undone[0]) === 1) return await applyPlan(preview);

  const { data: changes } = await callTool<OperationChanges>("view_changes", {
    op,
    limit: MAX_LISTED_CHANGES,
  });
  const unlistedCount = changes.entry_count - changes.entries.length;
  return await openDialog<Reply<WriteResult>>((close) => (
    <WriteDialog
      title={`Undo operation ${op}?`}
      submitLabel="Undo"
      isDestructive
      onSubmit={async () => close(await applyPlan(preview))}
      onClose={close}
    >
      <UndoEffects undone={undone} />
      <h3>What the operation did</h3>
      <ChangeList changes={changes} />
      {unlistedCount > 0 && <p class="empty">and {formatCount(unlistedCount, "more change")}</p>}
    </WriteDialog>
  ));
}

function countRows({ added, updated, deleted }: UndoneEntry): number {
  return added + updated + deleted;
}

/** Lists what undoing `undone` will do to each sheet. */
export function UndoEffects({ undone }: { undone: UndoneEntry[] }): VNode {
  const getSheetName = useSheetNames();
  return (
    <ul class="effects">
      {Array.from(Map.groupBy(undone, ({ sheet }) => sheet), ([sheet, entries]) => {
        const sum = (kind: "added" | "updated" | "deleted"): number =>
          entries.reduce((total, entry) => total + entry[kind], 0);
        const effects = [
          sum("added") > 0 && `removes ${formatCount(sum("added"), "added row")}`,
          sum("updated") > 0 && `reverts ${formatCount(sum("updated"), "changed row")}`,
          sum("deleted") > 0 && `restores ${formatCount(sum("deleted"), "deleted row")}`,
          entries.some((entry) => countRows(entry) === 0) && "reverts a change of definition",
        ];
        return sheet !== null && (
          <li key={sheet}>
            In <b>{getSheetName(sheet)}</b>, this {effects.filter(Boolean).join(", ")}.
          </li>
        );
      })}
    </ul>
  );
}
