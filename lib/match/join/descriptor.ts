/** Parses text that contains a name among other words, such as the descriptor of a bank transaction. */
import { parseWords, type Word, type WordCounts } from "../name.ts";
import { normalize } from "../normalize.ts";

/** Only this many characters of a text are searched. */
export const MAX_DESCRIPTOR_LENGTH = 2000;

/** A payment processor's prefix. What follows its asterisk is the merchant, even if the processor is a vendor too. */
const PROCESSOR_PREFIX =
  /\b(?:(?:squ?|square|tst|toast|pp|paypal|sp|shopify|stripe|sumup|i?zettle|iz|ztl|clv|clover|wpy|py|fs|paddle(?:\.net)?|2co)[ _]*\*|(?<=^\s*)(?:sq|tst|pp) )(?=\W*\p{L})/iu;

/** Words that banks, card networks and bookkeepers put around a name. */
const TRANSACTION_WORDS = new Set(
  `ach atm authorized auto autopay bacs bgc bill billing card cash ccd charge check checkcard cheque chq com contactless
  credit crd dbt dd debit deposit direct eft electronic faster fee fpi fpo from http https id incoming inv invoice
  mastercard net online order org outgoing paid pay payment payments paypal pending pin pmt pos ppd pur purchase pymt
  received recur recurring ref reference refund sale sepa so sp square standing store stores stripe sumup tfr transaction
  transfer trf venmo via visa web wire withdrawal www xfer xfr zelle`.split(/\s+/),
);

/** The number of different names that an unlisted word must precede to count as a bank's prefix. */
const MIN_PREFIX_USES = 3;

export interface Descriptor {
  words: Word[];
  /** The index of the first word after an asterisk, or -1. A merchant's name usually starts there. */
  merchantIndex: number;
  /** Whether the text is in capitals, as a bank writes it, and not prose. */
  isUpperCase: boolean;
}

export function parseDescriptor(text: string, column: WordCounts): Descriptor {
  const searched = text.slice(0, MAX_DESCRIPTOR_LENGTH);
  const prefix = PROCESSOR_PREFIX.exec(searched);
  const [head, ...rest] = searched.slice(prefix ? prefix.index + prefix[0].length : 0).replaceAll("#", " ")
    .split("*");
  const words = parseWords(head, column);
  const merchantIndex = rest.length > 0 ? words.length : -1;
  return {
    words: words.concat(parseWords(rest.join(" "), column)),
    merchantIndex,
    isUpperCase: !/\p{Ll}/u.test(searched),
  };
}

/** The words that the descriptors of one join use for something other than a name. */
export class DescriptorVocabulary {
  readonly #locationWords = new Set<string>();
  readonly #wordsAfterPrefix = new Map<string, Set<string>>();

  /** `names` holds the word frequencies of the names that are searched for. */
  constructor(private readonly names: WordCounts) {}

  add(text: string): void {
    const normalized = normalize(text.slice(0, MAX_DESCRIPTOR_LENGTH));
    // What follows a store number at the end of a descriptor is a town.
    const location = /\p{L} \d{2,} (\p{L}+)(?: \p{L}+){0,2}$/u.exec(normalized)?.[1];
    if (location) this.#locationWords.add(location);
    const [first, second] = normalized.split(" ", 2);
    if (!second || this.names.count(first) > 0 || this.names.count(second) === 0) return;
    const followers = this.#wordsAfterPrefix.getOrInsertComputed(first, () => new Set());
    if (followers.size < MIN_PREFIX_USES) followers.add(second);
  }

  /** Tests whether `word` is a number, a stop word or a bank's wording, and so no part of an unknown name. */
  isFiller({ text, role }: Word): boolean {
    return role !== "plain" || text.length === 1 || TRANSACTION_WORDS.has(text) ||
      this.#wordsAfterPrefix.get(text)?.size === MIN_PREFIX_USES;
  }

  isLocation({ text }: Word): boolean {
    return this.#locationWords.has(text);
  }
}
