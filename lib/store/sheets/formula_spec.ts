/** Validates the formulas and checks that a caller specifies, and binds their names to ids. */
import { formatValue, KardexError } from "../../errors.ts";
import { ExpressionResolver } from "../catalog/expression_resolver.ts";
import { validateName, validateText } from "../catalog/identifiers.ts";
import {
  type BoundExpression,
  type Check,
  COLUMN_DEFAULTS,
  type Formula,
  type Sheet,
} from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import {
  type ColumnSpec,
  type NamedColumn,
  parseCommonProperties,
  validateTypeSettings,
} from "./column_spec.ts";

const MAX_CHECKS = 100;

export interface CheckSpec {
  name: string;
  expression: string;
  message?: string | null;
}

/** Defines the formula column `id`. Its expression is unbound until `bindExpressions` is called. */
export function defineFormula(id: number, spec: ColumnSpec, otherColumns: readonly NamedColumn[]): Formula {
  const { label, description, options, scale, currency } = COLUMN_DEFAULTS;
  const blank = { id, name: "", label, description, type: null, options, scale, currency };
  return alterFormula({ ...blank, expression: createUnboundExpression("") }, spec, otherColumns);
}

/** Returns `formula` with `changes` applied; null clears a property. A new type drops the settings of the old one. */
export function alterFormula(
  formula: Formula,
  changes: Partial<ColumnSpec>,
  otherColumns: readonly NamedColumn[],
): Formula {
  const isRetyped = changes.type !== undefined && formula.type !== null && changes.type !== formula.type;
  const altered: Formula = {
    ...formula,
    ...(isRetyped && { options: null, scale: null, currency: null }),
    ...(changes.type && { type: changes.type }),
    ...parseCommonProperties(changes, otherColumns),
    ...(changes.formula && { expression: createUnboundExpression(changes.formula) }),
  };
  const setting = (["required", "default", "references"] as const).find((key) => {
    const value = changes[key] ?? "";
    return value !== "" && (key !== "required" || value);
  });
  if (!setting) return altered;
  throw new KardexError(
    "validation",
    `Column ${
      formatValue(altered.name)
    }: a formula column takes no ${setting}; use a check or coalesce() instead.`,
    { reason: "unsupported_setting", column: altered.name },
  );
}

/** Returns the checks of `sheet` once `specs` replace those that the caller can see. New expressions are unbound. */
export function defineChecks(
  { request, catalog }: TransactionContext,
  sheet: Sheet,
  specs: readonly CheckSpec[],
): Check[] {
  const checks = sheet.checks.filter(({ expression }) =>
    !catalog.isInScope(expression, request.caller.sheetIds)
  );
  if (checks.length + specs.length > MAX_CHECKS) {
    throw new KardexError(
      "validation",
      `checks has ${specs.length} items, and a sheet's limit is ${MAX_CHECKS}.`,
      {
        reason: "too_many_checks",
      },
    );
  }
  for (const spec of specs) {
    const name = validateName(spec.name, "A check's name");
    if (checks.some((check) => check.name === name)) {
      throw new KardexError(
        "validation",
        `There is already a check named ${formatValue(name)}. Choose another name.`,
        {
          reason: "duplicate_check",
        },
      );
    }
    const message = validateText(spec.message, "A check's message");
    checks.push({ name, expression: createUnboundExpression(spec.expression), message });
  }
  return checks;
}

/** Type-checks the formulas and checks of `draft` that are not in the catalog yet, and binds their names in the caller's scope. */
export function bindExpressions({ request, catalog }: TransactionContext, draft: Sheet): Sheet {
  const resolver = new ExpressionResolver(
    catalog.withSheet(draft, catalog.schemaOp),
    request.caller.sheetIds,
  );
  const storedFormulas = new Set(catalog.all.get(draft.id)?.formulas);
  const formulas = draft.formulas.map((formula) => {
    if (storedFormulas.has(formula)) return formula;
    const { expression, column } = resolver.resolveFormula(draft, formula);
    validateTypeSettings(column);
    return { ...formula, expression };
  });
  // Whether a check uses the clock depends on the bindings of the formulas that it reads.
  const sheet = { ...draft, formulas };
  const checkResolver = new ExpressionResolver(
    catalog.withSheet(sheet, catalog.schemaOp),
    request.caller.sheetIds,
  );
  const checks = draft.checks.map((check) =>
    check.expression.bindings
      ? check
      : { ...check, expression: checkResolver.resolveCheck(sheet, check).expression }
  );
  return { ...sheet, checks };
}

function createUnboundExpression(text: string): BoundExpression {
  return { text: text.trim(), bindings: null, usesClock: false };
}
