import { setTimeout as sleep } from "node:timers/promises";
import { formatCount, KardexError } from "../../errors.ts";
import { SheetsClient } from "../../mirror/google/client.ts";
import { GoogleError } from "../../mirror/google/http.ts";
import { Lease } from "../../mirror/lease.ts";
import { Mirror } from "../../mirror/mirror.ts";
import { retireTabs } from "../../mirror/rebind.ts";
import { readTabs } from "../../mirror/state.ts";
import { getSyncStatus } from "../../mirror/status.ts";
import { assertWritable, runRead } from "../../store/context.ts";
import { findSheet } from "../../store/sheets/sheet_context.ts";
import type { Command, Flags } from "../command.ts";
import { createTerminalProgress, escapeControlCharacters, printJson } from "../output.ts";
import { type Runtime, startRuntime } from "../runtime.ts";

const LEASE_WAIT_MS = 200;
/** The maximum number of syncs that may end incomplete without reducing the initial backlog. */
const MAX_INCOMPLETE_SYNCS = 10;
/** With exponential backoff, these attempts span more than Google's one-minute quota window. */
const QUOTA_ATTEMPTS = 8;
const UNAVAILABLE_ATTEMPTS = 4;

export const command: Command = {
  usage: "sync [--rebind] [--rebuild SHEET] [--json]",
  help:
    `Merges spreadsheet edits and sends pending changes until the spreadsheet is up to date. A server does this
automatically. The exit status is 1 if Google cannot be used or a tab is paused.

  --rebind         Move sheets that are bound to another spreadsheet to the one now configured
  --rebuild SHEET  Give a sheet a new tab, and leave its present one as it is; repeatable
  --json           Print the envelope of get_sync_status`,
  options: {
    rebind: { type: "boolean" },
    rebuild: { type: "string", multiple: true },
    json: { type: "boolean" },
  },
  positionals: [0, 0],
  async run(invocation) {
    await using runtime = await startRuntime(invocation);
    const { variables } = runtime.settings;
    assertWritable(runtime, "sync");
    if (variables.KARDEX_SPREADSHEET_URL === undefined) {
      throw new KardexError(
        "validation",
        "KARDEX_SPREADSHEET_URL is not set. Set it to the URL of the spreadsheet to sync with.",
        { reason: "spreadsheet_not_configured" },
      );
    }
    const client = await SheetsClient.open(variables);
    if (invocation.flags.rebind || invocation.flags.rebuild) {
      await rebindSheets(runtime, client, invocation.flags);
    }

    const sent = await syncUntilCurrent(runtime);
    const status = await getSyncStatus(runtime, variables);
    const { sheets = [], conflicts } = status.data;
    for (const { sheet, paused, cut } of sheets) {
      if (paused) console.error(`kardex: sheet ${sheet} is paused. ${escapeControlCharacters(paused)}`);
      if (cut) console.error(`warning: sheet ${sheet}: ${escapeControlCharacters(cut)}`);
    }
    const paused = sheets.filter((tab) => tab.paused).length;
    if (invocation.flags.json) printJson(status);
    else {
      const open = conflicts > 0
        ? ` ${formatCount(conflicts, "conflict")} to resolve: kardex call list_conflicts.`
        : "";
      console.log(
        `Sent ${formatCount(sent, "row")}. ${formatCount(sheets.length - paused, "sheet")} caught up.${open}`,
      );
    }
    return paused > 0 ? 1 : 0;
  },
};

/** Syncs until no work remains, retrying failures with backoff. Returns the number of rows sent. */
async function syncUntilCurrent(runtime: Runtime): Promise<number> {
  const { variables } = runtime.settings;
  const mirror = new Mirror(runtime.store, variables);
  const { pending } = (await getSyncStatus(runtime, variables)).data.outbox;
  using progress = createTerminalProgress();
  const reportProgress = (
    message: string = `${mirror.sentRowCount} of ${
      formatCount(Math.max(pending, mirror.sentRowCount), "row")
    } sent`,
  ): void => progress.report(mirror.sentRowCount, Math.max(pending, mirror.sentRowCount, 1), message);

  reportProgress();
  for (let failures = 0, incompleteSyncs = 0;;) {
    const sentBefore = mirror.sentRowCount;
    const result = await mirror.sync(reportProgress);
    const reducedBacklog = mirror.sentRowCount > sentBefore && mirror.sentRowCount <= pending;
    if (result.outcome === "more" && !reducedBacklog && ++incompleteSyncs === MAX_INCOMPLETE_SYNCS) {
      throw new KardexError(
        "unavailable",
        `Changes are still pending after ${MAX_INCOMPLETE_SYNCS} syncs, because the data keeps changing. Run kardex sync again.`,
        { reason: "sync_incomplete" },
      );
    }
    if (result.outcome === "caught up") return mirror.sentRowCount;
    if (result.outcome === "busy") {
      reportProgress("waiting for another process that is syncing");
      await sleep(LEASE_WAIT_MS);
    }
    if (result.outcome !== "failed") continue;
    if (++failures >= getMaxAttempts(result.error)) throw result.error;
    reportProgress(result.error.message);
    await sleep(1000 * 2 ** (failures - 1));
  }
}

function getMaxAttempts(error: KardexError): number {
  const status = error instanceof GoogleError ? error.status : undefined;
  if (status === 403 || status === 404) return 1;
  return status === 429 ? QUOTA_ATTEMPTS : UNAVAILABLE_ATTEMPTS;
}

async function rebindSheets(runtime: Runtime, client: SheetsClient, flags: Flags): Promise<void> {
  // Fail on an inaccessible spreadsheet before any binding is removed.
  await client.listTabs();
  const sheets = await runRead(runtime, async (context) => {
    const boundElsewhere = [...(await readTabs(context.tx)).values()]
      .filter(({ spreadsheetId }) => flags.rebind && spreadsheetId !== client.spreadsheetId);
    const named = (flags.rebuild as string[] | undefined ?? []).map((name) => findSheet(context, name));
    return [...boundElsewhere.map(({ sheetId }) => context.catalog.get(sheetId)), ...named];
  });
  let lease: Lease | undefined;
  while (!(lease = await Lease.acquire(runtime.store))) await sleep(LEASE_WAIT_MS);
  try {
    await retireTabs(lease, sheets);
  } finally {
    await lease.release();
  }
}
