import type { PreviewEntry } from "../../store/plans/preview.ts";
import { listProposals, type SerializedProposal } from "../../store/queries/proposals.ts";
import { getPageCounts, MAX_PAGE_ROWS } from "../../store/result.ts";
import { decideProposal } from "../../tools/proposal_tools.ts";
import { type Command, createUsageError } from "../command.ts";
import { escapeControlCharacters, printJson, printTable } from "../output.ts";
import { type Runtime, startRuntime } from "../runtime.ts";

export const command: Command = {
  usage: "proposals list | show ID | approve ID | reject ID [--comment TEXT] [--json]",
  help: `Reviews and decides the writes that wait for a person. show prints every changed cell.
approve writes exactly those changes. If their rows have changed since, it writes nothing and marks the proposal stale.

  --comment TEXT  A note on the decision, which the proposer can read
  --json          Print the envelope`,
  options: { comment: { type: "string" }, json: { type: "boolean" } },
  positionals: [0, 2],
  async run(invocation) {
    const { positionals: [action = "list", idText], flags: { comment, json } } = invocation;
    const id = /^\d{1,15}$/.test(idText ?? "") ? Number(idText) : undefined;
    const isDecision = action === "approve" || action === "reject";
    if (action === "list" ? idText !== undefined : id === undefined || (!isDecision && action !== "show")) {
      throw createUsageError(
        "Use proposals list, or proposals show, approve or reject with a proposal's number.",
      );
    }
    await using runtime = await startRuntime(invocation, { sql: action === "approve" });
    if (isDecision) {
      const result = await decideProposal(runtime, {
        id: id!,
        decision: action,
        comment: comment as string | undefined,
      });
      if (json) printJson(result);
      else printHeading(result.data);
      return 0;
    }
    const result = await listProposals(runtime, { id, limit: MAX_PAGE_ROWS });
    const proposals = id === undefined
      ? result.data
      : [await readWholeProposal(runtime, result.data[0], result.total)];
    if (json) {
      printJson(
        id === undefined
          ? result
          : { ...result, data: proposals, ...getPageCounts(0, result.total, result.total) },
      );
    } else if (id === undefined) printList(proposals);
    else printDiff(proposals[0]);
    return 0;
  },
};

/** Reads the remaining pages of the preview of `proposal`, which has `entryCount` entries. */
async function readWholeProposal(
  runtime: Runtime,
  proposal: SerializedProposal,
  entryCount: number,
): Promise<SerializedProposal> {
  const preview = proposal.preview ?? [];
  while (preview.length < entryCount) {
    const page = await listProposals(runtime, {
      id: proposal.id,
      limit: MAX_PAGE_ROWS,
      offset: preview.length,
    });
    if (page.returned === 0) break;
    preview.push(...page.data[0].preview ?? []);
  }
  return { ...proposal, preview };
}

function printList(proposals: SerializedProposal[]): void {
  if (proposals.length === 0) return console.log("There are no proposals.");
  printTable(
    ["id", "status", "proposed by", "reason", "changes"],
    proposals.map((
      { id, status, proposed_by, reason, summary },
    ) => [id, status, proposed_by, reason, summary]),
  );
}

function printHeading(
  { id, status, action, op, proposed_by, proposed_at, ...proposal }: SerializedProposal,
): void {
  printLine(`Proposal ${id} is ${status}${op === null ? "" : ` (operation ${op})`}.`);
  printLine(`Proposed by ${proposed_by} at ${proposed_at}, with ${action}.`);
  if (proposal.reason) printLine(`Reason: ${proposal.reason}`);
  if (proposal.decided_by) printLine(`Decided by ${proposal.decided_by} at ${proposal.decided_at}.`);
  if (proposal.comment) printLine(`Comment: ${proposal.comment}`);
  printLine(`Changes: ${proposal.summary}`);
}

function printDiff(proposal: SerializedProposal): void {
  printHeading(proposal);
  for (const entry of proposal.preview ?? []) {
    const { before, after } = entry;
    printLine("");
    printLine(`${before && after ? "~" : after ? "+" : "-"} ${entry.sheet}: ${describeSubject(entry)}`);
    for (const name of Object.keys({ ...before, ...after })) {
      const values = [before, after].flatMap((cells) => cells ? [JSON.stringify(cells[name] ?? null)] : []);
      printLine(`    ${name}: ${[...new Set(values)].join(" -> ")}`);
    }
  }
}

function describeSubject({ action, row_id, key }: PreviewEntry): string {
  if (action === "schema") return "schema";
  return `${row_id === null ? "new row" : `row _id ${row_id}`}${
    key === null ? "" : ` (${JSON.stringify(key)})`
  }`;
}

/** A proposer writes the text, so it must not be able to move the cursor or forge a line. */
function printLine(text: string): void {
  console.log("%s", escapeControlCharacters(text));
}
