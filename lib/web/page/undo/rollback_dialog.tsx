/** Undoes everything that one actor has done since a time, after a preview. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SkippedEntry } from "../../../store/commands/undo/report.ts";
import type { UndoResult } from "../../../store/commands/undo/undo.ts";
import { callTool } from "../api.ts";
import { findColumnTitle, formatCount, formatKey } from "../format.ts";
import { Checkbox, TextField } from "../forms.tsx";
import { useDebounced, useLoad } from "../hooks.ts";
import { openDialog } from "../overlays.tsx";
import { createPageError } from "../reply.ts";
import { fetchRowsById, fetchSchema } from "../sheet/reads.ts";
import { ErrorMessage, Warnings } from "../widgets.tsx";
import { WriteDialog } from "../write_dialog.tsx";
import { applyPlan, type Planned } from "../writes.ts";
import { showWriteToast } from "./history.ts";
import { UndoEffects } from "./undo_dialog.tsx";

const DEFAULT_PERIOD_MS = 60 * 60 * 1000;
const DEBOUNCE_MS = 300;

export function openRollbackDialog(): void {
  openDialog((close) => <RollbackDialog onClose={close} />);
}

function RollbackDialog({ onClose }: { onClose(): void }): VNode {
  const [actor, setActor] = useState("");
  const [localTime, setLocalTime] = useState(toLocalInputValue(new Date(Date.now() - DEFAULT_PERIOD_MS)));
  const [keepsLaterWork, setKeepsLaterWork] = useState(true);
  const args = {
    by_actor: actor.trim(),
    since: localTime && new Date(localTime).toISOString(),
    on_conflict: keepsLaterWork ? "skip" : "error",
    dry_run: true,
  };
  const argsJson = JSON.stringify(args);
  const isReady = useDebounced(argsJson, DEBOUNCE_MS) === argsJson && args.by_actor && args.since;
  const { data: reply, error } = useLoad(
    isReady ? (signal) => callTool<UndoResult & Planned>("kardex_undo", args, signal) : undefined,
    [args],
  );
  const preview = reply?.data;
  const operationCount = new Set(preview?.undone.map(({ op }) => op)).size;

  async function rollBack(): Promise<void> {
    if (!preview || operationCount === 0) throw createPageError("The preview lists nothing to undo.");
    showWriteToast(`Undid ${formatCount(operationCount, "operation")}.`, await applyPlan(preview));
  }

  return (
    <WriteDialog
      title="Roll back an actor"
      submitLabel="Roll back"
      isDestructive
      onSubmit={rollBack}
      onClose={onClose}
    >
      <div class="field-row">
        <TextField label="Actor" hint="as in the activity" required value={actor} onChange={setActor} />
        <TextField
          label="Since"
          hint="your time"
          type="datetime-local"
          required
          value={localTime}
          onChange={setLocalTime}
        />
      </div>
      <Checkbox
        label="Keep what others have changed since"
        value={keepsLaterWork}
        onChange={setKeepsLaterWork}
      />
      <ErrorMessage error={error} onPick={setActor} />
      {preview && (
        <>
          <h3 aria-live="polite">{formatCount(operationCount, "operation")} to undo</h3>
          <UndoEffects undone={preview.undone} />
          {Array.from(Map.groupBy(preview.skipped, ({ sheet }) => sheet), ([sheet, entries]) => (
            <SkippedList key={sheet} sheet={sheet} entries={entries} />
          ))}
        </>
      )}
    </WriteDialog>
  );
}

/** Lists what a rollback leaves as it is in `sheet`, which is null for whole operations. */
function SkippedList({ sheet, entries }: { sheet: string | null; entries: SkippedEntry[] }): VNode {
  const ids = [...new Set(entries.flatMap(({ row_id }) => row_id ?? []))];
  // The requests fail for a dropped sheet, whose rows are then named by number.
  const [schema, rows] = useLoad(
    sheet === null
      ? undefined
      : (signal) => Promise.all([fetchSchema(sheet, undefined, signal), fetchRowsById(sheet, ids, signal)]),
    [ids],
  ).data ?? [];
  const nameRow = (id: number): string =>
    formatKey(rows?.find((row) => row.id === id)?.cells.get(schema?.key_column ?? "")) ?? `row ${id}`;
  const texts = entries.map(({ op, row_id, column, later_actor }) => {
    const subject = [
      schema?.name ?? sheet ?? `operation ${op}`,
      row_id !== null && nameRow(row_id),
      column && findColumnTitle(schema?.columns, column),
    ].filter(Boolean).join(", ");
    return `Kept: ${subject}${later_actor ? `, which ${later_actor} changed later` : ""}.`;
  });
  return <Warnings texts={[...new Set(texts)]} />;
}

/** Formats `date` for <input type="datetime-local">. */
function toLocalInputValue(date: Date): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
