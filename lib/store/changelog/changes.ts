/** The entries of the change log, and their stored form in `_changes`. */
import type { PhysicalColumn } from "../../db/driver.ts";
import { rawSql, type Sql } from "../../db/sql.ts";
import { type Column, COLUMN_DEFAULTS, getKeyColumn, type Sheet } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import type { PageQuery } from "../sheets/bounded_page.ts";
import { normalizeKey } from "../sheets/keys.ts";
import type { StoredRow } from "../sheets/rows.ts";
import { hashKey } from "./checksum.ts";

/** A sheet's settings. The entry that creates the sheet also has its columns. */
export type LoggedSheet = Omit<Sheet, "id" | "columns"> & { columns?: readonly Column[] };

/** Pairs of a former value and its replacement. */
export type ValueRenames = readonly (readonly [from: string, to: string])[];

export type Change =
  & { sheetId: number }
  & (
    /** The values are not logged: rewinding a row's later changes gives them, and `checksum` verifies the result. */
    | { kind: "append"; rowId: number; lastRowId: number; checksum: number }
    /** The changed cells. `before` also has the row's version and the time and actor of its previous update. */
    | { kind: "update"; rowId: number; before: StoredRow; after: StoredRow }
    /** The whole row. In a merge, `after` has the `_id` of the row that was kept. */
    | { kind: "delete"; rowId: number; before: StoredRow; after: StoredRow | null }
    | { kind: "restore"; rowId: number; after: StoredRow }
    | { kind: "sheet"; before: LoggedSheet | null; after: LoggedSheet }
    /**
     * `renames` is present if the step renamed values. It lists only options: other values can be purged, so
     * they are logged nowhere but in the updates of their rows.
     */
    | { kind: "column"; before: Column | null; after: Column | null; renames?: ValueRenames }
    | { kind: "purge"; after: { rows: number } }
  );

/** The step of an operation that made a change. A batch or an undo can have several. */
export interface Step {
  step: number;
  /** The tool's name, without its prefix. */
  action: string;
}

/** Identifies an entry: `seq` counts the entries of operation `op` from 0. */
export interface LogPosition {
  op: number;
  seq: number;
}

export type LoggedChange = Change & Step & LogPosition;
export type ChangeOf<Kind extends Change["kind"]> = Extract<LoggedChange, { kind: Kind }>;
export type RowChange = ChangeOf<"update" | "delete" | "restore">;
export type SchemaChange = ChangeOf<"sheet" | "column" | "purge">;

export type ChangeRecord = [
  op: number,
  seq: number,
  step: number,
  action: string,
  sheetId: number,
  kind: string,
  rowId: number,
  lastRowId: number,
  checksum: number | null,
  oldImage: string | null,
  newImage: string | null,
];

const COLUMNS: PhysicalColumn[] = [
  { name: "op", storage: "integer" },
  { name: "seq", storage: "integer" },
  { name: "step", storage: "integer" },
  { name: "action", storage: "text" },
  { name: "sheet_id", storage: "integer" },
  { name: "kind", storage: "text" },
  { name: "row_id", storage: "integer" },
  { name: "last_row_id", storage: "integer" },
  { name: "checksum", storage: "integer" },
  { name: "old_image", storage: "text" },
  { name: "new_image", storage: "text" },
];

const INSERTED_COLUMNS: PhysicalColumn[] = [...COLUMNS, { name: "key_hash", storage: "integer" }];

/** The select list of a `ChangeRecord`. */
export const CHANGE_COLUMN_LIST: Sql = rawSql(COLUMNS.map((column) => column.name).join(", "));

/** The same list, with the sizes of the images. */
export const CHANGE_CELLS: PageQuery["cells"] = COLUMNS.map(({ name }) => ({
  value: rawSql(name),
  size: name.endsWith("_image") ? rawSql(`octet_length(${name})`) : undefined,
}));

/** The properties of every kind of `Change`. */
interface ChangeFields {
  sheetId: number;
  kind: string;
  rowId?: number;
  lastRowId?: number;
  checksum?: number | null;
  before?: object | null;
  after?: object | null;
  renames?: ValueRenames;
}

/** Logs `changes` as the entries of operation `op` from `firstSeq` on. */
export function insertChanges(
  { tx, catalog }: TransactionContext,
  op: number,
  { step, action }: Step,
  firstSeq: number,
  changes: readonly Change[],
): Promise<void> {
  const rows = changes.map((change, index): [...ChangeRecord, keyHash: number | null] => {
    const { sheetId, kind, rowId = 0, lastRowId = 0, checksum = null, before, after, renames }: ChangeFields =
      change;
    const oldImage = before ? JSON.stringify(before) : null;
    const newImage = after ? JSON.stringify(renames ? { ...after, renames } : after) : null;
    const keyHash = kind === "update" || kind === "delete"
      ? hashReleasedKey(catalog.get(sheetId), before as StoredRow)
      : null;
    return [
      op,
      firstSeq + index,
      step,
      action,
      sheetId,
      kind,
      rowId,
      lastRowId,
      checksum,
      oldImage,
      newImage,
      keyHash,
    ];
  });
  return tx.insert({ table: "_changes", columns: INSERTED_COLUMNS, rows });
}

/** Returns the hash of the key in the before image `row`, if it has one. */
function hashReleasedKey(sheet: Sheet, row: StoredRow): number | null {
  const key = sheet.keyColumn === null ? null : row[sheet.keyColumn] ?? null;
  return key === null ? null : hashKey(normalizeKey(getKeyColumn(sheet)!, key));
}

export function decodeChange(record: ChangeRecord): LoggedChange {
  const [op, seq, step, action, sheetId, kind, rowId, lastRowId, checksum, oldImage, newImage] = record;
  const before = oldImage === null ? null : JSON.parse(oldImage);
  const after = newImage === null ? null : JSON.parse(newImage);
  const change = { op, seq, step, action, sheetId, kind, rowId, lastRowId, checksum, before, after };
  if (kind !== "column") return change as LoggedChange;
  // An entry of an earlier format lacks the properties that columns have gained since.
  const { renames, ...column } = { ...COLUMN_DEFAULTS, ...after };
  return {
    ...change,
    before: before && { ...COLUMN_DEFAULTS, ...before },
    after: after && column,
    renames,
  } as LoggedChange;
}

export function isRowChange(change: LoggedChange): change is RowChange {
  return change.kind === "update" || change.kind === "delete" || change.kind === "restore";
}

/** Orders positions oldest first. */
export function comparePositions(a: LogPosition, b: LogPosition): number {
  return a.op - b.op || a.seq - b.seq;
}
