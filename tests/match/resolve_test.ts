import assert from "node:assert/strict";
import { Random, TOWNS } from "../../evals/names/generated.ts";
import { buildNameIndex } from "../../evals/names/sets.ts";
import { resolveAmong, suggestSimilar } from "../../lib/match/suggest.ts";

const OTHERS = ["Northwind Traders", "Priya Raman", "Oslo", "Quarterly budget"];

/** Each case is a query, its expected match, and other stored values. */
const FOUND = {
  typos:
    `Microsft | Microsoft; Pensylvania | Pennsylvania; recieved | received | reviewed; Jhon Carter | John Carter;
    Katarzina Nowak | Katarzyna Nowak | Tomasz Nowak; Globx Corporation | Globex Corporation; Chicgo | Chicago;
    unpiad | unpaid | paid; Масква | Москва | Минск; invoice | invoices; Warehuose 12 | Warehouse 12 | Warehouse 21;
    Acme Suplies | Acme Supplies | Acme Logistics; Intech | Initech | Globex; Acme Crop | Acme Corp; Jon Smith | John Smith`,
  "word order":
    `Okafor, Chidi | Chidi Okafor | Ada Okafor; Bank Deutsche | Deutsche Bank; Wei Zhang | Zhang Wei`,
  initials:
    `C. Okafor | Chidi Okafor | Ada Okafor; JRR Tolkien | J. R. R. Tolkien; Ada B. Lovelace | Ada Lovelace;
     George H. Bush | George H. W. Bush; George W. Bush | George Walker Bush; I.B.M. | IBM; Dr. Ada Okafor | Ada Okafor`,
  "split and joined words":
    `Face book | Facebook; walmart | Wal-Mart; DeLaCruz | de la Cruz; PO7731 | PO-7731 | PO-7713;
    5551234567 | 555-123-4567 | 555-123-4568; 佐藤 花子 | 佐藤花子 | 佐藤華子`,
  "legal forms": `Hooli | Hooli, L.L.C.; Umbrella Limited | Umbrella Ltd; The Boeing Company | Boeing Co;
    Vandelay Industries Inc | Vandelay Industries; Stark Intl | Stark International; Tyrell S.A. | Tyrell SA`,
  nicknames:
    `Liz Warren | Elizabeth Warren; Mike Chen | Michael Chen | Michelle Chen; Robert Lang | Bob Lang`,
  "sound-alikes": `Dana Filips | Dana Phillips; Kathryn Meyer | Catherine Meyer; Mohamad Ali | Mohammed Ali`,
  "parts of names":
    `Vandelay | Vandelay Industries; Okafor | Chidi Okafor; 12 Main St | 12 Main Street | 21 Main Street`,
  numerals:
    `Rocky 2 | Rocky II | Rocky III; 5th Avenue | Fifth Avenue; Sam Hill Junior | Sam Hill Jr. | Sam Hill Sr.`,
};

