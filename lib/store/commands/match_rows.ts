/** Matches the rows of one sheet against those of another, and optionally writes values from each match. */
import { formatValue, KardexError } from "../../errors.ts";
import { type RequestContext, runRead, type TransactionContext } from "../context.ts";
import { getPageCounts, type ListResult, type PageArgs, parsePagination } from "../result.ts";
import { compileWriteFilter } from "../selection/filter.ts";
import { parseWhere, type Where } from "../selection/parse_where.ts";
import { selectRows } from "../selection/selection.ts";
import { serializeRowPreview } from "../sheets/row_preview.ts";
import { findSheet, openSheet, openSheetToWrite, type SheetContext } from "../sheets/sheet_context.ts";
import { defineCommand, type WriteArgs } from "../transaction/command.ts";
import { type ConditionArgs, describeOppositeSigns, resolveConditions } from "./match/conditions.ts";
import { type Decision, resolveDecisions } from "./match/decisions.ts";
import {
  assertFormulasUnchanged,
  findFormulaIds,
  type FormulaDigests,
  pickFormulaDigests,
  readFormulaDigests,
} from "./match/formula_digests.ts";
import { assertMatchableSize, type MatchSide, readMatchSide } from "./match/input.ts";
import { computeOutcomes } from "./match/outcomes.ts";
import { buildReport, type MatchComputation, type MatchedPair, type MatchReport } from "./match/report.ts";
import { compileSet, planMatchedUpdate, type VersionedMatch } from "./match/write.ts";
import { applyUpdatePlan, skipLargeDryRunWrites } from "./update/update_plan.ts";

const DEFAULT_REVIEW_LIMIT = 20;

export interface MatchRowsArgs extends WriteArgs, PageArgs {
  sheet: string;
  against: string;
  on: ConditionArgs[];
  where?: Where;
  against_where?: Where;
  cardinality?: "many_to_one" | "one_to_one";
  set?: Record<string, unknown>;
  decisions?: Decision[];
  dry_run?: boolean;
}

export interface MatchRowsResult extends MatchReport {
  op: number | null;
  dry_run: boolean;
  plan_id?: string | null;
  /** The number of rows in which `set` changes a stored value. */
  changed: number;
}

/** The result of matching. A plan stores it, so it is plain JSON. */
interface PreparedMatch {
  sheetIds: [sheet: number, against: number];
  /** In order of row id. */
  matches: VersionedMatch[];
  formulas: [sheet: FormulaDigests, against: FormulaDigests];
  /** The response of a call that writes nothing. */
  result: ListResult<MatchRowsResult>;
}

type MatchInput = Pick<MatchComputation, "conditions" | "side" | "againstSide"> & {
  sheetIds: PreparedMatch["sheetIds"];
  /** Of all selected rows. */
  formulas: PreparedMatch["formulas"];
  envelope: Omit<ListResult<null>, keyof ReturnType<typeof getPageCounts>>;
};

/** Validates `args`, and reads the compared cells of both sheets. */
async function readInput(context: TransactionContext, args: MatchRowsArgs): Promise<MatchInput> {
  // A saved view has no row ids to report, so it is rejected here.
  for (const name of [args.sheet, args.against]) findSheet(context, name);
  const selection = await selectRows(context, { sheet: args.sheet, where: args.where });
  const againstSelection = await selectRows(context, { sheet: args.against, where: args.against_where });
  const [{ target }, { target: against }] = [selection, againstSelection];
  const conditions = resolveConditions(args.on, target, against);
  if (args.set) {
    compileSet(context, openSheetToWrite(context, args.sheet), against.sheet, args.set);
    if (parseWhere(args.where).length > 0) await compileWriteFilter(selection.source, target, args.where);
  }
  const columns = conditions.map(({ column }) => column);
  const againstColumns = conditions.map(({ againstColumn }) => againstColumn);
  await assertMatchableSize(selection, columns, "where");
  await assertMatchableSize(againstSelection, againstColumns, "against_where");
  const side = await readMatchSide(selection, columns, conditions);
  const againstSide = await readMatchSide(againstSelection, againstColumns, conditions);
  const readDigests = (
    sheet: SheetContext,
    { columns, ids }: MatchSide,
    where?: Where,
  ): Promise<FormulaDigests> =>
    readFormulaDigests(
      context,
      sheet,
      args.set ? findFormulaIds(sheet, columns.map(({ name }) => name), where) : [],
      ids,
    );
  const formulas: MatchInput["formulas"] = [
    await readDigests(target, side, args.where),
    await readDigests(against, againstSide, args.against_where),
  ];
  target.warnings.push(
    ...against.warnings,
    ...describeOppositeSigns(context.request, conditions, side.rows, againstSide.rows),
  );
  target.suggestions.push(...against.suggestions);
  return {
    conditions,
    side,
    againstSide,
    sheetIds: [target.sheet.id, against.sheet.id],
    formulas,
    envelope: target.toResult(null),
  };
}

