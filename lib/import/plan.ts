/** Decides, for each table of a file, which sheet it goes to and how its cells become that sheet's values. */
import { parse } from "node:path";
import { formatValue, formatValueList, KardexError } from "../errors.ts";
import { suggestSimilar } from "../match/suggest.ts";
import type { Sheet } from "../store/catalog/sheet.ts";
import { findUntypedColumns } from "../store/commands/append/pending_types.ts";
import { defineSheet, type SheetSpec } from "../store/commands/create_sheet.ts";
import { getVisibleSheets, type RequestContext, runRead, type TransactionContext } from "../store/context.ts";
import {
  getSheetNames,
  matchNames,
  openSheetToWrite,
  type SheetContext,
} from "../store/sheets/sheet_context.ts";
import { formatRange } from "../tabular/a1.ts";
import type { Workbook } from "../tabular/workbook.ts";
import type { TypeName } from "../values/mod.ts";
import type { ImportArgs, TableSelection } from "./args.ts";
import { findByLabel } from "./column_names.ts";
import { findColumn, mapColumns, matchColumns, type SchemaChange } from "./existing_sheet.ts";
import { defineColumns } from "./new_sheet.ts";
import type { TableMapping } from "./row_conversion.ts";
import { chooseSheetNames, getUsedSheetNames, reserveUniqueName } from "./sheet_names.ts";
import { getSourceColumns, type SourceColumn } from "./source_columns.ts";
import { unpivotTable } from "./unpivot.ts";
import { assertUnambiguous, buildWarnings } from "./warnings.ts";
import type { DetectedTable } from "./worksheet_profile.ts";
import type { DetectedTables, SkippedWorksheet } from "./worksheets.ts";
import { withDetails } from "../store/warning_details.ts";

export interface ImportStep extends TableMapping {
  /** The sheet to create, or the one to append to as it was when the plan was made. */
  into: { spec: SheetSpec; requestedName: string } | { sheet: Sheet; changes: SchemaChange[] };
  warnings: string[];
}

export interface ImportPlan {
  steps: ImportStep[];
  skippedWorksheets: SkippedWorksheet[];
}

interface Candidate {
  detected: DetectedTable;
  sources: SourceColumn[];
  types: Record<string, TypeName>;
  /** The name for a sheet that is created from the table. */
  requestedName: string;
  rowLabelPrefix: string;
}

const MAX_SHEETS = 200;

export async function planImport(
  request: RequestContext,
  args: ImportArgs,
  workbook: Workbook,
  { tables, skippedWorksheets }: DetectedTables,
): Promise<ImportPlan> {
  const candidates = await listCandidates(args, workbook, tables, request.signal);
  const plan = await runRead(request, (context) => {
    const name = findExistingSheetName(context, args, candidates);
    return name === undefined
      ? undefined
      : planAppend(context, openSheetToWrite(context, name), args, candidates);
  }) ?? await planNewSheets(request, args, candidates);
  plan.steps.forEach(assertUnambiguous);
  return { ...plan, skippedWorksheets: [...skippedWorksheets, ...plan.skippedWorksheets] };
}

/** Applies the arguments `tables`, `unpivot` and `columns` to the detected `allTables`. */
async function listCandidates(
  args: ImportArgs,
  workbook: Workbook,
  allTables: DetectedTable[],
  signal?: AbortSignal,
): Promise<Candidate[]> {
  const selections = new Map(
    args.tables?.map((selection) => [findSelectedTable(allTables, selection), selection]),
  );
  const tables = allTables.filter((table) => selections.size === 0 || selections.has(table));
  const names = chooseSheetNames(tables, args.sheet, args.path && parse(args.path).name);
  const format = { decimal: args.decimal, dateOrder: args.date_order };
  const options = { ...format, renames: args.columns };
  const listSources = (sourceOptions: typeof format): SourceColumn[][] =>
    tables.map((table) => getSourceColumns(table, workbook, sourceOptions));
  if (args.columns || args.unpivot) {
    assertColumnsExist(
      [...Object.keys(args.columns ?? {}), ...args.unpivot?.keep ?? []],
      [...listSources(format), ...listSources(options)],
    );
  }

  const candidates: Candidate[] = [];
  for (const [index, table] of tables.entries()) {
    const detected = args.unpivot
      ? await unpivotTable(table, workbook, args.unpivot, args.columns, signal)
      : table;
    const sources = getSourceColumns(detected, workbook, {
      ...options,
      hasRenamedHeaders: detected !== table,
    });
    if (sources.length === 0 && args.columns) {
      throw new KardexError("validation", "columns drops every header of a table. Keep at least one.", {
        reason: "no_columns",
      });
    }
    candidates.push({
      detected,
      sources,
      types: { ...args.types, ...selections.get(table)?.types },
      requestedName: names[index],
      rowLabelPrefix: workbook.worksheets.length > 1
        ? `Worksheet ${formatValue(table.worksheet)}, row`
        : "Row",
    });
  }
  return candidates;
}

