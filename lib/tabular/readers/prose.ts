/** Distinguishes prose, which any CSV parser accepts, from a table. */

const SAMPLE_LINES = 200;
const SENTENCE_WORDS = 6;
const LABEL_WORDS = 4;
/** Matches a delimiter. In prose, a comma or semicolon is followed by a space and a word. */
const DELIMITED = /[\t|]|^"|[,;](?!\s|$)(?!(?<=\d,)\d{3}\b)|[,;] -?[\d.]*\d(?:[,;]|$)/;

/** Whether `head` is mostly sentences, and is not a list of sentences under a header. */
export function isProse(head: string): boolean {
  const all = head.trim().split(/\r\n?|\n/, SAMPLE_LINES).map((line) => line.trim());
  const lines = all.filter(Boolean);
  if (lines.filter((line) => DELIMITED.test(line)).length > 1) return false;
  if (lines.filter(isSentence).join("").length * 2 <= lines.join("").length) return false;
  const labels = splitOnDelimiters(lines[0]);
  const isHeader = labels.every((label) => countWords(label) <= LABEL_WORDS || label.endsWith("?")) &&
    !/^#|[.,:!]$/.test(lines[0]);
  return !isHeader || all[1] === "";
}

function isSentence(line: string): boolean {
  const words = countWords(line);
  return words >= SENTENCE_WORDS && words >= splitOnDelimiters(line).length * LABEL_WORDS &&
    !DELIMITED.test(line);
}

function splitOnDelimiters(line: string): string[] {
  return line.split(/[,;\t|]/);
}

function countWords(text: string): number {
  return text.split(" ").filter((word) => /\p{L}/u.test(word)).length;
}
