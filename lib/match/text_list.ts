import { EMPTY_ARRAY, ensureLength } from "./typed_arrays.ts";

/** A page of this many characters is added to an index in about 20 milliseconds. */
const CHARACTERS_PER_PAGE = 500_000;
/** Counted for each text in addition to its length. */
const CHARACTERS_PER_TEXT = 4;

/** Consecutive texts, concatenated. */
export interface TextPage {
  /** The id of the first text. */
  firstId: number;
  text: string;
  /** The index in `text` at which each one ends. */
  ends: Int32Array;
}

function createPage(firstId: number, texts: string[]): TextPage {
  const ends = new Int32Array(texts.length);
  for (let index = 0, end = 0; index < texts.length; index++) ends[index] = end += texts[index].length;
  return { firstId, text: texts.join(""), ends };
}

/**
 * An append-only list of texts with consecutive ids. They are concatenated into pages, because a million separate
 * strings cause long pauses for garbage collection, and are slow to send to a Worker.
 */
export class TextList {
  readonly #pages: TextPage[] = [];
  /** For each id that is in a page, the page's index. */
  #pageIndexes = EMPTY_ARRAY;
  #pagedCount = 0;
  /** The texts after the last page. */
  #tail: string[] = [];
  #tailCharacterCount = 0;

  get length(): number {
    return this.#pagedCount + this.#tail.length;
  }

  append(text: string): void {
    this.#tail.push(text);
    if ((this.#tailCharacterCount += text.length + CHARACTERS_PER_TEXT) >= CHARACTERS_PER_PAGE) {
      this.endPage();
    }
  }

  /** Copies the texts after the last page into a new one. */
  endPage(): void {
    const [firstId, endId] = [this.#pagedCount, this.length];
    this.#pageIndexes = ensureLength(this.#pageIndexes, endId).fill(this.#pages.length, firstId, endId);
    this.#pages.push(createPage(firstId, this.#tail));
    [this.#pagedCount, this.#tail, this.#tailCharacterCount] = [endId, [], 0];
  }

  getText(id: number): string {
    if (id >= this.#pagedCount) return this.#tail[id - this.#pagedCount];
    const { firstId, text, ends } = this.#pages[this.#pageIndexes[id]];
    return text.slice(id === firstId ? 0 : ends[id - firstId - 1], ends[id - firstId]);
  }

  /** Returns pages of the texts from `startId` on. */
  listPages(startId: number): TextPage[] {
    const pages = this.#pages.filter(({ firstId }) => firstId >= startId);
    const copyRange = (firstId: number, endId: number): TextPage[] =>
      firstId < endId
        ? [
          createPage(
            firstId,
            Array.from({ length: endId - firstId }, (_, index) => this.getText(firstId + index)),
          ),
        ]
        : [];
    return [
      ...copyRange(startId, pages[0]?.firstId ?? this.#pagedCount),
      ...pages,
      ...copyRange(Math.max(startId, this.#pagedCount), this.length),
    ];
  }
}
