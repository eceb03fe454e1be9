/** The catalog's dependency graph. It holds only ids, so a rename does not change it. */
import type { TypeName } from "../../values/mod.ts";
import type { BoundExpression, Sheet } from "./sheet.ts";

/** A column that a definition reads. With a null `columnId`, only the sheet's existence. */
export interface Input {
  readonly sheetId: number;
  readonly columnId: number | null;
  /** The type that the column must have, if the definition records it. */
  readonly type?: TypeName;
}

/** A definition that reads sheets. */
export interface Dependent {
  readonly kind: "reference" | "formula" | "check" | "view";
  /** The sheet that has the definition. */
  readonly sheetId: number;
  /** The column's id for a reference or formula, and otherwise null. */
  readonly columnId: number | null;
  readonly name: string;
  readonly inputs: readonly Input[];
  readonly usesClock: boolean;
}

/** Everything that a value is computed from, directly or through formulas and views. */
export interface Sources {
  readonly sheetIds: ReadonlySet<number>;
  readonly usesClock: boolean;
}

export class DependencyGraph {
  readonly dependents: readonly Dependent[];
  /** By sheet id, the dependents whose values a reader of that sheet sees. */
  readonly #producers: ReadonlyMap<number, readonly Dependent[]>;

  constructor(sheets: readonly Sheet[]) {
    this.dependents = sheets.flatMap(listDependents);
    const producers = this.dependents.filter(({ kind }) => kind === "formula" || kind === "view");
    this.#producers = Map.groupBy(producers, ({ sheetId }) => sheetId);
  }

  /** Returns the definitions that directly read the sheet `sheetId`. */
  getDependents(sheetId: number): Dependent[] {
    return this.dependents.filter(({ inputs }) => inputs.some((input) => input.sheetId === sheetId));
  }

  /** Returns the sources of all columns of the sheet `sheetId`. They include the sheet itself. */
  getSheetSources(sheetId: number): Sources {
    const producers = this.#producers.get(sheetId) ?? [];
    return this.getSources([{ sheetId, columnId: null }, ...producers]);
  }

  /** Returns the sources of `inputs`. They include the inputs' own sheets. */
  getSources(inputs: readonly Input[]): Sources {
    const visited = new Set<Dependent>();
    const sheetIds = new Set(this.getTransitiveInputs(inputs, visited).map(({ sheetId }) => sheetId));
    return { sheetIds, usesClock: visited.values().some(({ usesClock }) => usesClock) };
  }

  /** Returns `inputs` and all that they are computed from. The formulas and views on the way are added to `visited`. */
  getTransitiveInputs(inputs: readonly Input[], visited: Set<Dependent> = new Set()): Input[] {
    const found = [...inputs];
    for (const { sheetId, columnId } of found) {
      for (const producer of this.#producers.get(sheetId) ?? []) {
        // A view produces every column of its sheet.
        if (visited.has(producer) || (producer.columnId !== null && producer.columnId !== columnId)) continue;
        visited.add(producer);
        found.push(...producer.inputs);
      }
    }
    return found;
  }
}

function listDependents({ id: sheetId, name, columns, formulas, checks, view }: Sheet): Dependent[] {
  if (view) {
    const inputs = view.sources.flatMap((source) =>
      source.columns.map(({ id, type }) => ({ sheetId: source.sheetId, columnId: id, type }))
    );
    return [{ kind: "view", sheetId, columnId: null, name, inputs, usesClock: view.usesClock }];
  }
  const describe = (
    { bindings, usesClock }: BoundExpression,
  ): Pick<Dependent, "sheetId" | "inputs" | "usesClock"> => ({
    sheetId,
    inputs: bindings ?? [],
    usesClock,
  });
  return [
    ...columns.flatMap(({ id, name, references }): Dependent[] => {
      if (references === null) return [];
      const inputs = [{ sheetId: references, columnId: null }];
      return [{ kind: "reference", sheetId, columnId: id, name, inputs, usesClock: false }];
    }),
    ...formulas.map(({ id, name, expression }): Dependent => ({
      kind: "formula",
      columnId: id,
      name,
      ...describe(expression),
    })),
    ...checks.map(({ name, expression }): Dependent => ({
      kind: "check",
      columnId: null,
      name,
      ...describe(expression),
    })),
  ];
}