/** Computes the matches and the report. It holds no transaction while the matcher runs. */
export async function prepareMatch(request: RequestContext, args: MatchRowsArgs): Promise<PreparedMatch> {
  const page = parsePagination(args, DEFAULT_REVIEW_LIMIT);
  const { conditions, side, againstSide, sheetIds, formulas, envelope } = await runRead(
    request,
    (context) => readInput(context, args),
  );
  const isOneToOne = args.cardinality === "one_to_one";
  const decisions = resolveDecisions(args.decisions ?? [], side, againstSide, isOneToOne);
  const outcomes = await computeOutcomes(request, {
    conditions: conditions.map(({ compare, tolerance }) => ({ compare, tolerance })),
    rows: side.rows,
    againstRows: againstSide.rows,
    isOneToOne,
  }, decisions);

  const pairs = [...decisions].filter((pair): pair is MatchedPair => pair[1] !== null);
  for (const { status, rowIndexes, candidates } of outcomes) {
    if (status === "matched") {
      for (const index of rowIndexes) pairs.push([index, candidates[0].againstIndex]);
    }
  }
  pairs.sort(([a], [b]) => a - b);
  const { report, reviewCount } = buildReport({ conditions, side, againstSide, outcomes, pairs }, page);
  const { sample, review, ...counts } = report;
  return {
    sheetIds,
    matches: pairs.map(([index, againstIndex]) => [
      side.ids[index],
      side.versions[index],
      againstSide.ids[againstIndex],
      againstSide.versions[againstIndex],
    ]),
    formulas: [
      pickFormulaDigests(formulas[0], pairs.map(([index]) => side.ids[index])),
      pickFormulaDigests(formulas[1], pairs.map(([, index]) => againstSide.ids[index])),
    ],
    result: {
      ...envelope,
      data: { op: null, dry_run: args.dry_run ?? true, plan_id: null, ...counts, changed: 0, sample, review },
      ...getPageCounts(page.offset, review.length, reviewCount),
    },
  };
}

/** The command of a call that has `set`. */
export const matchRowsCommand = defineCommand<MatchRowsArgs, ListResult<MatchRowsResult>, PreparedMatch>({
  action: "match_rows",
  storesPrepared: true,
  isDryRun: (args) => args.dry_run ?? true,
  prepare: prepareMatch,
  async apply(operation, args, { sheetIds, matches, formulas, result }) {
    const target = openSheetToWrite(operation, args.sheet);
    const against = findSheet(operation, args.against);
    if (target.sheet.id !== sheetIds[0] || against.id !== sheetIds[1]) {
      throw new KardexError(
        "conflict",
        `${formatValue(args.sheet)} or ${
          formatValue(args.against)
        } names another sheet than the one that was ` +
          "matched. Call match_rows again.",
        { reason: "sheet_replaced" },
      );
    }
    const plan = await planMatchedUpdate(operation, target, against, args.set ?? {}, matches);
    await assertFormulasUnchanged(operation, target, formulas[0]);
    await assertFormulasUnchanged(operation, openSheet(operation, args.against), formulas[1]);
    // The caller of a plan has seen the sample already.
    const sample = (operation.isPreviewed ? [] : result.data.sample).map((entry) => {
      const values = plan.getValues(entry.id);
      return {
        ...entry,
        new_values: serializeRowPreview(values, target.sheet.columns.filter(({ id }) => id in values)),
      };
    });
    await skipLargeDryRunWrites(operation, target.sheet, plan);
    const changed = await applyUpdatePlan(operation, target.sheet, plan);
    return {
      ...result,
      data: { ...result.data, op: operation.resultOp, dry_run: operation.isDryRun, changed, sample },
      warnings: [...new Set([...result.warnings, ...target.warnings])],
    };
  },
});
