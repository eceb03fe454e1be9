import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { callTool } from "../api.ts";
import { findColumnType, formatCell, toPlainText } from "../format.ts";
import { type RowList, toRowPage } from "../grid/rows.ts";
import { clamp } from "../grid/selection.ts";
import { useDebounced, useLoad } from "../hooks.ts";
import { fetchSchema, searchSheet } from "../sheet/reads.ts";
import type { FieldProps } from "./field.tsx";

const MAX_CANDIDATES = 8;
const DEBOUNCE_MS = 120;

interface Candidate {
  key: string;
  /** The row's first other text, which identifies it when the key is a code. */
  description: string;
}

/** A text input with a list of the referenced sheet's rows that match the typed text. */
export function ReferencePicker(props: FieldProps & { attributes: object }): VNode {
  const { label, column, draft, isTyped, attributes, onInput, onChoose } = props;
  const [typed, setTyped] = useState(isTyped ? draft : "");
  const [isOpen, setOpen] = useState(false);
  const query = useDebounced(typed.trim(), DEBOUNCE_MS);
  const { data: candidates = [] } = useLoad(
    isOpen ? (signal) => fetchCandidates(column.references!, query, signal) : undefined,
    [],
    query,
  );

  function handleKeyDown(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    // In a typed edit the arrow keys save the cell, as they do in every other column.
    if (step === undefined || isTyped) return;
    event.preventDefault();
    event.stopPropagation();
    const index = candidates.findIndex(({ key }) => key === draft) + step;
    if (candidates.length > 0) onInput(candidates[clamp(index, 0, candidates.length - 1)].key);
  }

  function choose(event: MouseEvent, key: string): void {
    // The default action of a click inside a <label> would reopen the list.
    event.preventDefault();
    (onChoose ?? onInput)(key);
    setOpen(false);
  }

  return (
    <div
      class="picker"
      onInput={({ target }) => {
        setTyped((target as HTMLInputElement).value);
        setOpen(true);
      }}
    >
      <input
        {...attributes}
        role="combobox"
        aria-expanded={candidates.length > 0}
        autocomplete="off"
        onFocus={() => setOpen(true)}
        onBlur={() => setOpen(false)}
        onKeyDown={handleKeyDown}
      />
      {candidates.length > 0 && (
        <ul
          role="listbox"
          aria-label={`Choices for ${label}`}
          onMouseDown={(event) => event.preventDefault()}
        >
          {candidates.map(({ key, description }) => (
            <li key={key} role="option" aria-selected={key === draft} onClick={(event) => choose(event, key)}>
              <bdi>{key}</bdi> <small>{description}</small>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}

async function fetchCandidates(sheet: string, query: string, signal: AbortSignal): Promise<Candidate[]> {
  const [{ key_column: keyColumn, columns }, search] = await Promise.all([
    fetchSchema(sheet, undefined, signal),
    query === "" ? undefined : searchSheet(sheet, query, undefined, signal),
  ]);
  const textColumn = columns.find((column) =>
    column.name !== keyColumn && findColumnType(column)!.isFreeText
  );
  const reply = await callTool<RowList>("kardex_query_rows", {
    sheet,
    where: [[keyColumn, "is_not_null"], ...search ? [search.where] : []],
    columns: [keyColumn, textColumn?.name ?? keyColumn],
    order_by: [`+${keyColumn}`],
    limit: MAX_CANDIDATES,
  }, signal);
  const candidates = toRowPage(reply).rows.filter((row) => !row.isTruncated).map(({ cells }) => ({
    key: toPlainText(cells.get(keyColumn!)),
    description: formatCell(textColumn && cells.get(textColumn.name)),
  }));
  return [...new Map(candidates.map((candidate) => [candidate.key, candidate])).values()];
}
