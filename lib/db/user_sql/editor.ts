/** A range of offsets in the source text. */
export interface Span {
  start: number;
  end: number;
}

/** Collects edits to a text by offset. An edit of a nested span must precede the edits of the spans around it. */
export class TextEditor {
  readonly #prefixes = new Map<number, string>();
  readonly #suffixes = new Map<number, string>();
  readonly #replacements = new Map<number, { end: number; text: string }>();

  constructor(readonly source: string) {}

  /** Replaces `span`, and discards the edits inside it. */
  replace({ start, end }: Span, text: string): void {
    this.#replacements.set(start, { end, text });
  }

  wrap({ start, end }: Span, prefix: string, suffix: string): void {
    this.#prefixes.set(start, prefix + (this.#prefixes.get(start) ?? ""));
    this.#suffixes.set(end, (this.#suffixes.get(end) ?? "") + suffix);
  }

  /** Whether an edit starts inside `span`. */
  isEdited({ start, end }: Span): boolean {
    for (let offset = start; offset < end; offset++) {
      if (this.#prefixes.has(offset) || this.#replacements.has(offset)) return true;
    }
    return false;
  }

  /** Returns the edited text of `span`. */
  render({ start, end }: Span): string {
    const offsets = new Set([
      ...this.#prefixes.keys(),
      ...this.#suffixes.keys(),
      ...this.#replacements.keys(),
      end,
    ]);
    let [text, position] = ["", start];
    for (const offset of [...offsets].sort((a, b) => a - b)) {
      if (offset < position) continue;
      const replacement = this.#replacements.get(offset);
      text += this.source.slice(position, offset) + (this.#suffixes.get(offset) ?? "");
      const insertion = (this.#prefixes.get(offset) ?? "") + (replacement?.text ?? "");
      // The space separates an inserted word from a keyword, as in `WHERE'a'`.
      if (insertion) text += ` ${insertion}`;
      position = replacement?.end ?? offset;
    }
    return text;
  }
}
