import * as fc from "fast-check";
import assert from "node:assert/strict";
import { coerceValue, CoercionError, serializeValue, TYPE_NAMES } from "../../lib/values/mod.ts";

const runs = { seed: 1, numRuns: Number(Deno.env.get("KARDEX_FUZZ_RUNS") ?? 2000) };

Deno.test("any value is stored or rejected, and its API form coerces to the same stored value", async () => {
  const numericText = fc.string({ unit: fc.constantFrom(..."0123456789012,.-+/: $€%()eTZ"), maxLength: 14 });
  await fc.assert(
    fc.property(
      fc.constantFrom(...TYPE_NAMES),
      fc.oneof(fc.jsonValue(), numericText, fc.string({ unit: "binary" })),
      (type, value) => {
        const rules = { type, options: ["a", "1"] };
        let stored;
        try {
          stored = coerceValue(value, rules);
        } catch (error) {
          return assert.ok(error instanceof CoercionError, String(error));
        }
        assert.equal(coerceValue(serializeValue(stored, type), rules), stored);
      },
    ),
    runs,
  );
});

Deno.test("an amount parses to the same number in each of five locales", async () => {
  await fc.assert(
    fc.property(
      fc.integer({ min: -1e13, max: 1e13 }),
      fc.constantFrom("en-US", "de-DE", "fr-FR", "de-CH", "en-IN"),
      (cents, locale) => {
        const text = (cents / 100).toLocaleString(locale, { style: "currency", currency: "EUR" });
        assert.equal(coerceValue(text, { type: "number", scale: 2 }), cents / 100 + 0, text);
      },
    ),
    runs,
  );
});
