/** Previews an import with dry runs, and then runs it. The file is uploaded for each, since the server keeps no copy. */
import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { ImportedSheet, ImportReport } from "../../../import/report.ts";
import { createIdempotencyKey, postJson, uploadFile } from "../api.ts";
import { formatCount, formatInteger } from "../format.ts";
import { Checkbox, SelectField, toggleItem } from "../forms.tsx";
import { useAction, useLoad } from "../hooks.ts";
import { Dialog } from "../overlays.tsx";
import type { Reply } from "../reply.ts";
import { route } from "../route.ts";
import { fetchSchema } from "../sheet/reads.ts";
import { showErrorToast, showToast } from "../toasts.tsx";
import { showWriteToast } from "../undo/history.ts";
import { useUnsavedInput } from "../unsaved.ts";
import { Button, ErrorMessage, Warnings } from "../widgets.tsx";
import { useStoredSheets } from "../workspace.ts";
import { openWrittenSheet } from "../writes.ts";
import { AppendFields, HeaderMapping, ParseFields } from "./option_fields.tsx";
import { fetchDryRun, findMatchingSheet, type ImportOptions, previewAppend } from "./preview.ts";
import { TablePreview } from "./table_preview.tsx";

const NEW_SHEET = "";

type TableTypes = NonNullable<ImportOptions["types"]>;

export function ImportDialog({ file, onClose }: { file: File; onClose(): void }): VNode {
  const sheets = useStoredSheets();
  const [parseOptions, setParseOptions] = useState<ImportOptions>({});
  const [appendOptions, setAppendOptions] = useState<ImportOptions>({});
  const [chosenSlug, setChosenSlug] = useState<string>();
  const [excludedIds, setExcludedIds] = useState<string[]>([]);
  const [typesByTableId, setTypesByTableId] = useState<Record<string, TableTypes>>({});

  // The file's tables as new sheets. This is also the preview, until another option is set.
  const detection = useLoad((signal) => fetchDryRun(file, parseOptions, signal), [parseOptions]);
  const detectedReport = detection.data?.reply.data;
  const openSlug = sheets.find(({ slug }) => slug === route.peek().sheet)?.slug;
  const openSchema = useLoad(openSlug ? (signal) => fetchSchema(openSlug, undefined, signal) : undefined, []);
  const detectedTables = detectedReport?.sheets ?? [];
  const suggestedSlug = useRef<string | undefined>(undefined);
  if (detectedReport && (!openSlug || openSchema.data || openSchema.error)) {
    suggestedSlug.current ??= findMatchingSheet(detectedReport, sheets, openSchema.data) ?? NEW_SHEET;
  }
  const slug = chosenSlug ?? suggestedSlug.current ?? NEW_SHEET;
  const isAppend = slug !== NEW_SHEET;

  const includedTables = detectedTables.filter((table) => !excludedIds.includes(getTableId(table)));
  const tables = includedTables.map(({ worksheet, range }) => ({
    worksheet,
    range,
    types: isAppend ? undefined : typesByTableId[getTableId({ worksheet, range })],
  }));
  const hasTableOptions = tables.length < detectedTables.length || tables.some(({ types }) => types);
  const options = {
    ...parseOptions,
    ...hasTableOptions && { tables },
    ...isAppend && { ...appendOptions, sheet: slug },
  };

  const schema = useLoad(isAppend ? (signal) => fetchSchema(slug, undefined, signal) : undefined, [slug]);
  const fetchPreview = (signal: AbortSignal) =>
    schema.data ? previewAppend(file, schema.data, options, signal) : fetchDryRun(file, options, signal);
  const canPreview = (isAppend ? schema.data : hasTableOptions) && (detection.data ?? detection.error);
  const customPreview = useLoad(canPreview ? fetchPreview : undefined, [options]);
  const { data: preview, error: previewError } = isAppend || hasTableOptions ? customPreview : detection;

  const { action, submit, cancel } = useImport(file, onClose);
  const error = schema.error ?? previewError ?? action.error;
  return (
    <Dialog
      isWide
      title={`Import ${file.name}`}
      onSubmit={() => preview && submit(preview.args)}
      onClose={cancel}
      actions={
        <Button kind="primary" disabled={!preview || action.isRunning}>
          {action.isRunning ? "Importing…" : "Import"}
        </Button>
      }
    >
      <fieldset disabled={action.isRunning}>
        <div class="field-row">
          <SelectField
            label="Into"
            value={slug}
            options={[[NEW_SHEET, "A new sheet"], ...sheets.map(({ slug, name }) => [slug, name] as const)]}
            onChange={(slug) => {
              setChosenSlug(slug);
              setAppendOptions({});
            }}
          />
          {schema.data && (
            <AppendFields
              schema={schema.data}
              options={appendOptions}
              preview={preview}
              onChange={setAppendOptions}
            />
          )}
        </div>
        <ParseFields options={parseOptions} report={detectedReport} onChange={setParseOptions} />
        {detectedTables.length > 1 && (
          <div class="checklist inline" role="group" aria-label="Tables to import">
            {detectedTables.map((table) => (
              <Checkbox
                key={getTableId(table)}
                label={`${table.name} (${table.range})`}
                value={includedTables.includes(table)}
                disabled={includedTables.length === 1 && includedTables[0] === table}
                onChange={() => setExcludedIds(toggleItem(excludedIds, getTableId(table)))}
              />
            ))}
          </div>
        )}
        <ErrorMessage error={error} />
        {schema.data && (
          <HeaderMapping
            schema={schema.data}
            tables={includedTables}
            options={appendOptions}
            error={error}
            onChange={setAppendOptions}
          />
        )}
        {!preview && !error && <p class="loading" role="status">Reading the file…</p>}
        <Warnings texts={preview?.reply.warnings ?? []} />
        {preview?.reply.data.sheets.map((table) => {
          const id = getTableId(table);
          const setTypes = (types: TableTypes): void =>
            setTypesByTableId({ ...typesByTableId, [id]: { ...typesByTableId[id], ...types } });
          return (
            <TablePreview
              key={id}
              table={table}
              policy={preview.args.on_duplicate}
              onRetype={isAppend ? undefined : setTypes}
            />
          );
        })}
        {!isAppend && tables.some(({ types }) => types) && (
          <div class="controls">
            <Button onClick={() => setTypesByTableId({})}>Reset types</Button>
          </div>
        )}
      </fieldset>
    </Dialog>
  );
}

