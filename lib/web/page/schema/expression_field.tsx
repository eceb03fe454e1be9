/** The input of a formula or a check, with a live preview of its values. */
import type { VNode } from "preact";
import type { ExpressionPreview } from "../../expression_preview.ts";
import type { SheetSchema } from "../../schema.ts";
import { callTool } from "../api.ts";
import { formatCell, formatCount } from "../format.ts";
import { Labelled } from "../forms.tsx";
import { ValueOrEmpty } from "../grid/value.tsx";
import { useDebounced, useLoad } from "../hooks.ts";
import { ErrorMessage } from "../widgets.tsx";

const DEBOUNCE_MS = 250;

interface Props {
  schema: SheetSchema;
  kind: "formula" | "check";
  label: string;
  value: string;
  /** The decimal places to which a formula is rounded. */
  scale?: number;
  onChange(value: string): void;
}

export function ExpressionField({ schema, kind, label, value, scale, onChange }: Props): VNode {
  const expression = useDebounced(value.trim(), DEBOUNCE_MS);
  const columnList = schema.columns.map(({ name }) => name).join(", ");
  const args = { sheet: schema.slug, kind, expression, scale };
  const { data: reply, error } = useLoad(
    expression ? (signal) => callTool<ExpressionPreview>("view_preview_expression", args, signal) : undefined,
    [args],
  );
  return (
    <div class="expression">
      <Labelled label={label}>
        <textarea
          required
          class="code"
          aria-label={label}
          spellcheck={false}
          placeholder={kind === "formula" ? "qty * unit_price" : "qty >= 0"}
          value={value}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      </Labelled>
      <p class="hint clipped" title={columnList}>Columns: {columnList}</p>
      <ErrorMessage error={error} isInline />
      {reply && <Preview preview={reply.data} />}
    </div>
  );
}

function Preview({ preview }: { preview: ExpressionPreview }): VNode {
  const { type, scale, rows, failing_count: failingCount } = preview;
  const getRowLabel = ({ id, key }: ExpressionPreview["rows"][number]): string =>
    formatCell(key) || `Row ${id}`;
  if (failingCount === 0) return <p class="passes" role="status">Every row passes.</p>;
  if (failingCount !== undefined) {
    return (
      <p class="warnings" role="status">
        {formatCount(failingCount, "row")} would fail: {rows.map(getRowLabel).join(", ")}
        {failingCount > rows.length && ", …"}
      </p>
    );
  }
  return (
    <dl class="record" aria-live="polite" aria-label="Preview">
      <p class="hint">The result is of type {type}.</p>
      {rows.map((row) => (
        <div key={row.id}>
          <dt class="clipped">{getRowLabel(row)}</dt>
          <dd>
            <ValueOrEmpty value={row.value} column={{ name: "", type, scale }} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
