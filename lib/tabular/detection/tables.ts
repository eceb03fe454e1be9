/** Table detection on a grid that is in memory. */
import type { Grid } from "../grid.ts";
import { yieldIfDue } from "../../scheduler.ts";
import { type ColumnPartition, partitionColumns } from "./column_partitions.ts";
import { Merges } from "./merges.ts";
import { type ScanOptions, type ScanResult, TableScanner } from "./scanner.ts";

export type { ScanResult as Scan } from "./scanner.ts";
export type * from "./table.ts";

export type DetectOptions = Pick<ScanOptions, "headerRows" | "oneTable"> & { signal?: AbortSignal };

const BATCH_SIZE = 2000;

/** Returns the tables of `grid` in reading order. Each non-blank row is a header, a record or a skipped row. */
export async function detectTables(grid: Grid, options: DetectOptions = {}): Promise<ScanResult> {
  const scans: ScanResult[] = [];
  for (const partition of getColumnPartitions(grid, options)) {
    const scanner = new TableScanner((row, _table, section) => section.rows.push(row), {
      ...options,
      merges: new Merges(partition.grid.merges),
      freezesFirstRow: partition.grid.freezesFirstRow,
      keepsSectionsSeparate: partition.hasSameHeaderNeighbor,
    });
    for (let index = 0; index < partition.grid.rows.length; index += BATCH_SIZE) {
      scanner.push(partition.grid.rows.slice(index, index + BATCH_SIZE));
      await yieldIfDue(options.signal);
    }
    scans.push(scanner.finish());
  }
  const tables = scans.flatMap((scan) => scan.tables)
    .sort((a, b) => a.range.top - b.range.top || a.range.left - b.range.left);
  for (const { retractedIndex, sections } of tables) {
    if (retractedIndex !== undefined) sections[0].rows.shift();
  }
  return { tables, skipped: scans.flatMap((scan) => scan.skipped) };
}

export function getColumnPartitions(grid: Grid, { headerRows, oneTable }: DetectOptions): ColumnPartition[] {
  return headerRows === undefined && !oneTable
    ? partitionColumns(grid)
    : [{ grid, hasSameHeaderNeighbor: false }];
}
