/** The properties of a log entry that identify its parts. */
export interface PartOwner {
  sheetId: number;
  seq: number;
}

/**
 * A subset of the parts of one operation's changes. A part is the smallest unit that undo reverses or skips: one
 * cell of an update, one row of an append, or the whole of any other entry. It is identified by its entry and a
 * `partId`, which is the column id, the row id or 0 respectively.
 */
export class ChangeSubset {
  static readonly EMPTY: ChangeSubset = new ChangeSubset(false, new Set());
  static readonly ALL: ChangeSubset = new ChangeSubset(true, new Set());

  /** If `isComplement`, the subset is every part except `partKeys`. */
  constructor(readonly isComplement: boolean, readonly partKeys: ReadonlySet<string>) {}

  get isEmpty(): boolean {
    return !this.isComplement && this.partKeys.size === 0;
  }

  has(change: PartOwner, partId: number): boolean {
    return this.isComplement !== (this.partKeys.size > 0 && this.partKeys.has(toPartKey(change, partId)));
  }

  /** Whether the subset has a part in the sheet, given that the operation changed that sheet. */
  includesSheet(sheetId: number): boolean {
    return this.isComplement || this.partKeys.values().some((key) => key.startsWith(`${sheetId}:`));
  }

  complement(): ChangeSubset {
    return new ChangeSubset(!this.isComplement, this.partKeys);
  }

  intersection(other: ChangeSubset): ChangeSubset {
    const [own, others] = [this.partKeys, other.partKeys];
    if (!this.isComplement) {
      return new ChangeSubset(false, other.isComplement ? own.difference(others) : own.intersection(others));
    }
    return other.isComplement ? new ChangeSubset(true, own.union(others)) : other.intersection(this);
  }

  difference(other: ChangeSubset): ChangeSubset {
    return this.intersection(other.complement());
  }

  union(other: ChangeSubset): ChangeSubset {
    return this.complement().difference(other).complement();
  }
}

/** Returns the key under which a part is stored in `_reversals`. */
export function toPartKey({ sheetId, seq }: PartOwner, partId: number): string {
  return `${sheetId}:${seq}:${partId}`;
}
