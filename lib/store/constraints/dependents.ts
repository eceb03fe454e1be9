/** A change of schema must not break a formula, check or view that reads what it changes. */
import { formatValue, KardexError } from "../../errors.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { Dependent } from "../catalog/dependencies.ts";
import { findReadableColumn } from "../catalog/view.ts";
import { canAccessSheet } from "../context.ts";
import type { Operation } from "../operation.ts";

const MAX_LISTED_DEPENDENTS = 10;

/** `catalog` may be one that the operation is about to reach, so that it can fail before long work. */
export function enforceDependents(operation: Operation, catalog: Catalog = operation.catalog): void {
  const { startCatalog } = operation;
  if (catalog === startCatalog) return;
  const unchanged = new Set(startCatalog.dependencies.dependents.map(getSignature));
  // The foreign key constraint verifies references, together with their rows.
  const broken = catalog.dependencies.dependents.filter(({ kind }) => kind !== "reference").flatMap(
    (dependent) => {
      const problem = findProblem(
        catalog,
        dependent,
        unchanged.has(getSignature(dependent)) ? startCatalog : undefined,
      );
      return problem === undefined ? [] : [{ dependent, ...problem }];
    },
  ).sort((a, b) => Number(b.isInputChanged) - Number(a.isInputChanged));
  if (broken.length === 0) return;

  const visible = broken.filter(({ dependent }) =>
    catalog.dependencies.getSources([dependent, ...dependent.inputs]).sheetIds.values()
      .every((sheetId) => catalog.get(sheetId).view || canAccessSheet(operation.request, sheetId))
  );
  const names = visible.map(({ dependent: { kind, sheetId, name } }) =>
    kind === "view" ? `view ${name}` : `${kind} ${catalog.get(sheetId).slug}.${name}`
  );
  const listed = names.slice(0, MAX_LISTED_DEPENDENTS);
  if (names.length > listed.length) listed.push(`${names.length - listed.length} more`);
  if (broken.length > visible.length) listed.push("a definition outside this token's scope");
  throw new KardexError(
    operation.isUndo ? "conflict" : "refused",
    `This change would break ${listed.join(", ")}. ${visible.length > 0 ? `${visible[0].message} ` : ""}` +
      "Change or drop the dependents first.",
    { reason: "has_dependents", data: { dependents: names } },
  );
}

/** Is equal for two versions of a definition that read the same inputs. */
function getSignature({ kind, sheetId, columnId, name, inputs }: Dependent): string {
  return JSON.stringify([kind, sheetId, columnId ?? name, inputs]);
}

interface Problem {
  /** A sentence. */
  message: string;
  /** Whether one of the dependent's own inputs is dropped or retyped. Such a problem is the cause of the others. */
  isInputChanged: boolean;
}

const createInputProblem = (message: string): Problem => ({ message, isInputChanged: true });

/** Returns why `dependent` is not valid in `catalog`. Its inputs must keep their types from `earlier`. */
function findProblem(
  catalog: Catalog,
  dependent: Dependent,
  earlier: Catalog | undefined,
): Problem | undefined {
  try {
    for (const input of dependent.inputs) {
      const sheet = catalog.get(input.sheetId);
      if (sheet.dropped) {
        return createInputProblem(`It reads sheet ${formatValue(sheet.name)}, which would be dropped.`);
      }
      if (input.columnId === null) continue;
      const column = findReadableColumn(catalog, sheet.id, input.columnId);
      const previous = earlier && findReadableColumn(earlier, sheet.id, input.columnId);
      if (!column) {
        return createInputProblem(
          `It reads ${
            previous ? `column ${formatValue(previous.name)}` : "a column"
          }, which would be dropped.`,
        );
      }
      const expectedType = input.type ?? previous?.type ?? column.type;
      if (expectedType !== column.type) {
        return createInputProblem(
          `It reads column ${
            formatValue(column.name)
          }, which would change from ${expectedType} to ${column.type}.`,
        );
      }
    }
    const sheet = catalog.get(dependent.sheetId);
    const formula = dependent.kind === "formula" &&
      sheet.formulas.find(({ id }) => id === dependent.columnId);
    const check = dependent.kind === "check" && sheet.checks.find(({ name }) => name === dependent.name);
    if (formula) catalog.expressions.resolveFormula(sheet, formula);
    if (check) catalog.expressions.resolveCheck(sheet, check);
  } catch (error) {
    if (!(error instanceof KardexError)) throw error;
    return { message: error.message, isInputChanged: false };
  }
}
