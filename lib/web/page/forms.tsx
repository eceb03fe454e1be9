/** Form controls. */
import type { ComponentChildren, VNode } from "preact";
import { type Column, getColumnTitle } from "./format.ts";

export type Options<Value> = readonly (readonly [value: Value, text: string])[];

interface ControlProps<Value> {
  label: string;
  value: Value;
  onChange(value: Value): void;
}

export function Form(
  { onSubmit, ...props }: { class?: string; onInput?(): void; onSubmit(): void; children: ComponentChildren },
): VNode {
  return (
    <form
      {...props}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    />
  );
}

export function Labelled(
  { label, hint, children }: { label: string; hint?: string; children: ComponentChildren },
): VNode {
  return (
    <label class="field">
      <span>
        <bdi>{label}</bdi> <small>{hint}</small>
      </span>
      {children}
    </label>
  );
}

export function Select<Value>(
  { label, value, options, onChange }: ControlProps<Value> & { options: Options<Value> },
): VNode {
  return (
    <select
      aria-label={label}
      value={options.findIndex(([option]) => option === value)}
      onChange={(event) => onChange(options[event.currentTarget.selectedIndex][0])}
    >
      {options.map(([, text], index) => <option key={index} value={index}>{text}</option>)}
    </select>
  );
}

export function SelectField<Value>(props: ControlProps<Value> & { options: Options<Value> }): VNode {
  return (
    <Labelled label={props.label}>
      <Select {...props} />
    </Labelled>
  );
}

interface TextFieldProps extends ControlProps<string> {
  hint?: string;
  type?: "text" | "number" | "datetime-local";
  placeholder?: string;
  required?: boolean;
}

export function TextField({ label, hint, onChange, ...attributes }: TextFieldProps): VNode {
  return (
    <Labelled label={label} hint={hint}>
      <input
        {...attributes as object}
        aria-label={label}
        autocomplete="off"
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </Labelled>
  );
}

export function Checkbox(
  { label, value, disabled, onChange }: ControlProps<boolean> & { disabled?: boolean },
): VNode {
  return (
    <label class="check">
      <input type="checkbox" checked={value} disabled={disabled} onChange={() => onChange(!value)} />
      <bdi>{label}</bdi>
    </label>
  );
}

/** Selects at least one of `columns`. `value` lists the selected names. */
export function ColumnChecklist(
  { label, columns, value, onChange }: ControlProps<string[]> & { columns: Column[] },
): VNode {
  return (
    <div class="checklist" role="group" aria-label={label}>
      {columns.map((column) => (
        <Checkbox
          key={column.name}
          label={getColumnTitle(column)}
          value={value.includes(column.name)}
          disabled={value.length === 1 && value[0] === column.name}
          onChange={() => onChange(toggleItem(value, column.name))}
        />
      ))}
    </div>
  );
}

export function toColumnOptions(columns: Column[]): Options<string> {
  return columns.map((column) => [column.name, getColumnTitle(column)]);
}

/** Returns `items` without `item` if it is present, and with it otherwise. */
export function toggleItem<Item>(items: readonly Item[], item: Item): Item[] {
  return items.includes(item) ? items.filter((other) => other !== item) : [...items, item];
}
