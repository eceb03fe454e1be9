/** The preview of a match, with the doubtful rows to settle. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { MatchRowsResult } from "../../../store/commands/match_rows.ts";
import type { ReviewEntry } from "../../../store/commands/match/report.ts";
import type { CellValue } from "../../../values/mod.ts";
import { callTool, fetchPages } from "../api.ts";
import { formatCell, formatCount, formatInteger, formatPercent } from "../format.ts";
import { useAction, useLoad } from "../hooks.ts";
import type { Arguments } from "../reply.ts";
import { showWriteToast } from "../undo/history.ts";
import { useUnsavedInput } from "../unsaved.ts";
import { Button, ErrorMessage, LoadingState, Warnings } from "../widgets.tsx";
import { applyPlan, type Planned } from "../writes.ts";

const REVIEW_PAGE_SIZE = 50;

export function MatchResult({ args, onClose }: { args: Arguments; onClose(): void }): VNode {
  // The review is loaded without the decisions, so that a click never removes or moves an entry.
  const [limit, setLimit] = useState(REVIEW_PAGE_SIZE);
  const { data: pages, error } = useLoad(
    (signal) => fetchPages<MatchRowsResult>("kardex_match_rows", { ...args, limit }, signal),
    [],
    limit,
  );
  /** By the first row of a review entry: the `_id` of its match, or null for none. */
  const [choices, setChoices] = useState<ReadonlyMap<number, number | null>>(new Map());
  const decisions = Array.from(choices, ([id, against_id]) => ({
    id,
    against_id,
    same_value: args.cardinality !== "one_to_one",
  }));
  const decided = useLoad(
    decisions.length > 0
      ? (signal) => callTool<MatchRowsResult>("kardex_match_rows", { ...args, decisions, limit: 1 }, signal)
      : undefined,
    [decisions],
  );
  const action = useAction();
  useUnsavedInput(choices.size > 0);
  if (!pages) return <LoadingState error={error} />;

  const preview = (decisions.length > 0 ? decided.data : pages[0])?.data;
  const entries = pages.flatMap(({ data }) => data.review);
  const figures = [
    ["Matched", preview?.matched],
    ["Doubtful", preview?.ambiguous],
    ["No match", preview?.unmatched],
    ["Rows to change", preview?.changed],
  ] as const;

  async function applyMatches(): Promise<void> {
    showWriteToast(`Filled ${formatCount(preview!.changed, "row")}.`, await applyPlan(preview as Planned));
    onClose();
  }

  return (
    <>
      <dl class="figures">
        {figures.map(([name, count]) => (
          <div key={name} class="card" role="group" aria-label={name}>
            <dt>{name}</dt>
            <dd>{count === undefined ? "…" : formatInteger(count)}</dd>
          </div>
        ))}
      </dl>
      <Warnings texts={pages[0].warnings} />
      <div class="field-row">
        <Button
          kind="primary"
          disabled={!preview?.changed || action.isRunning}
          onClick={() => action.run(applyMatches)}
        >
          Apply
        </Button>
        <p class="hint">
          {args.set
            ? "Doubtful rows that you do not settle stay as they are."
            : "Choose a column to fill, to write the matches."}
        </p>
      </div>
      {entries.length > 0 && <h2>Doubtful rows</h2>}
      {entries.map((entry) => (
        <DoubtfulEntry
          key={entry.ids[0]}
          entry={entry}
          choice={choices.get(entry.ids[0])}
          onChoose={(choice) => setChoices(new Map(choices).set(entry.ids[0], choice))}
        />
      ))}
      {entries.length < pages[0].total! && (
        <Button onClick={() => setLimit(limit + REVIEW_PAGE_SIZE)}>Show more</Button>
      )}
      {pages[0].data.sample.length > 0 && <h2>The least certain matches</h2>}
      <ul class="stack">
        {pages[0].data.sample.map(({ id, values, against_values, score }) => (
          <li key={id}>
            <bdi>{formatValues(values)}</bdi> <span class="hint">→</span>{" "}
            <bdi>{formatValues(against_values)}</bdi> <small>{formatPercent(score, 1)}</small>
          </li>
        ))}
      </ul>
      <div class="sticky-bottom">
        <ErrorMessage error={decided.error ?? action.error} />
      </div>
    </>
  );
}

function DoubtfulEntry(
  { entry, choice, onChoose }: {
    entry: ReviewEntry;
    choice?: number | null;
    onChoose(choice: number | null): void;
  },
): VNode {
  const title = formatValues(entry.values);
  return (
    <article class="card doubtful" aria-label={title}>
      <h3>
        <bdi>{title}</bdi> <small>{formatCount(entry.row_count, "row")}</small>
      </h3>
      {entry.candidates.map(({ against_id, values, score, evidence }) => (
        <button
          key={against_id}
          type="button"
          aria-pressed={choice === against_id}
          onClick={() => onChoose(against_id)}
        >
          <bdi>{formatValues(values)}</bdi>{" "}
          <small>row {against_id} · {formatPercent(score, 1)} · {Object.values(evidence).join(", ")}</small>
        </button>
      ))}
      <button type="button" aria-pressed={choice === null} onClick={() => onChoose(null)}>No match</button>
    </article>
  );
}

function formatValues(values: Record<string, CellValue>): string {
  return Object.values(values).map((value) => formatCell(value)).filter(Boolean).join(" · ");
}
