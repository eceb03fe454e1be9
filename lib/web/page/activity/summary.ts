import type { OperationSummary } from "../../../store/changelog/history_entries.ts";
import { formatCount, formatInteger, formatList } from "../format.ts";

/** For the actions whose row counts alone would not say what happened. */
const ACTION_PHRASES: Record<string, string | undefined> = {
  add_column: "added a column",
  annotate: "changed the sheet's settings",
  create_sheet: "created the sheet",
  drop: "dropped a sheet or a column",
  import: "imported a file",
  match_rows: "matched rows",
  merge_rows: "merged rows",
  purge: "purged rows",
  resolve_conflict: "resolved a conflict",
  save_view: "saved a view",
  update_column: "changed a column",
};
const MAX_LISTED_OPS = 5;

/** Describes the whole effect of an operation, on every sheet, as a phrase that follows its actor's name. */
export function describeOperation({ action, undoes = [], sheets }: OperationSummary): string {
  const sum = (kind: "added" | "updated" | "deleted" | "schema_changes"): number =>
    sheets.reduce((total, counts) => total + counts[kind], 0);
  const phrase = undoes.length > 0 ? describeUndo(undoes) : ACTION_PHRASES[action];
  const effects = (["added", "updated", "deleted"] as const).filter((kind) => sum(kind) > 0)
    .map((kind) => `${kind} ${formatCount(sum(kind), "row")}`);
  if (!phrase && sum("schema_changes") > 0) {
    effects.push(`made ${formatCount(sum("schema_changes"), "schema change")}`);
  }
  return [phrase, formatList(effects)].filter(Boolean).join(": ") || "changed nothing";
}

function describeUndo(ops: number[]): string {
  if (ops.length > MAX_LISTED_OPS) return `undid ${formatInteger(ops.length)} operations`;
  return `undid ${ops.length === 1 ? "operation" : "operations"} ${formatList(ops.map(String))}`;
}
