/** Seeded synthetic columns, with sizes and kinds of query that the labelled sets lack. */
import type { NameSet, Query } from "./sets.ts";

export class Random {
  constructor(private state: number) {}

  /** Returns a number from 0 up to, but not including, 1. */
  next(): number {
    this.state = this.state + 0x9e3779b9 | 0;
    let bits = Math.imul(this.state ^ this.state >>> 16, 0x21f0aaad);
    bits = Math.imul(bits ^ bits >>> 15, 0x735a2d97);
    return ((bits ^ bits >>> 15) >>> 0) / 2 ** 32;
  }

  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  pick<T>(items: ArrayLike<T>): T {
    return items[this.below(items.length)];
  }

  /** Picks the first of `items` far more often than the last, as in the distribution of real names. */
  pickSkewed<T>(items: ArrayLike<T>): T {
    return items[Math.floor(items.length * this.next() ** 3)];
  }
}

const ONSETS = "b br c ch d dr f g gr h j k kl l m n p pr r s sh st t th v w z".split(" ");
const VOWELS = "a a e e i o o u ai ou ie".split(" ");
const CODAS = ["", "", "", ..."n r l s m t ck nd rt ll ng".split(" ")];
const NICKNAMES: Record<string, string> = {
  William: "Bill",
  Robert: "Bob",
  Elizabeth: "Liz",
  Michael: "Mike",
  Margaret: "Peggy",
  James: "Jim",
  Thomas: "Tom",
  Katherine: "Kate",
};
const TRADES =
  `Systems Industries Trading Logistics Foods Consulting Partners Supply Engineering Software Medical
  Energy Capital Motors Textiles Media`.split(/\s+/);
const LEGAL_FORMS = ["Inc.", "LLC", "Ltd", "GmbH", "Corporation", "Co."];

export function generateWords(random: Random, count: number): string[] {
  return Array.from({ length: count }, () => {
    let word = "";
    for (let left = random.pick([1, 2, 2, 2, 2, 3]); left > 0 || word.length < 3; left--) {
      word += random.pick(ONSETS) + random.pick(VOWELS) + random.pick(CODAS);
    }
    return word[0].toUpperCase() + word.slice(1);
  });
}

/** Returns `text` with one letter deleted, inserted, substituted or transposed. */
export function addTypo(random: Random, text: string): string {
  const index = 1 + random.below(text.length - 1);
  const [before, letter, after] = [text.slice(0, index), text[index], text.slice(index + 1)];
  const insertedLetter = random.pick("abcdefghiklmnoprstuvwy");
  const swapped = after.slice(0, 1) + letter + after.slice(1);
  return before + random.pick([after, insertedLetter + letter + after, insertedLetter + after, swapped]);
}

/** Generates the values of one kind of column, and queries for them. */
export interface NameGenerator {
  invent(): string;
  vary(value: string): string;
}

function createPersonGenerator(random: Random, size: number): NameGenerator {
  const given = [...Object.keys(NICKNAMES), ...generateWords(random, 4000)];
  const family = generateWords(random, Math.max(20_000, size / 6));
  return {
    invent: () => `${random.pickSkewed(given)} ${random.pickSkewed(family)}`,
    vary(value) {
      const [first, last] = value.split(" ");
      if (first in NICKNAMES && random.next() < 0.6) return `${NICKNAMES[first]} ${last}`;
      const typo = addTypo(random, value);
      const middle = `${first} ${random.pick("ABCDEJLM")}. ${last}`;
      const others = [
        `${last}, ${first}`,
        `${first[0]}. ${last}`,
        middle,
        addTypo(random, `${last} ${first}`),
      ];
      return random.pick([typo, typo, typo, typo.toLowerCase(), addTypo(random, typo), ...others]);
    },
  };
}

function createCompanyGenerator(random: Random, size: number): NameGenerator {
  const brands = generateWords(random, Math.max(20_000, size));
  return {
    invent() {
      const brand = Array.from({ length: random.pick([1, 1, 1, 2]) }, () => random.pickSkewed(brands));
      return [...brand, random.pick(TRADES), random.pick(LEGAL_FORMS)].join(" ");
    },
    vary(value) {
      const words = value.split(" ");
      const [brand, trade, form] = [words.slice(0, -2).join(" "), ...words.slice(-2)];
      if (words.length > 3 && random.next() < 0.3) return words.slice(0, -1).map((word) => word[0]).join("");
      const bare = `${brand} ${trade}`;
      const short = `${brand} ${trade.slice(0, 4)}. ${form}`;
      return random.pick([
        bare,
        brand,
        `${brand} ${form}`,
        short,
        addTypo(random, bare),
        addTypo(random, value),
      ]);
    },
  };
}

