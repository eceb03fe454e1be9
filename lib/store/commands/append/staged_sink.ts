/** Plans a large append and writes it to staged tables without the write lock. The operation only publishes it. */
import { isDeepStrictEqual } from "node:util";
import { fetchAll, quoteIdentifier, sql } from "../../../db/sql.ts";
import { formatCount, formatValue, KardexError } from "../../../errors.ts";
import type { StoredValue } from "../../../values/mod.ts";
import { type Column, getKeyColumn, ID, type Sheet } from "../../catalog/sheet.ts";
import { getKeySignature } from "../../constraints/schema_rules.ts";
import { createIdRange } from "../../changelog/rewind.ts";
import { type RequestContext, runRead, type TransactionContext, yieldToEventLoop } from "../../context.ts";
import { publishAsSheet, publishIntoSheet } from "../../mutations/bulk_load.ts";
import { BATCH_CELLS, type StagedTable, type Staging } from "../../mutations/staging.ts";
import type { Operation } from "../../operation.ts";
import type { RowLocation } from "../../sheets/cells.ts";
import { iterateTableIdBatches, readRowBatches } from "../../sheets/batches.ts";
import { buildColumnList, getRowId, quoteColumn, quoteTable, type StoredRow } from "../../sheets/rows.ts";
import { openSheetToWrite, SheetContext } from "../../sheets/sheet_context.ts";
import { type Baseline, BulkDuplicateFinder } from "./bulk_duplicate_finder.ts";
import { type AppendOutcome, bindRowLocator, recordRowLocations, updateMatchedRows } from "./direct_sink.ts";
import { AppendPlanner, type BatchPlan, type DuplicateArgs, type NewRows } from "./planner.ts";

export interface StagedAppendOptions extends DuplicateArgs {
  sheet: Sheet;
  /** True if `sheet` is a definition that the operation will create. */
  isNew: boolean;
  /**
   * A first pass over the rows, in which only `columns` need values, to find duplicates. It may be omitted for a new
   * sheet under `on_duplicate: "warn"` without `match_on`; duplicate keys are then counted when publishing.
   */
  keyPass?: { rowCount: number; readBatches(columns: readonly Column[]): AsyncIterable<NewRows> };
}

/** In the table of staged updates, the id of the row to update. */
const UPDATED_ROW_ID: Column = { ...ID, name: "_updated_row" };

export class StagedAppend {
  #updates?: StagedTable;
  readonly #updatedIds = new Set<number>();
  #hasDuplicates = false;
  /** For each batch: the number of rows inserted before it, and the locator of its own. */
  readonly #locators: [offset: number, locateRow: (offset: number) => RowLocation][] = [];

  private constructor(
    private readonly options: StagedAppendOptions,
    private readonly staging: Staging,
    private readonly planner: AppendPlanner,
    private readonly baseline: Baseline,
    private readonly finder: BulkDuplicateFinder | undefined,
    private readonly inserts: StagedTable,
  ) {}

  static async open(
    request: RequestContext,
    staging: Staging,
    options: StagedAppendOptions,
  ): Promise<StagedAppend> {
    const { sheet, isNew, keyPass } = options;
    const planner = new AppendPlanner(new SheetContext(sheet), options);
    const baseline = await readBaseline(request, sheet, isNew);
    const finder = planner.finder && keyPass &&
      new BulkDuplicateFinder(planner.finder, baseline, keyPass.rowCount);
    if (finder) {
      for await (const { rows } of keyPass.readBatches(finder.columns)) {
        finder.addKeys(planner.normalizeKeys(rows));
      }
      await finder.indexStoredRows();
    }
    return new StagedAppend(
      options,
      staging,
      planner,
      baseline,
      finder,
      await staging.create(sheet.columns),
    );
  }

  /** The cells that `add` should get at a time. Only looking up duplicates gains from large batches. */
  get minBatchCells(): number {
    return this.finder ? BATCH_CELLS : 1;
  }

  /** Plans and stages `batch`, whose cells must not be null. New rows are numbered as if nobody else appended. */
  async add(batch: NewRows): Promise<void> {
    const { planner, finder, inserts } = this;
    const nextRowId = this.baseline.nextRowId + inserts.rowCount;
    const keys = planner.normalizeKeys(batch.rows, finder !== undefined);
    const plan: BatchPlan = finder
      ? await finder.withMatches(keys, (known) => planner.planBatch(batch, keys, { ...known, nextRowId }))
      : planner.planBatch(batch, keys, { variants: new Map(), nextRowId, mayRecur: () => false });
    if (this.options.sheet.columns.some((column) => column.required || column.references !== null)) {
      this.#locators.push([inserts.rowCount, bindRowLocator(batch, plan.insertIndexes)]);
    }
    this.#hasDuplicates ||= plan.hasDuplicates;
    await this.staging.add(inserts, plan.inserts);
    await this.#stageUpdates(plan.updates);
  }

