/** The type checker: resolves the names in a syntax tree, and turns it into a typed term. */
import { formatValue, formatValueList } from "../errors.ts";
import { suggestSimilar } from "../match/suggest.ts";
import { TYPE_NAMES, type TypeName } from "../values/mod.ts";
import { type AggregateDefinition, AGGREGATES } from "./aggregates.ts";
import { createNumberLiteral } from "./arithmetic.ts";
import { convertTerm, requireKind, unifyForEquality, unifyTerms } from "./conversions.ts";
import { createExpressionError, createTypeError } from "./errors.ts";
import { FUNCTION_REPLACEMENTS, FUNCTIONS } from "./functions.ts";
import { applyOperator } from "./operators.ts";
import type { Field, Scope, Table } from "./scope.ts";
import {
  type CallNode,
  type CaseNode,
  listPaths,
  type Name,
  type PathNode,
  type SyntaxNode,
} from "./syntax.ts";
import { applySql, BOOLEAN, createTerm, createTextLiteral, NULL_TERM, OUTER_ROW, type Term } from "./term.ts";

/** Limits on a term with its formulas expanded. They keep the SQL within both engines' own limits. */
const MAX_TERM_SIZE = 10_000;
export const MAX_TERM_DEPTH = 200;
const MAX_LITERAL = 1e100;

const SQL_TYPE_NAMES: ReadonlyMap<string, TypeName> = new Map([
  ...TYPE_NAMES.map((name): [string, TypeName] => [name, name]),
  ...["real", "float", "double", "numeric", "decimal"].map((name): [string, TypeName] => [name, "number"]),
  ["int", "integer"],
  ["varchar", "text"],
  ["timestamp", "datetime"],
]);

export interface CheckedExpression {
  term: Term;
  /** Whether the text itself calls `today()` or `now()`. */
  usesClock: boolean;
}

/** Checks `node` against `scope`, or throws a `validation` error that gives the position. */
export function checkExpression(node: SyntaxNode, scope: Scope): CheckedExpression {
  const checker = new TypeChecker(scope);
  return { term: checker.check(node), usesClock: checker.usesClock };
}

class TypeChecker {
  usesClock = false;
  /** The rollup whose argument or filter is being checked. */
  #rollup?: { table: Table; readsOuterRow: boolean };

  constructor(readonly scope: Scope) {}

  check(node: SyntaxNode): Term {
    const term = this.#checkNode(node);
    if (term.size <= MAX_TERM_SIZE && term.depth <= MAX_TERM_DEPTH) return term;
    throw createExpressionError(
      node.start,
      "expression_too_complex",
      `the expression, with the formulas that it uses, exceeds the limit of ${MAX_TERM_SIZE} operations or ` +
        `${MAX_TERM_DEPTH} levels; simplify it`,
    );
  }

