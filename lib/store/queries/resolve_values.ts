import { formatValue, formatValueList, KardexError } from "../../errors.ts";
import type { Resolution } from "../../match/resolution.ts";
import { getPageCounts, type ListResult, type PageArgs } from "../result.ts";
import { getColumnType } from "../../values/mod.ts";
import { type RequestContext, runRead, yieldToEventLoop } from "../context.ts";
import { openSheet } from "../sheets/sheet_context.ts";
import { loadValueIndex, RowSource } from "../selection/row_source.ts";

const MAX_VALUES = 100;

export interface ResolveValuesArgs extends Pick<PageArgs, "offset"> {
  sheet: string;
  column: string;
  values: string[];
}

export type ResolvedValue = { query: string } & Resolution;

export function resolveValues(
  request: RequestContext,
  args: ResolveValuesArgs,
): Promise<ListResult<ResolvedValue[]>> {
  return runRead(request, async (context) => {
    const { values, offset = 0 } = args;
    if (values.length === 0 || values.length > MAX_VALUES) {
      throw new KardexError(
        "validation",
        `values has ${values.length} items. Send from 1 to ${MAX_VALUES}, or use match_rows for a whole column.`,
        { reason: "invalid_value_count" },
      );
    }
    const target = openSheet(context, args.sheet);
    const column = target.getColumn(args.column);
    if (getColumnType(column).storage !== "text") {
      throw new KardexError(
        "validation",
        `Column ${
          formatValue(column.name)
        } has type ${column.type}, but resolve_values needs text. Filter on it with query_rows.`,
        { reason: "column_not_searchable", column: column.name },
      );
    }

    const queries = values.slice(offset);
    const index = await loadValueIndex(new RowSource(context, target.sheet), column, "names", queries);
    const resolved: ResolvedValue[] = [];
    for (const query of queries) {
      if (resolved.length > 0) await yieldToEventLoop(request);
      const resolution = index.resolve(query);
      const variants = resolution.match === null
        ? []
        : index.findVariants(resolution.match).filter((variant) => variant !== resolution.match);
      if (variants.length > 0) {
        target.warnings.push(
          `${formatValue(resolution.match)} is also stored as ${formatValueList(variants)}.`,
        );
      }
      resolved.push({ query, ...resolution });
    }
    return { ...target.toResult(resolved), ...getPageCounts(offset, resolved.length, values.length) };
  });
}