  /** Writes the rows that are still buffered. Call it after the last `add`. */
  async flush(): Promise<void> {
    await this.staging.flush(this.inserts);
    if (this.#updates) await this.staging.flush(this.#updates);
  }

  /** Whether the plan is still right for the current `sheet`. If not, the caller must append the rows directly. */
  async isCurrent(operation: Operation, sheet: Sheet): Promise<boolean> {
    const { options, planner } = this;
    if (options.isNew) return true;
    if (getKeySignature(sheet) !== getKeySignature(options.sheet)) return false;
    // References follow an updated key only if they were written before the update, which depends on the batches.
    const isSelfReferencing = sheet.columns.some((column) => column.references === sheet.id);
    if (isSelfReferencing && this.#updates && !planner.checksKeys) return false;
    return await this.finder?.isCurrent(operation, planner.mode === "update") ?? true;
  }

  /** Publishes the rows into `target.sheet`, which is created if it is new, and adds the warnings to `target`. */
  async publish(operation: Operation, target: SheetContext): Promise<AppendOutcome> {
    const { planner, inserts, options: { isNew } } = this;
    const { sheet } = target;
    const firstId = isNew ? 1 : (await operation.getCounters(sheet.id)).nextRowId;
    await (isNew ? publishAsSheet : publishIntoSheet)(operation, sheet, inserts);
    if (getKeyColumn(sheet) && inserts.rowCount > 0 && (this.#hasDuplicates || !planner.checksKeys)) {
      (await operation.touch(sheet.id)).keysToCheck = "all";
    }
    for (const [offset, locateRow] of this.#locators) {
      await recordRowLocations(operation, sheet, firstId + offset, locateRow);
    }
    const updated = this.#updates ? await this.#applyUpdates(operation, sheet, this.#updates, firstId) : 0;
    target.warnings.push(...planner.getWarnings(operation.request));
    const duplicates = this.finder ? planner.duplicateCount : await countDuplicateKeys(operation, target);
    return { appended: inserts.rowCount, updated, duplicates, firstId };
  }

  /** Omits the `updates` that would change nothing, which is most of them when a file is imported again. */
  async #stageUpdates(updates: Map<number, StoredRow>): Promise<void> {
    const { baseline, options: { sheet } } = this;
    const ids = [...updates.keys()].filter((id) => id < baseline.nextRowId && !this.#updatedIds.has(id));
    if (ids.length > 0) {
      await baseline.read(async (context) => {
        for await (const rows of readRowBatches(context, sheet, ids, [ID, ...sheet.columns])) {
          for (const row of rows) {
            const values = updates.get(getRowId(row)) ?? {};
            if (sheet.columns.every(({ id }) => (values[id] ?? row[id]) === row[id])) {
              updates.delete(getRowId(row));
            }
          }
        }
      });
    }
    if (updates.size === 0) return;
    for (const id of updates.keys()) this.#updatedIds.add(id);
    this.#updates ??= await this.staging.create([UPDATED_ROW_ID, ...sheet.columns]);
    const rows = Array.from(
      updates,
      ([rowId, values]) => [rowId, ...sheet.columns.map(({ id }) => values[id] ?? null)],
    );
    await this.staging.add(this.#updates, rows);
  }

  /** Returns the number of changed rows. `firstId` is the id that the first inserted row really got. */
  async #applyUpdates(
    operation: Operation,
    sheet: Sheet,
    staged: StagedTable,
    firstId: number,
  ): Promise<number> {
    const { nextRowId } = this.baseline;
    const table = quoteIdentifier(staged.name);
    let changedCount = 0;
    for await (
      const ids of iterateTableIdBatches(operation, table, createIdRange(1, staged.rowCount), staged.columns)
    ) {
      const rows = await fetchAll(
        operation.tx,
        sql<[number, ...StoredValue[]]>`SELECT ${buildColumnList(staged.columns)} FROM ${table}
          WHERE _id BETWEEN ${ids[0]} AND ${ids.at(-1)!} ORDER BY _id`,
      );
      const updates = new Map<number, StoredRow>();
      for (const [rowId, ...cells] of rows) {
        const values = updates.getOrInsert(rowId < nextRowId ? rowId : rowId - nextRowId + firstId, {});
        sheet.columns.forEach(({ id }, index) => cells[index] !== null && (values[id] = cells[index]));
      }
      changedCount += await updateMatchedRows(operation, sheet, updates);
    }
    return changedCount;
  }
}

/** Opens the sheet that `planned` was read from. Throws if its columns have changed since. */
export function reopenSheet(context: TransactionContext, planned: Sheet): SheetContext {
  const target = openSheetToWrite(context, planned.slug);
  const getIdentity = ({ id, slug, columns }: Sheet): unknown[] => [id, slug, columns];
  if (isDeepStrictEqual(getIdentity(target.sheet), getIdentity(planned))) return target;
  throw new KardexError(
    "conflict",
    `Sheet ${formatValue(planned.name)} was altered while the file was being read. Import it again.`,
    { reason: "sheet_altered" },
  );
}

async function readBaseline(request: RequestContext, sheet: Sheet, isNew: boolean): Promise<Baseline> {
  const read: Baseline["read"] = async (work) => {
    await yieldToEventLoop(request);
    return await runRead(request, (context) => {
      reopenSheet(context, sheet);
      return work(context);
    });
  };
  return {
    ...isNew ? { revision: 0, nextRowId: 1 } : await read((context) => context.getCounters(sheet.id)),
    read,
  };
}

/** Returns the number of rows of a new sheet whose key equals an earlier row's, and warns if there are any. */
async function countDuplicateKeys({ tx }: Operation, { sheet, warnings }: SheetContext): Promise<number> {
  const key = getKeyColumn(sheet);
  if (!key) return 0;
  const name = quoteColumn(key);
  const [[count]] = await fetchAll(
    tx,
    sql<[number]>`SELECT count(${name}) - count(DISTINCT ${name}) FROM ${quoteTable(sheet)}`,
  );
  if (count > 0) warnings.push(`${formatCount(count, "appended row")} repeated the ${key.name} of another.`);
  return count;
}
