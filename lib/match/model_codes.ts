/** Finds and compares the model and part numbers in names, which sources punctuate differently. */
import type { Name } from "./name.ts";

/** How the codes of two names relate. "extended" means that one has letters added to the other, such as a color. A "sibling" has one character changed or a size added. */
export type CodeRelation = "same" | "extended" | "sibling" | "different" | "absent";

export interface CodeComparison {
  relation: CodeRelation;
  /** The longest common prefix of a code of each name, as a fraction of the longer code. */
  prefixShare: number;
}

/** The whitespace-separated tokens of a name, in lower case and without punctuation. */
export interface Tokens {
  /** The tokens that are model or part numbers. */
  codes: string[];
  /** Every token, and each concatenation of two adjacent ones. */
  forms: string[];
  /** Each code, and its concatenation with the token before it, which may be its prefix. */
  codeForms: string[];
}

const NO_CODES: CodeComparison = { relation: "absent", prefixShare: 0 };
/** Matches the suffix that makes a code that of another size or edition. */
const VARIANT_SUFFIX = /^(?:x+l|pro|max|plus|mini|lite)$/;
const MIN_CODE_LENGTH = 4;
const MAX_ADDED_LENGTH = 5;
/** Matches a number with a unit ("16gb", "1080p"), dimensions ("4x6") and a period ("fy2024"). */
const QUANTITY =
  /^\d+(?:[kmgt]b|[kmg]?hz|[mg]bps|[mck]?[mglw]|mp|in|inch|ft|feet|oz|lbs?|[pivsx]|st|nd|rd|th|watts?|pack|pk|mah|rpm|port|bit|x\d+)$|^(?:fy|cy|q\d|h\d)(?:19|20)\d\d$/;
/** Matches a code without digits, such as "LCS-CSH". */
const PUNCTUATED_CAPITALS = /^[A-Z]{2,}(?:[-/][A-Z]+)+$/;

function isCode(token: string, form: string): boolean {
  if (form.length < MIN_CODE_LENGTH) return false;
  if (!/\d/.test(form)) return PUNCTUATED_CAPITALS.test(token);
  // A short number, a year, a range of years, a date or a decimal is not a part number.
  if (!/[a-z]/.test(form)) {
    return form.length > MIN_CODE_LENGTH && !/^(?:19|20)\d\d\D|\D(?:19|20)\d\d$|\./.test(token);
  }
  return !QUANTITY.test(form) && !/^[A-Z]?[a-z]{4,}-?\d+$/.test(token);
}

export function parseTokens(text: string): Tokens {
  const tokens: Tokens = { codes: [], forms: [], codeForms: [] };
  let previous = "";
  for (const token of text.split(/[\s,()[\]]+/)) {
    const form = token.toLowerCase().replace(/[^a-z\d]/g, "");
    if (isCode(token, form)) {
      tokens.codes.push(form);
      tokens.codeForms.push(form);
      if (previous !== "") tokens.codeForms.push(previous + form);
    }
    if (form !== "") tokens.forms.push(form);
    if (form !== "" && previous !== "") tokens.forms.push(previous + form);
    previous = form;
  }
  return tokens;
}

const isDigit = (character: string | undefined): boolean => character !== undefined && character <= "9";

/** Tests whether `long` is `short` with a few characters added that do not continue one of its numbers. */
function extendsCode(long: string, short: string): boolean {
  const start = long.indexOf(short);
  if (start < 0 || long.length - short.length > MAX_ADDED_LENGTH) return false;
  return !(isDigit(long[start - 1]) && isDigit(short[0])) &&
    !(isDigit(long[start + short.length]) && isDigit(short.at(-1)));
}

const addsVariantSuffix = (long: string, short: string): boolean =>
  long.startsWith(short) && VARIANT_SUFFIX.test(long.slice(short.length));

const differInOneCharacter = (a: string, b: string): boolean =>
  a.length === b.length && [...a].filter((character, index) => character !== b[index]).length === 1;

function computePrefixShare(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length / Math.max(a.length, b.length);
}

export function compareCodes(query: Name, value: Name): CodeComparison {
  if (!query.mayHaveCodes && !value.mayHaveCodes) return NO_CODES;
  const [a, b] = [query.tokens, value.tokens];
  if (a.codes.some((code) => b.forms.includes(code)) || b.codes.some((code) => a.forms.includes(code))) {
    return { relation: "same", prefixShare: 1 };
  }
  if (a.codes.length === 0 || b.codes.length === 0) return NO_CODES;
  const prefixShare = Math.max(
    ...a.codes.flatMap((code) => b.codes.map((other) => computePrefixShare(code, other))),
  );
  const comparison: CodeComparison = { relation: "different", prefixShare };
  for (const queryCode of a.codeForms) {
    for (const valueCode of b.codeForms) {
      if (extendsCode(queryCode, valueCode) || extendsCode(valueCode, queryCode)) {
        comparison.relation = "extended";
      }
    }
  }
  if (
    a.codes.some((code) =>
      b.codes.some((other) => addsVariantSuffix(code, other) || addsVariantSuffix(other, code))
    )
  ) {
    comparison.relation = "sibling";
  }
  const isAdjacent = a.codes.some((code) => b.codes.some((other) => differInOneCharacter(code, other)));
  if (isAdjacent && comparison.relation === "different") comparison.relation = "sibling";
  return comparison;
}

export const sharesCode = ({ relation }: CodeComparison): boolean =>
  relation === "same" || relation === "extended";
