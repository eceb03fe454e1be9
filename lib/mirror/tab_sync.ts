/** One tab's part of a cycle: merges users' edits, then sends at most one batch. */
import { createHash } from "node:crypto";
import type { Tx } from "../db/driver.ts";
import type { RowWrite } from "../store/sheets/mirror_state.ts";
import type { Sheet } from "../store/catalog/sheet.ts";
import { readSourceRevision } from "../store/sheets/computed_columns.ts";
import {
  type RequestContext,
  runBulkRead,
  runRead,
  type TransactionContext,
  yieldToEventLoop,
} from "../store/context.ts";
import { openConflicts, SheetConflicts } from "./conflicts.ts";
import { type BatchPlan, type BatchSender, generateTabId } from "./batch_sender.ts";
import { findEdits, findNewRows, isRecord } from "./edits.ts";
import { type Grid, type Request, type TabProperties } from "./google/client.ts";
import { getFormulaTime, getTabDefinition, type Layout, parseLayout, type TabRow } from "./layout.ts";
import { StaleStateError } from "./lease.ts";
import { mergeEdits } from "./merge.ts";
import { type MergedTab, RowPlan } from "./plan_rows.ts";
import { createInitialLayout, planNewTab, planTabSchema, styleNewRows } from "./plan_tab_schema.ts";
import { getRemainingMisplacedWrites, toUnrecoverableConflict } from "./batch_verification.ts";
import {
  readBase,
  readStateVersion,
  type SyncCursor,
  type TabSchema,
  type TabState,
  updateTab,
} from "./state.ts";
import { buildRepairWrites, TabReconciler } from "./tab_reconciler.ts";

/** Blank rows kept below the data for users to type in. */
const SPARE_ROWS = 100;

export class TabSync {
  sentRowCount = 0;

  /** `sheet` is the result of `getTabDefinition`. */
  constructor(
    readonly request: RequestContext,
    readonly sender: BatchSender,
    readonly sheet: Sheet,
    readonly state: TabState,
  ) {}

