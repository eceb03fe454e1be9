/** Seeded synthetic product titles, as two shops would word them. */
import { type ColumnKind, generateWords, type NameGenerator, Random } from "./generated.ts";

const parseList = (text: string): string[] => text.split(",").map((item) => item.trim());
const CATEGORIES = parseList(
  `Drill, Kettle, Desk Lamp, Label Printer, Air Purifier, Bike Light, Tent, Office Chair, Baby Monitor, Hair Dryer,
  Pressure Washer, Smoke Alarm, Sewing Machine, Socket Set, Rain Jacket, Storage Bin`,
);
const ATTRIBUTES = parseList(
  `Cordless, Compact, Heavy Duty, Folding, Rechargeable, Waterproof, Classic, Quiet, Adjustable, Steel, Professional,
  2-Pack, 18V, 750 ml, 12 Inch, 40W, with Case, for Home and Office, Retail Box, Kit`,
);
const COLORS = parseList("Black, White, Red, Blue, Green");
const LETTERS = "ABCDEFGHKLMNPRSTVWX";
const PRODUCTS_PER_LINE = 4;

interface Product {
  brand: string;
  line: string;
  category: string;
  attributes: string[];
  color: string;
  codeParts: string[];
}

function createProductGenerator(random: Random, size: number): NameGenerator {
  const brands = generateWords(random, 3 + size / 30);
  const pickLetters = (count: number): string =>
    Array.from({ length: count }, () => random.pick(LETTERS)).join("");
  const lines = generateWords(random, size / PRODUCTS_PER_LINE).map((line) => ({
    line,
    brand: random.pickSkewed(brands),
    category: random.pick(CATEGORIES),
    codePrefix: pickLetters(2 + random.below(2)),
  }));
  const products = new Map<string, Product>();
  const keep = (text: string, probability: number): string => random.next() < probability ? text : "";

  function formatTitle({ brand, line, category, attributes, color, codeParts }: Product): string {
    const code = keep(codeParts.join(random.pick(["", "", "-"])) + keep(pickLetters(2), 0.15), 0.88);
    const stockNumber = keep(`- ${100_000 + random.below(9_000_000)}`, 0.2);
    const details = [
      ...attributes.map((attribute) => keep(attribute, 0.65)),
      keep(random.pick(ATTRIBUTES), 0.6),
    ];
    const description = [keep(line, 0.75), ...details, category, keep(color, 0.6)];
    const parts = random.next() < 0.5
      ? [code, ...description, stockNumber]
      : [...description, code && `- ${code}`];
    return [keep(brand, 0.95), ...parts].filter((part) => part !== "").join(" ");
  }

  return {
    invent() {
      const { codePrefix, ...line } = random.pick(lines);
      const product = {
        ...line,
        attributes: [...new Set([random.pick(ATTRIBUTES), random.pick(ATTRIBUTES), random.pick(ATTRIBUTES)])],
        color: random.pick(COLORS),
        codeParts: [codePrefix, `${10 * (10 + random.below(90))}${keep(pickLetters(1), 0.5)}`],
      };
      const title = formatTitle(product);
      products.set(title, product);
      return title;
    },
    vary: (title) => formatTitle(products.get(title) as Product),
  };
}

export const PRODUCTS: ColumnKind = { name: "products", createGenerator: createProductGenerator };
