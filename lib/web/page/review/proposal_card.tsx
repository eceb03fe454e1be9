import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { PreviewEntry } from "../../../store/plans/preview.ts";
import type { SerializedProposal } from "../../../store/queries/proposals.ts";
import type { CellValue } from "../../../values/mod.ts";
import { fetchPages } from "../api.ts";
import {
  type Column,
  findColumnTitle,
  formatCell,
  formatCount,
  formatLocalTime,
  formatRelativeTime,
} from "../format.ts";
import { TextField } from "../forms.tsx";
import { ValueOrEmpty } from "../grid/value.tsx";
import { useAction, useLoad } from "../hooks.ts";
import { fetchSchema } from "../sheet/reads.ts";
import { showErrorToast, showToast } from "../toasts.tsx";
import { showWriteToast } from "../undo/history.ts";
import { useUnsavedInput } from "../unsaved.ts";
import { Button, ErrorMessage } from "../widgets.tsx";
import { callWriteTool } from "../writes.ts";

const INITIAL_ENTRY_COUNT = 20;
const ENTRIES_PER_PAGE = 200;
const ACTION_LABELS: Record<PreviewEntry["action"], string> = {
  add: "Add",
  update: "Change",
  delete: "Delete",
  schema: "Redefine",
};

export function ProposalCard(
  { proposal, canApprove }: { proposal: SerializedProposal; canApprove: boolean },
): VNode {
  const { id, status, reason, summary, proposed_by, proposed_at, decided_by, comment, op } = proposal;
  const [limit, setLimit] = useState(INITIAL_ENTRY_COUNT);
  const { data: pages, error } = useLoad(
    (signal) => fetchPages<SerializedProposal[]>("kardex_proposals", { id, limit }, signal),
    [],
    limit,
  );
  const entries = pages?.flatMap(({ data }) => data[0].preview ?? []) ?? [];
  const remainingCount = (pages?.[0].total ?? 0) - entries.length;

  const [draft, setDraft] = useState("");
  const [isDecided, setDecided] = useState(false);
  const action = useAction();
  useUnsavedInput(draft !== "" && !isDecided);

  async function decide(decision: "approve" | "reject"): Promise<void> {
    const reply = await callWriteTool<SerializedProposal>("decide_proposal", {
      id,
      decision,
      comment: draft || undefined,
    });
    setDecided(true);
    if (decision === "approve") showWriteToast(`Approved proposal ${id}.`, reply);
    else showToast({ text: `Rejected proposal ${id}.` });
  }
  // The error is a toast, since a proposal that turns out to be stale leaves this list.
  const submit = (decision: "approve" | "reject") => () =>
    action.run(() => decide(decision).catch(showErrorToast));
  const isDisabled = action.isRunning || isDecided;

  return (
    <article class="card proposal" aria-label={`Proposal ${id}`}>
      <header>
        <h2>
          <bdi>{reason ?? "No reason given"}</bdi>
        </h2>
        <time dateTime={proposed_at} title={formatLocalTime(proposed_at)}>
          {formatRelativeTime(proposed_at)} · #{id}
        </time>
      </header>
      <p class="hint">
        <bdi class="actor">{proposed_by}</bdi> proposes: {summary}
      </p>
      {Array.from(Map.groupBy(entries, ({ sheet }) => sheet), ([sheet, sheetEntries]) => (
        <DiffTable key={sheet} sheet={sheet} entries={sheetEntries} />
      ))}
      <ErrorMessage error={error} />
      {remainingCount > 0 && (
        <div class="controls">
          <Button onClick={() => setLimit(limit + ENTRIES_PER_PAGE)}>
            {formatCount(remainingCount, "more change")}
          </Button>
        </div>
      )}
      {status === "pending" && canApprove && (
        <div class="field-row">
          <TextField label="Comment" hint="the agent can read it" value={draft} onChange={setDraft} />
          <Button disabled={isDisabled} onClick={submit("reject")}>Reject</Button>
          <Button kind="primary" disabled={isDisabled || !pages} onClick={submit("approve")}>Approve</Button>
        </div>
      )}
      {status !== "pending" && (
        <p>
          <small class={status === "approved" ? "badge good" : "badge warn"}>{status}</small>{" "}
          {[decided_by && `by ${decided_by}`, op && `as operation ${op}`, comment && `“${comment}”`].filter(
            Boolean,
          ).join(", ")}
        </p>
      )}
    </article>
  );
}

/** One table row for each of `entries`, and one column for each cell or property that any of them changes. */
function DiffTable({ sheet, entries }: { sheet: string; entries: PreviewEntry[] }): VNode {
  const names = [...new Set(entries.flatMap(({ before, after }) => Object.keys({ ...before, ...after })))];
  // The request fails for a sheet that the proposal creates, which is then shown by its stored names.
  const { data: schema } = useLoad((signal) => fetchSchema(sheet, undefined, signal), [sheet]);
  const columns = new Map(schema?.columns.map((column) => [column.name, column]));
  return (
    <div class="table diff">
      <table>
        <thead>
          <tr>
            <th scope="col">{schema?.name ?? sheet}</th>
            {names.map((name) => <th key={name} scope="col">{findColumnTitle(schema?.columns, name)}</th>)}
          </tr>
        </thead>
        <tbody>
          {entries.map(({ action, row_id, key, before, after }, index) => (
            <tr key={index}>
              <th scope="row">
                <span class="hint">{ACTION_LABELS[action]}</span>{" "}
                {formatCell(key) || (row_id !== null && `row ${row_id}`)}
              </th>
              {names.map((name) => (
                <td key={name}>
                  {before && Object.hasOwn(before, name) && (
                    <del>
                      <DiffValue value={before[name]} column={columns.get(name)} />
                    </del>
                  )}
                  {before && after && Object.hasOwn(after, name) && (
                    <span class="arrow" aria-label="becomes">→</span>
                  )}
                  {after && Object.hasOwn(after, name) && (
                    <ins>
                      <DiffValue value={after[name]} column={columns.get(name)} />
                    </ins>
                  )}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Renders `value` in full. A number gets the format of `column`, unless its `scale` would hide digits. */
function DiffValue({ value, column }: { value: CellValue; column?: Column }): VNode {
  const isFormatExact = typeof value === "number" && column?.scale !== undefined &&
    Number(value.toFixed(column.scale)) === value;
  return <ValueOrEmpty value={value} column={column} isComplete={!isFormatExact} />;
}