  /** Creates the tab with as many rows as fit in one batch. Returns whether it is up to date. */
  async create(): Promise<boolean> {
    const { sheet, sender } = this;
    const layout = createInitialLayout(sheet);
    const { plan, cursor } = await this.#planRows({
      layout,
      base: new Map(),
      conflicts: new SheetConflicts(),
      newRows: [],
    });
    const { shape, writes, styleRequests } = planNewTab(sheet, generateTabId(), sender.tabs);
    const rows = [...writes, ...plan.writes];
    const gridProperties = {
      rowCount: rows.length + SPARE_ROWS,
      columnCount: sheet.columns.length + 1,
      frozenRowCount: 1,
    };
    const isCurrent = await this.#send({
      ...createBatchPlan("create", layout, shape, rows),
      delivers: plan.deferredRowCount === 0 ? cursor : null,
      tabRequests: [{
        addSheet: { properties: { sheetId: shape.tabId, title: shape.title, gridProperties } },
      }],
      styleRequests,
    }, plan);
    // The first write is the header row.
    this.sentRowCount = Math.max(0, this.sentRowCount - 1);
    return isCurrent;
  }

  /** Syncs an existing tab whose current content is `grid`. Returns whether it is up to date. */
  async update(tab: TabProperties, grid: Grid): Promise<boolean> {
    const { sheet, state, sender } = this;
    const shape = state.shape as TabSchema;
    const content = createHash("sha256").update(JSON.stringify(grid)).digest("base64");
    const [revision, { usesClock }] = await runRead(
      this.request,
      async (context) =>
        [
          await readSourceRevision(context, sheet.id),
          context.catalog.dependencies.getSheetSources(sheet.id),
        ] as const,
    );
    const time = usesClock ? ` ${getFormulaTime(this.request)}` : "";
    const getDigest = ({ revision, decisions }: SyncCursor): string =>
      `${content} ${revision} ${decisions}${time}`;
    if (state.problem === null && state.digest === getDigest({ revision, decisions: state.decisions })) {
      return true;
    }

    const reconciler = new TabReconciler(grid, state.misplacedWrites);
    if (state.misplacedWrites) await this.#relocateMisplacedWrites(reconciler);
    if (state.misplacedWrites) return await this.#repair(tab, grid);

    await yieldToEventLoop(this.request);
    const layout = parseLayout(grid, sheet, shape.headers);
    const merged = await this.#merge(tab, layout);
    const next = planTabSchema(sheet, shape, layout, grid, sender.tabs);
    const dropped = [...layout.columns.keys()].filter((id) => !(id in next.shape.headers));
    const hasDroppedValues = layout.rows.some(({ label, cells }) =>
      merged.base.has(label) && dropped.some((id) => id in cells)
    );
    const isSchemaChanged = JSON.stringify(next.shape) !== JSON.stringify(shape);
    // Clear a dropped column's header after its cells, because the header identifies the column.
    if (isSchemaChanged && !hasDroppedValues) {
      return await this.#send({
        ...createBatchPlan("headers", layout, next.shape, next.writes),
        tabRequests: [...buildExpansionRequests(tab, grid, next.writes), ...next.tabRequests],
        styleRequests: next.styleRequests,
      });
    }

    let { plan, cursor } = await this.#planRows(merged);
    if (plan.rewritesEquivalentCells && !merged.formulas) {
      ({ plan, cursor } = await this.#planRows({ ...merged, formulas: await this.#readFormulas(tab) }));
    }
    const complete = plan.deferredRowCount === 0 && !isSchemaChanged;
    if (plan.writes.length > 0) {
      const addsRows = getRequiredRowCount(grid, plan.writes) > tab.rows;
      return await this.#send({
        ...createBatchPlan("rows", layout, shape, plan.writes),
        delivers: complete ? cursor : null,
        tabRequests: buildExpansionRequests(tab, grid, plan.writes),
        styleRequests: addsRows ? styleNewRows(shape, layout, tab.rows) : [],
      }, plan);
    }
    await this.#commit({
      problem: null,
      truncatedCells: plan.truncatedCells,
      ...(complete &&
        { syncedRevision: cursor.revision, syncedStateVersion: cursor.decisions, digest: getDigest(cursor) }),
    });
    return complete;
  }

  /** Stores the current positions of misplaced writes, and opens conflicts for unrecoverable cells. */
  async #relocateMisplacedWrites(reconciler: TabReconciler): Promise<void> {
    await this.sender.lease.commit(async (tx) => {
      await this.#assertStateVersion(tx);
      this.state.misplacedWrites = getRemainingMisplacedWrites(reconciler, await readBase(tx, this.sheet.id));
      await updateTab(tx, this.sheet.id, { misplacedWrites: this.state.misplacedWrites });
      await openConflicts(tx, this.sheet.id, reconciler.unrecoverableCells.map(toUnrecoverableConflict));
    });
  }

  /** Sends the repair batch. No edits are merged and no rows are sent until it is verified. */
  #repair(tab: TabProperties, grid: Grid): Promise<boolean> {
    const misplacedWrites = this.state.misplacedWrites as NonNullable<TabState["misplacedWrites"]>;
    const layout = { header: misplacedWrites.header, idColumn: misplacedWrites.idColumn, columns: new Map() };
    const writes = buildRepairWrites(misplacedWrites);
    return this.#send({
      ...createBatchPlan("repair", layout, this.state.shape as TabSchema, writes),
      tabRequests: buildExpansionRequests(tab, grid, writes),
    });
  }

  async #merge(tab: TabProperties, layout: Layout): Promise<MergedTab> {
    const { request, sheet } = this;
    const loadBase = (): Promise<Pick<MergedTab, "base" | "conflicts">> =>
      runRead(request, async ({ tx }) => ({
        base: await readBase(tx, sheet.id),
        conflicts: await SheetConflicts.read(tx, sheet.id),
      }));
    let formulas: Grid | undefined;
    const filterRecords = async (rows: TabRow[]): Promise<TabRow[]> => {
      if (rows.length > 0) formulas ??= await this.#readFormulas(tab);
      return rows.filter((row) => isRecord(row, layout, formulas as Grid));
    };

    const { base, conflicts } = await loadBase();
    const newRows = await filterRecords(findNewRows(layout, base));
    await yieldToEventLoop(request);
    const edits = findEdits(layout, base, newRows, conflicts);
    if (edits.length === 0) return { layout, base, conflicts, newRows, formulas };

    const assertCurrent = async (context: TransactionContext): Promise<void> => {
      await this.sender.lease.assertHeld(context.tx);
      await this.#assertStateVersion(context.tx);
      this.#assertDefinitionUnchanged(context);
    };
    const storedSheet = { ...sheet, columns: sheet.columns.filter(({ computed }) => !computed) };
    await mergeEdits(
      {
        request,
        sheet: storedSheet,
        headers: (this.state.shape as TabSchema).headers,
        conflicts,
        assertCurrent,
      },
      edits,
    );
    const merged = await loadBase();
    return { layout, ...merged, newRows: await filterRecords(findNewRows(layout, merged.base)), formulas };
  }

  async #readFormulas({ title }: TabProperties): Promise<Grid> {
    return (await this.sender.client.readValues([title], "FORMULA"))[0];
  }

  #planRows(tab: MergedTab): Promise<{ plan: RowPlan; cursor: SyncCursor }> {
    return runBulkRead(this.request, async (context) => {
      this.#assertDefinitionUnchanged(context);
      const cursor = {
        revision: await readSourceRevision(context, this.sheet.id),
        decisions: this.state.decisions,
      };
      return { plan: await RowPlan.create(context, getTabDefinition(context, this.sheet.id), tab), cursor };
    });
  }

  /** Sends one batch, and returns whether the tab is up to date. `rowPlan` is given if the batch writes data rows. */
  async #send(batchPlan: BatchPlan, rowPlan?: RowPlan): Promise<boolean> {
    await yieldToEventLoop(this.request);
    const { rowCount, isCurrent } = await this.sender.send(this.state, batchPlan, async (tx) => {
      await this.#assertStateVersion(tx);
      if (rowPlan) await updateTab(tx, this.sheet.id, { truncatedCells: rowPlan.truncatedCells });
    });
    if (rowPlan) this.sentRowCount = rowCount;
    return isCurrent;
  }

  #commit(changes: Partial<TabState>): Promise<void> {
    return this.sender.lease.commit(async (tx) => {
      await this.#assertStateVersion(tx);
      await updateTab(tx, this.sheet.id, changes);
    });
  }

  async #assertStateVersion(tx: Tx): Promise<void> {
    if (await readStateVersion(tx, this.sheet.id) !== this.state.decisions) throw new StaleStateError();
  }

  #assertDefinitionUnchanged(context: TransactionContext): void {
    if (JSON.stringify(getTabDefinition(context, this.sheet.id)) !== JSON.stringify(this.sheet)) {
      throw new StaleStateError();
    }
  }
}

