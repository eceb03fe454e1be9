import assert from "node:assert/strict";
import * as fc from "fast-check";
import { COMPANIES, generateSet, Random } from "../../evals/names/generated.ts";
import { PRODUCTS } from "../../evals/names/generated_products.ts";
import { runToCompletion } from "../../lib/match/cooperative.ts";
import { describeEvidence } from "../../lib/match/join/evidence.ts";
import { joinRows } from "../../lib/match/join/join.ts";

const FUZZY = { compare: "fuzzy" };
const CONTAINS = { compare: "fuzzy_contains" };
const EXACT = { compare: "exact" };

/** Returns, for each of `rows`, the index of its match, or its status if it has none. */
function joinTables(conditions, rows, againstRows, isOneToOne = false) {
  const results = rows.map(() => "unmatched");
  for (const outcome of runToCompletion(joinRows({ conditions, rows, againstRows, isOneToOne }))) {
    const result = outcome.status === "matched" ? outcome.candidates[0].againstIndex : outcome.status;
    for (const index of outcome.rowIndexes) results[index] = result;
  }
  return results;
}

/** Returns the name that each of `texts` matches, or null. */
function joinNames(condition, texts, names, isOneToOne = false) {
  return joinTables([condition], texts.map((text) => [text]), names.map((name) => [name]), isOneToOne)
    .map((result) => names[result] ?? null);
}

/** Parses lines of `text | expected name`, in which the name is absent if nothing may match. */
const parseCases = (text) =>
  text.trim().split("\n").map((line) => line.split("|").map((cell) => cell.trim()));
const parseTable = (text) => parseCases(text).map((cells) => cells.map((cell) => cell || null));

function assertMatches(condition, names, text) {
  const cases = parseCases(text);
  const matches = joinNames(condition, cases.map(([query]) => query), names);
  assert.deepEqual(
    cases.map(([query], index) => [query, matches[index]]),
    cases.map(([query, name]) => [query, name ?? null]),
  );
}

const VENDORS = [
  ..."Halcyon Coffee; Peppercorn Deli; Birchwood Hardware; Stonebridge Electric; Acme; Square; PayPal".split(
    "; ",
  ),
  ..."Leeds Ltd; Orchard Dental; Orchard Dental Supplies; Northgate Motors; The Copper Kettle Ltd".split(
    "; ",
  ),
  ..."Amazon; Uber; Uber Eats; Studio 54; First National Bank; Marsh & Reed; Dunmore Plumbing; Visa".split(
    "; ",
  ),
];

Deno.test("fuzzy_contains reads through prefixes, store numbers, towns and truncation", () => {
  assertMatches(
    CONTAINS,
    VENDORS,
    `
    SQ *HALCYON COFFEE 7710 | Halcyon Coffee
    TST* PEPPERCORN DELI - 0081 | Peppercorn Deli
    BIRCHWOOD HARDWARE #1182 LEEDS | Birchwood Hardware
    ACH STONEBRIDGE ELECTR 4410 | Stonebridge Electric
    POS DEBIT 0412 HALCYONCOFFEE PORTLAND OR | Halcyon Coffee
    PAYPAL *PEPPERCORND | Peppercorn Deli
    CARD 4411 BIRCHWOD HRDWR YORK | Birchwood Hardware
    COPPER KETTLE 22 | The Copper Kettle Ltd
    PEPPERCORN 0081 | Peppercorn Deli
    AMAZON.COM*2K4LM81Q0 SEATTLE WA | Amazon
    AMZN MKTP US*2K4LM | Amazon
    MARSH AND REED 01/04 | Marsh & Reed
    ACME SAN JOSE CA | Acme
    STUDIO 54 NEW YORK | Studio 54
    Lunch with the team at Peppercorn Deli, paid by card | Peppercorn Deli`,
  );
});

Deno.test("fuzzy_contains takes the merchant, not the processor or the longer name's prefix", () => {
  assertMatches(
    CONTAINS,
    VENDORS,
    `
    SQ *ACME | Acme
    SQUARE *ACME 12 | Acme
    PAYPAL ACME | Acme
    VISA PURCHASE ACME | Acme
    SQUARE INC 2210 | Square
    UBER *TRIP | Uber
    UBER *EATS 8005928996 | Uber Eats
    ORCHARD DENTAL 17 | Orchard Dental
    ORCHARD DENTAL SUPP 17 | Orchard Dental Supplies`,
  );
});