function findSelectedTable(tables: DetectedTable[], { worksheet, range }: TableSelection): DetectedTable {
  const selected = tables.find((detected) =>
    (worksheet ?? detected.worksheet) === detected.worksheet && formatRange(detected.table.range) === range
  );
  if (selected) return selected;
  throw new KardexError(
    "not_found",
    `tables names the range ${formatValue(range)}, where no table was detected.`,
    {
      reason: "table_not_found",
    },
  );
}

/** Without `sheet`, an argument about duplicates implies an append to the sheet that is named after the file. */
function mayAppend({ sheet, on_duplicate, match_on }: ImportArgs): boolean {
  return sheet !== undefined || on_duplicate !== undefined || match_on !== undefined;
}

function findExistingSheetName(
  context: TransactionContext,
  args: ImportArgs,
  candidates: Candidate[],
): string | undefined {
  const name = args.sheet ??
    (mayAppend(args) && candidates.length === 1 ? candidates[0].requestedName : undefined);
  return name !== undefined && hasSheet(context, name) ? name : undefined;
}

function hasSheet(context: TransactionContext, name: string): boolean {
  return matchNames(getVisibleSheets(context), name, getSheetNames).length > 0;
}

/** Appends each table whose headers match `target`, and lists the others as skipped. At least one must match. */
async function planAppend(
  context: TransactionContext,
  target: SheetContext,
  args: ImportArgs,
  candidates: Candidate[],
): Promise<ImportPlan> {
  const original = target.sheet;
  if (args.key_column !== undefined && target.getUserColumn(args.key_column).id !== original.keyColumn) {
    throw new KardexError(
      "validation",
      `key_column is for new sheets, and ${
        formatValue(original.name)
      } exists. Use match_on, or annotate the sheet.`,
      { reason: "sheet_exists" },
    );
  }
  const emptyColumnIds = new Set((await findUntypedColumns(context, original)).map(({ id }) => id));
  const typesByTable = candidates.map(({ types }) => resolveDeclaredTypes(target, types, emptyColumnIds));
  const plan: ImportPlan = { steps: [], skippedWorksheets: [] };
  const failures: { rowCount: number; error: KardexError }[] = [];
  // Each table is matched against the columns as the tables before it leave them.
  let sheet = original;
  const formulaColumns = target.computed.listReadableColumns().filter((column) =>
    !original.columns.includes(column)
  );
  for (const [index, { detected, sources: allSources, rowLabelPrefix }] of candidates.entries()) {
    // An export of the sheet includes its formula columns.
    const computed = allSources.filter(({ label }) =>
      !findColumn(sheet.columns, label) && findColumn(formulaColumns, label)
    );
    const sources = allSources.filter((source) => !computed.includes(source));
    const declaredTypes = typesByTable[index];
    try {
      const matches = matchColumns(sheet, sources, detected.table.headerRows.length > 0);
      const { columns, mappings, changes, warnings } = mapColumns(
        sheet,
        sources,
        matches,
        emptyColumnIds,
        declaredTypes,
      );
      const table = { detected, rowLabelPrefix, columns, mappings };
      warnings.push(
        ...buildWarnings(
          context.request,
          table,
          ({ id }) => emptyColumnIds.has(id) && !declaredTypes.has(id),
        ),
      );
      if (computed.length > 0) {
        warnings.push(
          `Not imported, since the sheet computes them: ${
            formatValueList(computed.map(({ label }) => label))
          }.`,
        );
      }
      plan.steps.push({ ...table, into: { sheet: original, changes }, warnings });
      sheet = { ...sheet, columns };
      for (const { columnId } of changes) emptyColumnIds.delete(columnId!);
    } catch (error) {
      if (!(error instanceof KardexError)) throw error;
      failures.push({ rowCount: detected.table.rowCount, error });
      // A table that mostly matches was meant for this sheet, so skipping it would lose its rows unnoticed.
      const matchCount = sources.filter(({ label }) => findColumn(sheet.columns, label)).length;
      if (matchCount * 2 > sheet.columns.length) throw error;
      const reason = `its table at ${formatRange(detected.table.range)} has other headers than sheet ${
        formatValue(sheet.name)
      }`;
      plan.skippedWorksheets.push({ worksheet: detected.worksheet, reason });
    }
  }
  if (plan.steps.length === 0) throw failures.reduce((a, b) => b.rowCount > a.rowCount ? b : a).error;
  return plan;
}

