import type { CellValue } from "../../values/mod.ts";
import { type Column, getKeyColumn, ID, type Sheet } from "../catalog/sheet.ts";
import { type RequestContext, runRead, type TransactionContext } from "../context.ts";
import { type Cluster, type FindMode, getClusters } from "../indexes/duplicate_clusters.ts";
import { getPageCounts, type ListResult, type PageArgs, parsePagination } from "../result.ts";
import { serializeRowPreview } from "../sheets/row_preview.ts";
import { readRowBatches } from "../sheets/batches.ts";
import { getRowId } from "../sheets/rows.ts";
import { openSheet, type SheetContext } from "../sheets/sheet_context.ts";

const MAX_PREVIEW_ROWS = 10;

export interface FindDuplicatesArgs extends PageArgs {
  sheet: string;
  columns?: string[];
  mode?: FindMode;
}

export interface Duplicates extends Cluster {
  /** The compared cells of the first few rows, in the order of `row_ids`. */
  values: Record<string, CellValue>[];
}

function resolveComparedColumns(target: SheetContext, names: string[] = []): readonly Column[] {
  if (names.length > 0) return [...new Set(names.map((name) => target.getUserColumn(name)))];
  const key = getKeyColumn(target.sheet);
  if (!key) return target.sheet.columns;
  target.warnings.push(`Only the key, ${key.name}, was compared.`);
  return [key];
}

async function addPreviewValues(
  context: TransactionContext,
  sheet: Sheet,
  columns: readonly Column[],
  clusters: Cluster[],
): Promise<Duplicates[]> {
  const getPreviewIds = ({ row_ids }: Cluster): number[] => row_ids.slice(0, MAX_PREVIEW_ROWS);
  const previews = new Map<number, Record<string, CellValue>>();
  for await (
    const storedRows of readRowBatches(context, sheet, clusters.flatMap(getPreviewIds), [ID, ...columns])
  ) {
    for (const row of storedRows) previews.set(getRowId(row), serializeRowPreview(row, columns));
  }
  return clusters.map((cluster) => ({
    row_ids: cluster.row_ids,
    values: getPreviewIds(cluster).map((id) => previews.get(id) ?? {}),
    score: cluster.score,
  }));
}

export function findDuplicates(
  request: RequestContext,
  args: FindDuplicatesArgs,
): Promise<ListResult<Duplicates[]>> {
  return runRead(request, async (context) => {
    const { limit, offset } = parsePagination(args);
    const target = openSheet(context, args.sheet);
    const columns = resolveComparedColumns(target, args.columns);
    const clusters = await getClusters(context, target.sheet, columns, args.mode ?? "normalized");
    const page = await addPreviewValues(
      context,
      target.sheet,
      columns,
      clusters.slice(offset, offset + limit),
    );
    return { ...target.toResult(page), ...getPageCounts(offset, page.length, clusters.length) };
  });
}
