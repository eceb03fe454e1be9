import type { SheetSchema } from "../../schema.ts";
import { type Column, getColumnTitle } from "../format.ts";
import { openDialog } from "../overlays.tsx";
import { showWriteToast } from "../undo/history.ts";
import { WriteDialog } from "../write_dialog.tsx";
import { callWriteTool } from "../writes.ts";

/** Drops `column`, or without it the sheet, after confirmation. Resolves with true if the call succeeded. */
export function confirmDrop(schema: SheetSchema, column?: Column): Promise<boolean | undefined> {
  const subject = column ? `the column ${getColumnTitle(column)}` : schema.name;
  return openDialog<boolean>((close) => (
    <WriteDialog
      title={`Drop ${subject}?`}
      submitLabel="Drop"
      isDestructive
      onClose={close}
      onSubmit={async (idempotencyKey) => {
        const args = {
          sheet: schema.slug,
          column: column?.name,
          dry_run: false,
          idempotency_key: idempotencyKey,
        };
        showWriteToast(`Dropped ${subject}.`, await callWriteTool("kardex_drop", args));
        close(true);
      }}
    >
      <p>It disappears for every agent and person. It stays in the history, and this can be undone.</p>
    </WriteDialog>
  ));
}
