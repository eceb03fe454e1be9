import * as fc from "fast-check";
import assert from "node:assert/strict";
import { getMatchingCharacters } from "../../lib/db/postgres/routines/patterns.ts";
import { foldCase } from "../../lib/values/text.ts";
import { normalize } from "../../lib/match/normalize.ts";
import { openTestStore, type TestStore, testWithPostgres } from "./engines.ts";

/** The texts for which the SQL expression of `t` differs from `expected`, as code points. */
async function findMismatches(
  { store }: TestStore,
  sql: string,
  expected: (text: string) => string,
  texts: string[],
) {
  const rows = await store.driver.read((tx) =>
    tx.all<[string]>(
      `SELECT t FROM (SELECT pair ->> 0 AS t, pair ->> 1 AS expected FROM jsonb_array_elements(?::jsonb) pair) AS pairs
       WHERE ${sql} IS DISTINCT FROM expected LIMIT 10`,
      [JSON.stringify(texts.map((text) => [text, expected(text)]))],
    )
  );
  return rows.map(([text]) => [...text].map((char) => char.codePointAt(0)?.toString(16)).join(" "));
}

function splitIntoChunks(characters: string[], size: number): string[][] {
  return Array.from(
    { length: Math.ceil(characters.length / size) },
    (_, index) => characters.slice(index * size, (index + 1) * size),
  );
}

testWithPostgres("norm() and lower case agree with JavaScript on every code point", async (environment) => {
  const postgres = await openTestStore(environment, environment.db);
  const allCharacters = getMatchingCharacters("[^]");
  assert.equal(allCharacters.length, 0x110000 - 0x800 - 1);
  const texts = splitIntoChunks(allCharacters, 64).map((group) => group.join("A"));
  assert.deepEqual(await findMismatches(postgres, "norm(t)", normalize, texts), []);
  assert.deepEqual(await findMismatches(postgres, "lower_any(t)", foldCase, texts), []);

  // Whatever has properties of its own is also tried alone, and between digits.
  const distinctive = getMatchingCharacters("[^\\p{Cn}\\p{Co}\\p{Unified_Ideograph}\\uac00-\\ud7a3]");
  const additionalTexts = [
    ...distinctive,
    ...splitIntoChunks(distinctive, 16).map((group) => `1${group.join("1")}1`),
  ];
  assert.deepEqual(await findMismatches(postgres, "norm(t)", normalize, additionalTexts), []);
});

testWithPostgres(
  "norm() agrees on mixes of marks, punctuation and characters newer than the server",
  async (environment) => {
    const postgres = await openTestStore(environment, environment.db);
    const pools = [
      [..." \t  aAzZ0159.,:/'\"`#%&-_+$€@|()\\"],
      [..."ÉßøΣςİıеЕий™²½´’–\u200d😀🏽\u0301\u0306\u0308\u0323ㄱ가각\u1100\u1161\u11a7\u11a8"],
      getMatchingCharacters("\\p{M}"),
      getMatchingCharacters(
        "[\\u{105c0}-\\u{105f3}\\u{11380}-\\u{113d0}\\u{1611e}-\\u{16129}\\u{16d63}-\\u{16d6a}\\u0307]",
      ),
      getMatchingCharacters("[\\u{1e030}-\\u{1e08f}\\u{10efd}-\\u{10eff}\\u1acf-\\u1aeb\\u0897]"),
      [..."aB19 _.@-"],
    ].map((pool) => fc.nat(pool.length - 1).map((index) => pool[index]));
    const mixes = [[0], [5], [0, 1], [1, 4], [1, 2], [3], [0, 1, 2, 3, 4]].map((chosen) =>
      fc.string({ unit: fc.oneof(...chosen.map((index) => pools[index])), maxLength: 10 })
    );
    const composites = getMatchingCharacters("[^\\p{Cn}\\p{Co}\\p{Ideographic}\\uac00-\\ud7a3]")
      .filter((char) => char.normalize("NFD") !== char).map((char) => char.normalize("NFD"));
    const texts = [
      ...await fc.sample(fc.oneof(...mixes), { seed: 1, numRuns: 20_000 }),
      ...composites,
      "가\u11a7",
    ];
    assert.deepEqual(await findMismatches(postgres, "norm(t)", normalize, texts), []);
    for (const form of ["NFKD", "NFC"]) {
      const sql = `_normalize(t, '${form}')`;
      assert.deepEqual(
        await findMismatches(postgres, sql, (text) => text.normalize(form), texts.slice(-6000)),
        [],
      );
    }
  },
);
