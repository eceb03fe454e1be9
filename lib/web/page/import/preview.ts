/** The import dialog's options, and the dry runs that preview them. */
import type { ImportArgs } from "../../../import/args.ts";
import type { ImportReport } from "../../../import/report.ts";
import type { ListedSheet } from "../../../store/queries/list_sheets.ts";
import type { SheetSchema } from "../../schema.ts";
import { uploadFile } from "../api.ts";
import type { Reply } from "../reply.ts";

export type ImportOptions = Omit<ImportArgs, "path" | "text" | "dry_run">;

export interface ImportPreview {
  /** The arguments of the dry run, including the defaults that were chosen for it. */
  args: ImportOptions;
  reply: Reply<ImportReport>;
}

export async function fetchDryRun(
  file: File,
  args: ImportOptions,
  signal: AbortSignal,
): Promise<ImportPreview> {
  return { args, reply: await uploadFile<ImportReport>(file, { ...args, dry_run: true }, signal) };
}

/**
 * Previews an append to `schema`. By default a row is skipped only if the sheet has it with the same value in every
 * column of the file. That removes an overlap, and keeps different rows that share a key.
 */
export async function previewAppend(
  file: File,
  schema: SheetSchema,
  options: ImportOptions,
  signal: AbortSignal,
): Promise<ImportPreview> {
  const { on_duplicate = "skip", match_on } = options;
  const keyColumns = schema.key_column === null ? undefined : [schema.key_column];
  const matchOn = match_on ?? (on_duplicate === "update" ? keyColumns : undefined);
  if (matchOn) return await fetchDryRun(file, { ...options, on_duplicate, match_on: matchOn }, signal);

  // This dry run finds the columns that the file fills. Its policy is one that no duplicate can fail.
  const { reply } = await fetchDryRun(
    file,
    { ...options, on_duplicate: schema.unique_key ? "skip" : "warn" },
    signal,
  );
  const filledNames = reply.data.sheets.flatMap(({ columns }) =>
    columns.filter(({ header }) => header).map(({ name }) => name)
  );
  return await fetchDryRun(file, { ...options, on_duplicate, match_on: [...new Set(filledNames)] }, signal);
}

/** Returns the slug of a sheet that has every column of the file's only table: `openSchema`, or else the only one. */
export function findMatchingSheet(
  report: ImportReport,
  sheets: ListedSheet[],
  openSchema?: SheetSchema,
): string | undefined {
  if (report.sheets.length !== 1) return undefined;
  const fileNames = report.sheets[0].columns.map(({ name }) => name);
  const hasFileColumns = (names: string[]): boolean =>
    fileNames.every((fileName) => names.some((name) => name.toLowerCase() === fileName.toLowerCase()));
  if (openSchema && hasFileColumns(openSchema.columns.map(({ name }) => name))) return openSchema.slug;
  // Each of `columns` is "name:type".
  const matches = sheets.filter(({ status, columns = [] }) =>
    status === "active" && hasFileColumns(columns.map((column) => column.slice(0, column.lastIndexOf(":"))))
  );
  return matches.length === 1 ? matches[0].slug : undefined;
}
