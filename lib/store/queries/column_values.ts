import { type RequestContext, runRead } from "../context.ts";
import { getPageCounts, type ListResult, type PageArgs, parsePagination } from "../result.ts";
import { recordSelectionAccess } from "../selection/access_pattern.ts";
import type { Where } from "../selection/parse_where.ts";
import { selectRows } from "../selection/selection.ts";
import { aggregateGroups, type Group, serializeGroup } from "./groups.ts";

export interface ColumnValuesArgs extends PageArgs {
  sheet: string;
  column: string;
  where?: Where;
}

/** Lists a column's values, the most frequent first. Empty cells count as the value null. */
export function listColumnValues(
  request: RequestContext,
  args: ColumnValuesArgs,
): Promise<ListResult<Group[]>> {
  return runRead(request, async (context) => {
    const page = parsePagination(args);
    const selection = await selectRows(context, args);
    const column = selection.target.getColumn(args.column);
    const { groups, total } = await aggregateGroups(selection, [column], [], undefined, page);
    await selection.addDiagnostics(total);
    await recordSelectionAccess(selection, args.where, { groupBy: [column] });
    const values = groups.map((group) => serializeGroup(group, [column], []));
    return { ...selection.target.toResult(values), ...getPageCounts(page.offset, values.length, total) };
  });
}
