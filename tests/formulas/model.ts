/** Random formulas, each with an evaluator over exact fractions that shares no code with lib/expression. */

/** A numerator and a positive denominator, in lowest terms. */
export type Fraction = [bigint, bigint];
export type ModelValue = Fraction | string | boolean | null;
export type ModelRow = Record<string, unknown>;
export type ModelState = Record<string, ModelRow[]>;
export type Evaluate = (row: ModelRow, state: ModelState) => ModelValue;
export type Kind = "number" | "text" | "boolean";

export interface Expression {
  text: string;
  evaluate: Evaluate;
}

export interface ModelSheet {
  name: string;
  fields: (Expression & { kind: Kind })[];
  /** The sheet that this one refers to through its column `link`, and the sheet that refers to this one. */
  parent?: ModelSheet;
  child?: ModelSheet;
}

/** Thrown for a value with more digits than the documented 15 can be relied on for. */
export class PrecisionExceeded extends Error {}

export const WORDS = ["open", "Paid", "état", "it's", "a?b"];

export class Random {
  constructor(private state: number) {}

  /** Returns an integer from 0 to `bound` - 1. */
  nextInteger(bound: number): number {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor(this.state / 2 ** 32 * bound);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.nextInteger(items.length)];
  }

  /** Multiples of 5 in the last place are frequent, since they produce ties in rounding. */
  nextDecimal(scale: number): number {
    const units = (this.nextInteger(400) - 100) * this.pick([1, 5, 25]);
    return Number(`${units}e-${scale}`);
  }
}

const absolute = (value: bigint) => value < 0n ? -value : value;
const gcd = (a: bigint, b: bigint) => b === 0n ? a : gcd(b, a % b);

function reduce(numerator: bigint, denominator: bigint): Fraction {
  const divisor = gcd(absolute(numerator), absolute(denominator)) * (denominator < 0n ? -1n : 1n);
  const fraction: Fraction = [numerator / divisor, denominator / divisor];
  if (absolute(fraction[0]) > 1_000_000n * fraction[1] || fraction[1] > 100_000_000n) {
    throw new PrecisionExceeded();
  }
  return fraction;
}

export function toFraction(value: number): Fraction {
  const [whole, digits = ""] = String(value).split(".");
  return reduce(BigInt(whole + digits), 10n ** BigInt(digits.length));
}

export function roundFraction([numerator, denominator]: Fraction, places: number): Fraction {
  const factor = 10n ** BigInt(places);
  const units = (2n * absolute(numerator) * factor + denominator) / (2n * denominator);
  return reduce(numerator < 0n ? -units : units, factor);
}

const add = ([a, b], [c, d]) => reduce(a * d + c * b, b * d);
const divide = ([a, b], [c, d]) => c === 0n ? null : reduce(a * d, b * c);
const compare = ([a, b], [c, d]) => Math.sign(Number(a * d - c * b));
const ARITHMETIC = {
  "+": add,
  "-": (left, [c, d]) => add(left, [-c, d]),
  "*": ([a, b], [c, d]) => reduce(a * c, b * d),
};
const COMPARISONS = { "=": [0], "<>": [-1, 1], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1] };

/** Applies `compute` to the values of `operands`. */
function combine(text: string, operands: Expression[], compute): Expression {
  return { text, evaluate: (row, state) => compute(...operands.map(({ evaluate }) => evaluate(row, state))) };
}

/** As `combine`, but null if any operand is. */
function combineStrictly(text: string, operands: Expression[], compute): Expression {
  return combine(text, operands, (...values) => values.includes(null) ? null : compute(...values));
}

export function round(operand: Expression, places: number): Expression {
  return combineStrictly(
    `round(${operand.text}, ${places})`,
    [operand],
    (value) => roundFraction(value, places),
  );
}

export class FormulaGenerator {
  /** `prefix` qualifies column names inside a rollup, where no further rollup may occur. */
  constructor(readonly random: Random, readonly sheet: ModelSheet, readonly prefix = "") {}

  generate(kind: Kind, depth: number): Expression {
    const { random } = this;
    if (depth === 0) return this.#generateLeaf(kind);
    const next = (operandKind: Kind = kind) => this.generate(operandKind, random.nextInteger(depth));
    const choices = [
      () => {
        const operands = [next("boolean"), next(), next()];
        const [condition, yes, no] = operands.map(({ text }) => text);
        return combine(
          `CASE WHEN ${condition} THEN ${yes} ELSE ${no} END`,
          operands,
          (test, a, b) => test ? a : b,
        );
      },
      () => {
        const [left, right] = [next(), next()];
        return combine(`coalesce(${left.text}, ${right.text})`, [left, right], (a, b) => a ?? b);
      },
      ...{
        number: this.#listNumberChoices,
        text: this.#listTextChoices,
        boolean: this.#listBooleanChoices,
      }[kind]
        .call(this, next),
    ];
    return random.pick(choices)();
  }

