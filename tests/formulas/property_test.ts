import assert from "node:assert/strict";
import type { Json } from "../../evals/harness/client.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import {
  FormulaGenerator,
  type ModelSheet,
  type ModelState,
  PrecisionExceeded,
  Random,
  round,
  toFraction,
  WORDS,
} from "./model.ts";

const SEED_COUNT = Math.ceil(Number(Deno.env.get("KARDEX_FUZZ_RUNS") ?? 400) / 100);
const STEP_COUNT = 30;

/** Three sheets in a chain of references, with a model of their rows and formulas after every operation. */
class Scenario {
  readonly sheets: ModelSheet[] = [];
  readonly state: ModelState = {};
  readonly formulas: Json[] = [];
  readonly snapshots: Json[] = [];
  readonly generators = new Map();
  comparedCount = 0;
  skippedCount = 0;

  constructor(readonly client, readonly random: Random, readonly suffix: number) {}

  async call(tool, args) {
    const envelope = await this.client.run(`kardex_${tool}`, args);
    assert.ok(envelope.ok, `${tool} ${JSON.stringify(args)}: ${JSON.stringify(envelope.error)}`);
    return envelope.data;
  }

  async createSheet(name) {
    const { random } = this;
    const parent = this.sheets.at(-1);
    const scale = random.nextInteger(4);
    const columns = [
      { name: "quantity", type: "integer", kind: "number", generate: () => random.nextInteger(12) - 2 },
      { name: "price", type: "number", scale, kind: "number", generate: () => random.nextDecimal(scale) },
      {
        name: "rate",
        type: "number",
        kind: "number",
        generate: () => random.nextDecimal(random.nextInteger(4)),
      },
      { name: "note", type: "text", kind: "text", generate: () => random.pick(WORDS) },
      { name: "flag", type: "boolean", kind: "boolean", generate: () => random.pick([true, false]) },
    ];
    const sheet: ModelSheet = {
      name: `${name}_${this.suffix}`,
      parent,
      fields: columns.map(({ name, kind }) => ({
        text: name,
        kind,
        evaluate: (row) => typeof row[name] === "number" ? toFraction(row[name]) : row[name],
      })),
    };
    if (parent) parent.child = sheet;
    this.sheets.push(sheet);
    this.state[sheet.name] = [];
    this.generators.set(sheet, [
      ...columns,
      ...parent ? [{ name: "link", generate: () => random.pick(this.state[parent.name])?.code ?? null }] : [],
    ]);
    await this.call("create_sheet", {
      name: sheet.name,
      key_column: "code",
      unique_key: true,
      columns: [
        { name: "code", type: "integer" },
        ...columns.map(({ name, type, scale }) => ({ name, type, scale })),
        ...parent ? [{ name: "link", type: "integer", references: parent.name }] : [],
      ],
    });
  }

  generateValues(sheet) {
    return Object.fromEntries(
      this.generators.get(sheet).map((
        { name, generate },
      ) => [name, this.random.nextInteger(8) ? generate() : null]),
    );
  }

  async addFormula(sheet) {
    const { random } = this;
    const kind = random.pick(["number", "number", "number", "text", "boolean"] as const);
    const expression = new FormulaGenerator(random, sheet).generate(kind, 1 + random.nextInteger(3));
    const scale = kind === "number" ? random.pick([undefined, 0, 2]) : undefined;
    const name = `formula_${this.formulas.length}`;
    const { evaluate } = scale === undefined ? expression : round(expression, scale);
    const column = { name, formula: expression.text, scale };
    const { op } = await this.call("add_column", { sheet: sheet.name, column });
    sheet.fields.push({ text: name, kind, evaluate });
    this.formulas.push({ sheet, name, evaluate, text: expression.text });
    return op;
  }

  async appendRows(sheet) {
    const rows = [1, 2, 3].map((offset) => ({
      code: this.snapshots.length * 10 + offset,
      ...this.generateValues(sheet),
    }));
    const { op, ids } = await this.call("append_rows", { sheet: sheet.name, rows });
    this.state[sheet.name].push(...rows.map((row, index) => ({ ...row, _id: ids[index] })));
    return op;
  }

