import { formatValue, KardexError } from "../../errors.ts";
import { getColumnType } from "../../values/mod.ts";
import { validateName, validateText } from "../catalog/identifiers.ts";
import type { Sheet, SheetSettings } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import { changeSettings } from "../mutations/schema.ts";
import type { Result } from "../result.ts";
import { bindExpressions, type CheckSpec, defineChecks } from "../sheets/formula_spec.ts";
import { findSheet, SheetContext } from "../sheets/sheet_context.ts";
import { defineCommand, type WriteArgs } from "../transaction/command.ts";
import { findFreeSlug } from "./create_sheet.ts";

const MAX_ALIASES = 50;

/** Null clears a setting. */
export interface AnnotateArgs extends WriteArgs {
  sheet: string;
  name?: string;
  description?: string | null;
  aliases?: string[];
  status?: Sheet["status"];
  key_column?: string | null;
  unique_key?: boolean;
  key_match?: Sheet["keyMatch"];
  time_column?: string | null;
  mirror?: boolean;
  /** Replaces the checks that the caller can see. */
  checks?: readonly CheckSpec[] | null;
}

export const annotateCommand = defineCommand<AnnotateArgs, Result<{ op: number }>>({
  action: "annotate",
  async apply(operation, args) {
    const target = new SheetContext(findSheet(operation, args.sheet), operation);
    let changes = parseSettings(operation, target, args);
    if (args.checks !== undefined) {
      const draft = {
        ...target.sheet,
        ...changes,
        checks: defineChecks(operation, target.sheet, args.checks ?? []),
      };
      changes = { ...changes, checks: bindExpressions(operation, draft).checks };
    }
    if (Object.keys(changes).length === 0) {
      throw new KardexError(
        "validation",
        "There is nothing to change. Send at least one setting, such as description.",
        { reason: "no_changes" },
      );
    }
    const { slug, mirror, formulas } = target.sheet;
    if (changes.mirror && !mirror && target.computed.formulas.length < formulas.length) {
      throw new KardexError(
        "refused",
        "This token cannot turn on mirror for this sheet, whose tab would show values from outside the token's scope.",
        { reason: "scope_limited" },
      );
    }
    target.sheet = await changeSettings(operation, target.sheet, changes);
    if (target.sheet.slug !== slug) {
      target.warnings.push(`In SQL the table ${slug} is now ${target.sheet.slug}.`);
    }
    return target.toResult({ op: operation.number });
  },
});

function parseSettings(
  context: TransactionContext,
  target: SheetContext,
  args: AnnotateArgs,
): Partial<SheetSettings> {
  const { description, aliases, status, key_column, unique_key, key_match, time_column, mirror } = args;
  if (aliases && aliases.length > MAX_ALIASES) {
    throw new KardexError(
      "validation",
      `aliases has ${aliases.length} items, and the limit is ${MAX_ALIASES}.`,
      {
        reason: "too_many_aliases",
      },
    );
  }
  const name = args.name === undefined ? undefined : validateName(args.name, "The sheet's name");
  return {
    ...(name !== undefined && { name }),
    ...(name !== undefined && target.sheet.entity === null &&
      { slug: findFreeSlug(context, name, target.sheet) }),
    ...(description !== undefined && { description: validateText(description, "The description") }),
    ...(aliases && { aliases: [...new Set(aliases.map((alias) => validateName(alias, "An alias")))] }),
    ...(status && { status }),
    ...(key_column !== undefined &&
      (key_column
        ? { keyColumn: target.getUserColumn(key_column).id }
        : { keyColumn: null, uniqueKey: false })),
    ...(unique_key !== undefined && { uniqueKey: unique_key }),
    ...(key_match !== undefined && { keyMatch: key_match }),
    ...(time_column !== undefined &&
      { timeColumn: time_column ? resolveTimeColumn(target, time_column) : null }),
    ...(mirror !== undefined && { mirror }),
  };
}

function resolveTimeColumn(target: SheetContext, name: string): number {
  const column = target.getColumn(name);
  if (getColumnType(column).toAxisPosition) {
    return column.computed ? target.getUserColumn(name).id : column.id;
  }
  throw new KardexError(
    "validation",
    `time_column ${formatValue(column.name)} is ${column.type}. It must be a date, datetime or number.`,
    { reason: "invalid_time_column", column: column.name },
  );
}