function getTableId({ worksheet, range }: Pick<ImportedSheet, "worksheet" | "range">): string {
  return `${worksheet}!${range}`;
}

/** Runs the import. Every attempt has the same idempotency key, which also identifies the import to cancel. */
function useImport(file: File, onClose: () => void) {
  const key = useMemo(createIdempotencyKey, []);
  const controller = useMemo(() => new AbortController(), []);
  const action = useAction();
  useUnsavedInput(action.isRunning);

  const submit = (args: ImportOptions): Promise<void> =>
    action.run(async () => {
      const reply = await uploadFile<ImportReport>(
        file,
        { ...args, idempotency_key: key },
        controller.signal,
      );
      onClose();
      await openWrittenSheet(reply, reply.data.sheets?.[0].slug);
      showImportToast("Imported", reply);
    });

  async function cancelOnServer(): Promise<void> {
    controller.abort();
    const reply = await postJson<ImportReport | null>("api/import/cancel", { idempotency_key: key });
    if (reply.data) showImportToast("Too late to cancel. Imported", reply as Reply<ImportReport>);
    else showToast({ text: "The import was cancelled, and wrote nothing." });
  }

  function cancel(): void {
    onClose();
    // After a lost response, the import may still be running, or may have succeeded.
    if (action.isRunning || action.error?.fields.code === "unavailable") {
      cancelOnServer().catch(showErrorToast);
    }
  }
  return { action, submit, cancel };
}

function showImportToast(prefix: string, reply: Reply<ImportReport>): void {
  const sum = (kind: "rows" | "updated"): number =>
    (reply.data.sheets ?? []).reduce((total, table) => total + table[kind], 0);
  const updatedText = sum("updated") > 0 ? `, and updated ${formatInteger(sum("updated"))}` : "";
  // The preview has displayed the warnings.
  showWriteToast(`${prefix} ${formatCount(sum("rows"), "new row")}${updatedText}.`, {
    ...reply,
    warnings: [],
  });
}
