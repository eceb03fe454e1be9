import type { Expression } from "./expressions.ts";
import { foldCase } from "./tokens.ts";
import type { ValueInfo } from "./value_types.ts";

/** A column of a table, a subquery or a result. */
export interface NamedValue extends ValueInfo {
  name: string;
  /** The select-list item that computes it, unless there are several. */
  expression?: Expression;
}

/** The names that one SELECT can use: its own CTEs, FROM items and aliases, and then those of `parent`. */
export class Scope {
  /** How many column references have been resolved to this scope's own FROM items. */
  referenceCount = 0;
  readonly #ctes = new Map<string, NamedValue[]>();
  readonly #sources = new Map<string, NamedValue[]>();
  readonly #columns: NamedValue[] = [];
  /** Keyed by `name`, and by `qualifier` and `name` joined with a NUL. */
  readonly #columnsByName = new Map<string, NamedValue[]>();
  readonly #aliases = new Map<string, NamedValue[]>();

  constructor(readonly parent?: Scope) {}

  addCte(name: string, columns: NamedValue[]): void {
    this.#ctes.set(foldCase(name), columns);
  }

  getCte(foldedName: string): NamedValue[] | undefined {
    return this.#ctes.get(foldedName) ?? this.parent?.getCte(foldedName);
  }

  addSource(alias: string, columns: NamedValue[]): void {
    this.#sources.set(foldCase(alias), columns);
    for (const column of columns) {
      this.#columns.push(column);
      for (const key of [column.name, `${alias}\0${column.name}`]) {
        this.#columnsByName.getOrInsert(foldCase(key), []).push(column);
      }
    }
  }

  /** Makes the result columns available to the later clauses, where a FROM item's column takes precedence. */
  addAliases(outputs: NamedValue[]): void {
    for (const output of outputs) this.#aliases.set(foldCase(output.name), [output]);
  }

  /** Returns the columns of `*`, or of `qualifier.*`. */
  getColumns(qualifier?: string): NamedValue[] {
    if (qualifier === undefined) return this.#columns;
    return this.#sources.get(foldCase(qualifier)) ?? this.parent?.getColumns(qualifier) ?? [];
  }

  /** Returns the columns that a reference can mean. USING and NATURAL joins make several of them valid. */
  resolve(name: string, qualifier: string | undefined): NamedValue[] {
    const key = foldCase(qualifier === undefined ? name : `${qualifier}\0${name}`);
    const columns = this.#columnsByName.get(key);
    if (columns) this.referenceCount++;
    return columns ?? this.#aliases.get(key) ?? this.parent?.resolve(name, qualifier) ?? [];
  }
}
