/** Reverts or reapplies the creation, settings and drop of a sheet. */
import { isDeepStrictEqual } from "node:util";
import { KardexError } from "../../../errors.ts";
import type { Formula, SheetSettings } from "../../catalog/sheet.ts";
import type { ChangeOf } from "../../changelog/changes.ts";
import { readOperations } from "../../changelog/operations.ts";
import { listChangedOps } from "../../changelog/reader.ts";
import { changeSettings } from "../../mutations/schema.ts";
import { type ConflictDetails, runSchemaMutation, UndoConflict } from "./conflict.ts";
import type { SheetHistory } from "./sheet_history.ts";
import { assertTargetsExist } from "./skip_checks.ts";
import type { UndoRun } from "./undo_run.ts";
import { UNDO_ACTION } from "./undo_state.ts";

export async function reverseSettingsChange(
  run: UndoRun,
  history: SheetHistory,
  change: ChangeOf<"sheet">,
): Promise<void> {
  const { operation, state, reversal } = run;
  const { sheet } = history;
  const [from, to]: SheetSettings[] = reversal.isRevert
    ? [change.after, change.before!]
    : [change.before!, change.after];
  if (from.dropped !== to.dropped && sheet.dropped === from.dropped) {
    return await (to.dropped ? dropSheet(run, history, change) : restoreSheet(run, history));
  }
  assertSheetLive(history);
  const laterChanges = history.settingsChanges.filter((other) => state.isLaterWork(other, 0, change));
  assertExpressionsInScope(run, from, to);

  // Each formula becomes a property named by its id, so that changes to different formulas do not conflict.
  const formulaIds = new Set([sheet, from, to].flatMap(({ formulas = [] }) => formulas.map(({ id }) => id)));
  const split = ({ formulas = [], ...others }: SheetSettings): Record<string, unknown> => ({
    ...others,
    ...Object.fromEntries(
      formulaIds.values().map((id) => [id, formulas.find((formula) => formula.id === id)]),
    ),
  });
  const reversed = reverseProperties(
    split(sheet),
    split(from),
    split(to),
    laterChanges.map(({ op, before, after }) => ({
      op,
      before: before && split(before),
      after: split(after),
    })),
    `sheet ${sheet.slug}`,
  );
  const merged = { ...split(sheet), ...reversed };
  const formulas = [...formulaIds].sort((a, b) => a - b).flatMap((id) =>
    merged[id] as Formula | undefined ?? []
  );
  const others = Object.fromEntries(Object.entries(reversed).filter(([property]) => property in sheet));
  await runSchemaMutation(() => changeSettings(operation, sheet, { ...others, formulas }));
  run.report.getCounts(reversal.requestedOp, sheet.id);
}

/** A token must not remove, by an undo, a formula or check that it could not remove directly. */
function assertExpressionsInScope(
  { operation: { catalog, request } }: UndoRun,
  ...sides: SheetSettings[]
): void {
  const [before, after] = sides.map(({ formulas = [], checks = [] }) =>
    [...formulas, ...checks].filter(({ expression }) =>
      !catalog.isInScope(expression, request.caller.sheetIds)
    )
  );
  if (isDeepStrictEqual(before, after)) return;
  throw new KardexError("refused", "That operation changed a definition outside this token's scope.", {
    reason: "scope_limited",
  });
}

/** Drops the sheet with its rows in it, unless an operation after `change` has applied work on it. */
export async function dropSheet(
  run: UndoRun,
  history: SheetHistory,
  change: ChangeOf<"sheet">,
): Promise<void> {
  const { operation, state, reversal } = run;
  const { sheet } = history;
  const { revision, rowCount } = await operation.getCounters(sheet.id);
  const throughOp = Math.min(revision, operation.number - 1);
  const laterOps = (await listChangedOps(operation, { sheetId: sheet.id, afterOp: change.op, throughOp }))
    .filter((op) => state.getRevertedSubset(op).complement().includesSheet(sheet.id));
  const records = await readOperations(operation.tx, laterOps);
  const laterOp = laterOps.findLast((op) => records.get(op)!.action !== UNDO_ACTION);
  if (laterOp) throw new UndoConflict("sheet_changed", `written to sheet ${sheet.slug}`, { laterOp });

  await runSchemaMutation(() => changeSettings(operation, sheet, { dropped: true }));
  run.report.getCounts(reversal.requestedOp, sheet.id).added += rowCount;
}

export async function restoreSheet(run: UndoRun, history: SheetHistory): Promise<void> {
  const { operation, reversal } = run;
  for (const column of history.sheet.columns) await assertTargetsExist(run, history, column);
  const sheet = await runSchemaMutation(() => changeSettings(operation, history.sheet, { dropped: false }));
  for (const column of sheet.columns) run.references.mark(history, column, "all");
  run.report.getCounts(reversal.requestedOp, sheet.id).deleted +=
    (await operation.getCounters(sheet.id)).rowCount;
}

export function assertSheetLive({ sheet }: SheetHistory): void {
  if (sheet.dropped) throw new UndoConflict("sheet_dropped", `sheet ${sheet.slug} has since been dropped`);
}

/**
 * Returns the properties of `to` that differ from those of `from`. Throws if one of `laterChanges` set any of them,
 * or if `current` no longer has the value in `from`. `subject` names the definition in that conflict.
 */
export function reverseProperties<Definition extends object>(
  current: Definition,
  from: Definition,
  to: Definition,
  laterChanges: readonly { op: number; before: object | null; after: object | null }[],
  subject: string,
  details: ConflictDetails = {},
): Partial<Definition> {
  const properties = getChangedProperties(from, to);
  const later = laterChanges.findLast(({ before, after }) =>
    before && after &&
    getChangedProperties<object>(before, after).some((property) => properties.includes(property))
  );
  if (later) {
    throw new UndoConflict("definition_changed", `changed ${subject}`, { ...details, laterOp: later.op });
  }
  if (properties.some((property) => !isDeepStrictEqual(current[property], from[property]))) {
    throw new UndoConflict("definition_changed", `${subject} has since been changed again`, details);
  }
  return Object.fromEntries(properties.map((property) => [property, to[property]])) as Partial<Definition>;
}

function getChangedProperties<Definition extends object>(a: Definition, b: Definition): (keyof Definition)[] {
  return (Object.keys(b) as (keyof Definition)[]).filter((property) =>
    !isDeepStrictEqual(a[property], b[property])
  );
}
