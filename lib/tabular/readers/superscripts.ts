/** Superscript text, which would merge with the digits before it if its formatting were simply dropped. */
import type { GridRow } from "../grid.ts";

/** Unicode noncharacters, with which readers delimit superscript runs until `resolveSuperscripts` removes them. */
export const SUPERSCRIPT_START = "\uFDD0";
export const SUPERSCRIPT_END = "\uFDD1";

const RUN = /\uFDD0([^\uFDD0\uFDD1]*)\uFDD1/g;
const FINAL_RUN = /\uFDD0([^\uFDD0\uFDD1]*)\uFDD1\s*$/;
/** "2", "a", "1,3", "(4)", "5/" or "*". */
const FOOTNOTE_MARKER = /^(?:[([]?(?:\d{1,3}|[a-zA-Z]|[*†‡§]{1,3})[)\]/]?(?:[, ]+|$|(?<=[)\]]))){1,5}$/;
/** The end of a text after which 2 or 3 is an exponent. */
const UNIT = /(?<!\p{L})(?:[kcdmµ]?m|ft|in|yd|mi|s|[Rrxχ])$/u;
const POWER_OF_TEN = /[×x·*] ?10$/;
const RAISED_CHARACTERS = new Map(
  [..."0123456789+-"].map((character, index) => [character, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"[index]]),
);

/**
 * Returns `text` without its delimiters. A final footnote marker is removed, and added to the annotations of `row`
 * for `column`. Other superscript digits become Unicode superscripts, as in "m²".
 */
export function resolveSuperscripts(text: string, row: GridRow, column: number): string {
  if (!text.includes(SUPERSCRIPT_START)) return text;
  let remaining = text.replaceAll(SUPERSCRIPT_END + SUPERSCRIPT_START, "");
  const finalRun = FINAL_RUN.exec(remaining);
  const [base, marker] = finalRun
    ? [remaining.slice(0, finalRun.index).trimEnd(), finalRun[1].trim()]
    : ["", ""];
  const isExponent = (/^[23]$/.test(marker) && UNIT.test(base)) || POWER_OF_TEN.test(base);
  if (base !== "" && !isExponent && FOOTNOTE_MARKER.test(marker)) {
    (row.annotations ??= []).push({ kind: "footnote", column, text: marker });
    remaining = base;
  }
  return remaining
    .replace(
      RUN,
      (_, run: string) => run.replace(/[\d+-]/g, (character) => RAISED_CHARACTERS.get(character)!),
    )
    .replace(/[\uFDD0\uFDD1]/g, "");
}
