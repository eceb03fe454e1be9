/** A cycle: one pass over every mirrored sheet. */
import { type RequestContext, runRead } from "../store/context.ts";
import { BatchSender } from "./batch_sender.ts";
import type { SheetsClient } from "./google/client.ts";
import { getTabDefinition, TabSyncError } from "./layout.ts";
import { type Lease, StaleStateError } from "./lease.ts";
import { listMirroredSheets } from "./outbox.ts";
import { replaceTab } from "./rebind.ts";
import { bindTab, readTabs, type TabState, updateTab } from "./state.ts";
import { TabSync } from "./tab_sync.ts";

export interface CycleResult {
  /** Whether work remains for another cycle, not counting paused tabs. */
  hasMore: boolean;
  sentRowCount: number;
}

export async function runCycle(
  request: RequestContext,
  client: SheetsClient,
  lease: Lease,
): Promise<CycleResult> {
  const sender = new BatchSender(client, lease);
  const result = { hasMore: false, sentRowCount: 0 };
  const runTabStep = async ({ sheetId, problem }: TabState, work: () => Promise<boolean>): Promise<void> => {
    try {
      if (!await work()) result.hasMore = true;
    } catch (error) {
      if (error instanceof StaleStateError) {
        await lease.renew();
        result.hasMore = true;
      } else if (error instanceof TabSyncError) {
        await lease.commit((tx) => updateTab(tx, sheetId, { problem: error.message }));
        // Retry a newly paused tab once without delay: a user may have been partway through an edit.
        result.hasMore ||= problem === null;
      } else throw error;
    }
  };

  await sender.listTabs();
  // Recover every unconfirmed batch, even of a sheet that is no longer mirrored, before sending another.
  for (const state of (await runRead(request, ({ tx }) => readTabs(tx))).values()) {
    if (state.batch && state.spreadsheetId === client.spreadsheetId) {
      await runTabStep(state, () => sender.recover(state).then(() => true));
    }
  }

  await replaceRetiredTabs(request, sender);
  const syncs = await createTabSyncs(request, sender);
  const findTab = ({ state }: TabSync) => sender.tabs.find(({ id }) => id === state.shape?.tabId);
  const existing = syncs.filter(findTab);
  const grids = await client.readValues(existing.map((sync) => findTab(sync)?.title as string));
  for (const sync of syncs) {
    await runTabStep(sync.state, async () => {
      if (sync.state.shape === null) return await sync.create();
      const [tab, grid] = [findTab(sync), grids[existing.indexOf(sync)]];
      if (tab && grid) return await sync.update(tab, grid);
      if (sync.sheet.dropped) {
        await lease.commit((tx) => replaceTab(tx, sync.sheet.id, client.spreadsheetId));
        return true;
      }
      throw new TabSyncError(
        `The tab was deleted. Restore it, or run kardex sync --rebuild ${sync.sheet.slug}.`,
      );
    });
    result.sentRowCount += sync.sentRowCount;
  }
  await sender.deleteSnapshots();
  return result;
}

/**
 * Rebinds each sheet whose tab is retired, once its last batch is recovered. A batch sent to another
 * spreadsheet cannot be recovered, so its snapshot remains there.
 */
async function replaceRetiredTabs(request: RequestContext, { client, lease }: BatchSender): Promise<void> {
  const states = await runRead(request, ({ tx }) => readTabs(tx));
  for (const { sheetId, spreadsheetId, shape, batch } of states.values()) {
    const canRecover = batch !== null && !batch.untraceable && spreadsheetId === client.spreadsheetId;
    if (shape?.retired && !canRecover) {
      await lease.commit((tx) => replaceTab(tx, sheetId, client.spreadsheetId));
    }
  }
}

/** Binds newly mirrored sheets, and returns a TabSync for each sheet that is bound to this spreadsheet. */
async function createTabSyncs(request: RequestContext, sender: BatchSender): Promise<TabSync[]> {
  const { spreadsheetId } = sender.client;
  const mirrored = await runRead(
    request,
    async (context) =>
      (await listMirroredSheets(context)).map(({ sheet, state }) => ({
        sheet: getTabDefinition(context, sheet.id),
        state,
      })),
  );
  const unbound = mirrored.filter(({ state }) => !state);
  if (unbound.length > 0) {
    await sender.lease.commit(async (tx) => {
      for (const { sheet } of unbound) await bindTab(tx, sheet.id, spreadsheetId);
    });
    return await createTabSyncs(request, sender);
  }
  return mirrored.flatMap(({ sheet, state }) =>
    state?.spreadsheetId === spreadsheetId && !state.batch ? [new TabSync(request, sender, sheet, state)] : []
  );
}
