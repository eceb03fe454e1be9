import type { VNode } from "preact";
import type { CellValue } from "../../../values/mod.ts";
import { type Column, findColumnType, formatCell, toPlainText } from "../format.ts";
import { Icon } from "../icon.tsx";
import { joinClasses } from "../widgets.tsx";

const COLOR_COUNT = 6;

interface Props {
  value: CellValue | undefined;
  column?: Column;
}

/** Renders a cell's value as text nodes, never as markup or a link. */
export function ValueView({ value = null, column }: Props): VNode | null {
  const editor = findColumnType(column)?.display.editor;
  if (editor ? editor === "checkbox" : typeof value === "boolean") {
    return (
      <span
        class={joinClasses("checkbox", value === true && "checked", value === null && "unset")}
        role="checkbox"
        aria-checked={value === true}
        aria-label={String(value ?? "empty")}
      >
        {value === true && <Icon name="check" />}
      </span>
    );
  }
  if (value === null) return null;
  const options = Array.isArray(value) ? value : [value];
  if (options.every((option) => getOptionClass(option, column)) && column?.options) {
    return (
      <>
        {options.map((option) => (
          <span key={option} class={`option ${getOptionClass(option, column)}`}>{option as string}</span>
        ))}
      </>
    );
  }
  const isCode = editor ? editor === "code" : typeof value === "object";
  return <bdi class={isCode ? "code" : undefined}>{formatCell(value, column)}</bdi>;
}

/** Like `ValueView`, but spells out null and booleans, which would be unclear outside a grid. `isComplete` never truncates. */
export function ValueOrEmpty({ value = null, column, isComplete }: Props & { isComplete?: boolean }): VNode {
  if (value === null) return <span class="empty">empty</span>;
  if (isComplete) return <bdi>{toPlainText(value)}</bdi>;
  return typeof value === "boolean" || findColumnType(column)?.display.editor === "checkbox"
    ? <bdi>{formatCell(value)}</bdi>
    : <ValueView value={value} column={column} />;
}

/** Returns the CSS class that colours `value`, if it is one of the options of `column`. */
export function getOptionClass(value: CellValue, column?: Column): string | undefined {
  const index = column?.options?.indexOf(value as string) ?? -1;
  return index < 0 ? undefined : `color-${index % COLOR_COUNT}`;
}
