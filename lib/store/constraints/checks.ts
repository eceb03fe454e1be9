/** `checks`: no row may make a check of its sheet false. Only the rows that an operation can have affected are read. */
import { fetchAll, rawSql, type Sql, sql, TRUE } from "../../db/sql.ts";
import { formatCount, formatValue, formatValueList, KardexError } from "../../errors.ts";
import { SqlCompiler } from "../../expression/compiler.ts";
import { findRelatedRows, type RelatedRows } from "../../expression/related_rows.ts";
import type { StoredValue } from "../../values/mod.ts";
import type { Catalog } from "../catalog/catalog.ts";
import {
  type Check,
  type Column,
  getAllColumns,
  getTableName,
  type Sheet,
  UPDATED_AT,
} from "../catalog/sheet.ts";
import { iterateChanges } from "../changelog/reader.ts";
import { canAccessSheet } from "../context.ts";
import type { Operation } from "../operation.ts";
import { createRowError } from "../sheets/cells.ts";
import { buildIdPredicate, buildInPredicate, quoteColumn, quoteTable, readRowIds } from "../sheets/rows.ts";

/** What an operation did to the rows of one sheet. */
interface RowChanges {
  firstAppendedId?: number;
  restoredIds: number[];
  /** By column id: the rows in which the column was updated. */
  updatedIds: Map<number, number[]>;
  /** By the id of a `references` column: the values that updates and deletions took out of it. */
  removedReferences: Map<number, Set<StoredValue>>;
  /** A purge does not log which rows it erased. */
  isPurged: boolean;
}

export async function enforceChecks(operation: Operation): Promise<void> {
  const { catalog, touched } = operation;
  let finder: AffectedRowFinder | undefined;
  for (const sheet of catalog.live) {
    for (const check of sheet.checks) {
      const { sheetIds } = catalog.dependencies.getSources(check.expression.bindings ?? []);
      if (!touched.has(sheet.id) && !sheetIds.values().some((id) => touched.has(id))) continue;

      const condition = compileCheck(operation, catalog, sheet, check);
      const isRedefined = catalog !== operation.startCatalog &&
        condition !== compileEarlierCheck(operation, sheet, check);
      const rowsRead = findRelatedRows(catalog.expressions.resolveCheck(sheet, check).term);
      finder ??= new AffectedRowFinder(operation);
      for (const predicate of isRedefined ? [TRUE] : await finder.findPredicates(sheet, rowsRead)) {
        const ids = await readRowIds(operation, sheet, sql`${predicate} AND NOT ${rawSql(condition)}`);
        if (ids.length > 0) throw createCheckError(operation, sheet, check, ids, isRedefined);
      }
    }
  }
}

function compileCheck(
  { tx: { dialect }, record }: Operation,
  catalog: Catalog,
  sheet: Sheet,
  check: Check,
): string {
  const getTableSql = (id: number): string => dialect.quoteIdentifier(getTableName(catalog.get(id)));
  const { term } = catalog.expressions.resolveCheck(sheet, check);
  return new SqlCompiler({ dialect, now: record.timestamp, getTableSql }).compile(term, {
    alias: getTableSql(sheet.id),
  });
}

/** Returns the SQL that `check` had when `operation` began. If it is the same now, the untouched rows still satisfy it. */
function compileEarlierCheck(operation: Operation, sheet: Sheet, { name }: Check): string | undefined {
  const earlierSheet = operation.startCatalog.live.find(({ id }) => id === sheet.id);
  const earlierCheck = earlierSheet?.checks.find((check) => check.name === name);
  return earlierCheck && compileCheck(operation, operation.startCatalog, earlierSheet as Sheet, earlierCheck);
}

/** Follows an expression's links backwards, from the rows that an operation changed to the rows that read them. */
class AffectedRowFinder {
  readonly #changesBySheet = new Map<number, RowChanges>();

  constructor(readonly operation: Operation) {}

