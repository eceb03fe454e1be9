/** Edits a sheet's name, description, status, key and checks. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SheetSchema } from "../../schema.ts";
import { findColumnType } from "../format.ts";
import { Checkbox, SelectField, TextField, toColumnOptions } from "../forms.tsx";
import { openDialog } from "../overlays.tsx";
import { navigateTo } from "../route.ts";
import { showWriteToast } from "../undo/history.ts";
import { Button } from "../widgets.tsx";
import { WriteDialog } from "../write_dialog.tsx";
import { callWriteTool } from "../writes.ts";
import { getChangedProperties } from "./column_form.tsx";
import { confirmDrop } from "./drop_dialog.tsx";
import { ExpressionField } from "./expression_field.tsx";

const STATUSES = (["active", "draft", "deprecated", "archived"] as const).map((status) =>
  [status, status] as const
);

const KEY_MATCH_OPTIONS = [
  ["", "Not decided"],
  ["normalized", "The same key"],
  ["exact", "Different keys"],
] as const;

type Check = NonNullable<SheetSchema["checks"]>[number];

export function openSettingsDialog(schema: SheetSchema): void {
  openDialog((close) => <SettingsDialog schema={schema} onClose={close} />);
}

function SettingsDialog({ schema, onClose }: { schema: SheetSchema; onClose(): void }): VNode {
  const original = {
    name: schema.name,
    description: schema.description ?? "",
    status: schema.status,
    key_column: schema.key_column ?? "",
    unique_key: schema.unique_key ?? false,
    key_match: schema.key_match ?? "",
    checks: schema.checks ?? [],
  };
  const [settings, setSettings] = useState(original);
  const update = (changes: Partial<typeof original>): void => setSettings({ ...settings, ...changes });
  const keyCandidates = schema.columns.filter((column) =>
    !column.formula && findColumnType(column)!.shape === "scalar"
  );

  async function saveSettings(idempotencyKey: string): Promise<void> {
    const changes = getChangedProperties(settings, original);
    if (Object.keys(changes).length === 0) return;
    const args = { sheet: schema.slug, ...changes, idempotency_key: idempotencyKey };
    showWriteToast("Changed the settings.", await callWriteTool("kardex_annotate", args), schema.slug);
  }

  async function dropSheet(): Promise<void> {
    if (!await confirmDrop(schema)) return;
    onClose();
    navigateTo({});
  }

  return (
    <WriteDialog
      title={`Settings of ${schema.name}`}
      submitLabel="Save"
      onSubmit={saveSettings}
      onClose={onClose}
    >
      <div class="field-row">
        <TextField label="Name" required value={settings.name} onChange={(name) => update({ name })} />
        <SelectField
          label="Status"
          value={settings.status}
          options={STATUSES}
          onChange={(status) => update({ status })}
        />
      </div>
      <TextField
        label="Description"
        value={settings.description}
        onChange={(description) => update({ description })}
      />
      {schema.kind === "view" ? <pre class="code">{schema.sql}</pre> : (
        <>
          <div class="field-row">
            <SelectField
              label="Key column"
              value={settings.key_column}
              options={[["", "None"], ...toColumnOptions(keyCandidates)]}
              onChange={(key_column) =>
                update({ key_column, unique_key: key_column !== "" && settings.unique_key })}
            />
            <Checkbox
              label="One row for each key"
              disabled={settings.key_column === ""}
              value={settings.unique_key}
              onChange={(unique_key) => update({ unique_key })}
            />
          </div>
          {settings.key_column !== "" && (
            <SelectField
              label="Keys that differ only in case, accents or punctuation are"
              value={settings.key_match}
              options={KEY_MATCH_OPTIONS}
              onChange={(key_match) => update({ key_match })}
            />
          )}
          <CheckList schema={schema} checks={settings.checks} onChange={(checks) => update({ checks })} />
        </>
      )}
      <div class="controls">
        <Button icon="trash" onClick={dropSheet}>Drop {schema.kind ?? "sheet"}</Button>
      </div>
    </WriteDialog>
  );
}

function CheckList(
  { schema, checks, onChange }: { schema: SheetSchema; checks: Check[]; onChange(checks: Check[]): void },
): VNode {
  return (
    <>
      <h3>
        Checks <small>A write that makes one false is refused.</small>
      </h3>
      {checks.map((check, index) => {
        const update = (changes: Partial<Check>): void =>
          onChange(checks.with(index, { ...check, ...changes }));
        return (
          <div key={index} class="stack boxed" role="group" aria-label={`Check ${index + 1}`}>
            <div class="field-row">
              <TextField
                label="Check name"
                required
                value={check.name}
                onChange={(name) => update({ name })}
              />
              <Button
                kind="quiet"
                icon="close"
                label="Remove the check"
                onClick={() => onChange(checks.toSpliced(index, 1))}
              />
            </div>
            <ExpressionField
              schema={schema}
              kind="check"
              label="Must be true"
              value={check.expression}
              onChange={(expression) => update({ expression })}
            />
            <TextField
              label="Message"
              hint="shown when a write is refused"
              value={check.message ?? ""}
              onChange={(message) => update({ message: message || undefined })}
            />
          </div>
        );
      })}
      <div class="controls">
        <Button icon="plus" onClick={() => onChange([...checks, { name: "", expression: "" }])}>
          Add a check
        </Button>
      </div>
    </>
  );
}
