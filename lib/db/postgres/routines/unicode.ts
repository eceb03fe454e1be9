/**
 * Gives V8's Unicode normalization on a server with an older Unicode version. Text is passed to the server's own
 * `normalize` unless it has a character that the server mishandles; then `_normalize` runs the algorithm in SQL.
 */
import type { Tx } from "../../driver.ts";
import { buildCharacterClass, getMatchingCharacters } from "./patterns.ts";
import { quoteLiteral } from "../../quoting.ts";

/** Marks of the highest and the lowest combining class. Any other mark is reordered next to one of them. */
const [HIGHEST_MARK, LOWEST_MARK] = ["\u0345", "\u0334"];
/** Some servers wrongly compose this vowel into the preceding syllable, which deletes it. */
const HANGUL_PROBE = ["\u11a7", "\uac00\u11a7"];

type Form = "NFD" | "NFKD" | "NFC";

export interface UnicodeRoutines {
  statements: string[];
  /** Matches the text that needs `_normalize`. */
  unsupportedPattern: string;
}

export async function buildUnicodeRoutines(tx: Tx): Promise<UnicodeRoutines> {
  // Hangul syllables are decomposed by arithmetic, which no version changes.
  const assigned = getMatchingCharacters("[^\\p{Cn}\\p{Co}\\p{Unified_Ideograph}\\uac00-\\ud7a3]");
  const decomposed = assigned.filter((char) => char.normalize("NFKD") !== char);
  const marks = getMatchingCharacters("\\p{M}").filter((char) =>
    char.normalize("NFD") === char && isReordered(char)
  );

  const misnormalized = await findMisnormalizedCharacters(tx, "NFKD", decomposed.map((char) => [char, char]));
  const pairs = getCompositionPairs(misnormalized);
  const unsupported = new Set([
    ...misnormalized,
    ...await findMisnormalizedCharacters(
      tx,
      "NFD",
      marks.map((mark) => [mark, `${HIGHEST_MARK}${mark}${LOWEST_MARK}`]),
    ),
    ...await findMisnormalizedCharacters(tx, "NFC", [HANGUL_PROBE]),
    ...Object.keys(pairs).flatMap((pair) => [...pair].slice(1)),
  ]);
  const getDecompositions = (form: Form): Record<string, string> =>
    Object.fromEntries(misnormalized.map((char) => [char, char.normalize(form)]));
  const tables = { NFKD: getDecompositions("NFKD"), NFC: getDecompositions("NFD") };
  // The probe keeps the class from being empty, which would be an invalid pattern.
  return {
    statements: [defineNormalizeFunction(tables, rankCombiningClasses(marks), pairs)],
    unsupportedPattern: buildCharacterClass([...unsupported, HANGUL_PROBE[0]]),
  };
}

/** Each of `probes` is a character and a text that contains it. Returns the characters whose text the server misnormalizes. */
async function findMisnormalizedCharacters(tx: Tx, form: Form, probes: string[][]): Promise<string[]> {
  const rows = await tx.all<[string]>(
    `SELECT probe ->> 0 FROM jsonb_array_elements(?::jsonb) probe WHERE normalize(probe ->> 1, ${form}) <> probe ->> 2`,
    [JSON.stringify(probes.map(([char, text]) => [char, text, text.normalize(form)]))],
  );
  return rows.flat();
}

function isReordered(char: string): boolean {
  return sortsAfter(HIGHEST_MARK, char) || sortsAfter(char, LOWEST_MARK);
}

function sortsAfter(first: string, second: string): boolean {
  return (first + second).normalize("NFD") !== first + second;
}

/** JavaScript does not expose combining classes, so this derives their order, which is all that the algorithm needs. */
function rankCombiningClasses(marks: string[]): Record<string, number> {
  const sorted = [...marks.join("").normalize("NFD")];
  let rank = 1;
  return Object.fromEntries(
    sorted.map((mark, index) => [mark, index > 0 && sortsAfter(mark, sorted[index - 1]) ? ++rank : rank]),
  );
}

/** Returns the pairs that compose into `characters`. Either member of a pair may itself be a composite. */
function getCompositionPairs(characters: string[]): Record<string, string> {
  const pairs: Record<string, string> = {};
  for (const char of characters) {
    const parts = [...char.normalize("NFD")];
    if (parts.length < 2 || char.normalize("NFC") !== char) continue;
    pairs[parts.slice(0, -1).join("").normalize("NFC") + parts.at(-1)] = char;
  }
  return pairs;
}

/** The algorithm of UAX #15: decompose, put each run of marks in order, and for NFC compose. */
function defineNormalizeFunction(decompositions: object, ranks: object, pairs: object): string {
  const toJsonLiteral = (value: object): string => quoteLiteral(JSON.stringify(value));
  return `CREATE OR REPLACE FUNCTION _normalize(source text, form text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $body$
    DECLARE
      decompositions CONSTANT jsonb := ${toJsonLiteral(decompositions)}::jsonb -> form;
      ranks CONSTANT jsonb := ${toJsonLiteral(ranks)};
      pairs CONSTANT jsonb := ${toJsonLiteral(pairs)};
      result text[] := '{}';
      length int := 0;
      starter_at int;
      last_rank int := 0;
      letter text;
      rank int;
      composite text;
    BEGIN
      SELECT string_agg(coalesce(decompositions ->> c, CASE form WHEN 'NFC' THEN normalize(c, NFD)
        ELSE normalize(c, NFKD) END), '' ORDER BY place)
      INTO source FROM string_to_table(source, NULL) WITH ORDINALITY AS each (c, place);

      FOR letter, rank IN
        SELECT c, r FROM (
          SELECT c, r, place, count(*) FILTER (WHERE r = 0) OVER (ORDER BY place) AS run
          FROM string_to_table(source, NULL) WITH ORDINALITY AS each (c, place), coalesce((ranks ->> c)::int, 0) AS r
        ) AS ranked ORDER BY run, r, place
      LOOP
        IF form = 'NFC' AND (starter_at = length OR (starter_at < length AND last_rank < rank)) THEN
          composite := coalesce(pairs ->> (result[starter_at] || letter), normalize(result[starter_at] || letter, NFC));
          IF char_length(composite) = 1 AND composite <> result[starter_at] THEN
            result[starter_at] := composite;
            CONTINUE;
          END IF;
        END IF;
        length := length + 1;
        result[length] := letter;
        last_rank := rank;
        IF rank = 0 THEN starter_at := length; END IF;
      END LOOP;
      RETURN array_to_string(result, '');
    END $body$`;
}
