/** Renders terms as SQL. The SQL has no placeholders, so it can be repeated or placed in a CTE. */
import { OUTER_ROW, type RenderContext, type Term, type TermNode } from "./term.ts";

/** SQLite allows 64 tables in a join. */
const MAX_JOINS = 40;

export interface CompileContext extends RenderContext {
  /** Returns the SQL that names the rows of the table `tableId` in a FROM clause. */
  getTableSql(tableId: number): string;
}

/** A row in the enclosing query. */
export interface RowReference {
  alias: string;
  /**
   * If present, lookups and rollups become LEFT JOINs, which are appended here and belong after the alias. Each join
   * reads its table once, and needs no index. If absent, they become correlated subqueries, which read only the
   * related rows through the index on the link.
   */
  joins?: string[];
}

type NamedRows = Readonly<Record<string, RowReference>>;

/** Compiles the terms of one statement, whose subqueries must have distinct aliases. */
export class SqlCompiler {
  #aliasCount = 0;

  constructor(readonly context: CompileContext) {}

  /** Returns the SQL for `term`, evaluated on `row`. */
  compile(term: Term, row: RowReference, namedRows: NamedRows = {}): string {
    const { node, args } = term;
    switch (node.op) {
      case "column":
        return this.#qualify(row, node.name);
      case "apply":
        return node.render(args.map((arg) => this.compile(arg, row, namedRows)), this.context);
      case "switch_row":
        return this.compile(args[0], namedRows[node.row], namedRows);
      case "related":
        return this.#compileRelated(node, args, row, namedRows);
    }
  }

  #compileRelated(
    { link, isAggregate, readsOuterRow }: Extract<TermNode, { op: "related" }>,
    args: readonly Term[],
    outer: RowReference,
    namedRows: NamedRows,
  ): string {
    const joins = outer.joins && outer.joins.length < MAX_JOINS && !readsOuterRow ? outer.joins : undefined;
    const inner: RowReference = { alias: this.#createAlias(), joins: joins && [] };
    const [value, ...filters] = args.map((arg) =>
      this.compile(arg, inner, { ...namedRows, [OUTER_ROW]: outer })
    );
    const from = [`${this.context.getTableSql(link.tableId)} AS ${inner.alias}`, ...inner.joins ?? []].join(
      " ",
    );
    const [innerKey, outerKey] = [
      this.#qualify(inner, link.innerColumn),
      this.#qualify(outer, link.outerColumn),
    ];
    if (!joins) {
      const subquery = `(SELECT ${value} FROM ${from} WHERE ${
        [`${innerKey} = ${outerKey}`, ...filters].join(" AND ")
      })`;
      // All rows that refer to one row would otherwise each repeat its rollup, which is quadratic.
      return !isAggregate && hasRollup(args[0]) ? this.context.dialect.memoize(outerKey, subquery) : subquery;
    }

    const alias = this.#createAlias();
    const where = [`${innerKey} IS NOT NULL`, ...filters].join(" AND ");
    const select = `SELECT ${innerKey} AS _key, ${value} AS _value FROM ${from} WHERE ${where}`;
    joins.push(
      `LEFT JOIN (${select}${isAggregate ? " GROUP BY 1" : ""}) AS ${alias} ON ${alias}._key = ${outerKey}`,
    );
    return `${alias}._value`;
  }

  #qualify({ alias }: RowReference, column: string): string {
    return `${alias}.${this.context.dialect.quoteIdentifier(column)}`;
  }

  #createAlias(): string {
    return `_related_${++this.#aliasCount}`;
  }
}

function hasRollup({ node, args }: Term): boolean {
  return (node.op === "related" && node.isAggregate) || args.some(hasRollup);
}