  #checkNode(node: SyntaxNode): Term {
    switch (node.kind) {
      case "numeral": {
        const value = Number(node.text);
        if (value < MAX_LITERAL && (value === 0 || value > 1 / MAX_LITERAL)) {
          return createNumberLiteral(node.text);
        }
        throw createTypeError(node.start, `the number ${node.text} is outside the range 1e-100 to 1e100`);
      }
      case "string":
        return createTextLiteral(node.text);
      case "constant":
        return node.value === null ? NULL_TERM : applySql(BOOLEAN, [], () => `(1 = ${Number(node.value)})`);
      case "path":
        return this.#checkPath(node);
      case "operator":
        return applyOperator(node.operator, node.operands.map((operand) => this.check(operand)), node.start);
      case "case":
        return this.#checkCase(node);
      case "cast": {
        const type = SQL_TYPE_NAMES.get(node.typeName.text.toLowerCase());
        if (type) return convertTerm(this.check(node.operand), { type }, node.start);
        throw createTypeError(node.typeName.start, `${formatValue(node.typeName.text)} is not a column type`);
      }
      case "call": {
        const aggregate = AGGREGATES.get(node.name);
        return aggregate ? this.#checkRollup(node, aggregate) : this.#checkCall(node);
      }
    }
  }

  #checkCase({ start, subject, branches, fallback }: CaseNode): Term {
    const tests = branches.map(({ condition }) => this.check(condition));
    const conditions = subject
      ? unifyForEquality([this.check(subject), ...tests], "CASE", start)
      : tests.map((test, index) => requireKind(test, "boolean", "WHEN", branches[index].condition.start));
    const results = unifyTerms(
      [...branches.map(({ result }) => this.check(result)), fallback ? this.check(fallback) : NULL_TERM],
      "CASE",
      start,
    );
    return applySql(results[0].type, [...conditions, ...results], (args) => {
      const operand = subject ? ` ${args.shift()}` : "";
      const clauses = branches.map((_, index) => `WHEN ${args[index]} THEN ${args[branches.length + index]}`);
      return `CASE${operand} ${clauses.join(" ")} ELSE ${args.at(-1)} END`;
    });
  }

  #checkCall({ name, start, args, isDistinct, filter, via }: CallNode): Term {
    const definition = FUNCTIONS.get(name);
    if (!definition) {
      const names = [...FUNCTIONS.keys(), ...AGGREGATES.keys()];
      const replacement = FUNCTION_REPLACEMENTS.get(name);
      const problem = `there is no function ${name}()` +
        (replacement ? `; use ${replacement}` : `. Functions: ${names.join(", ")}`);
      throw createExpressionError(
        start,
        "unknown_function",
        problem,
        replacement ? [] : suggestSimilar(name, names),
      );
    }
    if (isDistinct || filter || via) {
      throw createTypeError(start, `${name}() takes no DISTINCT, FILTER or VIA`);
    }
    const [min, max] = definition.arity;
    if (args.length < min || args.length > max) {
      const expected = min === max ? min : `${min} to ${max}`;
      throw createExpressionError(
        start,
        "argument_count",
        `${name}() takes ${expected} arguments, not ${args.length}`,
      );
    }
    this.usesClock ||= definition.usesClock ?? false;
    return definition.apply({
      args: args.map((arg) => this.check(arg)),
      subject: `${name}()`,
      offset: start,
    });
  }

  #checkRollup(call: CallNode, aggregate: AggregateDefinition): Term {
    const { name, start, args, isDistinct } = call;
    const isCount = name === "count";
    if (args.length > 1 || (args.length === 0 && !isCount)) {
      const hint = name === "min" || name === "max" ? "; within one row, use least() or greatest()" : "";
      throw createExpressionError(
        start,
        "argument_count",
        `${name}() takes 1 argument, not ${args.length}${hint}`,
      );
    }
    if (isDistinct && !isCount) throw createTypeError(start, `${name}() takes no DISTINCT`);
    if (this.#rollup) {
      throw createExpressionError(
        start,
        "nested_rollup",
        "rollups cannot be nested; make the inner one a formula column",
      );
    }

    const [argument] = args;
    const countedTable = isCount && argument?.kind === "path" && argument.names.length === 1
      ? this.scope.findTable(argument.names[0])
      : undefined;
    const table = countedTable ?? this.#findRollupTable(call);
    const link = this.scope.getRollupLink(table, call.via, start);

    const rollup = this.#rollup = { table, readsOuterRow: false };
    const value = countedTable || !argument ? createNumberLiteral("1") : this.check(argument);
    const filters = call.filter
      ? [requireKind(this.check(call.filter), "boolean", "FILTER", call.filter.start)]
      : [];
    this.#rollup = undefined;

    const total = aggregate.apply(value, { subject: `${name}()`, offset: start, isDistinct });
    // SQL would attach an aggregate whose argument reads only the outer row to the outer query.
    if (rollup.readsOuterRow && !countedTable && argument && !readsCurrentRow(value)) {
      throw createTypeError(argument.start, `the argument of ${name}() must read a column of ${table.name}`);
    }
    const node = { op: "related", link, isAggregate: true, readsOuterRow: rollup.readsOuterRow } as const;
    const term = createTerm(total.type, node, [total, ...filters]);
    return aggregate.finish?.(term) ?? term;
  }

  /** Returns the first table that qualifies a path in `call`. Another table than the root takes precedence. */
  #findRollupTable(call: CallNode): Table {
    const paths = listPaths(call);
    const tables = paths.flatMap(({ names }) => (names.length > 1 && this.scope.findTable(names[0])) || []);
    const table = tables.find((each) => each !== this.scope.root) ?? tables[0];
    if (table) return table;
    const head = paths.find(({ names }) => names.length > 1)?.names[0];
    throw createExpressionError(
      head?.start ?? call.start,
      "rollup_without_link",
      `${
        head ? `there is no sheet ${formatValue(head.text)}; ` : ""
      }${call.name}() is a rollup over a sheet that ` +
        `has a references column to this one, as in ${call.name}(invoices.amount)`,
      head && suggestSimilar(head.text, this.scope.listTableNames()),
    );
  }

  /** As in SQL, a name inside a rollup means a column of the rolled-up table first, and then of the outer row. */
  #checkPath({ names }: PathNode): Term {
    const [head, ...rest] = names;
    const { root, namedRows } = this.scope;
    const rollup = this.#rollup;
    const readOuterRow = (term: Term, row?: string): Term => {
      if (rollup) rollup.readsOuterRow = true;
      row ??= rollup && OUTER_ROW;
      return row === undefined ? term : createTerm(term.type, { op: "switch_row", row }, [term]);
    };

    const rowName = head.text.toLowerCase();
    const namedRow = rest.length > 0 ? namedRows.get(rowName) : undefined;
    if (namedRow) return readOuterRow(readPath(namedRow, rest), rowName);

    const findQualifier = (): Table | undefined => rest.length > 0 ? this.scope.findTable(head) : undefined;
    if (rollup) {
      if (findQualifier() === rollup.table) return readPath(rollup.table, rest);
      const innerField = rollup.table.findField(head);
      if (innerField) return readField(innerField, rest);
    }
    const field = root.findField(head);
    if (field) return readOuterRow(readField(field, rest));
    const qualifier = findQualifier();
    if (qualifier === root) return readOuterRow(readPath(root, rest));
    for (const [alias, table] of namedRows) {
      const field = qualifier === table ? rest[0] : !qualifier && table.findField(head) ? head : undefined;
      if (!field) continue;
      const path = `${alias}.${field.text}`;
      const problem = `to read ${formatValue(field.text)} in the row of ${table.name}, write ${path}`;
      throw createExpressionError(head.start, "unknown_column", problem, [path]);
    }
    if (!qualifier) throw createUnknownColumnError(rollup?.table ?? root, head);
    throw createExpressionError(
      head.start,
      "sheet_outside_rollup",
      `${qualifier.name} is a sheet. Read it through a references column, as in vendor.region, or in a rollup of ` +
        `its own, as in sum(${qualifier.name}.${rest[0].text})`,
    );
  }
}

function readPath(table: Table, [head, ...rest]: Name[]): Term {
  const field = table.findField(head);
  if (!field) throw createUnknownColumnError(table, head);
  return readField(field, rest);
}

/** Reads `field`, or, if `path` is not empty, that path in the row that `field` refers to. */
function readField(field: Field, path: Name[]): Term {
  if (path.length === 0) return field.term;
  const { table, link } = field.followReference();
  const value = readPath(table, path);
  return createTerm(value.type, { op: "related", link, isAggregate: false, readsOuterRow: false }, [value]);
}

function readsCurrentRow({ node, args }: Term): boolean {
  return node.op === "apply" ? args.some(readsCurrentRow) : node.op !== "switch_row";
}

function createUnknownColumnError(table: Table, { text, start }: Name): Error {
  const names = table.listFieldNames();
  return createExpressionError(
    start,
    "unknown_column",
    `sheet ${table.name} has no column ${formatValue(text)} (text goes in single quotes). ` +
      `Columns: ${formatValueList(names)}`,
    suggestSimilar(text, names),
  );
}