Deno.test("fuzzy_contains does not match another business that shares a word or a town", () => {
  assertMatches(
    CONTAINS,
    VENDORS,
    `
    SQ *UNKNOWN BAKERY 11
    PAYPAL *SOMEONE ELSE
    VISA PURCHASE CORNER SHOP
    CORNER SHOP #12 LEEDS
    BIRCHWOOD DENTAL 1182
    SOUTHGATE MOTORS 17
    FIRST NATIONAL INSURANCE
    STUDIO 55 NEW YORK
    ACME PLUMBING 9
    ACME PEST CONTROL
    ACMEVILLE PARKING
    GRANITE COFFEE 7710
    0000 1234`,
  );
});

/** Asserts lines of `descriptor | name | status by name alone | status with an amount that only that name has`. */
function assertStatuses(text) {
  const otherRows = Array.from({ length: 200 }, (_, index) => [VENDORS[index % 4], 1000 + index]);
  const cases = parseCases(text);
  for (const isOneToOne of [false, true]) {
    const actual = cases.map(([descriptor, name]) => {
      const results = [[CONTAINS], [CONTAINS, EXACT]].map((conditions) => {
        const [row, ...againstRows] = [[descriptor, 50], [name, 50], ...otherRows]
          .map((cells) => cells.slice(0, conditions.length));
        return joinTables(conditions, [row], againstRows, isOneToOne)[0];
      });
      return [descriptor, name, ...results.map((result) => result === 0 ? "matched" : result)];
    });
    assert.deepEqual(actual, cases);
  }
}

Deno.test("one word that may belong to another name is ambiguous", () => {
  assertStatuses(`
    CHASE CREDIT CRD AUTOPAY | Chase Landscaping | ambiguous | ambiguous
    ON TARGET PEST CONTROL   | Target            | ambiguous | ambiguous
    ON TARGET 4410           | Target            | ambiguous | ambiguous
    MOVING TARGET 4410       | Target            | ambiguous | ambiguous
    ACME PEST CONTROL        | Acme              | ambiguous | ambiguous
    VERIZON AUTOPAY          | Verizon Wireless  | ambiguous | matched
    SHELL 5744               | Shell Energy      | ambiguous | matched
    STARBUCKS SAN FRANCISCO  | Starbucks         | ambiguous | matched
    TARGET 00012 SAN JOSE CA | Target            | matched   | matched
    PAYMENT TO TARGET        | Target            | matched   | matched`);
});

Deno.test("a shared word, initials or a consonant skeleton is ambiguous if the amount is equal", () => {
  assertStatuses(`
    ZOOM.US 888-799-9666 | Zoom Video Communications        | unmatched | ambiguous
    COMCAST CABLE COMM   | Comcast Business                 | unmatched | ambiguous
    GRAINGER 877-2022594 | W.W. Grainger Inc                | unmatched | ambiguous
    UPS*000012AB3        | United Parcel Service            | unmatched | ambiguous
    PGANDE WEB ONLINE    | Pacific Gas and Electric Company | unmatched | ambiguous
    ACH PG&E 4410        | Pacific Gas and Electric Company | unmatched | ambiguous
    VZWRLSS*APOCC        | Verizon Wireless                 | unmatched | ambiguous`);
});

Deno.test("an equal amount without name evidence is unmatched", () => {
  assertStatuses(`
    CHECK 1042            | Verizon Wireless      | unmatched | unmatched
    VINES BISTRO          | Verizon Wireless      | unmatched | unmatched
    USPS PO 4410          | United Parcel Service | unmatched | unmatched
    GRANITE ROOFING 7710  | Summit Roofing        | unmatched | unmatched
    ONLINE PAYMENT 12     | Summit Online         | unmatched | unmatched
    CORNER SHOP #12 LEEDS | Leeds Roofing         | unmatched | unmatched`);
});

Deno.test("partial evidence is ignored among many candidates, and beside a contained name", () => {
  const invoices = ["United Parcel Service", ...VENDORS].map((name) => [name, 50]);
  assert.deepEqual(joinTables([CONTAINS, EXACT], [["UPS*000012AB3", 50]], invoices), ["unmatched"]);
  const fewInvoices = [["United Parcel Service", 50], ["Ups", 50]];
  assert.deepEqual(joinTables([CONTAINS, EXACT], [["UPS*000012AB3", 50]], fewInvoices), [1]);
});

