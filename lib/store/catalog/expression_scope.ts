/** Resolves the names in one expression to the sheets and columns of a catalog. */
import { formatValue, formatValueList } from "../../errors.ts";
import { createExpressionError } from "../../expression/errors.ts";
import type { Field, Relation, Scope, Table } from "../../expression/scope.ts";
import type { Name } from "../../expression/syntax.ts";
import { createColumnTerm, type Link, type Term } from "../../expression/term.ts";
import type { Catalog } from "./catalog.ts";
import { type Binding, type Column, type Formula, getAllColumns, getKeyColumn, type Sheet } from "./sheet.ts";

/** The ids of the only sheets that a caller can access; undefined if it can access all. */
export type SheetScope = ReadonlySet<number> | undefined;

export interface ScopeOptions {
  catalog: Catalog;
  sheet: Sheet;
  namedRows?: Readonly<Record<string, Sheet>>;
  /** A stored expression's bindings, which decide what its names mean. If null, names are looked up. */
  bindings: readonly Binding[] | null;
  sheetScope?: SheetScope;
  getFormulaTerm(sheet: Sheet, formula: Formula): Term;
}

export class CatalogScope implements Scope {
  readonly root: Table;
  readonly namedRows: ReadonlyMap<string, Table>;
  /** By position. A name that is resolved twice keeps its last meaning, which is the one that the checker used. */
  readonly #resolved = new Map<number, Binding>();
  readonly #sheetsByTable = new Map<Table, Sheet>();

  constructor(readonly options: ScopeOptions) {
    this.root = this.#getTable(options.sheet);
    this.namedRows = new Map(
      Object.entries(options.namedRows ?? {}).map(([name, sheet]) => [name, this.#getTable(sheet)]),
    );
  }

  /** What each name was resolved to, in the order of the text. */
  get bindings(): Binding[] {
    return [...this.#resolved.values()].sort((a, b) => a.start - b.start);
  }

  findTable(name: Name): Table | undefined {
    const sheet = this.#findBound(
      name,
      this.#listSheets(),
      ({ id }) => ({ sheetId: id, columnId: null }),
      ({ slug, name, aliases }) => [slug, name, ...aliases],
    );
    return sheet && this.#getTable(sheet);
  }

  listTableNames(): string[] {
    return this.#listSheets().map(({ slug }) => slug);
  }

  getRollupLink(table: Table, via: Name | undefined, offset: number): Link {
    const { sheet, bindings } = this.options;
    const child = this.#sheetsByTable.get(table) as Sheet;
    const links = child.columns.filter(({ references }) => references === sheet.id);
    const names = links.map(({ name }) => name);
    // Without `via`, the link is bound to an empty span at the function's name, so a later second link changes nothing.
    const span = via ?? { text: names[0] ?? "", start: offset, end: offset };
    if (!via && !bindings && links.length > 1) {
      throw createExpressionError(
        offset,
        "rollup_ambiguous_link",
        `${child.slug} refers to ${sheet.slug} through ${
          formatValueList(names)
        }; choose one after the call, as in ` +
          `count(${child.slug}) via ${names[0]}`,
        names,
      );
    }
    const link = this.#findColumn(span, child, links);
    if (link) {
      return { tableId: child.id, innerColumn: link.name, outerColumn: requireUniqueKey(sheet, offset).name };
    }
    throw createExpressionError(
      span.start,
      "rollup_without_link",
      `${child.slug} has no column${
        via ? ` ${formatValue(via.text)}` : ""
      } that refers to ${sheet.slug}; call ` +
        `update_column with references: ${
          formatValue(sheet.slug)
        } on the column of ${child.slug} that holds its key`,
      names,
    );
  }

  #getTable(sheet: Sheet): Table {
    for (const [table, { id }] of this.#sheetsByTable) if (id === sheet.id) return table;
    const table: Table = {
      name: sheet.slug,
      findField: (name) => this.#findField(sheet, name),
      listFieldNames: () => this.#listColumns(sheet).filter(({ id }) => id > 0).map(({ name }) => name),
    };
    this.#sheetsByTable.set(table, sheet);
    return table;
  }

  #findField(sheet: Sheet, name: Name): Field | undefined {
    const column = this.#findColumn(name, sheet, this.#listColumns(sheet));
    if (!column) return undefined;
    const isFormula = "expression" in column;
    return {
      term: isFormula ? this.options.getFormulaTerm(sheet, column) : createColumnTerm(column.name, column),
      followReference: () => this.#followReference(name, isFormula ? undefined : column),
    };
  }

  #followReference(name: Name, column: Column | undefined): Relation {
    const target = this.#listSheets().find(({ id }) => id === column?.references);
    if (!column || !target) {
      // The wording must not reveal whether a hidden sheet exists.
      const scopeRemedy = this.options.sheetScope
        ? ", or use a token that includes the referenced sheet"
        : "";
      throw createExpressionError(
        name.start,
        "not_a_reference",
        `a lookup needs a column that refers to an available sheet, and ${
          formatValue(name.text)
        } does not; set its references ` +
          `with update_column${scopeRemedy}`,
      );
    }
    const link = {
      tableId: target.id,
      innerColumn: requireUniqueKey(target, name.start).name,
      outerColumn: column.name,
    };
    return { table: this.#getTable(target), link };
  }

  #findColumn<T extends Column | Formula>(name: Name, sheet: Sheet, columns: readonly T[]): T | undefined {
    return this.#findBound(
      name,
      columns,
      ({ id }) => ({ sheetId: sheet.id, columnId: id }),
      ({ name, label }) => label === null ? [name] : [name, label],
    );
  }

  /** Returns the one of `candidates` that `name` is bound to or, without bindings, that it names in any letter case. */
  #findBound<T>(
    { text, start, end }: Name,
    candidates: readonly T[],
    getIds: (candidate: T) => Pick<Binding, "sheetId" | "columnId">,
    getNames: (candidate: T) => string[],
  ): T | undefined {
    const { bindings } = this.options;
    const bound = bindings?.find((binding) => binding.start === start);
    const match = bindings
      ? candidates.find((each) =>
        getIds(each).sheetId === bound?.sheetId && getIds(each).columnId === bound.columnId
      )
      : candidates.find((each) => getNames(each)[0] === text) ??
        candidates.find((each) => getNames(each).some((name) => name.toLowerCase() === text.toLowerCase()));
    if (match) this.#resolved.set(start, { start, end, ...getIds(match) });
    return match;
  }

  #listSheets(): Sheet[] {
    const { catalog, sheetScope } = this.options;
    return catalog.live.filter(({ id }) => sheetScope?.has(id) ?? true);
  }

  #listColumns(sheet: Sheet): (Column | Formula)[] {
    const { catalog, sheetScope } = this.options;
    return [
      ...getAllColumns(sheet),
      ...sheet.formulas.filter(({ expression }) => catalog.isInScope(expression, sheetScope)),
    ];
  }
}

function requireUniqueKey(sheet: Sheet, offset: number): Column {
  const key = getKeyColumn(sheet);
  if (key && sheet.uniqueKey) return key;
  throw createExpressionError(
    offset,
    "unique_key_required",
    `a lookup or rollup needs sheet ${sheet.slug} to have unique_key; set it with annotate`,
  );
}
