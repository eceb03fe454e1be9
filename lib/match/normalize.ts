/**
 * One step of `normalize`. Steps are data so that they can be translated to SQL for an engine that cannot call
 * JavaScript. Normalized keys are stored, so changing a step changes the database format.
 */
export type NormalizeStep =
  & { /** The step changes nothing in printable ASCII. */ isNonAsciiOnly?: true }
  & (
    | { kind: "unicode"; form: "NFKD" | "NFC" }
    /** Lower-cases each code point independently. JavaScript's one exception, the Greek final sigma, is mapped next. */
    | { kind: "lowercase" }
    | { kind: "map"; characters: Readonly<Record<string, string>> }
    /** Replaces each match by the literal `replacement`. Patterns use only classes, alternatives and lookarounds. */
    | { kind: "replace"; pattern: RegExp; replacement: string }
    /** Skips the remaining steps for text that does not match `unless`. */
    | { kind: "stop"; unless: RegExp }
  );

const createReplaceStep = (pattern: RegExp, replacement: string): NormalizeStep => ({
  kind: "replace",
  pattern,
  replacement,
});
const createMapStep = (characters: Record<string, string>): NormalizeStep => ({ kind: "map", characters });
const markNonAscii = (...steps: NormalizeStep[]): NormalizeStep[] =>
  steps.map((step) => ({ ...step, isNonAsciiOnly: true }));
/** Unicode classes are slow to parse, so these patterns are compiled only for text that needs them. */
const compileUnicodePattern = (...alternatives: string[]): RegExp => new RegExp(alternatives.join("|"), "gu");

/** The character classes of the punctuation steps, each without its enclosing brackets. */
interface CharacterClasses {
  letter: string;
  digit: string;
  currency: string;
  punctuation: string;
}

const UNICODE: CharacterClasses = {
  letter: "\\p{L}\\p{M}",
  digit: "\\p{N}",
  currency: "\\p{Sc}",
  punctuation: "\\p{P}",
};
const ASCII: CharacterClasses = {
  letter: "a-z",
  digit: "0-9",
  currency: "$",
  punctuation: "!();?\\[\\\\\\]_{}",
};

const EMOJI_JOINERS = "\\u200d\\u{e0020}-\\u{e007f}";
const SUPERSCRIPTS = "⁰¹²³⁴-⁹⁺⁻";

function buildLetterSteps(): NormalizeStep[] {
  return markNonAscii(
    createReplaceStep(compileUnicodePattern("[\\t-\\r\\u0085\\p{Z}]"), " "),
    createReplaceStep(
      compileUnicodePattern(`(?![${EMOJI_JOINERS}])[\\p{Cc}\\p{Default_Ignorable_Code_Point}]`),
      "",
    ),
    createReplaceStep(compileUnicodePattern("(?<=[\\p{L}\\p{M}\\p{N}])[™®℠]+"), ""),
    // Decomposing would turn 10² into 102, and 1½ into 11/2.
    createReplaceStep(compileUnicodePattern(`(?<=[0-9])(?=[${SUPERSCRIPTS}])`), "^"),
    createReplaceStep(compileUnicodePattern("(?<=[0-9])(?=[¼-¾⅐-⅞])"), " "),
    createMapStep({ "´": "'" }),
    { kind: "unicode", form: "NFKD" },
    createReplaceStep(
      compileUnicodePattern(
        `(?<![\\p{Extended_Pictographic}\\p{Emoji_Modifier}${EMOJI_JOINERS}])[${EMOJI_JOINERS}]+`,
      ),
      "",
    ),
    // Arabic and Hebrew vowel points are optional. The marks of other scripts distinguish letters, and are kept.
    createReplaceStep(compileUnicodePattern("[\\u0640\\u064b-\\u0652\\u05b0-\\u05bc]"), ""),
    createReplaceStep(
      compileUnicodePattern("(?<=[\\p{Script=Latin}\\p{Script=Greek}])\\p{Mn}+", "(?<=[еЕ])\\u0308+"),
      "",
    ),
  );
}

function buildFoldingSteps(): NormalizeStep[] {
  return markNonAscii(
    createMapStep({
      "ς": "σ",
      "ß": "ss",
      "æ": "ae",
      "œ": "oe",
      "þ": "th",
      "ø": "o",
      "ł": "l",
      "đ": "d",
      "ð": "d",
    }),
    createMapStep({ "ħ": "h", "ı": "i", "ʼ": "'", "ʻ": "'" }),
    { kind: "unicode", form: "NFC" },
  );
}

