/** Reads the compared cells of one side of `match_rows`. */
import { joinSql, sql } from "../../../db/sql.ts";
import { formatValue, KardexError } from "../../../errors.ts";
import type { JoinCell } from "../../../match/join/types.ts";
import { getColumnType, type StoredValue } from "../../../values/mod.ts";
import type { Column } from "../../catalog/sheet.ts";
import type { Selection } from "../../selection/selection.ts";
import { iterateBatches } from "../../sheets/batches.ts";
import { buildIdPredicate } from "../../sheets/rows.ts";
import type { Condition } from "./conditions.ts";

/** These limits apply to each side, and keep a call within about 2 GB of memory. */
const MAX_ROWS = 250_000;
const MAX_CELLS = 1_000_000;
const MAX_CHARACTERS = 30_000_000;

/** The selected rows of one sheet, in order of id. */
export interface MatchSide {
  columns: Column[];
  ids: number[];
  versions: number[];
  /** For each row, its stored value in each of `columns`. */
  storedRows: StoredValue[][];
  /** The same values, as the matcher compares them. */
  rows: JoinCell[][];
}

/** Throws if `selection` is too large to match. `filterName` is the argument that narrows it. */
export async function assertMatchableSize(
  { source, predicate, target }: Selection,
  columns: Column[],
  filterName: string,
): Promise<void> {
  const createError = (size: string): KardexError =>
    new KardexError(
      "refused",
      `Sheet ${
        formatValue(target.sheet.name)
      } has ${size}, but match_rows compares at most ${MAX_ROWS} rows, ` +
        `${MAX_CELLS} cells and ${MAX_CHARACTERS} characters of each sheet. Select fewer rows with ${filterName}.`,
      { reason: "too_many_rows" },
    );
  const rowCount = await source.count(predicate);
  if (rowCount > MAX_ROWS || rowCount * columns.length > MAX_CELLS) {
    throw createError(`${rowCount} selected rows`);
  }
  const lengths = columns.filter((column) => getColumnType(column).storage === "text")
    .map((column) => sql`coalesce(sum(length(${source.getColumnSql(column)})), 0)`);
  if (lengths.length === 0) return;
  const [[characterCount]] = await source.fetchAll(
    sql<[number]>`SELECT ${joinSql(lengths, " + ")} FROM ${source.from} WHERE ${predicate}`,
  );
  if (characterCount > MAX_CHARACTERS) throw createError(`${characterCount} characters to compare`);
}

/** Reads `columns`, one for each of `conditions`, from the rows of `selection`. */
export async function readMatchSide(
  selection: Selection,
  columns: Column[],
  conditions: Condition[],
): Promise<MatchSide> {
  const { source } = selection;
  const ids = await source.readIds(selection.predicate);
  await selection.addDiagnostics(ids.length);
  const side: MatchSide = { columns, ids, versions: [], storedRows: [], rows: [] };
  const columnList = joinSql(columns.map((column) => source.getColumnSql(column)));
  for await (const batch of iterateBatches(source.context, ids, columns.length)) {
    const rows = await source.fetchAll(
      sql<[number, ...StoredValue[]]>`SELECT _version, ${columnList} FROM ${source.from}
        WHERE ${buildIdPredicate(batch)} ORDER BY _id`,
    );
    for (const [version, ...stored] of rows) {
      const cells = stored.map((value, index) => conditions[index].toCell(value));
      side.versions.push(version);
      side.rows.push(cells);
      side.storedRows.push(cells.every((cell, index) => cell === stored[index]) ? cells : stored);
    }
  }
  return side;
}
