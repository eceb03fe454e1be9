/** The input control for each kind of editor that a column type can name. */
import type { VNode } from "preact";
import { coerceValue, type DisplayForm, serializeValue } from "../../../values/mod.ts";
import { type Column, findColumnType, toPlainText } from "../format.ts";
import { Checkbox, toggleItem } from "../forms.tsx";
import { ReferencePicker } from "./reference_picker.tsx";

const MAX_LIST_SIZE = 8;

export interface FieldProps {
  label: string;
  column: Column;
  draft: string;
  onInput(draft: string): void;
  /** Overrides the editor of the column's type. */
  editor?: DisplayForm["editor"];
  required?: boolean;
  autofocus?: boolean;
  isInvalid?: boolean;
  /** Whether the edit started by typing. Lists and date pickers are then replaced by a text input. */
  isTyped?: boolean;
  /** If given, choices are displayed as an open list, and a click on one calls this. */
  onChoose?(draft: string): void;
}

const CONTROLS: Record<DisplayForm["editor"], (props: FieldProps) => VNode> = {
  textarea: (props) => <TextArea {...props} />,
  code: (props) => <TextArea {...props} class="code" />,
  line: (props) => <TextInput {...props} />,
  // type="number" would discard "$1,200.50" and round long digit strings without an error.
  decimal: (props) => (
    <input class="numeric" inputMode="decimal" autocomplete="off" {...toAttributes(props)} />
  ),
  date_picker: withTextInput((props) => <input type="date" max="9999-12-31" {...toAttributes(props)} />),
  datetime_picker: withTextInput((props) => (
    <input
      type="datetime-local"
      max="9999-12-31T23:59:59"
      step={props.draft.includes(".") ? 0.001 : 1}
      {...toAttributes(props)}
    />
  )),
  checkbox: withTextInput(Dropdown),
  dropdown: withTextInput(Dropdown),
  checklist: withTextInput(Checklist),
};

export function Field(props: FieldProps): VNode {
  if (props.column.references && !props.editor) {
    return <ReferencePicker {...props} attributes={toAttributes(props)} />;
  }
  const Control = CONTROLS[props.editor ?? findColumnType(props.column)!.display.editor];
  return <Control {...props} />;
}

/** Wraps a `Control` that cannot take free text, so that a typed edit gets a text input. */
function withTextInput(Control: (props: FieldProps) => VNode): (props: FieldProps) => VNode {
  return (props) => props.isTyped ? <TextInput {...props} /> : <Control {...props} />;
}

function toAttributes({ label, draft, onInput, required, autofocus, isInvalid }: FieldProps): object {
  return {
    "aria-label": label,
    "aria-invalid": isInvalid,
    required,
    autofocus,
    value: draft,
    onInput: (event: Event) => onInput((event.currentTarget as HTMLInputElement).value),
  };
}

function TextInput(props: FieldProps): VNode {
  return <input autocomplete="off" {...toAttributes(props)} />;
}

function TextArea(props: FieldProps & { class?: string }): VNode {
  // As in a single-line input, Enter submits the form. Shift+Enter inserts a line break.
  const submitOnEnter = (event: KeyboardEvent): void => {
    const { form } = event.currentTarget as HTMLTextAreaElement;
    if (!form || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  return (
    <textarea
      class={props.class}
      rows={1}
      spellcheck={false}
      onKeyDown={submitOnEnter}
      {...toAttributes(props)}
    />
  );
}

function Dropdown(props: FieldProps): VNode {
  const { column, onChoose } = props;
  const choices = findColumnType(column)!.getChoices(column)!;
  return (
    <select
      {...toAttributes(props)}
      size={onChoose && Math.min(MAX_LIST_SIZE, choices.length + 1)}
      onClick={({ target }) => target instanceof HTMLOptionElement && onChoose?.(target.value)}
    >
      <option value="">{onChoose ? "(empty)" : ""}</option>
      {choices.map((choice) => <option key={choice} value={choice}>{choice}</option>)}
    </select>
  );
}

function Checklist({ label, column, draft, onInput }: FieldProps): VNode {
  const rules = { ...column, type: column.type! };
  const selected = serializeValue(coerceValue(draft, rules), rules.type) as string[] | null ?? [];
  return (
    <div class="checklist" role="group" aria-label={label}>
      {column.options!.map((option) => (
        <Checkbox
          key={option}
          label={option}
          value={selected.includes(option)}
          onChange={() => {
            const toggled = toggleItem(selected, option);
            onInput(toggled.length === 0 ? "" : toPlainText(toggled, column));
          }}
        />
      ))}
    </div>
  );
}
