/**
 * Sends each batch at most once, and determines whether it was applied. A batch replaces a hidden fencing
 * tab, so Google rejects a duplicate or delayed copy of it. It also takes a snapshot (a hidden copy) of the
 * tab before writing, so that overwritten values can be recovered.
 */
import { Buffer } from "node:buffer";
import { randomInt } from "node:crypto";
import type { Tx } from "../db/driver.ts";
import type { Grid, Request, SheetsClient, TabProperties } from "./google/client.ts";
import { GoogleError } from "./google/http.ts";
import { TabSyncError } from "./layout.ts";
import { type Lease, StaleStateError } from "./lease.ts";
import { buildCellRequests } from "./requests.ts";
import { finalizeBatch, verifyBatch } from "./batch_verification.ts";
import { type Batch, readStateVersion, readTabs, type TabState, updateTab } from "./state.ts";

/** Google advises 2 MB per request and documents no limit. 9 MB is known to pass, and 10 MiB has been rejected. */
export const MAX_BATCH_BYTES = 8_000_000;
/** A batch of at most this size is not halved: its failure has another cause. */
const MIN_BATCH_BYTES = 64_000;
/** Rejected style requests are dropped one at a time for this many attempts, and then all of one kind at a time. */
const MAX_SINGLE_STYLE_RETRIES = 3;
/** The statuses whose cause is independent of the request's size. */
const ACCESS_STATUSES = [401, 403, 404, 429];

export interface BatchPlan extends Omit<Batch, "replaces" | "receipt" | "snapshot"> {
  /** Requests that create, rename or expand the tab. */
  tabRequests: Request[];
  /** Optional requests, which are dropped if Google rejects them, as it does for the typed columns of a Table. */
  styleRequests: Request[];
}

export interface SendResult {
  /** The number of row writes that were applied. */
  rowCount: number;
  /** Whether the tab is now up to date. */
  isCurrent: boolean;
}

export function generateTabId(): number {
  return randomInt(1, 2 ** 31 - 1);
}

export class BatchSender {
  /** The spreadsheet's tabs, as last listed and then updated by this sender's batches. */
  tabs: TabProperties[] = [];

  constructor(readonly client: SheetsClient, readonly lease: Lease) {}

  async listTabs(): Promise<void> {
    this.tabs = await this.client.listTabs();
  }

  /** Sends as many of the rows of `plan` as fit in one batch. `assertCurrent` throws if the plan is stale. */
  async send(
    state: TabState,
    plan: BatchPlan,
    assertCurrent: (tx: Tx) => Promise<void>,
  ): Promise<SendResult> {
    const { sheetId } = state;
    const limits = this.lease.schedule.maxBatchBytes ??= {};
    const { batch, requests, byteCount } = this.#buildBatch(plan, limits[sheetId] ?? MAX_BATCH_BYTES);
    const canHalve = batch.rows.length > 1 && byteCount > MIN_BATCH_BYTES;
    await this.lease.commit(async (tx) => {
      await assertCurrent(tx);
      await updateTab(tx, sheetId, { batch });
    });
    try {
      await this.#submit(requests, new Set(plan.styleRequests), canHalve);
    } catch (error) {
      if (!(error instanceof GoogleError)) throw error;
      if (canHalve && !ACCESS_STATUSES.includes(error.status ?? 0)) {
        limits[sheetId] = Math.floor(byteCount / 2);
      }
      if (error.status !== 400 && error.status !== 413) throw error;
      // A duplicate delivery of an applied batch is rejected too, so check the outcome.
      await this.listTabs();
      if (await this.recover({ ...state, batch })) return { rowCount: batch.rows.length, isCurrent: false };
      // An error that names no request concerns the whole body, so the next cycle retries at the lower limit.
      if (canHalve && error.requestIndex === undefined) return { rowCount: 0, isCurrent: false };
      throw new TabSyncError(error.message);
    }
    this.#recordCreatedTabs(batch);
    const isCurrent = await this.#finalize({ ...state, batch });
    if (isCurrent || state.problem !== null) delete limits[sheetId];
    return { rowCount: batch.rows.length, isCurrent };
  }

