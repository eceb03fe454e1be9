import assert from "node:assert/strict";
import * as fc from "fast-check";
import { applySteps, buildNormalizeSteps, normalize } from "../../lib/match/normalize.ts";

const ALIKE = [
  ["unit_price", "Unit Price", "unit-price", "  UNIT\tprice\n", "Unit (price)"],
  ["INV-001", "inv 001", "ＩＮＶ－００１", "INV\u2013001", "INV #001"],
  ["Renée Dubois", "renee dubois", "Rene\u0301e\u00a0Du\u200bbois"],
  ["Łukasz Sørensen", "Lukasz Sorensen"],
  ["Straße", "STRASSE", "STRAẞE"],
  ["İstanbul", "istanbul", "ıstanbul"],
  ["ΟΔΟΣ", "οδός", "οδοσ"],
  ["O'Brien", "O’Brien", "OBrien", "O´Brien"],
  ["R&D", "r & d", "R and D"],
  ["Acme™, Inc.", "acme inc"],
  ["−5", "-5"],
  ["ﾊﾞｽ", "バス"],
  ["Пётр", "петр"],
  ["مُحَمَّد", "محمد"],
  ["❤️", "❤"],
];

const DIFFERENT = [
  ["C++", "C#", "C", "C+"],
  ["-100", "100", "$100", "-$100", "€100", "100%", "<100", ">100"],
  ["1.5", "15", "1,5", "1 5", "1/5", "1:5", ".15", "-.15"],
  ["A+", "A-", "A", "A*"],
  ["10²", "102"],
  ["1½", "11/2"],
  ["5'", '5"', "5"],
  ["バス", "パス", "ハス"],
  ["мой", "мои"],
  ["कम", "काम", "कीम", "कुम"],
  ["ป่า", "ป้า", "ปา"],
  ["?", "!", "-", "--", "–", "...", "&", ""],
  ["🍎", "🍊", "👍", "👍🏽", "👩‍💻", "👩💻", "🏴󠁧󠁢󠁥󠁮󠁧󠁿", "🏴󠁧󠁢󠁳󠁣󠁴󠁿"],
];

Deno.test("normalize makes the variants of a value equal", () => {
  for (const group of ALIKE) {
    assert.equal(new Set(group.map(normalize)).size, 1, group.map(normalize).join("|"));
  }
});

Deno.test("normalize keeps different things apart", () => {
  for (const group of DIFFERENT) {
    assert.equal(new Set(group.map(normalize)).size, group.length, group.map(normalize).join("|"));
  }
});

const tricky = fc.constantFrom(..."aB1 0-.,'\"#&_@$/:(`|+éЁйΣ²½™´’–\u0301\u200d\u200b\t😀バ한");
const texts = fc.oneof(
  fc.string({ unit: tricky }),
  fc.string({ unit: fc.constantFrom(..."aB1 -.,'#_@$") }),
  fc.string({ unit: "binary-ascii" }),
  fc.string({ unit: "grapheme" }),
);
const runs = { seed: 1, numRuns: Number(Deno.env.get("RUNS") ?? 5000) };

Deno.test("normalize is idempotent", async () => {
  await fc.assert(fc.property(texts, (text) => normalize(normalize(text)) === normalize(text)), runs);
});

Deno.test("the fast paths agree with the steps", async () => {
  const steps = buildNormalizeSteps();
  await fc.assert(fc.property(texts, (text) => normalize(text) === applySteps(text, steps)), runs);
});
