import { formatValue, formatValueList, KardexError } from "../../errors.ts";
import { type CellValue, getColumnType, serializeValue, type StoredValue } from "../../values/mod.ts";
import { CellReader, isEmptyCell } from "../sheets/cells.ts";
import { truncateValue } from "../sheets/row_preview.ts";
import type { Result } from "../result.ts";
import { iterateIdBatches, readRowBatches } from "../sheets/batches.ts";
import { getRowId, type StoredRow } from "../sheets/rows.ts";
import type { Sheet } from "../catalog/sheet.ts";
import { getCurrentTime, runRead, type TransactionContext } from "../context.ts";
import { getClusters } from "../indexes/duplicate_clusters.ts";
import { getKeyMatchMode } from "../sheets/keys.ts";
import { openSheetToWrite, type SheetContext } from "../sheets/sheet_context.ts";
import { SAMPLE_SIZE } from "./many_rows.ts";
import { editRows, removeRows, type RowEdit } from "../mutations/rows.ts";
import { defineCommand, type WriteArgs } from "../transaction/command.ts";
import { withDetails } from "../warning_details.ts";

const MAX_ROWS = 20_000;
const MAX_LISTED_DISAGREEMENTS = 100;

export interface MergeGroup {
  keep_id: number;
  merge_ids: number[];
  /** Values for the kept row that override what any of the rows hold. */
  values?: Record<string, unknown>;
}

export interface MergeRowsArgs extends WriteArgs {
  sheet: string;
  groups?: MergeGroup[];
  /** In place of `groups`: merges the rows that are equal in these columns when normalized into the first of them. */
  duplicates_by?: string[];
  dry_run?: boolean;
}

/** A column in which the merge drops values that differ from the one it keeps. */
export interface Disagreement {
  keep_id: number;
  column: string;
  kept: CellValue;
  dropped: CellValue[];
}

export interface MergeResult {
  dry_run: boolean;
  op: number | null;
  /** The number of deleted rows. */
  merged: number;
  disagreements: Disagreement[];
  /** With `duplicates_by`: the first few groups. */
  sample?: MergeGroup[];
}

const getGroupLabel = (index: number): string => `Group ${index + 1} (groups[${index}])`;

/** Returns every row id in `groups`. Throws if one occurs twice, because its destination would be ambiguous. */
function collectRowIds(groups: MergeGroup[]): number[] {
  const groupIndexesById = new Map<number, number>();
  groups.forEach(({ keep_id, merge_ids }, index) => {
    if (merge_ids.length === 0) {
      throw new KardexError(
        "validation",
        `${getGroupLabel(index)} has no merge_ids. List the rows to merge into keep_id.`,
        { reason: "no_merge_ids" },
      );
    }
    for (const id of [keep_id, ...merge_ids]) {
      const earlier = groupIndexesById.get(id);
      if (earlier !== undefined) {
        const where = earlier === index ? "twice" : `as does group ${earlier + 1}`;
        throw new KardexError(
          "validation",
          `${getGroupLabel(index)} names row _id ${id} ${where}. Name each row once.`,
          { reason: "row_given_twice", rowId: id },
        );
      }
      groupIndexesById.set(id, index);
    }
  });
  if (groupIndexesById.size <= MAX_ROWS) return [...groupIndexesById.keys()];
  throw new KardexError(
    "validation",
    `The groups have ${groupIndexesById.size} rows. Merge at most ${MAX_ROWS} in one call.`,
    { reason: "too_many_rows" },
  );
}

/** Returns the groups that `args` list or describe. Throws unless they have exactly one of the two forms. */
async function resolveGroups(
  context: TransactionContext,
  target: SheetContext,
  { groups, duplicates_by }: MergeRowsArgs,
): Promise<MergeGroup[]> {
  if (groups?.length && !duplicates_by) return groups;
  if (groups || !duplicates_by?.length) {
    throw new KardexError(
      "validation",
      'Send either groups, as [{keep_id, merge_ids}], or duplicates_by, as ["column"]. It must not be empty.',
      { reason: groups && duplicates_by ? "conflicting_arguments" : "no_groups" },
    );
  }
  const { sheet } = target;
  const columns = [...new Set(duplicates_by.map((name) => target.getUserColumn(name)))];
  // On a sheet whose key_match is "exact", variants of a key are different records.
  const hasExactKey = columns.some((column) =>
    column.id === sheet.keyColumn && getKeyMatchMode(sheet, column) === "exact"
  );
  if (hasExactKey) {
    target.warnings.push(
      'duplicates_by includes the key, whose key_match is "exact", so cells must be equal as stored. To merge ' +
        "rows that differ in case, accents or punctuation, send the clusters of find_duplicates as groups.",
    );
  }
  const clusters = await getClusters(context, sheet, columns, hasExactKey ? "exact" : "normalized");
  return clusters.map(({ row_ids: [keep_id, ...merge_ids] }) => ({ keep_id, merge_ids }));
}