  /** Builds the batch for `plan`, dropping trailing rows until its JSON body is at most `maxBytes`. */
  #buildBatch(
    { tabRequests, styleRequests, ...plan }: BatchPlan,
    maxBytes: number,
  ): { batch: Batch; requests: Request[]; byteCount: number } {
    const snapshot = plan.kind === "create" ? null : generateTabId();
    const batch: Batch = { ...plan, replaces: this.#getFencingTabId(), receipt: generateTabId(), snapshot };
    const { tabId } = plan.shape;
    const leadingRequests = [
      ...this.#buildSnapshotDeletions(),
      ...this.#buildFencingRequests(batch.replaces, batch.receipt),
      // Expand the tab before copying it. Google then rejects any growth that would leave no capacity for snapshots.
      ...tabRequests,
      ...(snapshot === null ? [] : this.#buildSnapshotRequests(tabId, snapshot)),
      ...styleRequests,
    ];
    while (true) {
      const requests = leadingRequests.concat(buildCellRequests(tabId, batch.rows));
      const byteCount = Buffer.byteLength(JSON.stringify({ requests }));
      if (byteCount <= maxBytes || batch.rows.length <= 1) return { batch, requests, byteCount };
      batch.rows = batch.rows.slice(
        0,
        Math.max(1, Math.floor(batch.rows.length * 0.98 * maxBytes / byteCount)),
      );
      batch.delivers = null;
    }
  }

  /**
   * Sends `requests`, and resends them without the `styles` that Google rejects. All attempts replace the same fencing
   * tab, so at most one is applied. An error that names no request is attributed to size if `canHalve`, else to styles.
   */
  async #submit(requests: Request[], styles: ReadonlySet<Request>, canHalve: boolean): Promise<void> {
    for (let attempt = 1;; attempt++) {
      try {
        return await this.client.batchUpdate(requests);
      } catch (error) {
        if (!(error instanceof GoogleError) || error.status !== 400) throw error;
        const rejected: Request | undefined = requests[error.requestIndex ?? -1];
        if (rejected ? !styles.has(rejected) : canHalve) throw error;
        const isDropped = (style: Request): boolean =>
          !rejected ||
          (attempt > MAX_SINGLE_STYLE_RETRIES ? Object.keys(rejected)[0] in style : style === rejected);
        const remaining = requests.filter((request) => !(styles.has(request) && isDropped(request)));
        if (remaining.length === requests.length) throw error;
        requests = remaining;
      }
    }
  }

  /** Updates `tabs` after `batch` was applied. The sizes of new tabs are not needed within a cycle. */
  #recordCreatedTabs({ replaces, receipt, snapshot, shape }: Batch): void {
    const createdTabs = [
      { id: receipt, title: this.#fencingTabTitle },
      snapshot === null
        ? { id: shape.tabId, title: shape.title }
        : { id: snapshot, title: this.#getSnapshotTitle(snapshot) },
    ];
    this.tabs = this.tabs.filter((tab) => !this.#isSnapshot(tab) && tab.id !== replaces)
      .concat(createdTabs.map((tab) => ({ ...tab, rows: 1, columns: 1 })));
  }

  /** Resolves `state.batch`, whose outcome is unknown. Returns whether it was applied. */
  async recover(state: TabState): Promise<boolean> {
    const batch = state.batch as Batch;
    const createdTabIds = [batch.receipt, batch.snapshot ?? batch.shape.tabId];
    const isApplied = (): boolean => this.tabs.some(({ id }) => createdTabIds.includes(id));
    const isFencingTabDeleted = this.#getFencingTabId() === null && batch.replaces !== null;
    if (batch.untraceable || (!isApplied() && isFencingTabDeleted && batch.snapshot !== null)) {
      return await this.#markUntraceable(state);
    }
    if (!isApplied() && this.#getFencingTabId() === batch.replaces) {
      // The request may still be in flight. Replace the fencing tab, so that it fails if it arrives.
      await this.lease.renew();
      const rejection = await this.client.batchUpdate(
        this.#buildFencingRequests(batch.replaces, generateTabId()),
      ).catch(
        (error) => {
          if (error instanceof GoogleError && error.status === 400) return error;
          throw error;
        },
      );
      await this.listTabs();
      if (rejection && this.#getFencingTabId() === batch.replaces) throw rejection;
    }
    if (isApplied()) await this.#finalize(state);
    else await this.lease.commit((tx) => updateTab(tx, state.sheetId, { batch: null }));
    return isApplied();
  }

  /** Deletes all snapshots, in which deleted data would otherwise remain readable. */
  async deleteSnapshots(): Promise<void> {
    const requests = this.#buildSnapshotDeletions();
    if (requests.length === 0) return;
    // Check the lease first: a process that took it over may still need to read a snapshot.
    await this.lease.renew();
    await this.client.batchUpdate(requests);
    this.tabs = this.tabs.filter((tab) => !this.#isSnapshot(tab));
  }

  async #finalize(state: TabState): Promise<boolean> {
    const batch = state.batch as Batch;
    const copy = this.tabs.find(({ id }) => id === batch.snapshot);
    if (batch.snapshot !== null && !copy) return await this.#markUntraceable(state);
    const [snapshot]: Grid[] = copy ? await this.client.readValues([copy.title]) : [[]];
    const verification = verifyBatch(batch, snapshot, state.misplacedWrites);
    const hasMisplacedWrites = copy && verification.reconciler.getMisplacedWrites(() => 0) !== null;
    const [formulas]: Grid[] = hasMisplacedWrites
      ? await this.client.readValues([copy.title], "FORMULA")
      : [[]];
    return await this.lease.commit(async (tx) => {
      if (await readStateVersion(tx, state.sheetId) === state.decisions) {
        return await finalizeBatch(tx, state, verification, formulas);
      }
      // A concurrent purge may have redacted part of the batch, so verify the stored copy.
      const current = (await readTabs(tx, state.sheetId)).get(state.sheetId);
      if (!current?.batch) throw new StaleStateError();
      return await finalizeBatch(
        tx,
        current,
        verifyBatch(current.batch, snapshot, current.misplacedWrites),
        formulas,
      );
    });
  }

  /** Stores the flag, because after the next batch this one would appear never to have been applied. */
  async #markUntraceable({ sheetId }: TabState): Promise<never> {
    await this.lease.commit(async (tx) => {
      const batch = (await readTabs(tx, sheetId)).get(sheetId)?.batch;
      if (batch && !batch.untraceable) {
        await updateTab(tx, sheetId, { batch: { ...batch, untraceable: true } });
      }
    });
    throw new TabSyncError(
      "The hidden copy of this tab was deleted before the last write was verified. " +
        "Run kardex sync --rebuild SHEET to create a new tab.",
    );
  }

  get #fencingTabTitle(): string {
    return `_kardex ${this.lease.databaseTag} receipt`;
  }

  #getSnapshotTitle(id: number): string {
    return `_kardex ${this.lease.databaseTag} copy ${id}`;
  }

  #isSnapshot({ id, title }: TabProperties): boolean {
    return title === this.#getSnapshotTitle(id);
  }

  #getFencingTabId(): number | null {
    return this.tabs.find(({ title }) => title === this.#fencingTabTitle)?.id ?? null;
  }

  /** If there is no previous fencing tab to delete, a duplicate batch fails on the duplicate title. */
  #buildFencingRequests(previousTabId: number | null, sheetId: number): Request[] {
    const gridProperties = { rowCount: 1, columnCount: 1 };
    return [
      ...(previousTabId === null ? [] : [{ deleteSheet: { sheetId: previousTabId } }]),
      { addSheet: { properties: { sheetId, title: this.#fencingTabTitle, hidden: true, gridProperties } } },
    ];
  }

  #buildSnapshotRequests(sourceSheetId: number, newSheetId: number): Request[] {
    const insertSheetIndex = this.tabs.filter((tab) => !this.#isSnapshot(tab)).length;
    return [
      {
        duplicateSheet: {
          sourceSheetId,
          newSheetId,
          newSheetName: this.#getSnapshotTitle(newSheetId),
          insertSheetIndex,
        },
      },
      { updateSheetProperties: { properties: { sheetId: newSheetId, hidden: true }, fields: "hidden" } },
    ];
  }

  #buildSnapshotDeletions(): Request[] {
    return this.tabs.filter((tab) => this.#isSnapshot(tab)).map(({ id }) => ({
      deleteSheet: { sheetId: id },
    }));
  }
}
