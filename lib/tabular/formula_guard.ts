/**
 * A spreadsheet evaluates a CSV field that starts like a formula, so such text is prefixed with an apostrophe. Text
 * that already has apostrophes there gets one more, so that import can remove the prefix exactly.
 */
const FORMULA_START = /^'*(?:[\t\r]|\s*[=+\-@＝＋－＠])/;

export function guardFormula(text: string): string {
  return FORMULA_START.test(text) ? `'${text}` : text;
}

/** The inverse of `guardFormula`. A cell that it changes is text, even if the rest reads as a number. */
export function unguardFormula(text: string): string {
  return text.startsWith("'") && FORMULA_START.test(text) ? text.slice(1) : text;
}