  #listNumberChoices(next) {
    const { random, sheet } = this;
    const arithmetic = Object.entries(ARITHMETIC).map(([operator, compute]) => () => {
      const [left, right] = [next(), next()];
      return combineStrictly(`(${left.text} ${operator} ${right.text})`, [left, right], compute);
    });
    const rollups = sheet.child && !this.prefix ? [1, 2, 3, 4].map(() => () => this.#generateRollup()) : [];
    return [...arithmetic, ...arithmetic, ...rollups, () => round(next(), random.nextInteger(3)), () => {
      const [left, right] = [next(), next()];
      return round(
        combineStrictly(`${left.text} / ${right.text}`, [left, right], divide),
        random.nextInteger(4),
      );
    }, () => {
      const operand = next();
      return combineStrictly(`abs(${operand.text})`, [operand], ([a, b]) => [absolute(a), b]);
    }, () => {
      const [left, right, [name, index]] = [
        next(),
        next(),
        random.pick([["least", 0], ["greatest", -1]] as const),
      ];
      const pick = (...values) => values.filter((value) => value !== null).sort(compare).at(index) ?? null;
      return combine(`${name}(${left.text}, ${right.text})`, [left, right], pick);
    }, () => {
      const operand = next("text");
      return combineStrictly(`length(${operand.text})`, [operand], (text) => toFraction([...text].length));
    }];
  }

  #listTextChoices(next) {
    return [() => {
      const [left, right] = [next(), next()];
      return combineStrictly(`(${left.text} || ${right.text})`, [left, right], (a, b) => a + b);
    }, () => {
      const operand = next();
      return combineStrictly(`upper(${operand.text})`, [operand], (text) => text.toUpperCase());
    }, () => {
      const operand = next();
      return combineStrictly(`substr(${operand.text}, 2, 3)`, [operand], (text) => text.slice(1, 4));
    }];
  }

  #listBooleanChoices(next) {
    const compareNumbers = () => {
      const [left, right] = [next("number"), next("number")];
      const [operator, signs] = this.random.pick(Object.entries(COMPARISONS));
      const test = (a, b) => signs.includes(compare(a, b) + 0);
      return combineStrictly(`(${left.text} ${operator} ${right.text})`, [left, right], test);
    };
    return [compareNumbers, compareNumbers, compareNumbers, () => {
      const [left, right] = [next("text"), next("text")];
      return combineStrictly(`(${left.text} < ${right.text})`, [left, right], (a, b) => a < b);
    }, () => {
      const [left, right, decisive] = [next(), next(), this.random.pick([true, false])];
      return combine(
        `(${left.text} ${decisive ? "OR" : "AND"} ${right.text})`,
        [left, right],
        (...values) => values.includes(decisive) ? decisive : values.includes(null) ? null : !decisive,
      );
    }, () => {
      const operand = next("number");
      return combine(`(${operand.text} IS NULL)`, [operand], (value) => value === null);
    }, () => {
      const operand = next();
      return combineStrictly(`(NOT ${operand.text})`, [operand], (value) => !value);
    }];
  }

  #generateRollup(): Expression {
    const { random, sheet: { child } } = this;
    const inner = new FormulaGenerator(random, child, `${child.name}.`);
    const value = inner.#generateField("number");
    const filter = random.nextInteger(2) === 0 ? inner.generate("boolean", 1) : undefined;
    const sum = (values) => values.reduce(add, [0n, 1n]);
    const [name, aggregate] = random.pick(Object.entries({
      sum,
      count: (values) => toFraction(values.length),
      min: (values) => values.sort(compare).at(0) ?? null,
      max: (values) => values.sort(compare).at(-1) ?? null,
      avg: (values) => divide(sum(values), [BigInt(values.length), 1n]),
    }));
    const rollup: Expression = {
      text: `${name}(${value.text})${filter ? ` filter (where ${filter.text})` : ""}`,
      evaluate: (row, state) =>
        aggregate(
          state[child.name].filter((each) =>
            each.link === row.code && (!filter || filter.evaluate(each, state))
          )
            .map((each) => value.evaluate(each, state)).filter((each) => each !== null),
        ),
    };
    return name === "avg" ? round(rollup, 2) : rollup;
  }

  #generateLeaf(kind: Kind): Expression {
    const { random } = this;
    if (random.nextInteger(5) > 0 || kind === "boolean") return this.#generateField(kind);
    if (kind === "text") {
      const word = random.pick(WORDS);
      return { text: `'${word.replaceAll("'", "''")}'`, evaluate: () => word };
    }
    const number = random.nextDecimal(random.nextInteger(4));
    return { text: `(${number})`, evaluate: () => toFraction(number) };
  }

  /** A column of the sheet, or a lookup of one in its parent. */
  #generateField(kind: Kind): Expression {
    const { random, sheet: { parent }, prefix } = this;
    const isLookup = parent && random.nextInteger(4) === 0;
    const field = random.pick((isLookup ? parent : this.sheet).fields.filter((each) => each.kind === kind));
    if (!isLookup) return { text: prefix + field.text, evaluate: field.evaluate };
    return {
      text: `${prefix}link.${field.text}`,
      evaluate(row, state) {
        const target = state[parent.name].find(({ code }) => code === row.link);
        return target ? field.evaluate(target, state) : null;
      },
    };
  }
}
