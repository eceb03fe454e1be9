/** Turns a table with years or months across the top into one row for each cell. */
import { formatValue, formatValueList, KardexError } from "../errors.ts";
import { yieldIfDue } from "../scheduler.ts";
import { isBlankCell } from "../tabular/detection/cells.ts";
import type { GridRow } from "../tabular/grid.ts";
import type { ColumnProfile } from "../tabular/inference/profile.ts";
import type { Workbook } from "../tabular/workbook.ts";
import type { ImportArgs, UnpivotArgs } from "./args.ts";
import { findByLabel } from "./column_names.ts";
import { applyRenames, type FileColumn, listFileColumns } from "./source_columns.ts";
import { findTotalColumns } from "./total_columns.ts";
import { type DetectedTable, profileColumns, type RecordBatch } from "./worksheet_profile.ts";

const BATCH_ROWS = 2000;

/**
 * Returns `detected` with the columns that `unpivot.keep` does not name replaced by a name and a value column. Blank
 * cells give no row, and `renames` is applied to the headers. Returns `detected` itself if it lacks a kept column.
 */
export async function unpivotTable(
  detected: DetectedTable,
  workbook: Workbook,
  { keep, name = "name", value = "value" }: UnpivotArgs,
  renames: ImportArgs["columns"],
  signal?: AbortSignal,
): Promise<DetectedTable> {
  const { table } = detected;
  const original = listFileColumns(detected, workbook);
  const columns = applyRenames(original, renames);
  const sections = applyRenames(table.sectionLabels.map((label) => ({ label })), renames);
  const keptColumns = keep.map((header) =>
    (findByLabel(original, header) ?? findByLabel(columns, header))?.column
  );
  if (keep.some((header, index) => keptColumns[index] === undefined && !findByLabel(sections, header))) {
    return detected;
  }

  const kept = columns.filter(({ column }) => keptColumns.includes(column));
  const others = columns.filter(({ column }) => !keptColumns.includes(column));
  const totals = await findTotalColumns(detected, others);
  const unpivoted = others.filter((column) => !totals.includes(column));
  assertDistinctNames([
    ...kept.map(({ label }) => label),
    name,
    value,
  ]);
  if (unpivoted.length === 0) {
    throw new KardexError("validation", "unpivot.keep names every column, so none is left to unpivot.", {
      reason: "nothing_to_unpivot",
    });
  }

  const nameColumn = original.at(-1)!.column + 1;
  async function* readRecords(): AsyncIterable<RecordBatch> {
    for await (const { rows: records, section } of detected.readRecords()) {
      let rows: GridRow[] = [];
      for (const record of records) {
        for (const source of unpivoted) {
          if (!isBlankCell(record.cells[source.column])) {
            rows.push(createRow(record, kept, source, nameColumn));
          }
        }
        if (rows.length < BATCH_ROWS) continue;
        yield { rows, section };
        rows = [];
        await yieldIfDue(signal);
      }
      yield { rows, section };
    }
  }

  const labels: string[] = [];
  for (const { column, label } of kept) labels[column] = label;
  [labels[nameColumn], labels[nameColumn + 1]] = [name, value];
  const profiles: ColumnProfile[] = [];
  let rowCount = 0;
  for await (const { rows } of readRecords()) {
    profileColumns(profiles, rows);
    rowCount += rows.length;
  }
  const totalLabels = formatValueList(totals.map(({ label }) => label));
  const warnings = totals.length > 0
    ? [`Not unpivoted, since sums would count it twice: ${totalLabels}.`]
    : [];
  return { ...detected, table: { ...table, labels, rowCount }, profiles, readRecords, warnings };
}

/** Returns the `kept` cells of `record`, followed at `nameColumn` by the label and the cell of `source`. */
function createRow(
  record: GridRow,
  kept: readonly FileColumn[],
  source: FileColumn,
  nameColumn: number,
): GridRow {
  function rearrange<Value>(values: (Value | undefined)[]): (Value | undefined)[] {
    const rearranged: (Value | undefined)[] = [];
    for (const { column } of kept) rearranged[column] = values[column];
    rearranged[nameColumn + 1] = values[source.column];
    return rearranged;
  }
  const cells = rearrange(record.cells);
  cells[nameColumn] = source.label;
  return {
    index: record.index,
    cells,
    formats: record.formats && rearrange(record.formats),
    formulas: record.formulas && rearrange(record.formulas),
    annotations: record.annotations?.flatMap((annotation) => {
      if (annotation.column === source.column) return { ...annotation, column: nameColumn + 1 };
      return kept.some(({ column }) => column === annotation.column) ? annotation : [];
    }),
  };
}

function assertDistinctNames(labels: string[]): void {
  const lowerCase = labels.map((label) => label.toLowerCase());
  const duplicate = labels.find((_, index) => lowerCase.indexOf(lowerCase[index]) < index);
  if (duplicate === undefined) return;
  throw new KardexError(
    "validation",
    `unpivot would give two columns the name ${
      formatValue(duplicate)
    }. Set another unpivot.name or unpivot.value.`,
    { reason: "duplicate_column_name", column: duplicate },
  );
}
