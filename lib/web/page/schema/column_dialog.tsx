/** Adds, edits or drops a column. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TypeName } from "../../../values/mod.ts";
import type { SheetSchema } from "../../schema.ts";
import { type Column, getColumnTitle } from "../format.ts";
import { SelectField, TextField } from "../forms.tsx";
import { openDialog } from "../overlays.tsx";
import type { Arguments } from "../reply.ts";
import { showWriteToast } from "../undo/history.ts";
import { Button } from "../widgets.tsx";
import { WriteDialog } from "../write_dialog.tsx";
import { callWriteTool } from "../writes.ts";
import {
  type ColumnDraft,
  ConstraintFields,
  getChangedProperties,
  omitUnset,
  toColumnDraft,
  toColumnSpec,
  TYPE_OPTIONS,
  TypeSettingsFields,
} from "./column_form.tsx";
import { confirmDrop } from "./drop_dialog.tsx";
import { ExpressionField } from "./expression_field.tsx";

const FORMULA = "formula";

/** Opens the dialog for `column`, or without it for a new column. */
export function openColumnDialog(schema: SheetSchema, column?: Column): void {
  openDialog((close) => <ColumnDialog schema={schema} column={column} onClose={close} />);
}

function ColumnDialog(
  { schema, column, onClose }: { schema: SheetSchema; column?: Column; onClose(): void },
): VNode {
  const [draft, setDraft] = useState(toColumnDraft(column));
  /** Undefined for a stored column. */
  const [formula, setFormula] = useState(column?.formula);
  const form = { draft, onChange: (changes: Partial<ColumnDraft>) => setDraft({ ...draft, ...changes }) };

  async function saveColumn(idempotencyKey: string): Promise<void> {
    const args = { sheet: schema.slug, idempotency_key: idempotencyKey };
    const spec = toSpec(draft, formula);
    if (!column) {
      const reply = await callWriteTool("kardex_add_column", { ...args, column: omitUnset(spec) });
      return showWriteToast(`Added the column ${draft.name}.`, reply);
    }
    const changes = getChangedProperties(spec, toSpec(toColumnDraft(column), column.formula));
    if (Object.keys(changes).length === 0) return;
    const reply = await callWriteTool("kardex_update_column", { ...args, column: column.name, ...changes });
    showWriteToast(`Changed the column ${draft.name}.`, reply);
  }

  return (
    <WriteDialog
      title={column ? `Edit ${getColumnTitle(column)}` : "Add a column"}
      submitLabel={column ? "Save" : "Add"}
      onSubmit={saveColumn}
      onClose={onClose}
    >
      <div class="field-row">
        <TextField label="Name" required value={draft.name} onChange={(name) => form.onChange({ name })} />
        {column?.formula === undefined && (
          <SelectField<TypeName | typeof FORMULA>
            label="Type"
            value={formula === undefined ? draft.type : FORMULA}
            options={[...TYPE_OPTIONS, ...column ? [] : [[FORMULA, FORMULA] as const]]}
            onChange={(type) => {
              setFormula(type === FORMULA ? "" : undefined);
              // A formula's type is inferred. Its form has the settings of a number, which may be left unset.
              form.onChange({ type: type === FORMULA ? "number" : type });
            }}
          />
        )}
      </div>
      {formula !== undefined && (
        <ExpressionField
          schema={schema}
          kind="formula"
          label="Formula"
          value={formula}
          scale={draft.scale === "" ? undefined : Number(draft.scale)}
          onChange={setFormula}
        />
      )}
      <div class="field-row">
        <TypeSettingsFields {...form} />
      </div>
      {formula === undefined && <ConstraintFields {...form} />}
      <TextField
        label="Description"
        value={draft.description}
        onChange={(description) => form.onChange({ description })}
      />
      {column && (
        <div class="controls">
          <Button icon="trash" onClick={async () => await confirmDrop(schema, column) && onClose()}>
            Drop column
          </Button>
        </div>
      )}
    </WriteDialog>
  );
}

function toSpec(draft: ColumnDraft, formula?: string): Arguments {
  const spec = toColumnSpec(draft);
  const { name, description, scale, currency } = spec;
  return formula === undefined ? spec : { name, description, scale, currency, formula };
}
