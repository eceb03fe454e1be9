/** Type-checks the formulas and checks of one catalog, each at most once. */
import { formatValue, KardexError } from "../../errors.ts";
import { checkExpression, MAX_TERM_DEPTH } from "../../expression/checker.ts";
import { convertTerm, inferRules, requireKind } from "../../expression/conversions.ts";
import { parseExpression } from "../../expression/parser.ts";
import type { Term } from "../../expression/term.ts";
import { getColumnType, type ValueRules } from "../../values/mod.ts";
import type { Catalog } from "./catalog.ts";
import { CatalogScope, type SheetScope } from "./expression_scope.ts";
import {
  type BoundExpression,
  type Check,
  type Column,
  COLUMN_DEFAULTS,
  type Formula,
  type Sheet,
} from "./sheet.ts";

/** The levels that one formula adds to a term's depth. It limits a chain of formulas, and so the recursion here. */
const LEVELS_PER_FORMULA = 4;

export interface ResolvedExpression {
  term: Term;
  /** The expression with its names bound. */
  expression: BoundExpression;
}

export interface ResolvedFormula extends ResolvedExpression {
  /** The formula as a column, with its inferred type. */
  column: Column;
}

export class ExpressionResolver {
  readonly #formulas = new Map<Formula, ResolvedFormula>();
  readonly #checks = new Map<Check, ResolvedExpression>();
  /** The formulas that are being resolved, outermost first, with their qualified names. */
  readonly #pending = new Map<Formula, string>();

  /** `sheetScope` limits the names that unbound formulas and checks can use. */
  constructor(readonly catalog: Catalog, readonly sheetScope?: SheetScope) {}

  /** Resolves `expression` over a row of `sheet`. An unbound one can use only the sheets in `options.sheetScope`. */
  resolveExpression(
    sheet: Sheet,
    { text, bindings }: Pick<BoundExpression, "text" | "bindings">,
    options: { sheetScope?: SheetScope; namedRows?: Readonly<Record<string, Sheet>> } = {
      sheetScope: this.sheetScope,
    },
  ): ResolvedExpression {
    const scope = new CatalogScope({
      catalog: this.catalog,
      sheet,
      bindings,
      namedRows: options.namedRows,
      sheetScope: bindings ? undefined : options.sheetScope,
      getFormulaTerm: (owner, formula) => this.resolveFormula(owner, formula).term,
    });
    const { term, usesClock } = checkExpression(parseExpression(text), scope);
    return { term, expression: { text, bindings: scope.bindings, usesClock } };
  }

  resolveFormula(sheet: Sheet, formula: Formula): ResolvedFormula {
    return this.#formulas.getOrInsertComputed(formula, () => {
      this.#assertResolvable(formula);
      this.#pending.set(formula, `${sheet.slug}.${formula.name}`);
      try {
        const { id, name, label, description } = formula;
        const { term, expression } = this.resolveExpression(sheet, formula.expression);
        const rules = chooseRules(formula, term);
        const converted = convertTerm(term, rules, 0);
        const { type, options = null, scale = null, currency = null } = rules;
        return {
          term: { ...converted, literal: undefined, depth: converted.depth + LEVELS_PER_FORMULA },
          expression,
          column: { ...COLUMN_DEFAULTS, id, name, label, description, type, options, scale, currency },
        };
      } catch (error) {
        // An error that already names a column comes from a formula that this one uses.
        if (!(error instanceof KardexError) || error.column !== undefined) throw error;
        throw error.withPrefix(`The formula of column ${formatValue(formula.name)}`, {
          column: formula.name,
        });
      } finally {
        this.#pending.delete(formula);
      }
    });
  }

  resolveCheck(sheet: Sheet, check: Check): ResolvedExpression {
    return this.#checks.getOrInsertComputed(check, () => {
      try {
        const { term, expression } = this.resolveExpression(sheet, check.expression);
        if (
          expression.usesClock || this.catalog.dependencies.getSources(expression.bindings ?? []).usesClock
        ) {
          throw new KardexError(
            "validation",
            "a check cannot use today() or now(), even through a formula, since it could become false without a write.",
            { reason: "check_uses_clock" },
          );
        }
        return { term: requireKind(term, "boolean", "a check", 0), expression };
      } catch (error) {
        throw error instanceof KardexError ? error.withPrefix(`Check ${formatValue(check.name)}`) : error;
      }
    });
  }

  #assertResolvable(formula: Formula): void {
    const column = formula.name;
    if (this.#pending.has(formula)) {
      const cycle = [...this.#pending.values()].slice([...this.#pending.keys()].indexOf(formula));
      throw new KardexError(
        "refused",
        `The formulas form a cycle: ${[...cycle, cycle[0]].join(" -> ")}. Remove one of these uses.`,
        { reason: "formula_cycle", column },
      );
    }
    const maxChainLength = MAX_TERM_DEPTH / LEVELS_PER_FORMULA;
    if (this.#pending.size <= maxChainLength) return;
    throw new KardexError(
      "validation",
      `Column ${
        formatValue(column)
      } is in a chain of more than ${maxChainLength} formulas. Shorten the chain.`,
      { reason: "expression_too_complex", column },
    );
  }
}

/** Returns the rules that `formula` declares, completed with those inferred from `term`. */
function chooseRules({ type, options, scale, currency }: Formula, term: Term): ValueRules {
  const declaredType = type ??
    (options ? "select" : scale !== null || currency !== null ? "number" : undefined);
  const inferred = declaredType && term.type.kind === "null" ? undefined : inferRules(term.type);
  const base = declaredType === undefined || declaredType === inferred?.type
    ? inferred as ValueRules
    : { type: declaredType };
  const rules = {
    ...base,
    ...options && { options },
    ...scale !== null && { scale },
    ...currency && { currency },
  };
  if (rules.options || !getColumnType(rules).settings.includes("options")) return rules;
  throw new KardexError("validation", `the type ${rules.type} needs options.`, {
    reason: "options_required",
  });
}