/** Each case is a query, and stored values of which none may be a confident match. */
const NOT_FOUND = {
  identifiers:
    `SO-7731 | PO-7731; ORD-18 | ORD-018; AB12CD | AB12CE; SKU-100A | SKU-100; TKT-55 | TK-55; A1 | 1A;
    ORDER-5 | OFFER-5; X200 | X200s; a3f9c2e | a3f9c2d; 7731 | 7713; CUST-ABCD-1 | CUST-ABCE-1; user_abcde1 | user_abcdf1;
    SKU-ABCDE | SKU-ABCDF; EUR/USD | USD/EUR; acme.co | acme.com; www.globex.de | www.globex.dk`,
  numbers: `Apollo | Apollo 11; Apollo 11 | Apollo; Room 1.5 | Room 15; Phase One | Phase Two; 10 mg | 10 mcg;
    Budget (2023) | Budget (2024); Budget (2023) | Budget; Pixel 8 | Pixel 8 Pro; 3rd Street | 33rd Street; $50 | €50; 1 5 | 15;
    Second National Bank | First National Bank; 2 x 4 | 4 x 2; Fifty Oaks | Fifteen Oaks; Route 9 North | Route 9 South;
    Fifteenth Avenue Dental | Sixteenth Avenue Dental; Fiftieth Street | Fifteenth Street; Pixel 8 Pro | Pixel 8 Pro Max`,
  letters:
    `Vitamin D | Vitamin E; Plan | Plan B; John A. Doe | John B. Doe; Type A Diabetes | Type B Diabetes;
    Class A Shares | Class C Shares; Series A | Series AA; Block D North | Block North; Hepatitis B | Hepatitis`,
  generations:
    `Sam Hill Jr | Sam Hill; Sam Hill, Jr. | Sam Hill III; Louis XIV | Louis XVI; Charles I | Charles II;
    Henry V | Henry VI; Super Bowl XLI | Super Bowl XLII; Pius X | Pius XI; Fund I | Fund; Joao Silva Filho | Joao Silva`,
  symbols:
    `F# | F; Disney+ | Disney; B+ | B-; O- | O; 5% | 5; 👍 | 👎; Team 🔴 | Team 🔵; <5 | >5; ? | !; ASP.NET C# | ASP.NET C++`,
  emails:
    `a.b@x.com | a-b@x.com; ann@corp.com | anne@corp.com; ann@corp.co | ann@corp.com; ann+1@x.com | ann@x.com;
    ann.lee | ann.lee@x.com; annlee@x.com | ann.lee@x.com; rene@x.com | rené@x.com; Ann ann@x.com | Ann anna@x.com`,
  scripts: `李明 | 李小明; 東京都 | 京都; 明李 | 李明; 박지성 | 박지선; ビル | ビール; ป่า | ป้า; राम | रमा`,
  "legal forms": `Bosch GmbH | Bosch Ltd; KLM Holdings | KLN Holdings; Hooli LLC | Hooli Inc`,
  "other people":
    `Julia Novak | Julian Novak; John Park | Joan Park; Mr Lee Park | Mrs Lee Park; Ada Okafor | Chidi Okafor;
    Sandro Costa | Sandra Costa; Anna Berg | Anna Lund; Tim Wu | Tom Wu; Li Wang | Li Yang; Li Wei | Li Wen; Ravi Kumar | Rani Kumar;
    George W. Bush | George H. W. Bush; George H. W. Bush | George W. Bush; Ada B. Lund | Ada Mary Beth Lund`,
  "short proper names":
    `NEXGEN INC | Neogen Corporation; CHYRON | Chiron; CHYRON CORP | Chiron Corporation; Kempen | Kampen; Zentra Ltd | Zantro Ltd`,
  "one differing content word":
    `Internet Communications | Intermedia Communications; INTERNET COMMUNICATIONS CORP | Intermedia Communications Inc.;
    Acme Foods | Acme Logistics; Harbor Marine Supply | Hudson Marine Supply; Pacific Coast Insurance | Pacific Coast Investments;
    Golden Valley Dental Clinic | Golden Valley Veterinary Clinic; Sandoval River Freight Partners | Whitlock River Freight Partners`,
  "product variants": `Norvik Phone 15 Pro Max 256GB Titanium MU793 | Norvik Phone 15 Pro 256GB Titanium;
    Brillux PG-245XL Black Ink Cartridge | Brillux PG-245 Black Ink Cartridge;
    Torvald GSR 18V-55 Cordless Drill Driver | Torvald GSB 18V-55 Cordless Drill Driver`,
  "opposite compounds":
    `Northgate | Southgate; Northgate Dental Care | Southgate Dental Care; Eastfield Primary School | Westfield Primary School;
    Uptown Motors Group | Downtown Motors Group; Inbound Freight Desk | Outbound Freight Desk; North Gate Mall | Southgate Mall;
    Sunrise Care Home | Sunset Care Home; Highland Park Clinic | Lowland Park Clinic; Upstream Energy | Downstream Energy`,
  "other words":
    `inactive | active; Slovakia | Slovenia; Iran | Iraq; June report | July report; not approved | approved;
    Virginia | West Virginia; Sudan | South Sudan; Ministry of Health (Kenya) | Ministry of Health (Ghana); cat | car;
    hypertension | hypotension; Arkansas | Kansas; York | New York; Import duty | Export duty; Python | PythonAnywhere;
    Vice President | President; Portland (Oregon) | Portland (Maine); Leeds to York | York to Leeds; symmetric | asymmetric`,
};

const parseCases = (text) => text.split(";").map((line) => line.trim().split(" | "));

for (const [kind, text] of Object.entries(FOUND)) {
  Deno.test(`resolve matches despite ${kind}`, () => {
    const missed = parseCases(text).filter(([query, expected, ...others]) => {
      const { status, match } = resolveAmong(query, [...OTHERS, ...others, expected]);
      return status !== "unique_fuzzy" || match !== expected;
    });
    assert.deepEqual(missed, []);
  });
}

