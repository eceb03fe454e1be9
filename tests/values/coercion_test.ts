import assert from "node:assert/strict";
import { convertValue } from "../../lib/values/convert.ts";
import { coerceValue, CoercionError, getColumnType, serializeValue } from "../../lib/values/mod.ts";

const TAGS = { type: "multi_select", options: ["vip", "b2b", "New York", "New", "York", "Paris, TX"] };

/** Tests that each `[input, expected]` of `accepted` is returned as `expected`, and that `rejected` are rejected. */
function testCoercion(name, rules, accepted, rejected) {
  Deno.test(`${name} accepts its usual forms, and they survive text and spreadsheet cells`, () => {
    const { formatText, parseText, spreadsheet } = getColumnType(rules);
    for (const [input, expected] of accepted) {
      const stored = coerceValue(input, rules);
      assert.deepEqual(serializeValue(stored, rules.type), expected, JSON.stringify(input));
      if (stored === null) continue;
      assert.equal(coerceValue(parseText(formatText(expected)), rules), stored);
      assert.equal(coerceValue(spreadsheet.fromCell(spreadsheet.toCell(expected)), rules), stored);
    }
  });
  Deno.test(`${name} rejects other values`, () => {
    for (const input of rejected) {
      assert.throws(() => coerceValue(input, rules), CoercionError, JSON.stringify(input));
    }
  });
}

testCoercion(
  "duration",
  { type: "duration" },
  [
    ["31:30", "31:30:00"],
    ["31:30.5", "0:31:30.500"],
    ["1:02:03", "1:02:03"],
    ["125:00:00.25", "125:00:00.250"],
    ["90:00", "90:00:00"],
    ["2h 30m", "2:30:00"],
    ["1 day, 2 hours and 5 secs", "26:00:05"],
    ["1,5h", "1:30:00"],
    ["PT2H30M", "2:30:00"],
    ["P1W1D", "192:00:00"],
    ["-0:05", "-0:05:00"],
    [90, "0:01:30"],
  ],
  ["90", "1:75", "P1M", "P", "PT", "2h 2h", "1,200 s", "-", "soon", true, 1e12],
);

testCoercion(
  "multi_select",
  TAGS,
  [
    [["b2b", "VIP", "vip"], ["vip", "b2b"]],
    ["b2b; vip", ["vip", "b2b"]],
    ['["b2b"]', ["b2b"]],
    ["New, York", ["New", "York"]],
    ["new york", ["New York"]],
    ["paris, tx", ["Paris, TX"]],
    [["Paris, TX", "vip"], ["vip", "Paris, TX"]],
    [[], null],
  ],
  ["vipp", ["vip", "other"], [["vip"]], [null], { vip: true }],
);

testCoercion(
  "email",
  { type: "email" },
  [[" Ann.O'Neil+x@Example.co.uk ", "Ann.O'Neil+x@Example.co.uk"], ["josé@correo.es", "josé@correo.es"]],
  [
    "ann",
    "ann@example",
    "a b@x.com",
    "a@b@x.com",
    "a..b@x.com",
    "a@x.com, b@x.com",
    "Ann <a@x.com>",
    "a@-x.com",
    1,
  ],
);

testCoercion(
  "url",
  { type: "url" },
  [
    [" https://Example.com/a?b=1#c ", "https://Example.com/a?b=1#c"],
    ["http://localhost:8080", "http://localhost:8080"],
  ],
  [
    "example.com",
    "javascript:alert(1)",
    "file:///etc/hosts",
    "https://",
    "https://a b.com",
    "https:example.com",
    1,
  ],
);

testCoercion(
  "a number with a currency",
  { type: "number", currency: "CAD" },
  [["$5", 5], ["C$1,200.50", 1200.5], ["CA$5", 5], ["5 CAD", 5], [5, 5]],
  ["€5", "US$5", "5 USD", "A$5", "5 kr"],
);

Deno.test("a change of type converts values through their text or their number", () => {
  const cases = [
    ['["vip","b2b"]', "multi_select", { type: "text" }, "vip, b2b"],
    ['["vip"]', "multi_select", { ...TAGS, type: "select" }, "vip"],
    ["vip", "select", TAGS, '["vip"]'],
    ["b2b, vip", "text", TAGS, '["vip","b2b"]'],
    [1890, "duration", { type: "integer" }, 1890],
    [1890, "duration", { type: "text" }, "0:31:30"],
    [1890, "integer", { type: "duration" }, 1890],
  ];
  for (const [stored, from, to, expected] of cases) assert.equal(convertValue(stored, from, to), expected);
});