/** Returns `types` by column id. Throws if one differs from the type of a column that is not in `emptyColumnIds`. */
function resolveDeclaredTypes(
  target: SheetContext,
  types: Record<string, TypeName>,
  emptyColumnIds: ReadonlySet<number>,
): Map<number, TypeName> {
  return new Map(
    Object.entries(types).map(([name, type]) => {
      const column = target.getUserColumn(name);
      if (column.type === type || emptyColumnIds.has(column.id)) return [column.id, type];
      throw new KardexError(
        "validation",
        `Column ${
          formatValue(column.name)
        } is ${column.type}, not ${type}. types is for new columns; use update_column.`,
        { reason: "type_mismatch", column: column.name },
      );
    }),
  );
}

async function planNewSheets(
  request: RequestContext,
  args: ImportArgs,
  candidates: Candidate[],
): Promise<ImportPlan> {
  if (candidates.length > MAX_SHEETS) {
    throw new KardexError(
      "validation",
      `The file has ${candidates.length} tables, over the limit of ${MAX_SHEETS} sheets in one import. Set worksheet or range.`,
      { reason: "too_many_tables" },
    );
  }
  const names = [...candidates.flatMap(({ types }) => Object.keys(types)), ...[args.key_column ?? []].flat()];
  assertColumnsExist([...new Set(names)], candidates.map(({ sources }) => sources));
  const definitions = await Promise.all(
    candidates.map(({ detected, sources, types }) => defineColumns(detected, sources, types)),
  );

  const steps = await runRead(request, (context) => {
    const usedNames = getUsedSheetNames(context);
    return candidates.map(({ detected, sources, requestedName, rowLabelPrefix }, index): ImportStep => {
      const { specs, mappings } = definitions[index];
      const key = args.key_column === undefined ? undefined : findByLabel(sources, args.key_column);
      const spec = {
        name: reserveUniqueName(requestedName, usedNames),
        columns: specs,
        key_column: key && specs[sources.indexOf(key)].name,
      };
      const table = { detected, rowLabelPrefix, columns: defineSheet(context, spec).columns, mappings };
      return {
        ...table,
        into: { spec, requestedName },
        warnings: buildWarnings(request, table, ({ typeOrigin }) => typeOrigin !== null),
      };
    });
  });
  return { steps, skippedWorksheets: [] };
}

/** Chooses the new sheets' names again under the write lock, since another import may have taken one meanwhile. */
export function finalizeSheetNames(
  context: TransactionContext,
  args: ImportArgs,
  steps: readonly ImportStep[],
): void {
  const usedNames = getUsedSheetNames(context);
  for (const { into, warnings } of steps) {
    if ("sheet" in into) continue;
    const { spec, requestedName } = into;
    // A caller who would have appended to that sheet gets a conflict instead, and can retry.
    if (!mayAppend(args)) spec.name = reserveUniqueName(requestedName, usedNames);
    if (spec.name === requestedName || !hasSheet(context, requestedName)) continue;
    warnings.unshift(
      withDetails(
        context.request,
        `Sheet ${formatValue(requestedName)} exists, so this is ${formatValue(spec.name)}. ` +
          "To append to a sheet, name it in `sheet`.",
        { reason: "sheet_name_taken", requestedName, name: spec.name },
      ),
    );
  }
}

/** Throws unless each of `names` is a column of one of `tables`. */
function assertColumnsExist(names: string[], tables: SourceColumn[][]): void {
  const missing = names.filter((name) => !tables.some((sources) => findByLabel(sources, name)));
  if (missing.length === 0) return;
  const labels = [...new Set(tables.flat().map(({ label }) => label))];
  throw new KardexError(
    "not_found",
    `The file has no column ${formatValueList(missing)}. Columns: ${formatValueList(labels)}.`,
    {
      reason: "column_not_found",
      column: missing[0],
      suggestions: [...new Set(missing.flatMap((name) => suggestSimilar(name, labels)))],
    },
  );
}
