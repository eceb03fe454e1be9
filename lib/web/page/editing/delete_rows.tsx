import type { Signal } from "@preact/signals";
import type { VNode } from "preact";
import type { SheetSchema } from "../../schema.ts";
import { formatCell, formatCount } from "../format.ts";
import { getSelectedRows } from "../grid/clipboard.ts";
import type { RowCache } from "../grid/row_cache.ts";
import type { Row } from "../grid/rows.ts";
import { getArea, hasSelectedRows, selectCell, type Selection } from "../grid/selection.ts";
import { openDialog } from "../overlays.tsx";
import { createPageError } from "../reply.ts";
import { applyIfRowsUnchanged } from "./guarded_write.ts";
import { fetchRow } from "../sheet/reads.ts";
import { showErrorToast } from "../toasts.tsx";
import { showWriteToast } from "../undo/history.ts";
import { Button } from "../widgets.tsx";
import { WriteDialog } from "../write_dialog.tsx";

const MAX_LISTED_ROWS = 5;

interface Props {
  schema: SheetSchema;
  rows: RowCache;
  selection: Signal<Selection>;
  /** The row in the side panel. It is the target unless the selection includes it. */
  panelRowId?: number;
}

export function DeleteButton({ schema, rows, selection, panelRowId }: Props): VNode {
  const hasSelection = Boolean(rows.summary.value?.total) && hasSelectedRows(selection.value);

  async function getTargetRows(): Promise<Row[]> {
    const selectedRows = hasSelection ? await getSelectedRows(rows, getArea(selection.peek())) : [];
    if (panelRowId === undefined || selectedRows.some(({ id }) => id === panelRowId)) return selectedRows;
    const panelRow = await fetchRow(schema.slug, panelRowId);
    if (!panelRow) throw createPageError("This row has already been deleted.");
    return [panelRow];
  }

  async function confirmDeletion(): Promise<void> {
    const targetRows = await getTargetRows();
    const onDeleted = (): void => void (selection.value = selectCell(selection.peek().anchor));
    openDialog((close) => (
      <DeleteDialog schema={schema} rows={targetRows} onDeleted={onDeleted} onClose={close} />
    ));
  }

  return (
    <Button
      icon="trash"
      label="Delete the selected rows"
      disabled={!hasSelection && panelRowId === undefined}
      onClick={() => confirmDeletion().catch(showErrorToast)}
    >
      Delete
    </Button>
  );
}

function DeleteDialog(
  props: { schema: SheetSchema; rows: Row[]; onDeleted(): void; onClose(): void },
): VNode {
  const { schema, rows, onDeleted, onClose } = props;
  const countText = formatCount(rows.length, "row");
  const nameColumn = schema.columns.find(({ name }) => name === schema.key_column) ?? schema.columns[0];

  async function deleteRows(): Promise<void> {
    const args = { where: { _id: rows.map(({ id }) => id) } };
    showWriteToast(
      `Deleted ${countText}.`,
      await applyIfRowsUnchanged(schema, rows, "kardex_delete_rows", args),
    );
    onDeleted();
  }

  return (
    <WriteDialog
      title={`Delete ${countText}?`}
      submitLabel="Delete"
      isDestructive
      onSubmit={deleteRows}
      onClose={onClose}
    >
      <dl class="pairs">
        {rows.slice(0, MAX_LISTED_ROWS).map(({ id, cells }) => (
          <div key={id}>
            <dt>Row {id}</dt>
            <dd>{formatCell(cells.get(nameColumn.name), nameColumn)}</dd>
          </div>
        ))}
        {rows.length > MAX_LISTED_ROWS && (
          <div class="empty">and {formatCount(rows.length - MAX_LISTED_ROWS, "other")}</div>
        )}
      </dl>
      <p class="hint">They stay in the history, and this can be undone.</p>
    </WriteDialog>
  );
}
