/** Keeps an export from replacing a workbook that a person made or changed. */
import { basename, dirname, extname, join } from "node:path";
import { formatValue, KardexError } from "../errors.ts";
import { tryStat } from "../paths.ts";
import { isWorkbookFile } from "../tabular/open.ts";
import { isUnmodifiedExport } from "../tabular/record_markers.ts";

/**
 * Throws if `path` is a workbook other than an unmodified export. It may have other tabs, formulas, notes or
 * formatting, and an export would keep none of them.
 */
export async function assertNotForeignWorkbook(path: string): Promise<void> {
  if (!tryStat(path) || !await isWorkbookFile(path)) return;
  const { Archive } = await import("../tabular/readers/archive.ts");
  // No entry is unpacked, so an export of any size is recognized.
  const archive = await Deno.readFile(path).then((bytes) => Archive.open(bytes, Infinity)).catch(() =>
    undefined
  );
  if (archive && isUnmodifiedExport(archive)) return;
  const newPath = findUnusedPath(path);
  throw new KardexError(
    "refused",
    `${
      formatValue(basename(path))
    } is a workbook that kardex did not write, or that was changed since. Replacing it ` +
      "would destroy its other tabs, formulas, notes and formatting, so overwrite does not apply. " +
      `Export to a new path, such as ${JSON.stringify(newPath)}.`,
    { reason: "foreign_workbook", suggestions: [newPath] },
  );
}

function findUnusedPath(path: string): string {
  const stem = join(dirname(path), basename(path, extname(path)));
  for (let copy = 1;; copy++) {
    const candidate = `${stem}-export${copy === 1 ? "" : `-${copy}`}.xlsx`;
    if (!tryStat(candidate)) return candidate;
  }
}
