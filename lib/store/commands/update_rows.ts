/** Updates many rows in one operation: by a filter, from a list, or from a SELECT. */
import { getCurrentTime } from "../context.ts";
import { formatValueList, KardexError } from "../../errors.ts";
import { countFittingItems, MAX_EMBEDDED_LIST_BYTES } from "../../response_size.ts";
import type { CellValue } from "../../values/mod.ts";
import type { Sheet } from "../catalog/sheet.ts";
import { cascadeKeyChanges } from "../mutations/key_cascade.ts";
import type { Operation } from "../operation.ts";
import type { SqlArgs } from "../queries/run_sql.ts";
import type { Result } from "../result.ts";
import { CellReader } from "../sheets/cells.ts";
import { type Row, serializeRow, type StoredRow } from "../sheets/rows.ts";
import { openSheetToWrite, type SheetContext } from "../sheets/sheet_context.ts";
import { defineCommand } from "../transaction/command.ts";
import {
  assertExpectedCount,
  type ManyRowsArgs,
  type ManyRowsResult,
  readSample,
  SAMPLE_SIZE,
} from "./many_rows.ts";
import { refreshSelectedRows, runSelect, type SelectedRows } from "./selected_rows.ts";
import { planComputedUpdate } from "./update/computed_update.ts";
import { type FilteredUpdateArgs, planFilteredUpdate } from "./update/filtered_update.ts";
import { planListedUpdate } from "./update/listed_update.ts";
import { applyUpdatePlan, skipLargeDryRunWrites, type UpdatePlan } from "./update/update_plan.ts";

export interface UpdateRowsArgs extends ManyRowsArgs, FilteredUpdateArgs, Partial<SqlArgs> {
  rows?: readonly Record<string, unknown>[];
}

export interface UpdateRowsResult extends ManyRowsResult {
  /** In a dry run with `set`, `rows` or `sql`: the new values of the sample's rows. */
  new_values?: Partial<Row>[];
  /** With `limit`: the ids of all claimed rows, since `sample` may be truncated. */
  ids?: number[];
}

export const updateRowsCommand = defineCommand<
  UpdateRowsArgs,
  Result<UpdateRowsResult>,
  SelectedRows | undefined
>({
  action: "update_rows",
  isDryRun: (args) => args.dry_run ?? true,
  prepare(request, args) {
    assertOneForm(args);
    return args.sql === undefined ? undefined : runSelect(request, { sql: args.sql, params: args.params });
  },
  async apply(operation, args, selected) {
    const { isDryRun } = operation;
    const target = openSheetToWrite(operation, args.sheet);
    const { sheet } = target;
    const plan = await planUpdate(operation, target, args, selected);
    const { ids } = plan;
    const isClaim = args.limit !== undefined;
    assertExpectedCount(operation, args.expected_count, ids.length, isClaim);

    const sampleIds = isClaim ? ids : ids.slice(0, SAMPLE_SIZE);
    const sampleBefore = isDryRun ? await readSample(operation, sheet, sampleIds) : undefined;
    for (const row of sampleBefore ?? []) row._after = serializeNewValues(sheet, plan.getValues(row._id));
    await skipLargeDryRunWrites(operation, sheet, plan);
    await applyUpdatePlan(operation, sheet, plan);
    await cascadeKeyChanges(operation);
    return target.toResult({
      dry_run: isDryRun,
      matched: ids.length,
      sample: truncateSample(target, sampleBefore ?? await readSample(operation, sheet, sampleIds)),
      op: operation.resultOp,
      ...(isDryRun && (args.set || !args.values) &&
        {
          new_values: sampleIds.map((id) => ({ _id: id, ...serializeNewValues(sheet, plan.getValues(id)) })),
        }),
      ...(isClaim && { ids }),
    });
  },
});

function assertOneForm(args: UpdateRowsArgs): void {
  const findGiven = (...names: (keyof UpdateRowsArgs)[]): string[] =>
    names.filter((name) => args[name] !== undefined);
  const forms = [
    findGiven("where", "values", "set", "order_by", "limit"),
    findGiven("rows"),
    findGiven("sql", "params"),
  ]
    .filter((names) => names.length > 0);
  if (forms.length === 1 && findGiven("values", "set", "rows", "sql").length > 0) return;
  const given = forms.length === 0 ? "none of them" : formatValueList(forms.flat());
  throw new KardexError(
    "validation",
    `Send one of: where with values or set; rows; or sql. This call has ${given}.`,
    {
      reason: "conflicting_arguments",
    },
  );
}

async function planUpdate(
  operation: Operation,
  target: SheetContext,
  args: UpdateRowsArgs,
  selected?: SelectedRows,
): Promise<UpdatePlan> {
  const reader = new CellReader(target, selected ? undefined : getCurrentTime(operation.request));
  const plan = selected
    ? await planComputedUpdate(operation, reader, await refreshSelectedRows(operation, selected))
    : args.rows
    ? await planListedUpdate(operation, reader, args.rows)
    : await planFilteredUpdate(operation, reader, args);
  reader.reportWarnings();
  return plan;
}

/** Truncates the `rows` of a large claim, so that its `ids` fit in the response. */
function truncateSample(target: SheetContext, rows: Row[]): Row[] {
  const count = Math.max(SAMPLE_SIZE, countFittingItems(rows, MAX_EMBEDDED_LIST_BYTES));
  if (count < rows.length) {
    target.warnings.push(`sample holds the first ${count} of these rows; ids lists all ${rows.length}.`);
  }
  return rows.slice(0, count);
}

function serializeNewValues(sheet: Sheet, values: StoredRow): Record<string, CellValue> {
  return serializeRow(values, sheet.columns.filter((column) => column.id in values));
}
