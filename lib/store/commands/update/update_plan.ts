/** The rows that an update changes, with their new values. */
import { formatValue, KardexError } from "../../../errors.ts";
import { coerceValue } from "../../../values/mod.ts";
import { type Column, ID, type Sheet, UPDATED_AT, UPDATED_BY, VERSION } from "../../catalog/sheet.ts";
import { editRows, UPDATE_AUDIT_COLUMNS } from "../../mutations/rows.ts";
import type { Operation } from "../../operation.ts";
import { requireRow } from "../../queries/get_row.ts";
import { createRowError, type RowLocation, toValidationError } from "../../sheets/cells.ts";
import { iterateBatches, iterateIdBatches, prefetchBatches } from "../../sheets/batches.ts";
import {
  buildIdPredicate,
  getRowId,
  readStoredRows,
  serializeRow,
  type StoredRow,
} from "../../sheets/rows.ts";
import { MAX_DRY_RUN_CHARACTERS, MAX_DRY_RUN_ROWS } from "../many_rows.ts";

export interface UpdatePlan {
  ids: number[];
  getValues(id: number): StoredRow;
  /** By row id, the `_version` that the row must have. */
  versions?: ReadonlyMap<number, number>;
}

/** A plan that gives each row its own values. */
export class PerRowUpdatePlan implements UpdatePlan {
  readonly ids: number[] = [];
  readonly versions: Map<number, number> = new Map();
  readonly #values = new Map<number, StoredRow>();

  /** `inputId` and `inputVersion` come from the caller, and are validated here. */
  add(inputId: unknown, inputVersion: unknown, values: StoredRow, locate: () => RowLocation): void {
    const id = coerceSystemValue(ID, inputId, locate);
    if (id === null) {
      throw createRowError("validation", locate(), "_id is empty.", { reason: "row_not_identified" });
    }
    if (this.#values.has(id)) {
      throw createRowError(
        "validation",
        locate(),
        `this is a second update of row _id ${id}. Give each row once.`,
        {
          reason: "row_given_twice",
          rowId: id,
        },
      );
    }
    this.ids.push(id);
    this.#values.set(id, values);
    const version = coerceSystemValue(VERSION, inputVersion, locate);
    if (version !== null) this.versions.set(id, version);
  }

  getValues(id: number): StoredRow {
    return this.#values.get(id) as StoredRow;
  }
}

/** Makes a dry run of a large `plan` compute its changes without writing them, unless the cascade must read a changed key. */
export async function skipLargeDryRunWrites(
  operation: Operation,
  sheet: Sheet,
  plan: UpdatePlan,
): Promise<void> {
  if (!operation.isDryRun) return;
  const hasManyRows = plan.ids.length > MAX_DRY_RUN_ROWS;
  let characterCount = 0;
  for await (const ids of iterateBatches(operation, plan.ids)) {
    for (const values of ids.map((id) => plan.getValues(id))) {
      if (sheet.keyColumn !== null && sheet.keyColumn in values) return;
      for (const value of hasManyRows ? [] : Object.values(values)) {
        if (typeof value === "string") characterCount += value.length;
      }
    }
  }
  if (hasManyRows || characterCount > MAX_DRY_RUN_CHARACTERS) operation.skipWritesInDryRun();
}

/** Applies `plan`, and returns the number of changed rows. Throws if a row is missing or has another version. */
export async function applyUpdatePlan(operation: Operation, sheet: Sheet, plan: UpdatePlan): Promise<number> {
  const readBatch = async (ids: number[]): Promise<[StoredRow[], Map<number, StoredRow>]> => {
    const valuesById = new Map(ids.map((id) => [id, plan.getValues(id)]));
    const edits = [...valuesById.values()];
    const editedColumns = sheet.columns.filter(({ id }) => edits.some((values) => values[id] !== undefined));
    return [
      await readStoredRows(operation, sheet, buildIdPredicate(ids), [
        ...UPDATE_AUDIT_COLUMNS,
        ...editedColumns,
      ]),
      valuesById,
    ];
  };
  let changedCount = 0;
  for await (
    const [ids, [rows, valuesById]] of prefetchBatches(
      iterateIdBatches(operation, sheet, plan.ids),
      readBatch,
    )
  ) {
    if (rows.length < ids.length) {
      const [missingId] = new Set(ids).difference(new Set(rows.map(getRowId)));
      await requireRow(operation, sheet, missingId);
    }
    for (const row of rows) {
      const expected = plan.versions?.get(getRowId(row));
      if (expected === undefined || expected === row[VERSION.id]) continue;
      assertVersion(sheet, await requireRow(operation, sheet, getRowId(row)), expected);
    }
    changedCount += await editRows(
      operation,
      sheet,
      rows.map((row) => ({ row, values: valuesById.get(getRowId(row))! })),
    );
  }
  return changedCount;
}

/** Throws a conflict that includes `row`, which must have all columns, unless its version is `expected`. */
export function assertVersion(sheet: Sheet, row: StoredRow, expected: number): void {
  if (row[VERSION.id] === expected) return;
  throw new KardexError(
    "conflict",
    `Row _id ${getRowId(row)} is at version ${row[VERSION.id]}, not ${expected}: ${
      formatValue(row[UPDATED_BY.id])
    } ` +
      `wrote it at ${row[UPDATED_AT.id]}. Check the current row, then retry with its _version.`,
    {
      reason: "version_mismatch",
      rowId: getRowId(row),
      data: { row: serializeRow(row, [ID, VERSION, ...sheet.columns, UPDATED_AT, UPDATED_BY]) },
    },
  );
}

function coerceSystemValue(column: Column, value: unknown, locate: () => RowLocation): number | null {
  try {
    return coerceValue(value, column) as number | null;
  } catch (error) {
    throw toValidationError(error, locate(), column, value);
  }
}