function createTownGenerator(random: Random): NameGenerator {
  const suffixes = ["", "", "", " County", " District", " Springs"];
  return {
    invent: () => generateWords(random, 1)[0] + random.pick(suffixes),
    vary: (value) => addTypo(random, value),
  };
}

/** Generates names of four or five words, many of which differ from another only in one word. */
function createOrganizationGenerator(random: Random, size: number): NameGenerator {
  const words = generateWords(random, 200 + size / 4);
  const stems = Array.from(
    { length: size },
    () => Array.from({ length: 4 + random.below(2) }, () => random.pickSkewed(words)),
  );
  return {
    invent() {
      const stem = random.pick(stems);
      return stem.with(random.pick([0, stem.length - 2, stem.length - 1]), random.pickSkewed(words)).join(
        " ",
      );
    },
    vary: (value) =>
      random.pick([
        addTypo(random, value),
        `${value} ${random.pick(LEGAL_FORMS)}`,
        value.replace(/ \S+$/, ""),
      ]),
  };
}

export interface ColumnKind {
  name: string;
  createGenerator(random: Random, size: number): NameGenerator;
}

export const PEOPLE: ColumnKind = { name: "people", createGenerator: createPersonGenerator };
export const COMPANIES: ColumnKind = { name: "companies", createGenerator: createCompanyGenerator };
export const ORGANIZATIONS: ColumnKind = {
  name: "organizations",
  createGenerator: createOrganizationGenerator,
};
export const TOWNS: ColumnKind = { name: "towns", createGenerator: createTownGenerator };

/** Generates a column of `size` values and `queryCount` queries, a quarter of which have no match. */
export function generateSet(kind: ColumnKind, size: number, queryCount: number, seed: number): NameSet {
  const random = new Random(seed);
  const { invent, vary } = kind.createGenerator(random, size);
  const stored = new Set<string>();
  while (stored.size < size) stored.add(invent());
  const values = [...stored];
  const queries: Query[] = [];
  while (queries.length < queryCount) {
    const isAbsent = queries.length % 4 === 3;
    const intended = isAbsent ? invent() : random.pick(values);
    const q = isAbsent && random.next() < 0.5 ? intended : vary(intended);
    if (!stored.has(q) && stored.has(intended) !== isAbsent) {
      queries.push({ q, want: isAbsent ? null : intended });
    }
  }
  return { name: `${kind.name} ${size}`, values, queries };
}

export const CONTACT_COLUMNS = ["name", "street", "town", "postcode", "phone"];

/**
 * Generates `size` contacts, a fifth of which are duplicates with errors. Some others share a surname and an address
 * without being duplicates, and the postcode determines the town. `labels` gives each row's true record.
 */
export function generateContacts(size: number, seed: number): { rows: string[][]; labels: number[] } {
  const random = new Random(seed);
  const { invent, vary } = createPersonGenerator(random, size);
  const [streets, towns] = [generateWords(random, 5000), generateWords(random, 2000)];
  const phone = (): string => String(2_000_000_000 + random.below(7_000_000_000));
  const rows: string[][] = [];
  const labels: number[] = [];
  const originals: number[] = [];
  while (rows.length < size) {
    const chance = originals.length === 0 ? 1 : random.next();
    const earlier = random.pick(originals);
    labels.push(chance < 0.2 ? earlier : rows.length);
    if (chance < 0.2) {
      const [name, ...rest] = rows[earlier];
      const reenter = (cell: string): string =>
        random.pick([cell, cell, cell, cell, addTypo(random, cell), ""]);
      rows.push([random.pick([name, vary(name)]), ...rest.map(reenter)]);
      continue;
    }
    originals.push(rows.length);
    const town = random.below(towns.length);
    const [name, ...address] = chance < 0.25
      ? [`${invent().split(" ")[0]} ${rows[earlier][0].split(" ")[1]}`, ...rows[earlier].slice(1, 4)]
      : [
        invent(),
        `${1 + random.below(300)} ${random.pickSkewed(streets)} Road`,
        towns[town],
        `${10_000 + town * 7}`,
      ];
    rows.push([name, ...address, phone()]);
  }
  return { rows, labels };
}
