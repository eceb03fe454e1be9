import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SerializedConflict } from "../../../mirror/list_conflicts.ts";
import type { CellValue } from "../../../values/mod.ts";
import { type Column, findColumnTitle, formatRelativeTime, toPlainText } from "../format.ts";
import { Form, TextField } from "../forms.tsx";
import { ValueOrEmpty } from "../grid/value.tsx";
import { type Action, useAction, useLoad } from "../hooks.ts";
import type { Arguments } from "../reply.ts";
import { toHref } from "../route.ts";
import { fetchSchema } from "../sheet/reads.ts";
import { showWriteToast } from "../undo/history.ts";
import { useUnsavedInput } from "../unsaved.ts";
import { Button, ErrorMessage } from "../widgets.tsx";
import { callWriteTool } from "../writes.ts";

interface FormProps {
  columns?: Column[];
  action: Action;
  onSubmit(value: unknown): void;
}

export function ConflictCard(
  { conflict, canWrite }: { conflict: SerializedConflict; canWrite: boolean },
): VNode {
  const { id, sheet, row_id, key, column, base, local, spreadsheet, reason, at } = conflict;
  const action = useAction();
  const { data: schema } = useLoad((signal) => fetchSchema(sheet, undefined, signal), [sheet]);
  const resolve = (decision: Arguments): Promise<void> =>
    action.run(async () => {
      const reply = await callWriteTool("resolve_conflict", { id, ...decision });
      showWriteToast("The conflict is resolved.", reply, null);
    });
  const rowName = key === undefined ? row_id && `row ${row_id}` : toPlainText(key);
  const subject = [schema?.name ?? sheet, rowName, column && findColumnTitle(schema?.columns, column)].filter(
    Boolean,
  ).join(" · ");
  // An overwritten value has no cell in which it could be stored.
  const canChoose = canWrite && conflict.kind !== "overwritten";
  const formProps = { columns: schema?.columns, action, onSubmit: (value: unknown) => resolve({ value }) };
  const renderSide = (name: string, value: CellValue, keep?: string): VNode => (
    <div class="side">
      <h3>{name}</h3>
      {column === null ? <RowValues row={value} columns={schema?.columns} /> : (
        <p>
          <ValueOrEmpty value={value} />
        </p>
      )}
      {keep && canChoose && (
        <Button label={`Keep this: ${name}`} disabled={action.isRunning} onClick={() => resolve({ keep })}>
          Keep this
        </Button>
      )}
    </div>
  );
  return (
    <article class="card conflict" aria-label={subject}>
      <header>
        <a href={toHref({ sheet, row: row_id?.toString() })}>{subject}</a>
        <time dateTime={at}>{formatRelativeTime(at)}</time>
      </header>
      <p class="hint">{reason}</p>
      <div class="sides">
        {renderSide("Before", base)}
        {renderSide("In kardex", local, "local")}
        {renderSide("In the spreadsheet", spreadsheet, "sheet")}
      </div>
      {canChoose && column !== null && <CellCorrection {...formProps} />}
      {canChoose && column === null && spreadsheet !== null && (
        <RowCorrection row={spreadsheet as Record<string, CellValue>} {...formProps} />
      )}
      {canWrite && !canChoose && (
        <div class="controls">
          <Button disabled={action.isRunning} onClick={() => resolve({ keep: "local" })}>Dismiss</Button>
        </div>
      )}
      <ErrorMessage error={action.error} />
    </article>
  );
}

function CellCorrection({ action, onSubmit }: FormProps): VNode {
  const [draft, setDraft] = useState("");
  useUnsavedInput(draft !== "" && !action.isRunning);
  return (
    <Form class="field-row" onSubmit={() => onSubmit(draft)}>
      <TextField label="Another value" required value={draft} onChange={setDraft} />
      <Button disabled={action.isRunning}>Use it</Button>
    </Form>
  );
}

/** Submits the cells that the user has changed. The server takes the others from the spreadsheet's `row`. */
function RowCorrection(
  { row, columns, action, onSubmit }: FormProps & { row: Record<string, CellValue> },
): VNode {
  const [drafts, setDrafts] = useState<ReadonlyMap<string, string>>(new Map());
  useUnsavedInput(drafts.size > 0 && !action.isRunning);
  return (
    <Form class="field-row" onSubmit={() => onSubmit(Object.fromEntries(drafts))}>
      {Object.entries(row).map(([name, value]) => (
        <TextField
          key={name}
          label={findColumnTitle(columns, name)}
          value={drafts.get(name) ?? toPlainText(value)}
          onChange={(draft) => setDrafts(new Map(drafts).set(name, draft))}
        />
      ))}
      <Button disabled={action.isRunning || drafts.size === 0}>Save the corrected row</Button>
    </Form>
  );
}

function RowValues({ row, columns }: { row: CellValue; columns?: Column[] }): VNode {
  if (row === null) return <p class="empty">no such row</p>;
  return (
    <dl class="pairs">
      {Object.entries(row).map(([name, value]) => (
        <div key={name}>
          <dt>{findColumnTitle(columns, name)}</dt>
          <dd>
            <ValueOrEmpty value={value} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
