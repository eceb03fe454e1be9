/** Extracts from a file. Caches results for later pages, and unfinished extractions for a repeated call. */
import { stat } from "node:fs/promises";
import { openWorksheet } from "../compress/open_worksheet.ts";
import { formatValue, KardexError } from "../errors.ts";
import { parseRange } from "../tabular/a1.ts";
import type { FileAccess } from "../file_access.ts";
import { defineStoreState, type RequestContext } from "../store/context.ts";
import { Checkpoint } from "./checkpoint.ts";
import { extractGrid, type Extraction } from "./extract_grid.ts";
import type { Field } from "./fields.ts";
import { createModelClient } from "./provider.ts";
import { createTooLargeError } from "./sections.ts";

export interface ExtractCall extends RequestContext {
  readonly features: { files: FileAccess; variables: Readonly<Record<string, string | undefined>> };
}

export interface FileArgs {
  xlsx_path: string;
  /** The worksheet. */
  sheet?: string;
  range?: string;
  offset?: number;
}

const MAX_CACHED_EXTRACTIONS = 8;
const getExtractionCache = defineStoreState(() => new Map<string, Extraction>());
const getCheckpoints = defineStoreState(() => new Map<string, Checkpoint>());

export async function extractFile(
  call: ExtractCall,
  args: FileArgs,
  fields: readonly Field[],
): Promise<Extraction> {
  const path = call.features.files.resolveReadPath(args.xlsx_path);
  const range = args.range === undefined ? undefined : parseRange(args.range);
  const callModel = await createModelClient(call.features.variables);
  const request = { worksheet: args.sheet, signal: call.signal };
  // Also read the rows above `range`, which may hold its header, unless they exceed the buffer.
  const extendedRange = range && { ...range, top: 0 };
  let opened = await openWorksheet(path, { ...request, range: extendedRange });
  if (opened.unread && range?.top) opened = await openWorksheet(path, { ...request, range });
  const { name, grid, unread, warnings } = opened;
  if (unread) throw createTooLargeError("The file is too large");
  if (!(range ? grid.clip(range) : grid).bounds) {
    throw new KardexError(
      "validation",
      `The worksheet ${formatValue(name)} has no cells${range ? " in that range" : ""}.`,
      { reason: "no_cells" },
    );
  }
  const checkpoints = getCheckpoints(call.store);
  const key = JSON.stringify([path, name, args.range, fields]);
  const checkpoint = checkpoints.get(key) ?? new Checkpoint();
  setMostRecent(checkpoints, key, checkpoint);
  const options = { from: range?.top, signal: call.signal, progress: call.progress, checkpoint };
  const clipped = extendedRange ? grid.clip(extendedRange) : grid;
  const extraction = await extractGrid(clipped, fields, callModel, options);
  checkpoints.delete(key);
  return { ...extraction, warnings: [...extraction.warnings, ...warnings] };
}

/** Extracts again for the first page. Later pages use the cached result, unless the file has changed. */
export async function extractForPaging(
  call: ExtractCall,
  args: FileArgs,
  fields: readonly Field[],
): Promise<Extraction> {
  const path = call.features.files.resolveReadPath(args.xlsx_path);
  const { size, mtimeMs } = await stat(path);
  const key = JSON.stringify([path, size, mtimeMs, args.sheet, args.range, fields]);
  const cache = getExtractionCache(call.store);
  const cached = cache.get(key);
  if (args.offset && cached) return cached;

  const extraction = await extractFile(call, args, fields);
  setMostRecent(cache, key, extraction);
  if (!args.offset) return extraction;
  const warning =
    "The file has changed, or the earlier pages came from another process, so the model was called " +
    "again. Check by _row that this page continues the previous one.";
  return { ...extraction, warnings: [warning, ...extraction.warnings] };
}

/** Stores `value` as the newest entry of `cache`, and evicts the oldest entry beyond MAX_CACHED_EXTRACTIONS. */
function setMostRecent<Value>(cache: Map<string, Value>, key: string, value: Value): void {
  cache.delete(key);
  cache.set(key, value);
  if (cache.size > MAX_CACHED_EXTRACTIONS) cache.delete(cache.keys().next().value!);
}
