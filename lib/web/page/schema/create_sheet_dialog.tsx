import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Checkbox, SelectField, TextField } from "../forms.tsx";
import { openDialog } from "../overlays.tsx";
import { showWriteToast } from "../undo/history.ts";
import { Button } from "../widgets.tsx";
import { WriteDialog } from "../write_dialog.tsx";
import { callWriteTool, openWrittenSheet } from "../writes.ts";
import {
  type ColumnDraft,
  omitUnset,
  toColumnDraft,
  toColumnSpec,
  TYPE_OPTIONS,
  TypeSettingsFields,
} from "./column_form.tsx";

export function openCreateSheetDialog(): void {
  openDialog((close) => <CreateSheetDialog onClose={close} />);
}

function CreateSheetDialog({ onClose }: { onClose(): void }): VNode {
  const [name, setName] = useState("");
  const [description, setDescription] = useState("");
  const [drafts, setDrafts] = useState([toColumnDraft()]);
  const [keyIndex, setKeyIndex] = useState(-1);
  const [isKeyUnique, setKeyUnique] = useState(true);

  async function createSheet(idempotencyKey: string): Promise<void> {
    const keyColumn = drafts[keyIndex]?.name ?? "";
    const reply = await callWriteTool(
      "kardex_create_sheet",
      omitUnset({
        name,
        description,
        columns: drafts.map((draft) => omitUnset(toColumnSpec(draft))),
        key_column: keyColumn,
        unique_key: keyColumn !== "" && isKeyUnique,
        idempotency_key: idempotencyKey,
      }),
    );
    await openWrittenSheet(reply);
    showWriteToast(`Created ${name}.`, reply);
  }

  function removeColumn(index: number): void {
    setDrafts(drafts.toSpliced(index, 1));
    if (keyIndex >= index) setKeyIndex(keyIndex === index ? -1 : keyIndex - 1);
  }

  return (
    <WriteDialog title="New sheet" submitLabel="Create" isWide onSubmit={createSheet} onClose={onClose}>
      <div class="field-row">
        <TextField label="Sheet name" required value={name} onChange={setName} />
        <TextField
          label="Description"
          hint="tells agents what it is for"
          value={description}
          onChange={setDescription}
        />
      </div>
      {drafts.map((draft, index) => {
        const onChange = (changes: Partial<ColumnDraft>): void =>
          setDrafts(drafts.with(index, { ...draft, ...changes }));
        return (
          <div key={index} class="field-row boxed" role="group" aria-label={`Column ${index + 1}`}>
            <TextField
              label="Column name"
              required
              value={draft.name}
              onChange={(name) => onChange({ name })}
            />
            <SelectField
              label="Type"
              value={draft.type}
              options={TYPE_OPTIONS}
              onChange={(type) => onChange({ type })}
            />
            <TypeSettingsFields draft={draft} onChange={onChange} />
            <Button
              kind="quiet"
              icon="close"
              label="Remove the column"
              disabled={drafts.length === 1}
              onClick={() => removeColumn(index)}
            />
          </div>
        );
      })}
      <div class="controls">
        <Button icon="plus" onClick={() => setDrafts([...drafts, toColumnDraft()])}>Add a column</Button>
      </div>
      <div class="field-row">
        <SelectField
          label="Key column"
          value={keyIndex}
          options={[
            [-1, "None"],
            ...drafts.map(({ name }, index) => [index, name || `Column ${index + 1}`] as const),
          ]}
          onChange={setKeyIndex}
        />
        <Checkbox
          label="One row for each key"
          disabled={keyIndex < 0}
          value={isKeyUnique}
          onChange={setKeyUnique}
        />
      </div>
    </WriteDialog>
  );
}