async function readRows(
  context: TransactionContext,
  sheet: Sheet,
  ids: number[],
): Promise<(id: number) => StoredRow> {
  const rows = new Map<number, StoredRow>();
  for await (const batch of readRowBatches(context, sheet, ids)) {
    for (const row of batch) rows.set(getRowId(row), row);
  }
  const missing = ids.filter((id) => !rows.has(id));
  if (missing.length === 0) return (id) => rows.get(id) as StoredRow;
  throw new KardexError(
    "not_found",
    `Sheet ${formatValue(sheet.name)} has no row with _id ${formatValueList(missing)}. Nothing was merged.`,
    { reason: "row_not_found", rowId: missing[0] },
  );
}

/** Adds to `values`, for each column that it lacks, the first non-empty cell of `rows`. Returns the dropped cells. */
function fillBlanks(sheet: Sheet, rows: StoredRow[], values: StoredRow): Disagreement[] {
  const disagreements: Disagreement[] = [];
  for (const column of sheet.columns) {
    const { id, name, type } = column;
    if (id in values) continue;
    const [kept, ...others] = new Set(
      rows.map((row) => row[id] ?? null).filter((cell) => !isEmptyCell(cell)),
    );
    if (kept !== undefined) values[id] = kept;
    if (others.length === 0) continue;
    const { mergeValues } = getColumnType(column);
    if (mergeValues) {
      values[id] = mergeValues([kept, ...others] as (string | number)[], column);
      continue;
    }
    const toPreview = (cell: StoredValue): CellValue => truncateValue(serializeValue(cell, type));
    disagreements.push({
      keep_id: getRowId(rows[0]),
      column: name,
      kept: toPreview(kept),
      dropped: others.map(toPreview),
    });
  }
  return disagreements;
}

export const mergeRowsCommand = defineCommand<MergeRowsArgs, Result<MergeResult>>({
  action: "merge_rows",
  isDryRun: (args) => args.dry_run ?? true,
  isPrepareOptional: true,
  // Fills the cache of clusters without the write lock. `apply` computes them again only if the sheet has changed.
  async prepare(request, args) {
    if (!args.duplicates_by) return;
    await runRead(request, (context) => resolveGroups(context, openSheetToWrite(context, args.sheet), args));
  },
  async apply(operation, args) {
    const target = openSheetToWrite(operation, args.sheet);
    const groups = await resolveGroups(operation, target, args);
    const ids = collectRowIds(groups);
    const { sheet } = target;
    const getRow = await readRows(operation, sheet, ids);
    const reader = new CellReader(target, getCurrentTime(operation.request));
    const edits: RowEdit[] = [];
    const keptRowsById = new Map<number, StoredRow>();
    const disagreements = groups.flatMap(({ keep_id, merge_ids, values: given = {} }, index) => {
      const values = Object.keys(given).length > 0
        ? reader.readChanges(given, () => getGroupLabel(index))
        : {};
      edits.push({ row: getRow(keep_id), values });
      for (const id of merge_ids) keptRowsById.set(id, getRow(keep_id));
      return fillBlanks(sheet, [keep_id, ...merge_ids].map(getRow), values);
    });
    reader.reportWarnings();

    await editRows(operation, sheet, edits);
    for await (const batch of iterateIdBatches(operation, sheet, [...keptRowsById.keys()])) {
      await removeRows(operation, sheet, batch.map(getRow), keptRowsById);
    }
    if (disagreements.length > MAX_LISTED_DISAGREEMENTS) {
      target.warnings.push(
        withDetails(
          operation.request,
          `Only ${MAX_LISTED_DISAGREEMENTS} of ${disagreements.length} disagreements are listed. A dry run of fewer groups shows the rest.`,
          { reason: "list_truncated" },
        ),
      );
    }
    return target.toResult({
      dry_run: operation.isDryRun,
      op: operation.resultOp,
      merged: keptRowsById.size,
      disagreements: disagreements.slice(0, MAX_LISTED_DISAGREEMENTS),
      ...(args.duplicates_by && { sample: groups.slice(0, SAMPLE_SIZE) }),
    });
  },
});
