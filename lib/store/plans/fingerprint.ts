/** A compact digest of an operation's changes, by which a plan is compared with a later run of the same call. */
import type { Hash } from "node:crypto";
import { computeSha256, createSha256 } from "../../hash.ts";
import { formatCount } from "../../errors.ts";

/** The most rows that a fingerprint identifies, so that a conflict can name them. It bounds the size of a plan. */
const MAX_IDENTIFIED_ROWS = 200;
const ROW_HASH_LENGTH = 11;
/** A call of the hasher costs more than hashing one row. */
const MAX_PENDING_CHARACTERS = 50_000;
const MAX_LISTED_DIFFERENCES = 5;

export type ChangeAction = "add" | "update" | "delete" | "schema";

/** The changes of one kind to one sheet. */
export interface ChangeGroup {
  sheet: string;
  action: ChangeAction;
  count: number;
  hash: string;
  /** By row id, a short hash of the row's change. Absent if the changes are too many, or are not of stored rows. */
  rows?: Record<number, string>;
}

export type Fingerprint = ChangeGroup[];

export class FingerprintBuilder {
  readonly #groups = new Map<string, Omit<ChangeGroup, "hash"> & { hasher: Hash; pendingText: string }>();
  #identifiedRowCount = 0;

  /** Adds `count` changes whose content is `data`. `rowId` identifies the stored row of a single change. */
  add(sheet: string, action: ChangeAction, data: string | Int32Array, count: number, rowId?: number): void {
    const group = this.#groups.getOrInsertComputed(
      `${action} ${sheet}`,
      () => ({ sheet, action, count: 0, hasher: createSha256(), pendingText: "", rows: {} }),
    );
    group.count += count;
    if (typeof data === "string") group.pendingText += data;
    if (typeof data !== "string" || group.pendingText.length > MAX_PENDING_CHARACTERS) {
      group.hasher.update(group.pendingText);
      group.pendingText = "";
    }
    if (typeof data !== "string") {
      group.hasher.update(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
    }
    if (rowId === undefined || !group.rows) return;
    if (++this.#identifiedRowCount > MAX_IDENTIFIED_ROWS) group.rows = undefined;
    else {
      group.rows[rowId] = computeSha256(`${group.rows[rowId]}${data}`).slice(0, ROW_HASH_LENGTH);
    }
  }

  build(): Fingerprint {
    return Array.from(this.#groups.values(), ({ hasher, pendingText, ...group }) => ({
      ...group,
      hash: hasher.update(pendingText).digest("base64"),
    }));
  }
}

export interface Difference {
  description: string;
  rowId?: number;
}

/** Lists how `actual` differs from `previewed`. The list is empty if they are equal. */
export function compareFingerprints(previewed: Fingerprint, actual: Fingerprint): Difference[] {
  const pairs = new Map<string, { before?: ChangeGroup; now?: ChangeGroup }>();
  for (const before of previewed) pairs.set(`${before.action} ${before.sheet}`, { before });
  for (const now of actual) pairs.getOrInsert(`${now.action} ${now.sheet}`, {}).now = now;
  return [...pairs.values()].flatMap(({ before, now }) =>
    before?.hash === now?.hash ? [] : compareGroups(before, now)
  );
}

export function formatDifferences(differences: readonly Difference[]): string {
  const listed = differences.slice(0, MAX_LISTED_DIFFERENCES).map(({ description }) => description);
  const remainder = differences.length - listed.length;
  return listed.join("; ") + (remainder > 0 ? `; and ${remainder} more` : "");
}

/** Summarizes `fingerprint` in a few words for each sheet, without any cell values. */
export function formatSummary(fingerprint: Fingerprint): string {
  const sheets = Array.from(Map.groupBy(fingerprint, ({ sheet }) => sheet), ([sheet, groups]) => {
    const parts = groups.map(({ action, count }) =>
      action === "schema" ? formatCount(count, "schema change") : `${action} ${formatCount(count, "row")}`
    );
    return `${sheet}: ${parts.join(", ")}`;
  });
  return sheets.join("; ") || "no changes";
}

function compareGroups(before: ChangeGroup | undefined, now: ChangeGroup | undefined): Difference[] {
  const { sheet, action } = (before ?? now) as ChangeGroup;
  if (action === "schema") {
    return [{ description: `${sheet} is not as it was when the schema change was previewed` }];
  }
  const [oldRows, newRows] = [before, now].map((group) => group ? group.rows : {});
  const rowIds = oldRows && newRows
    ? Object.keys({ ...oldRows, ...newRows }).map(Number).filter((id) => oldRows[id] !== newRows[id])
    : [];
  if (rowIds.length > 0) {
    return rowIds.map((rowId) => {
      const row = `row _id ${rowId} of ${sheet}`;
      const description = !oldRows?.[rowId]
        ? `it would also ${action} ${row}`
        : newRows?.[rowId]
        ? `the values in ${row} differ`
        : `it would no longer ${action} ${row}`;
      return { description, rowId };
    });
  }
  const [oldCount, newCount] = [before?.count ?? 0, now?.count ?? 0];
  const comparison = oldCount === newCount ? "but other rows or values" : `not ${oldCount}`;
  return [{ description: `it would ${action} ${formatCount(newCount, "row")} in ${sheet}, ${comparison}` }];
}