  async changeRow(sheet) {
    const rows = this.state[sheet.name];
    const row = this.random.pick(rows);
    const isReferenced = this.state[sheet.child?.name]?.some(({ link }) => link === row.code);
    const args = { sheet: sheet.name, where: { _id: row._id }, dry_run: false, expected_count: 1 };
    if (!isReferenced && rows.length > 1 && this.random.nextInteger(3) === 0) {
      rows.splice(rows.indexOf(row), 1);
      return (await this.call("delete_rows", args)).op;
    }
    const values = this.generateValues(sheet);
    Object.assign(row, values);
    return (await this.call("update_rows", { ...args, values })).op;
  }

  recordSnapshot(op) {
    this.snapshots.push({ op, state: structuredClone(this.state), formulas: [...this.formulas] });
  }

  /** Compares every formula cell that `read` returns with the model's value. */
  async verify({ state, formulas }, read) {
    for (const sheet of this.sheets) {
      const { columns, rows } = await read(sheet.name);
      const own = formulas.filter((formula) => formula.sheet === sheet);
      assert.deepEqual(columns.filter((name) => name.startsWith("formula_")), own.map(({ name }) => name));
      assert.equal(rows.length, state[sheet.name].length);
      for (const { name, evaluate, text } of own) {
        state[sheet.name].forEach((row, index) => {
          try {
            const value = evaluate(row, state);
            const expected = Array.isArray(value) ? Number(value[0]) / Number(value[1]) : value;
            assert.equal(rows[index][columns.indexOf(name)], expected, `${text} on ${JSON.stringify(row)}`);
            this.comparedCount++;
          } catch (error) {
            if (!(error instanceof PrecisionExceeded)) throw error;
            this.skippedCount++;
          }
        });
      }
    }
  }
}

testWithEnvironment(
  "random formulas equal an exact evaluator, now and as of each operation",
  async (environment) => {
    const client = await openInProcess(environment);
    for (let seed = 1; seed <= SEED_COUNT; seed++) {
      const random = new Random(seed * 7919);
      const scenario = new Scenario(client, random, seed);
      for (const name of ["customers", "orders", "lines"]) await scenario.createSheet(name);
      for (const sheet of scenario.sheets) scenario.recordSnapshot(await scenario.appendRows(sheet));

      for (let step = 0; step < STEP_COUNT; step++) {
        const action = random.pick([
          "addFormula",
          "addFormula",
          "addFormula",
          "appendRows",
          "changeRow",
          "changeRow",
        ]);
        scenario.recordSnapshot(await scenario[action](random.pick(scenario.sheets)));
        await scenario.verify(scenario, (sheet) => scenario.call("query_rows", { sheet }));
      }
      await scenario.verify(
        scenario,
        (sheet) => scenario.call("run_sql", { sql: `SELECT * FROM ${sheet} ORDER BY _id` }),
      );
      for (const snapshot of scenario.snapshots) {
        await scenario.verify(
          snapshot,
          (sheet) => scenario.call("query_rows", { sheet, as_of: snapshot.op }),
        );
      }
      // A page of one row rebuilds only the rows that its formulas lead to.
      const middle = scenario.snapshots[scenario.snapshots.length >> 1];
      await scenario.verify(middle, async (sheet) => {
        const pages = await Array.fromAsync(
          middle.state[sheet].keys(),
          (offset) => scenario.call("query_rows", { sheet, as_of: middle.op, offset, limit: 1 }),
        );
        return {
          ...await scenario.call("query_rows", { sheet, as_of: middle.op }),
          rows: pages.map(({ rows }) => rows[0]),
        };
      });
      const { comparedCount, skippedCount } = scenario;
      assert.ok(
        comparedCount > 4 * skippedCount,
        `seed ${seed}: compared ${comparedCount}, skipped ${skippedCount}`,
      );
    }
  },
);
