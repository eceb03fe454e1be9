/** The inbox of proposals: writes that wait for a person's decision. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SerializedProposal } from "../../../store/queries/proposals.ts";
import { callTool, fetchPages } from "../api.ts";
import { useLoad } from "../hooks.ts";
import { StableList } from "../stable_list.tsx";
import { Select } from "../forms.tsx";
import { Button, EmptyState, LoadingState } from "../widgets.tsx";
import { ProposalCard } from "./proposal_card.tsx";

const PAGE_SIZE = 10;
const STATUSES = [
  ["pending", "Waiting"],
  ["approved", "Approved"],
  ["rejected", "Rejected"],
  ["stale", "Stale"],
] as const;

export async function fetchPendingCount(signal: AbortSignal): Promise<number> {
  return (await callTool("kardex_proposals", { status: "pending", limit: 1 }, signal)).total!;
}

/** `revision` changes periodically, since a new proposal has no change log entry. */
export function ReviewView({ canApprove, revision }: { canApprove: boolean; revision: string }): VNode {
  const [status, setStatus] = useState<string>("pending");
  const [limit, setLimit] = useState(PAGE_SIZE);
  const { data: pages, error } = useLoad(
    (signal) => fetchPages<SerializedProposal[]>("kardex_proposals", { status, limit }, signal),
    [status],
    `${revision} ${limit}`,
  );
  const proposals = pages?.flatMap(({ data }) => data);
  return (
    <>
      <header class="page-head">
        <h1>Review</h1>
        <p>
          Writes that wait for a person.{!canApprove &&
            " Deciding needs a token that was created with --approve."}
        </p>
      </header>
      <div class="toolbar wrapping">
        <Select<string> label="Status" value={status} options={STATUSES} onChange={setStatus} />
      </div>
      {!proposals ? <LoadingState error={error} /> : (
        <StableList
          class="scrolling narrow ruled"
          items={proposals}
          getKey={({ id }) => id}
          renderItem={(proposal) => <ProposalCard proposal={proposal} canApprove={canApprove} />}
        >
          {proposals.length === 0 && (
            <EmptyState title={status === "pending" ? "Nothing to review" : `No ${status} proposals`}>
              <p>When an agent proposes a write, it appears here with every cell that it would change.</p>
            </EmptyState>
          )}
          {proposals.length < pages![0].total! && (
            <Button onClick={() => setLimit(limit + PAGE_SIZE)}>Show more</Button>
          )}
        </StableList>
      )}
    </>
  );
}
