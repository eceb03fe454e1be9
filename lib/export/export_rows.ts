/** The export command: a sheet, a query or several of them, to a file or as text. */
import { formatCount, formatValue, KardexError } from "../errors.ts";
import type { FileAccess } from "../file_access.ts";
import { assertWritable, type RequestContext, runBulkRead } from "../store/context.ts";
import { createResult, getPageCounts, type PageCounts, type Result } from "../store/result.ts";
import type { PointInTime } from "../store/changelog/point_in_time.ts";
import type { Where } from "../store/selection/parse_where.ts";
import type { CellValue } from "../values/mod.ts";
import { writeFileAtomically } from "./atomic_file.ts";
import { chooseFormat, TEXT_WRITERS } from "./formats.ts";
import { type Consumer, withSheetSource, withSqlSource } from "./from_store.ts";
import { renderInlinePage } from "./inline.ts";
import { assertNotForeignWorkbook } from "./overwrite.ts";
import type { ExportSource } from "./source.ts";

/** The rows of one file or worksheet. */
export interface ExportSelection {
  sheet?: string;
  sql?: string;
  where?: Where;
}

export interface ExportTab extends ExportSelection {
  /** The worksheet's name. The default is the sheet's. */
  name?: string;
}

export interface ExportArgs extends ExportSelection {
  /** In place of `sheet` or `sql`: the worksheets of an xlsx file. */
  tabs?: ExportTab[];
  as_of?: PointInTime;
  path?: string;
  format?: string;
  overwrite?: boolean;
  offset?: number;
}

/** With a `path`, the file's resolved path. Without one, the `text`, which is paged like a list. */
export type ExportResult = Result<{ path?: string; text?: string; rows: number }> & Partial<PageCounts>;

export async function exportRows(
  request: RequestContext,
  files: FileAccess,
  args: ExportArgs,
): Promise<ExportResult> {
  const { offset = 0, overwrite = false } = args;
  const path = args.path === undefined ? undefined : files.resolveWritePath(args.path);
  const format = chooseFormat(args.format, args.path);
  const tabs = getTabs(args, format === "xlsx");
  if (path === undefined) {
    if (format !== "xlsx") return await exportInline(request, args, TEXT_WRITERS[format]);
    throw new KardexError("validation", "format xlsx is binary, so it needs a path.", {
      reason: "path_required",
    });
  }
  if (offset > 0) {
    throw new KardexError(
      "validation",
      "offset pages inline text, and a file gets every row. Omit offset or path.",
      {
        reason: "offset_with_path",
      },
    );
  }
  if (overwrite) assertWritable(request, "overwrite");
  await assertNotForeignWorkbook(path);

  let rowCount = 0;
  function trackProgress(source: ExportSource): ExportSource {
    async function* readBatches(): AsyncGenerator<CellValue[][]> {
      for await (const batch of source.batches) {
        yield batch;
        rowCount += batch.length;
        request.progress?.(
          rowCount,
          tabs.length > 1 ? undefined : source.total,
          `Exported ${formatCount(rowCount, "row")}`,
        );
      }
      request.signal?.throwIfAborted();
    }
    return { ...source, batches: readBatches() };
  }

  let results: Result<void>[] = [];
  if (format === "xlsx") {
    const { writeWorkbook } = await import("./xlsx.ts");
    const chunks = writeWorkbook(tabs.length, async (writeWorksheet) => {
      results = await consumeTabs(
        request,
        tabs,
        args.as_of,
        (source, index) => writeWorksheet(index, trackProgress(source)),
      );
    });
    await writeFileAtomically(path, chunks, overwrite);
  } else {
    const write = TEXT_WRITERS[format];
    results = await consumeTabs(
      request,
      tabs,
      args.as_of,
      (source) => writeFileAtomically(path, write(trackProgress(source)), overwrite),
    );
  }
  const data = { path, rows: rowCount };
  return args.tabs
    ? createResult(data, results.flatMap(({ warnings }) => warnings))
    : { ...results[0], data };
}

async function exportInline(
  request: RequestContext,
  args: ExportArgs,
  write: (source: ExportSource) => AsyncIterable<string>,
): Promise<ExportResult> {
  const { offset = 0 } = args;
  const [page] = await consumeTabs(
    request,
    [args],
    args.as_of,
    (source) => renderInlinePage(source, write, offset),
  );
  const { text, rows, total } = page.data;
  const counts = getPageCounts(offset, rows, total);
  if (counts.truncated) {
    page.warnings.push(
      `The text has ${rows} of ${formatCount(total, "row")}. Set path for all, or continue with offset.`,
    );
  }
  return { ...page, data: { text, rows }, ...counts };
}

/** Validates the selection in `args`, and returns it as a list of tabs. */
function getTabs(args: ExportArgs, isWorkbook: boolean): ExportTab[] {
  const { sheet, sql, where, tabs = [{ sheet, sql, where }] } = args;
  if (args.tabs && (!isWorkbook || tabs.length === 0 || (sheet ?? sql ?? where) !== undefined)) {
    throw new KardexError(
      "validation",
      "tabs needs an .xlsx path and at least one tab, and replaces sheet, sql and where.",
      { reason: "invalid_tabs" },
    );
  }
  const names = tabs.map(({ name }) => name?.toLowerCase());
  tabs.forEach((tab, index) => {
    const createError = (reason: string, message: string): KardexError =>
      new KardexError("validation", args.tabs ? `tabs[${index}]: ${message}` : message, { reason });
    if ((tab.sheet === undefined) === (tab.sql === undefined)) {
      throw createError("sheet_or_sql_required", "Send exactly one of sheet and sql.");
    }
    if (tab.sql !== undefined && tab.where !== undefined) {
      throw createError("where_with_sql", "where applies to sheet only. Put the condition in sql.");
    }
    if (tab.sql !== undefined && args.as_of !== undefined) {
      throw createError("as_of_with_sql", "as_of applies to sheet only, since sql reads the present rows.");
    }
    if (tab.name !== undefined && names.indexOf(names[index]) < index) {
      throw createError(
        "duplicate_tab_name",
        `Another tab has the name ${formatValue(tab.name)}. Rename one.`,
      );
    }
  });
  return tabs;
}

/** Calls `consume` for each of `tabs` in turn: first for the sheets, which share one snapshot, and then for the queries. */
async function consumeTabs<Data>(
  request: RequestContext,
  tabs: readonly ExportTab[],
  asOf: PointInTime | undefined,
  consume: (source: ExportSource, index: number) => Promise<Data>,
): Promise<Result<Data>[]> {
  const results: Result<Data>[] = [];
  let guardedCount = 0;
  const createConsumer = (index: number): Consumer<Data> => (source) =>
    consume(
      { ...source, name: tabs[index].name ?? source.name, onGuarded: (count) => guardedCount += count },
      index,
    );

  if (tabs.some(({ sheet }) => sheet !== undefined)) {
    await runBulkRead(request, async (context) => {
      for (const [index, { sheet, where }] of tabs.entries()) {
        if (sheet === undefined) continue;
        results[index] = await withSheetSource(context, { sheet, where, as_of: asOf }, createConsumer(index));
      }
    });
  }
  for (const [index, { sql }] of tabs.entries()) {
    if (sql !== undefined) results[index] = await withSqlSource(request, sql, createConsumer(index));
  }
  if (guardedCount > 0) {
    results[0].warnings.push(
      `${
        formatCount(guardedCount, "cell")
      } got a formula guard: a leading apostrophe, so that no spreadsheet evaluates ` +
        "the text. Import removes it, but other programs see it. xlsx and jsonl need no guard.",
    );
  }
  return results;
}
