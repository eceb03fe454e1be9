/** The fields of a column's definition. */
import type { VNode } from "preact";
import { COLUMN_TYPES, TYPE_NAMES, type TypeName } from "../../../values/mod.ts";
import { type Column, toPlainText } from "../format.ts";
import { Checkbox, Labelled, type Options, SelectField, TextField } from "../forms.tsx";
import type { Arguments } from "../reply.ts";
import { useStoredSheets } from "../workspace.ts";

export const TYPE_OPTIONS: Options<TypeName> = TYPE_NAMES.map((type) => [type, type]);

/** A column's definition as it is being edited. An empty string is an unset property. */
export interface ColumnDraft {
  name: string;
  type: TypeName;
  description: string;
  required: boolean;
  /** One option per line. */
  options: string;
  scale: string;
  currency: string;
  default: string;
  references: string;
}

export interface ColumnFormProps {
  draft: ColumnDraft;
  onChange(changes: Partial<ColumnDraft>): void;
}

export function toColumnDraft(column: Column = { name: "" }): ColumnDraft {
  return {
    name: column.name,
    type: column.type ?? "text",
    description: column.description ?? "",
    required: column.required ?? false,
    options: column.options?.join("\n") ?? "",
    scale: String(column.scale ?? ""),
    currency: column.currency ?? "",
    default: toPlainText(column.default, column),
    references: column.references ?? "",
  };
}

/** Returns the tool arguments for `draft`. Settings that its type does not have are unset. */
export function toColumnSpec({ options, scale, currency, ...properties }: ColumnDraft): Arguments {
  const { settings } = COLUMN_TYPES[properties.type];
  const optionList = options.split("\n").map((option) => option.trim()).filter(Boolean);
  return {
    ...properties,
    options: settings.includes("options") ? optionList : null,
    scale: settings.includes("scale") && scale !== "" ? Number(scale) : null,
    currency: settings.includes("currency") ? currency.trim().toUpperCase() : "",
  };
}

export function omitUnset(spec: Arguments): Arguments {
  return Object.fromEntries(
    Object.entries(spec).filter(([, value]) => value !== "" && value !== null && value !== false),
  );
}

/** Returns the properties of `spec` that differ from those of `original`. */
export function getChangedProperties(spec: Arguments, original: Arguments): Arguments {
  return Object.fromEntries(
    Object.entries(spec).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(original[name])),
  );
}

/** The fields for the settings that the draft's type has. */
export function TypeSettingsFields({ draft, onChange }: ColumnFormProps): VNode {
  const { settings } = COLUMN_TYPES[draft.type];
  return (
    <>
      {settings.includes("options") && (
        <Labelled label="Options" hint="one per line">
          <textarea
            required
            aria-label="Options"
            value={draft.options}
            onInput={(event) => onChange({ options: event.currentTarget.value })}
          />
        </Labelled>
      )}
      {settings.includes("scale") && (
        <TextField
          label="Decimal places"
          type="number"
          placeholder="Any"
          value={draft.scale}
          onChange={(scale) => onChange({ scale })}
        />
      )}
      {settings.includes("currency") && (
        <TextField
          label="Currency"
          placeholder="Such as EUR"
          value={draft.currency}
          onChange={(currency) => onChange({ currency })}
        />
      )}
    </>
  );
}

/** The fields that only a stored column has, and a formula does not. */
export function ConstraintFields({ draft, onChange }: ColumnFormProps): VNode {
  const keyedSheets = useStoredSheets().filter(({ key_column }) => key_column);
  return (
    <>
      <div class="field-row">
        <TextField label="Default" value={draft.default} onChange={(value) => onChange({ default: value })} />
        <SelectField
          label="Refers to"
          value={draft.references}
          options={[["", "No other sheet"], ...keyedSheets.map(({ slug, name }) => [slug, name] as const)]}
          onChange={(references) => onChange({ references })}
        />
      </div>
      <Checkbox label="Required" value={draft.required} onChange={(required) => onChange({ required })} />
    </>
  );
}