function createBatchPlan(
  kind: BatchPlan["kind"],
  { header, idColumn, columns }: Pick<Layout, "header" | "idColumn" | "columns">,
  shape: TabSchema,
  rows: RowWrite[],
): BatchPlan {
  const columnIds = Object.fromEntries(Array.from(columns, ([id, index]) => [index, id]));
  return {
    kind,
    header,
    idColumn,
    columnIds,
    rows,
    shape,
    delivers: null,
    tabRequests: [],
    styleRequests: [],
  };
}

/** Returns the number of grid rows that a tab with the content `grid` needs for `writes`. */
function getRequiredRowCount(grid: Grid, writes: readonly RowWrite[]): number {
  const appendedCount = writes.filter((write) => write.at === null).length;
  return writes.reduce((max, write) => Math.max(max, (write.at ?? -1) + 1), grid.length) + appendedCount;
}

/** Returns the requests that expand the grid of `tab` to hold `writes`. */
function buildExpansionRequests(tab: TabProperties, grid: Grid, writes: readonly RowWrite[]): Request[] {
  const rowCount = getRequiredRowCount(grid, writes);
  let columnCount = 0;
  for (const { cells } of writes) {
    for (const [column] of cells) columnCount = Math.max(columnCount, column + 1);
  }
  const growth = {
    ROWS: rowCount > tab.rows ? rowCount + SPARE_ROWS - tab.rows : 0,
    COLUMNS: columnCount - tab.columns,
  };
  return Object.entries(growth).filter(([, length]) => length > 0)
    .map(([dimension, length]) => ({ appendDimension: { sheetId: tab.id, dimension, length } }));
}
