/** What a plan or a proposal stores in order to run its call again, and to verify the outcome. */
import { KardexError } from "../../errors.ts";
import { isPlainObject } from "../../values/parsing/json.ts";
import { canAccessSheet } from "../context.ts";
import type { Operation } from "../operation.ts";
import { getSheetNames, matchNames } from "../sheets/sheet_context.ts";
import { compareFingerprints, type Fingerprint, formatDifferences } from "./fingerprint.ts";

/** Stands for a sheet that the call would create. It is in no token's scope. */
export const NEW_SHEET_ID = 0;
/** The arguments that name a sheet. */
const SHEET_ARGUMENTS = ["sheet", "against", "into"];
/** The arguments through which a call can read or define values that are computed from other sheets. */
const FORMULA_ARGUMENTS = ["sql", "set", "where", "formula", "checks", "column"];

export interface RecordedCall {
  action: string;
  /** Without `dry_run`, `propose`, `actor` and `idempotency_key`. */
  args: Record<string, unknown>;
  /** The result of the command's `prepare`, if it is not to be computed again. */
  prepared?: unknown;
  /** The time that "now" meant, in milliseconds since the epoch. */
  time: number;
  fingerprint: Fingerprint;
  /** For a proposal, the fingerprint of the other cells of the rows that it updates. */
  unwrittenCells?: Fingerprint;
}

/** Throws a conflict that names the differences, unless `actual` equals `previewed`. */
export function assertSameFingerprint(previewed: Fingerprint, actual: Fingerprint): void {
  const differences = compareFingerprints(previewed, actual);
  if (differences.length === 0) return;
  throw new KardexError(
    "conflict",
    `The data has changed since the preview: ${
      formatDifferences(differences)
    }. Nothing was written. Preview it again.`,
    { reason: "preview_outdated", rowId: differences[0].rowId },
  );
}

/** Returns the ids of the sheets that `operation` changed or that `args` name, and of those that their values derive from. */
export function listInvolvedSheetIds(operation: Operation, args: object): number[] {
  const { startCatalog } = operation;
  const sheets = [...startCatalog.all.values()].filter((sheet) => !sheet.dropped);
  const ids = new Set(operation.touched.keys().map((id) => startCatalog.all.has(id) ? id : NEW_SHEET_ID));
  const { steps } = args as { steps?: { args?: unknown }[] };
  for (const stepArgs of steps?.map((step) => step.args) ?? [args]) {
    if (!isPlainObject(stepArgs)) continue;
    const names = SHEET_ARGUMENTS.map((name) => stepArgs[name]).filter((name) => typeof name === "string");
    const words = new Set(String(stepArgs.sql ?? "").toLowerCase().split(/[^\p{L}\p{M}\p{N}_]+/u));
    const named = names.flatMap((name) => matchNames(sheets, name, getSheetNames));
    const mayReadFormulas = FORMULA_ARGUMENTS.some((name) => stepArgs[name] !== undefined);
    for (const { id } of [...named, ...sheets.filter(({ slug }) => words.has(slug))]) {
      const sourceIds = mayReadFormulas ? operation.catalog.dependencies.getSheetSources(id).sheetIds : [id];
      for (const sourceId of sourceIds) {
        if (startCatalog.all.has(sourceId) && canAccessSheet(operation.request, sourceId)) ids.add(sourceId);
      }
    }
  }
  return [...ids];
}
