/** Translates JavaScript regular expressions. PostgreSQL has no Unicode properties, so each class becomes ranges. */
const CLASS_OR_ESCAPE = /\[(?:\\.|[^\]\\])*\]|\\[pPu]\{[^}]*\}|\\u[\da-fA-F]{4}|\\./g;
/** Matches a multi-character lookbehind before the last character, such as `(?<!(?:^| )a+)-$`. */
const WIDE_LOOKBEHIND_AT_END = /\(\?<!(\(\?:[^()]*\)[^()]*)\)(.)\$/g;
const CHUNK_SIZE = 0x800;

let allCharactersCache: WeakRef<{ text: string }> | undefined;
const classCache = new Map<string, string>();

export function translatePattern({ source, unicode }: RegExp): string {
  if (!unicode && /\\[pPu]\{/.test(source)) throw new Error(`/${source}/ needs the u flag.`);
  // The server evaluates such a lookbehind from the start of the text, so it is moved behind the end-of-text test.
  const linear = source.replace(
    WIDE_LOOKBEHIND_AT_END,
    (_, behind, last) => `${last}(?=$)(?<!${behind}${last})`,
  );
  return linear.replace(CLASS_OR_ESCAPE, (part) => {
    if (!classCache.has(part)) classCache.set(part, buildClassFromRuns(findMatchingRuns(part)));
    return classCache.get(part) as string;
  });
}

/** Returns the characters that `characterClass` matches, in code point order. */
export function getMatchingCharacters(characterClass: string): string[] {
  return [...findMatchingRuns(characterClass).join("")];
}

export function buildCharacterClass(characters: Iterable<string>): string {
  return buildClassFromRuns([...characters].sort((a, b) => getCodePoint(a) - getCodePoint(b)));
}

/** Each of `runs` is a string of consecutive code points. */
function buildClassFromRuns(runs: string[]): string {
  const ranges: [number, number][] = [];
  for (const run of runs) {
    const [first, last] = [getCodePoint(run), getCodePoint([...run.slice(-2)].at(-1) as string)];
    const previous = ranges.at(-1);
    if (previous?.[1] === first - 1) previous[1] = last;
    else ranges.push([first, last]);
  }
  const escapedRanges = ranges.map(([first, last]) =>
    first === last ? escapeCodePoint(first) : `${escapeCodePoint(first)}-${escapeCodePoint(last)}`
  );
  return `[${escapedRanges.join("")}]`;
}

function findMatchingRuns(characterClass: string): string[] {
  return getAllCharacters().match(new RegExp(`${characterClass}+`, "gu")) ?? [];
}

/** Returns every code point that PostgreSQL's text can contain, which excludes NUL and surrogates. */
function getAllCharacters(): string {
  let all = allCharactersCache?.deref();
  if (!all) {
    const chunks: string[] = [];
    const codePoints = new Array<number>(CHUNK_SIZE);
    for (let start = 0; start < 0x110000; start += CHUNK_SIZE) {
      for (let index = 0; index < CHUNK_SIZE; index++) codePoints[index] = start + index;
      if (start !== 0xd800) chunks.push(String.fromCodePoint(...codePoints));
    }
    allCharactersCache = new WeakRef(all = { text: chunks.join("").slice(1) });
  }
  return all.text;
}

function getCodePoint(text: string): number {
  return text.codePointAt(0) as number;
}

function escapeCodePoint(codePoint: number): string {
  const hex = codePoint.toString(16);
  return codePoint > 0xffff ? `\\U${hex.padStart(8, "0")}` : `\\u${hex.padStart(4, "0")}`;
}
