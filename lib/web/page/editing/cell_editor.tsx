import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { findColumnType, formatCount, getColumnTitle } from "../format.ts";
import { clamp, getKeyStep, type Step } from "../grid/selection.ts";
import { ValueOrEmpty } from "../grid/value.tsx";
import { createPageError } from "../reply.ts";
import { useUnsavedInput } from "../unsaved.ts";
import { Button, ErrorMessage, joinClasses } from "../widgets.tsx";
import { completeChoice } from "./drafts.ts";
import type { CellEdit } from "./edit_session.ts";
import { Field } from "./field.tsx";

const MIN_WIDTH = 240;
/** An editor opens upwards below this fraction of the window's height. */
const UPWARD_THRESHOLD = 0.6;
const NO_STEP: Step = [0, 0];

interface Props {
  edit: CellEdit;
  cellRect: DOMRect;
  /** False for an unsaved edit. That must not take the focus, or it would receive keys meant for another cell. */
  isActive: boolean;
  /** The number of other unsaved edits. */
  queuedCount?: number;
  onInput(draft: string): void;
  /** `step` moves the selection from the edited cell. */
  onCommit(edit: CellEdit, step?: Step): void;
  onCancel(): void;
}

export function CellEditor(
  { edit, cellRect, isActive, queuedCount, onInput, onCommit, onCancel }: Props,
): VNode {
  const { row, column, position, isTyped, conflictingRow } = edit;
  const [draft, setDraft] = useState(edit.draft);
  const [error, setError] = useState(edit.error);
  const container = useRef<HTMLDivElement>(null);
  const isClosed = useRef(false);
  const getControl = (): HTMLInputElement => container.current!.querySelector("input, textarea, select")!;
  const { display: { editor }, timeResolution } = findColumnType(column)!;
  // In these controls, Tab moves between the parts of one value.
  const hasSegments = !isTyped && !column.references && (timeResolution !== null || editor === "checklist");
  useUnsavedInput(isTyped || draft !== edit.draft);

  useLayoutEffect(() => {
    if (!isActive) return;
    const control = getControl();
    control.focus();
    if (typeof control.selectionStart !== "number") return;
    control.setSelectionRange(edit.error ? 0 : control.value.length, control.value.length);
  }, []);

  function updateDraft(text: string): void {
    setDraft(text);
    onInput(text);
  }

  function commit(text: string, step?: Step, expectedRow = row): void {
    // An incomplete date control has an empty value, and a partly typed year has leading zeros.
    if (
      getControl().validity.badInput ||
      (hasSegments && timeResolution && text !== edit.draft && text[0] === "0")
    ) {
      setError(createPageError("The date is incomplete."));
      return getControl().focus();
    }
    isClosed.current = true;
    onCommit({
      row: expectedRow,
      column,
      position,
      isTyped,
      draft: isTyped ? completeChoice(text, column) : text,
    }, step);
  }

  function cancel(): void {
    isClosed.current = true;
    onCancel();
  }

  /** Returns the move that `event` makes after saving, or undefined if the control handles the key. */
  function getCommitStep(event: KeyboardEvent): Step | undefined {
    const { key, shiftKey, altKey } = event;
    const hasButtons = conflictingRow !== undefined || Boolean(error?.suggestions.length);
    if (key === "Enter") return shiftKey || altKey ? undefined : [1, 0];
    if (key === "Tab") return hasButtons || hasSegments ? undefined : [0, shiftKey ? -1 : 1];
    const step = shiftKey || key === "Home" || key === "End" ? undefined : getKeyStep(event, 1);
    // After Enter or F2, the horizontal arrows move the caret. So do the vertical ones in a text of several lines.
    const control = getControl();
    const isSingleLine = typeof control.selectionStart === "number" &&
      control.scrollHeight < 1.5 * cellRect.height;
    return (isTyped && !error) || (isSingleLine && step?.[0] !== 0) ? step : undefined;
  }

  function handleKeyDown(event: KeyboardEvent): void {
    if (event.isComposing) return;
    if (event.key === "Escape") return cancel();
    const step = (event.target as Element).closest("button") ? undefined : getCommitStep(event);
    if (!step) return;
    event.preventDefault();
    commit(draft, step);
  }

  function handleFocusOut({ relatedTarget }: FocusEvent): void {
    if (isClosed.current || !container.current || !document.hasFocus()) return;
    if (container.current.contains(relatedTarget as Node | null)) return;
    const isUnresolved = conflictingRow !== undefined || (edit.error !== undefined && draft === edit.draft);
    if (!isUnresolved) commit(draft);
  }

  const width = Math.min(Math.max(cellRect.width, MIN_WIDTH), innerWidth);
  // An unsaved edit opens upwards, so that it does not cover the rows that the user goes on to.
  const opensUpward = !isActive || cellRect.top > innerHeight * UPWARD_THRESHOLD;
  const choose = (text: string): void => conflictingRow ? updateDraft(text) : commit(text, NO_STEP);
  const renderTabStop = (step: Step): VNode | false =>
    hasSegments && isActive && !conflictingRow && <span tabIndex={0} onFocus={() => commit(draft, step)} />;
  return (
    <div
      ref={container}
      role="dialog"
      aria-label={`Edit ${getColumnTitle(column)} in row ${row.id}`}
      class={joinClasses("editor", opensUpward && "upward", !isActive && "unsaved")}
      tabIndex={-1}
      style={{
        left: `${clamp(cellRect.left, 0, innerWidth - width)}px`,
        top: opensUpward ? "auto" : `${cellRect.top}px`,
        bottom: opensUpward ? `${innerHeight - cellRect.bottom}px` : "auto",
        width: `${width}px`,
      }}
      onKeyDown={handleKeyDown}
      onFocusOut={handleFocusOut}
    >
      {renderTabStop([0, -1])}
      <Field
        label={getColumnTitle(column)}
        column={column}
        draft={draft}
        isInvalid={error !== undefined}
        isTyped={isTyped}
        onInput={updateDraft}
        onChoose={choose}
      />
      {renderTabStop([0, 1])}
      <ErrorMessage error={error} isInline onPick={choose} />
      {conflictingRow && (
        <div class="collision" role="alert">
          <p>
            <bdi class="actor">{conflictingRow.cells.get("_updated_by") as string ?? "Someone"}</bdi>
            {" wrote this row while you were editing. The cell now holds:"}
          </p>
          <p class="theirs">
            <ValueOrEmpty value={conflictingRow.cells.get(column.name)} column={column} />
          </p>
          <div class="controls">
            <Button kind="primary" onClick={cancel}>Keep theirs</Button>
            <Button onClick={() => commit(draft, NO_STEP, conflictingRow)}>Use mine</Button>
          </div>
        </div>
      )}
      {!isActive && !conflictingRow && (
        <footer>
          <span>Not saved{queuedCount ? `, nor ${formatCount(queuedCount, "other edit")}` : ""}</span>
          <Button kind="quiet" onClick={cancel}>Discard</Button>
        </footer>
      )}
    </div>
  );
}