Deno.test("the evidence of a candidate names the shared word, initials or consonant skeleton", () => {
  const cases = parseCases(`
    GRAINGER 877-2022594 | W.W. Grainger Inc     | shares "grainger"
    UPS*000012AB3        | United Parcel Service | initials "ups"
    VZWRLSS*APOCC        | Verizon Wireless      | abbreviated as "vzwrlss"
    CHECK 1042           | Verizon Wireless      | not contained`);
  for (const [descriptor, name, expected] of cases) {
    assert.equal(describeEvidence(CONTAINS, descriptor, name, ""), expected);
  }
});

Deno.test("a truncation that fits two names is ambiguous", () => {
  const names = [["Stonebridge Electric"], ["Stonebridge Electronics"]];
  assert.deepEqual(joinTables([CONTAINS], [["ACH STONEBRIDGE ELECTR 4410"]], names), ["ambiguous"]);
});

Deno.test("generated descriptors are matched among thousands of vendors", () => {
  const random = new Random(4);
  const names = generateSet(COMPANIES, 3300, 0, 4).values;
  const vendors = [...new Map(names.map((name) => [name.replace(/ \S+$/, ""), name]))];
  const stored = vendors.slice(100).map(([, name]) => name);
  const descriptors = vendors.slice(0, 500).map(([bare]) =>
    `${random.pick(["SQ *", "TST* ", "ACH ", "POS ", ""])}${bare.toUpperCase().slice(0, 24)} ` +
    `${random.pick(["", "#"])}${random.below(9999)} ${random.pick(["", "LEEDS", "SAN JOSE CA"])}`
  );
  const matches = joinNames(CONTAINS, descriptors, stored);
  const correctCount = matches.filter((match, index) => match === vendors[index][1]).length;
  assert.ok(correctCount >= 380, `${correctCount} of 400 are found`);
  assert.ok(matches.filter((match) => match !== null).length - correctCount <= 4);
});

Deno.test("products match by model code, however it is punctuated, but not in another size or color", () => {
  const products = parseCases(`
    Brillux KT-4410 Cordless Steel Kettle 1.7 L - Retail Box
    Brillux KT-4420 Cordless Steel Kettle 1.7 L - Retail Box
    Norvik Phone SM-S921 128 GB Dual SIM Unlocked Black`).flat();
  assertMatches(
    FUZZY,
    products,
    `
    Brillux Electric Kettle - KT4420 | ${products[1]}
    Brillux Cordless Steel Kettle 1.7 L - KT4430
    Brillux Cordless Steel Kettle 1.7 L - KT4415
    Norvik SMS921 Unlocked Phone 128GB | ${products[2]}
    Norvik Phone SM-S921 256 GB Dual SIM Unlocked Black
    Norvik Phone SM-S921 128 GB Dual SIM Unlocked White`,
  );
});

Deno.test("generated products are matched with high precision", () => {
  const { values, queries } = generateSet(PRODUCTS, 500, 300, 77);
  const matches = joinNames(FUZZY, queries.map(({ q }) => q), values);
  const correctCount =
    matches.filter((match, index) => match !== null && match === queries[index].want).length;
  assert.ok(correctCount > 0.7 * 225, `${correctCount} of 225 are found`);
  assert.ok(correctCount > 0.9 * matches.filter((match) => match !== null).length);
});

Deno.test("several columns decide between namesakes, and a blank is no evidence", () => {
  const people = parseTable(`
    John Smith   | Leeds | 555-0101
    John Smith   | Perth | 555-7342
    Ada Okafor   | York  | 555-0188
    Priya Raman  |       | 555-2290`);
  const rows = parseTable(`
    Jon Smith    | Perth |
    John Smith   |       |
    Okafor, Ada  |       |
    Priya Ramen  | Hull  | 555 2290
    Chidi Okafor | York  | 555-0188
                 | York  |
    Wei Chen     | Leeds | 555-9000`);
  assert.deepEqual(
    joinTables([FUZZY, FUZZY, FUZZY], rows, people),
    [1, "ambiguous", 2, 3, "ambiguous", "ambiguous", "unmatched"],
  );
});

Deno.test("a rare spelling of a name does not win a tie between namesakes", () => {
  const people = parseTable("John Smith | Leeds\nJohn Smith | York\nJOHN SMITH | Hull\nJane Smith | Bath");
  const rows = parseTable("John Smith |\nJ. Smith |");
  assert.deepEqual(joinTables([FUZZY, FUZZY], rows, people), ["ambiguous", "ambiguous"]);
});

