import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { SheetSchema } from "../../schema.ts";
import { createIdempotencyKey } from "../api.ts";
import { type Column, describeColumn, getColumnTitle, getRowName } from "../format.ts";
import { Labelled } from "../forms.tsx";
import { useAction } from "../hooks.ts";
import { Dialog, openDialog } from "../overlays.tsx";
import { route, updateRoute } from "../route.ts";
import { showWriteToast } from "../undo/history.ts";
import { Button, ErrorMessage } from "../widgets.tsx";
import { callWriteTool, type WriteResult } from "../writes.ts";
import { completeChoice, parseDraft } from "./drafts.ts";
import { Field } from "./field.tsx";

/** The cell of the grid's new row in which the user started typing. */
interface InitialCell {
  column: Column;
  draft: string;
}

export function openAddRowDialog(schema: SheetSchema, initialCell?: InitialCell): void {
  openDialog((close) => <AddRowDialog schema={schema} initialCell={initialCell} onClose={close} />);
}

function AddRowDialog(props: { schema: SheetSchema; initialCell?: InitialCell; onClose(): void }): VNode {
  const { schema, initialCell, onClose } = props;
  const columns = schema.columns.filter(({ formula }) => formula === undefined);
  const [drafts, setDrafts] = useState<ReadonlyMap<string, string>>(
    new Map(initialCell && [[initialCell.column.name, initialCell.draft]]),
  );
  const idempotencyKey = useMemo(createIdempotencyKey, []);
  const action = useAction();
  const invalidColumn = columns.find(({ name }) => name === action.error?.fields.column);

  async function addRow(): Promise<void> {
    // Empty fields are omitted, so that they get the column's default.
    const row = Object.fromEntries(
      columns.filter(({ name }) => drafts.get(name)).map((column) => [
        column.name,
        parseDraft(completeChoice(drafts.get(column.name)!, column), column),
      ]),
    );
    const args = { sheet: schema.slug, rows: [row], idempotency_key: idempotencyKey };
    const reply = await callWriteTool<WriteResult & { ids?: number[] }>("kardex_append_rows", args);
    const id = reply.data.ids?.[0];
    showWriteToast(`Added ${getRowName(schema, drafts, `row ${id}`)}.`, reply);
    const opensPanel = reply.data.op !== null && !initialCell && route.peek().sheet === schema.slug;
    if (opensPanel) updateRoute({ row: String(id) });
    onClose();
  }

  return (
    <Dialog
      title="Add a row"
      onSubmit={() => action.run(addRow)}
      onClose={onClose}
      actions={<Button kind="primary" disabled={action.isRunning}>Add</Button>}
    >
      {columns.map((column) => {
        const setDraft = (text: string): void =>
          setDrafts((previous) => new Map(previous).set(column.name, text));
        const isInitial = column.name === initialCell?.column.name;
        return (
          <div key={column.name}>
            <Labelled label={getColumnTitle(column)} hint={describeColumn(column)}>
              <Field
                label={getColumnTitle(column)}
                column={column}
                draft={drafts.get(column.name) ?? ""}
                autofocus={isInitial}
                isTyped={isInitial && initialCell.draft !== ""}
                isInvalid={column === invalidColumn}
                onInput={setDraft}
              />
            </Labelled>
            {column === invalidColumn && <ErrorMessage error={action.error} isInline onPick={setDraft} />}
          </div>
        );
      })}
      {!invalidColumn && <ErrorMessage error={action.error} />}
    </Dialog>
  );
}