function buildPunctuationSteps({ letter, digit, currency, punctuation }: CharacterClasses): NormalizeStep[] {
  const separators = compileUnicodePattern(
    `(?![-.,:/'"#%‰*@§′])[${punctuation}|]`,
    // The remaining characters are separators, except in the contexts that the examples show.
    `(?<![${digit}])[,:/'"]`, // 5' 10"
    `[,:/](?![${digit}])`, // 1,5 1:30 1/2
    `\\.(?![${digit}])`, // 1.5 .5
    `(?<=[${letter}])\\.`,
    `(?<![${letter}])#`, // C#
    `(?<=[${letter}${digit}])-(?!$)`, // -100 -$5 -.5
    `-(?![${digit}${currency}]|\\.[${digit}]|$)`,
    `(?<!(?:^| )[a-z]{1,3})-$`, // A- BBB-
  );
  return [
    createReplaceStep(/^ +|(?<! ) +$/g, ""),
    createReplaceStep(/ {2,}/g, " "),
    { kind: "stop", unless: new RegExp(`[${letter}${digit}]`, "u") },
    ...markNonAscii(createMapStep({ "‐": "-", "‒": "-", "–": "-", "—": "-", "−": "-", "⁄": "/" })),
    ...markNonAscii(createMapStep({ "‘": "'", "’": "'", "“": '"', "”": '"' })),
    createReplaceStep(compileUnicodePattern(`(?<=[${letter}])['\`](?=[${letter}])(?![\\u0300-\\u036f])`), ""),
    createReplaceStep(/&/g, " and "),
    createReplaceStep(separators, " "),
    createReplaceStep(/ {2,}/g, " "),
    createReplaceStep(/^ | $/g, ""),
  ];
}

/** Returns the steps of `normalize`, in order. */
export function buildNormalizeSteps(): NormalizeStep[] {
  return [
    ...buildLetterSteps(),
    { kind: "lowercase" },
    ...buildFoldingSteps(),
    ...buildPunctuationSteps(UNICODE),
  ];
}

/** Applies `steps` to `text`. This is the reference with which the fast paths and the SQL translation must agree. */
export function applySteps(text: string, steps: readonly NormalizeStep[]): string {
  for (const step of steps) {
    if (step.kind === "replace") text = text.replace(step.pattern, step.replacement);
    else if (step.kind === "unicode") text = text.normalize(step.form);
    else if (step.kind === "lowercase") text = text.toLowerCase();
    else if (step.kind === "map") text = text.replace(/[^ -~]/g, (char) => step.characters[char] ?? char);
    else if (!step.unless.test(text)) break;
  }
  return text;
}

/** Text that does not match needs only lower-casing. */
const NOT_PLAIN_WORDS = /[^A-Za-z0-9 ]|^ | $| {2}/;
/** Text that does not match needs only lower-casing, and a space for each "_", "." and "-". */
export const NOT_JOINED_WORDS = /[^\w @.-]|^[ _.-]|[ _.-]$|[ _.@-][ _.@-]|\.\d/;
/** Text that matches, such as "Acme Co., Ltd.", needs only lower-casing and the removal of each "." and ",". */
const ABBREVIATED_WORDS = /^(?:[A-Za-z0-9]+[.,]{0,2} ){0,30}[A-Za-z0-9]+[.,]{0,2}$/;
const NOT_PRINTABLE_ASCII = /[^ -~]/;
let asciiSteps: NormalizeStep[] | undefined;
let allSteps: NormalizeStep[] | undefined;
/** By character code: the ASCII letters that a Latin letter becomes in any context, or "" if there are none. */
const asciiForms = new Map<number, string>();

const applyAllSteps = (text: string): string => applySteps(text, allSteps ??= buildNormalizeSteps());

function computeAsciiForm(code: number): string {
  const letter = String.fromCharCode(code);
  const normalized = applyAllSteps(`a${letter}a`);
  const isContextFree = /\p{L}/u.test(letter) && applyAllSteps(`a'${letter}a`) === normalized;
  return isContextFree && /^[a-z]{3,}$/.test(normalized) ? normalized.slice(1, -1) : "";
}

/** Returns `text` in printable ASCII, or undefined if it has any other character than an accented Latin letter. */
function foldLatinLetters(text: string): string | undefined {
  let folded = "";
  let start = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code >= 0x20 && code <= 0x7e) continue;
    const isLatin = (code >= 0xc0 && code <= 0x24f) || (code >= 0x1e00 && code <= 0x1eff);
    const letters = isLatin && asciiForms.getOrInsertComputed(code, computeAsciiForm);
    if (!letters) return;
    folded += text.slice(start, index) + letters;
    start = index + 1;
  }
  return folded + text.slice(start);
}

/**
 * Returns `text` without case, accents, invisible characters, separating punctuation or extra spaces. Signs, decimal
 * points, symbols and emoji are kept, because they distinguish values.
 */
export function normalize(text: string): string {
  if (!NOT_PLAIN_WORDS.test(text)) return text.toLowerCase();
  if (!NOT_PRINTABLE_ASCII.test(text)) return normalizeAscii(text);
  const folded = foldLatinLetters(text);
  return folded === undefined ? applyAllSteps(text) : normalize(folded);
}

function normalizeAscii(text: string): string {
  if (!NOT_JOINED_WORDS.test(text)) return text.toLowerCase().replace(/[_.-]/g, " ");
  if (ABBREVIATED_WORDS.test(text)) return text.toLowerCase().replace(/[.,]/g, "");
  asciiSteps ??= buildPunctuationSteps(ASCII).filter((step) => !step.isNonAsciiOnly);
  return applySteps(text.toLowerCase(), asciiSteps);
}
