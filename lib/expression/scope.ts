/** How the type checker resolves names. The store implements these interfaces over its catalog. */
import type { Name } from "./syntax.ts";
import type { Link, Term } from "./term.ts";

export interface Table {
  /** The name in messages and suggestions. */
  readonly name: string;
  findField(name: Name): Field | undefined;
  listFieldNames(): string[];
}

export interface Field {
  /** The field's value in the current row of its table. */
  readonly term: Term;
  /** Returns the table whose key this field holds. Throws a `validation` error if there is none. */
  followReference(): Relation;
}

export interface Relation {
  readonly table: Table;
  readonly link: Link;
}

export interface Scope {
  /** The table whose rows the expression is evaluated on. */
  readonly root: Table;
  /** Other rows that paths can start with, by name, such as `against`. */
  readonly namedRows: ReadonlyMap<string, Table>;
  /** Returns the table called `name`, if there is one. It is `root` itself if that is meant. */
  findTable(name: Name): Table | undefined;
  listTableNames(): string[];
  /**
   * Returns the link from a row of `root` to the rows of `table` that refer to it, through the column `via` if given.
   * Throws a `validation` error at `offset` if there is no link or there are several.
   */
  getRollupLink(table: Table, via: Name | undefined, offset: number): Link;
}