Deno.test("first and last names in separate columns must both agree", () => {
  const people = parseTable("John | Smith\nWilliam | Ortega\nAda | Okafor\nGita | Menon");
  const rows = parseTable("Jane | Smith\nBill | Ortega\nAda | Lund\nGeeta | Menon\nAda | Okafr\nJ | Smith");
  const matches = joinTables([FUZZY, FUZZY], rows, people).map((result) =>
    Number.isInteger(result) ? result : null
  );
  assert.deepEqual(matches, [null, 1, null, 3, 2, 0]);
});

Deno.test("one to one, the better row wins, and elimination settles a row with two candidates", () => {
  const names = ["Katarzyna Nowak", "Tomasz Lund"];
  assert.deepEqual(joinNames(FUZZY, ["Katarzina Nowak", "Katarzyna Nowak"], names, true), [null, names[0]]);
  const withinThree = { compare: "exact", tolerance: 3 };
  assert.deepEqual(joinTables([withinThree], [[12], [8], [17]], [[10], [15], [20]], true), [1, 0, 2]);
});

Deno.test("one to one, ties on either side stay ambiguous", () => {
  const both = ["ambiguous", "ambiguous"];
  assert.deepEqual(joinTables([FUZZY], [["Acme"], ["Acme"]], [["Acme"]], true), both);
  assert.deepEqual(joinTables([FUZZY], [["Acme"], ["Acme"]], [["Acme"], ["Acme"]], true), both);
  assert.deepEqual(joinTables([FUZZY], [["ACME"], ["acme"]], [["Acme"]], true), both);
  assert.deepEqual(joinTables([{ compare: "exact", tolerance: 5 }], [[1], [2]], [[3], [4]], true), both);
  assert.deepEqual(joinTables([EXACT], Array(100).fill([1]), [[1]], true), Array(100).fill("ambiguous"));
});

Deno.test("a tolerance is inclusive despite floating-point error, and a blank never meets an exact condition", () => {
  const conditions = [{ compare: "exact", tolerance: 0.01 }];
  assert.deepEqual(joinTables(conditions, [[1000.11], [1000.12], [null]], [[1000.1], [null]]), [
    0,
    "unmatched",
    "unmatched",
  ]);
});

Deno.test("a vendor's many invoices are told apart by amount and date", () => {
  const invoices = Array.from(
    { length: 3000 },
    (_, index) => [VENDORS[index % 4], 100 + index % 5, 10 * index],
  );
  const payments = invoices.map((
    [vendor, amount, day],
  ) => [`ACH ${String(vendor).toUpperCase().slice(0, 17)} 4410`, amount, day + 2]);
  const conditions = [CONTAINS, EXACT, { compare: "exact", tolerance: 3 }];
  assert.deepEqual(joinTables(conditions, payments, invoices, true), [...invoices.keys()]);
});

Deno.test("the outcome does not depend on row order, meets every exact condition, and is one to one if asked", () => {
  const name = fc.constantFrom(
    "Ada Lund",
    "ada lund",
    "Ada Lnud",
    "A. Lund",
    "Abe Lund",
    "Lund",
    "Wei Chen",
    null,
  );
  const table = fc.array(fc.tuple(name, fc.constantFrom("Leeds", "York", null), fc.nat(4)), {
    maxLength: 14,
    size: "max",
  });
  const conditions = fc.tuple(
    fc.constantFrom(FUZZY, CONTAINS, EXACT),
    fc.constantFrom(FUZZY, EXACT),
    fc.constant({ compare: "exact", tolerance: 1 }),
  );
  fc.assert(
    fc.property(conditions, table, table, fc.boolean(), (conditions, rows, againstRows, isOneToOne) => {
      const results = joinTables(conditions, rows, againstRows, isOneToOne);
      const reversed = joinTables(conditions, rows.toReversed(), againstRows.toReversed(), isOneToOne)
        .reverse()
        .map((result) => Number.isInteger(result) ? againstRows.length - 1 - result : result);
      assert.deepEqual(reversed, results);
      const matches = results.filter(Number.isInteger);
      if (isOneToOne) assert.equal(new Set(matches).size, matches.length);
      results.forEach((result, index) => {
        if (!Number.isInteger(result)) return;
        assert.ok(Math.abs(rows[index][2] - againstRows[result][2]) <= 1);
        if (conditions[1] === EXACT) assert.equal(rows[index][1], againstRows[result][1] ?? "a value");
      });
    }),
    { seed: 1, numRuns: 400 },
  );
});