  /** Returns predicates, each of which can use an index, that cover the rows of `sheet` whose `rowsRead` changed. */
  async findPredicates(sheet: Sheet, rowsRead: RelatedRows): Promise<Sql[]> {
    const { operation } = this;
    const { firstAppendedId, restoredIds, updatedIds } = await this.#readChanges(sheet);
    const predicates = firstAppendedId === undefined ? [] : [sql`_id >= ${firstAppendedId}`];
    // Every update changes the audit columns.
    const columnIds = [...rowsRead.columns].map((name) => getColumn(sheet, name).id).map((id) =>
      id < 0 ? UPDATED_AT.id : id
    );
    const ids = new Set([...restoredIds, ...columnIds.flatMap((id) => updatedIds.get(id) ?? [])]);
    if (ids.size > 0) predicates.push(buildIdPredicate([...ids]));

    for (const { link, rows } of rowsRead.links) {
      const innerSheet = operation.catalog.get(link.tableId);
      const innerColumn = getColumn(innerSheet, link.innerColumn);
      const { removedReferences, isPurged } = await this.#readChanges(innerSheet);
      if (isPurged) return [TRUE];
      const keys = new Set(removedReferences.get(innerColumn.id));
      for (const predicate of await this.findPredicates(innerSheet, rows)) {
        const select = sql`SELECT DISTINCT ${quoteColumn(innerColumn)} FROM ${
          quoteTable(innerSheet)
        } WHERE ${predicate}`;
        for (const [key] of await fetchAll(operation.tx, select)) keys.add(key);
      }
      keys.delete(null);
      if (keys.size > 0) predicates.push(buildInPredicate(getColumn(sheet, link.outerColumn), [...keys]));
    }
    return predicates;
  }

  async #readChanges(sheet: Sheet): Promise<RowChanges> {
    const { operation } = this;
    const cached = this.#changesBySheet.get(sheet.id);
    if (cached) return cached;
    const changes: RowChanges = {
      restoredIds: [],
      updatedIds: new Map(),
      removedReferences: new Map(),
      isPurged: false,
    };
    this.#changesBySheet.set(sheet.id, changes);
    if (!operation.touched.has(sheet.id)) return changes;

    const references = sheet.columns.filter((column) => column.references !== null);
    for await (const batch of iterateChanges(operation, { sheetId: sheet.id, op: operation.number })) {
      for (const change of batch) {
        if (change.kind === "append") changes.firstAppendedId ??= change.rowId;
        if (change.kind === "restore") changes.restoredIds.push(change.rowId);
        if (change.kind === "purge") changes.isPurged = true;
        if (change.kind !== "update" && change.kind !== "delete") continue;
        for (const id of change.kind === "update" ? Object.keys(change.before) : []) {
          changes.updatedIds.getOrInsert(Number(id), []).push(change.rowId);
        }
        for (const { id } of references) {
          changes.removedReferences.getOrInsert(id, new Set()).add(change.before[id] ?? null);
        }
      }
    }
    return changes;
  }
}

function getColumn(sheet: Sheet, name: string): Column {
  return getAllColumns(sheet).find((column) => column.name === name) as Column;
}

/** Names nothing outside the caller's scope. `ids` are the rows for which `check` is false. */
function createCheckError(
  operation: Operation,
  sheet: Sheet,
  check: Check,
  ids: number[],
  isRedefined: boolean,
): KardexError {
  const { request, catalog, startCatalog, isUndo } = operation;
  const concernsStoredRows = isRedefined && startCatalog.all.has(sheet.id);
  const code = isUndo ? "conflict" : concernsStoredRows ? "refused" : "validation";
  const reason = "check_failed";
  // In a batch: the last step that changed the row or, failing that, any sheet that the check reads.
  const { sheetIds } = catalog.dependencies.getSources(check.expression.bindings ?? []);
  const step = operation.findStep(sheet.id, ids) ??
    [...sheetIds].flatMap((id) => operation.findStep(id) ?? []).sort((a, b) => a - b).at(-1);
  if (!canAccessSheet(request, sheet.id)) {
    return new KardexError(code, "This write would fail a check on a sheet outside this token's scope.", {
      reason,
      step,
    });
  }
  const isVisible = catalog.isInScope(check.expression, request.caller.sheetIds);
  const condition = isVisible ? ` (${catalog.formatExpression(check.expression)})` : "";
  const subject = `check ${formatValue(check.name)}${condition} of sheet ${formatValue(sheet.name)}`;
  const explanation = check.message === null ? "" : ` ${check.message}`;
  const details = {
    reason,
    step,
    data: { sheet: sheet.slug, check: check.name, check_message: check.message },
  };
  if (!concernsStoredRows) {
    const others = ids.length > 1 ? ` in this row and ${ids.length - 1} more` : "";
    return createRowError(
      code,
      { ...operation.locateRow(sheet.id, ids[0]) as { label: string }, step },
      `${subject} would fail${others}.${explanation}`,
      details,
    );
  }
  return new KardexError(
    code,
    `The ${subject} would fail in ${formatCount(ids.length, "row")} (_id ${
      formatValueList(ids)
    }). Correct those first.`,
    { ...details, rowId: ids[0] },
  );
}