for (const [kind, text] of Object.entries(NOT_FOUND)) {
  Deno.test(`resolve is not confident across ${kind}`, () => {
    const wrong = parseCases(text).filter(([query, ...values]) =>
      resolveAmong(query, [...OTHERS, ...values]).match !== null
    );
    assert.deepEqual(wrong, []);
  });
}

Deno.test("a stored spelling is exact, and its other spellings are listed after it", () => {
  const { status, match, candidates } = resolveAmong("ACME", ["Acme", "ACME", "Acne"]);
  assert.deepEqual([status, match], ["exact", "ACME"]);
  assert.deepEqual(candidates.map(({ value, tier }) => [value, tier]), [
    ["ACME", "exact"],
    ["Acme", "normalized"],
  ]);
});

Deno.test("a query that fits several values equally is ambiguous", () => {
  for (
    const [query, ...values] of parseCases(
      `acme | Acme | ACME; A. Okafor | Ada Okafor | Abe Okafor; Hooli | Hooli Inc | Hooli Ltd;
    Okafor | Ada Okafor | Chidi Okafor; Ada | Ada Okafor | Ada Lund; sales | sales 2024 | sales 2025`,
    )
  ) {
    const { status, match, candidates } = resolveAmong(query, [...OTHERS, ...values]);
    assert.deepEqual([query, status, match], [query, "ambiguous", null]);
    assert.ok(candidates[0].score - candidates[1].score <= 0.1);
  }
});

Deno.test("each candidate has the tier that explains it", () => {
  const tiers = parseCases(
    `renee | Renée; Lund Anna | Anna Lund; Vandel | Vandelay; Vandleay | Vandelay; Filips | Phillips`,
  )
    .map(([query, value]) => resolveAmong(query, [value]).candidates[0]?.tier);
  assert.deepEqual(tiers, ["normalized", "token_set", "prefix", "fuzzy", "phonetic"]);
});

Deno.test("an acronym has what it stands for as its first candidate", () => {
  const name = "International Business Machines";
  assert.equal(resolveAmong("IBM", [...OTHERS, name]).candidates[0].value, name);
});

Deno.test("blank, very long and malformed queries match nothing", () => {
  for (
    const query of ["", "  ", "o", "🙂", "oslo ".repeat(2000), "@".repeat(10_000), "\ud800", "((((", "the"]
  ) {
    assert.equal(resolveAmong(query, [...OTHERS, "The Oslo Group"]).match, null, query.slice(0, 10));
  }
});

Deno.test("suggestSimilar lists loosely similar values, and nothing for an unrelated query", () => {
  const names = ["amount", "due_date", "vendor_name", "id", "status", "dry_run", "where", "q3_2025"];
  for (
    const [query, first] of parseCases(
      `amout | amount; date | due_date; vendor | vendor_name; ids | id; stat | status;
    dryRun | dry_run; were | where; q4_2025 | q3_2025`,
    )
  ) {
    assert.equal(suggestSimilar(query, names)[0], first);
  }
  assert.deepEqual(suggestSimilar("telephone", names), []);
  assert.equal(suggestSimilar("col", Array.from({ length: 50 }, (_, index) => `column_${index}`)).length, 5);
});

Deno.test("longer names that contain a name do not hide it", () => {
  const towns = [
    "Santa Marta",
    "Santa Marta de Ortigueira",
    "Santa Marta de Tormes",
    "Nueva Santa Marta",
    "Santa Marta Alta",
  ];
  assert.equal(resolveAmong("santa mrata", [...towns, ...OTHERS]).match, "Santa Marta");
});

Deno.test("a blank query does not match a cell of spaces", () => {
  for (const query of ["", " "]) assert.equal(resolveAmong(query, ["  ", "Oslo"]).status, "none");
});

Deno.test("among many short names, one that is absent is seldom taken for its neighbour", () => {
  const random = new Random(3);
  const { invent } = TOWNS.createGenerator(random);
  const names = [...new Set(Array.from({ length: 20_000 }, () => invent().split(" ")[0]))];
  const [absent, stored] = [names.slice(-300), names.slice(0, -300)];
  const index = buildNameIndex([...stored, "Maldon", "Trondheim"]);
  assert.ok(absent.filter((name) => index.resolve(name).match !== null).length < 40);
  assert.equal(index.resolve("Maldon Heights").match, null);
  assert.equal(index.resolve("Trondhiem").match, "Trondheim");
});
