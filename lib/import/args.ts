import type { DuplicateArgs } from "../store/commands/append/planner.ts";
import type { WriteArgs } from "../store/transaction/command.ts";
import type { DateOrder, DecimalMark, TypeName } from "../values/mod.ts";

export interface UnpivotArgs {
  /** The headers that stay columns. Each other header becomes a value of the column `name`. */
  keep: string[];
  name?: string;
  value?: string;
}

/** One of the tables that a dry run reported. */
export interface TableSelection {
  worksheet: string | null;
  range: string;
  types?: Record<string, TypeName>;
}

export interface ImportArgs extends WriteArgs, DuplicateArgs {
  /** A CSV, TSV, xlsx, xls, ods, HTML, JSON or JSON Lines file. */
  path?: string;
  /** In a proposal, the bytes of `path` in base64, since its approver may not have the file. No tool accepts it. */
  content?: string;
  /** In place of `path`: the content of a text file. */
  text?: string;
  /** Imports only this worksheet, even if it is hidden. */
  worksheet?: string;
  /** Imports only these cells, as one table, such as "B2:F40". */
  range?: string;
  /** Imports only these of the detected tables. For the browser's import dialog. */
  tables?: TableSelection[];
  /** The sheet to append to or, if it does not exist, to create. */
  sheet?: string;
  key_column?: string;
  /** Maps a header of the file to a column, or to null to drop it. */
  columns?: Record<string, string | null>;
  unpivot?: UnpivotArgs;
  /** By column, in place of the inferred type. */
  types?: Record<string, TypeName>;
  encoding?: string;
  date_order?: DateOrder;
  /** The decimal mark of columns whose cells are valid with either. */
  decimal?: DecimalMark;
  /** Disables detection: this many rows are the header, and every other row is a record. */
  header_rows?: number;
  dry_run?: boolean;
}
