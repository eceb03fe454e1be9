import { buildInList, type Sql, sql, TRUE } from "../db/sql.ts";
import { formatCount, formatValue } from "../errors.ts";
import { createResult, type Result } from "../store/result.ts";
import { type RequestContext, runRead } from "../store/context.ts";
import { MAX_CELL_LENGTH } from "./cells.ts";
import { countConflicts } from "./conflicts.ts";
import { parseSpreadsheetId, SheetsClient, type Variables } from "./google/client.ts";
import { GoogleError } from "./google/http.ts";
import { readSchedule } from "./lease.ts";
import { countPendingRows, listMirroredSheets, type MirroredSheet } from "./outbox.ts";

export interface TabStatus {
  sheet: string;
  pending: number;
  /** Why the tab is paused. */
  paused?: string;
  /** Which cells are truncated in the tab. */
  cut?: string;
}

export interface SyncStatus {
  mode: "local" | "sync";
  spreadsheet_id: string | null;
  /** Row counts. `failed` is the pending rows of paused tabs plus the truncated cells. */
  outbox: { pending: number; failed: number };
  conflicts: number;
  last_error: string | null;
  /** Present if `last_error` is a failure of the whole mirror, rather than the first problem in `sheets`. */
  is_failing?: true;
  last_synced_at?: string | null;
  sheets?: TabStatus[];
}

export async function getSyncStatus(
  request: RequestContext,
  variables: Variables,
): Promise<Result<SyncStatus>> {
  const setting = variables.KARDEX_SPREADSHEET_URL;
  const id = setting === undefined ? null : parseSpreadsheetId(setting) ?? null;
  const settingsProblem = setting === undefined ? undefined : await findSettingsProblem(variables);
  return await runRead(request, async (context) => {
    const outbox = { pending: 0, failed: 0 };
    const conflicts = await countConflicts(context.tx, buildVisibleConflictsPredicate(request));
    if (setting === undefined) {
      return createResult({ mode: "local", spreadsheet_id: null, outbox, conflicts, last_error: null });
    }

    const sheets: TabStatus[] = [];
    for (const mirrored of await listMirroredSheets(context)) {
      const tab = {
        sheet: mirrored.sheet.slug,
        pending: await countPendingRows(context, mirrored),
        ...getTabProblems(mirrored, id),
      };
      outbox.pending += tab.pending;
      outbox.failed += (tab.paused ? tab.pending : 0) + (mirrored.state?.truncatedCells?.count ?? 0);
      sheets.push(tab);
    }
    const { lastError, syncedAt } = await readSchedule(context.tx);
    const failure = settingsProblem ?? lastError;
    // Google's error text may name a tab outside the token's scope.
    const reportedFailure = failure && request.caller.sheetIds
      ? "The mirror is failing. Ask the operator to run kardex sync."
      : failure;
    const warnings = request.store.readOnly
      ? ["This server is read-only, so another must run the mirror."]
      : [];
    return createResult<SyncStatus>({
      mode: "sync",
      spreadsheet_id: id,
      outbox,
      conflicts,
      last_error: reportedFailure ?? describeFirstProblem(sheets),
      ...(reportedFailure && { is_failing: true }),
      last_synced_at: syncedAt === null ? null : new Date(syncedAt).toISOString(),
      sheets,
    }, warnings);
  });
}

/** Builds a predicate for the conflicts of the sheets in the caller's scope. */
export function buildVisibleConflictsPredicate({ caller }: RequestContext): Sql {
  return caller.sheetIds ? buildInList(sql`sheet_id`, "integer", [...caller.sheetIds]) : TRUE;
}

function getTabProblems(
  { state }: MirroredSheet,
  spreadsheetId: string | null,
): Pick<TabStatus, "paused" | "cut"> {
  if (!state) return {};
  const bindingProblem = spreadsheetId !== null && state.spreadsheetId !== spreadsheetId &&
    `It is bound to spreadsheet ${state.spreadsheetId}, and nothing is sent to another. ` +
      "Set that URL again, or run kardex sync --rebind to move it.";
  const paused = bindingProblem || state.problem;
  const cut = state.truncatedCells &&
    `Google's limit is ${MAX_CELL_LENGTH} characters in a cell, so the tab shows only the start of ` +
      `${formatCount(state.truncatedCells.count, "cell")} (first: ${state.truncatedCells.example}).`;
  return { ...(paused && { paused }), ...(cut && { cut }) };
}

function describeFirstProblem(sheets: TabStatus[]): string | null {
  const paused = sheets.find((tab) => tab.paused);
  if (paused) return `Sheet ${formatValue(paused.sheet)} is paused: ${paused.paused}`;
  const cut = sheets.find((tab) => tab.cut);
  return cut ? `Sheet ${formatValue(cut.sheet)}: ${cut.cut}` : null;
}

async function findSettingsProblem(variables: Variables): Promise<string | undefined> {
  try {
    await SheetsClient.open(variables);
    return undefined;
  } catch (error) {
    if (error instanceof GoogleError) return error.message;
    throw error;
  }
}
