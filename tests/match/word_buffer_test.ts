import assert from "node:assert/strict";
import * as fc from "fast-check";
import { applySteps, buildNormalizeSteps, normalize } from "../../lib/match/normalize.ts";
import { tokenizeText } from "../../lib/match/word_buffer.ts";
import { hashText, splitWords } from "../../lib/match/words.ts";

const STEPS = buildNormalizeSteps();
let callCount = 0;

function assertTokenizedAsNormalized(text) {
  // The neighbors in a page must have no effect.
  const neighbor = ["a", "1", " ", ""][callCount++ % 4];
  const page = neighbor + text + neighbor + neighbor;
  const { codes, offsets, hashes, count } = tokenizeText(
    page,
    neighbor.length,
    neighbor.length + text.length,
  );
  const words = Array.from(
    { length: count },
    (_, index) => String.fromCharCode(...codes.subarray(offsets[index], offsets[index + 1])),
  );
  const expected = applySteps(text, STEPS);
  assert.equal(normalize(text), expected, JSON.stringify(text));
  assert.deepEqual(words, splitWords(expected), JSON.stringify(text));
  assert.deepEqual([...hashes.subarray(0, count)], words.map(hashText));
}

Deno.test("normalize and tokenizeText agree with the reference steps for any mix of letters, digits and punctuation", () => {
  const unit = fc.constantFrom(..."aBsTÉßжЁς11 0   ..,,--''&@()_;!?:/#$\u0301東", "st", "Nd");
  fc.assert(fc.property(fc.string({ unit, maxLength: 8 }), assertTokenizedAsNormalized), {
    seed: 1,
    numRuns: 20_000,
  });
});

Deno.test("normalize and tokenizeText agree with the reference steps for each character in several contexts", () => {
  for (let code = 0; code <= 0x2000; code++) {
    const character = String.fromCharCode(code);
    for (const text of ["X", "XX b", "a'X", "1X", "a-X", "X-1", "X-", "X.5", "жX"]) {
      assertTokenizedAsNormalized(text.replaceAll("X", () => character));
    }
  }
});
