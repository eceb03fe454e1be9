import * as z from "zod";
import { FIND_MODES } from "../store/indexes/duplicate_clusters.ts";
import { findDuplicates } from "../store/queries/find_duplicates.ts";
import { findRows } from "../store/queries/find_rows.ts";
import { resolveSheet } from "../store/queries/resolve_sheet.ts";
import { resolveValues } from "../store/queries/resolve_values.ts";
import { mergeRowsCommand } from "../store/commands/merge_rows.ts";
import { runCommand } from "../store/transaction/runner.ts";
import { anyObject, count, flag, names, paging, sheet, text, where, writeArguments } from "./fields.ts";
import { defineCommandTool, defineTool, type Tool } from "./tool.ts";

export const resolveSheetTool = defineTool({
  name: "kardex_resolve_sheet",
  description: "Finds a sheet from a rough name. Statuses as in resolve_values.",
  input: z.strictObject({ query: z.string() }),
  effect: "reads",
  run: resolveSheet,
});

export const resolveValuesTool = defineTool({
  name: "kardex_resolve_values",
  description:
    "Finds the stored spelling of up to 100 names in a column; call it before you filter or write by a typed name. " +
    "exact: use match. unique_fuzzy: use match, and tell the user what you assumed. ambiguous: ask which candidate. " +
    "none: it is not there; do not pick a candidate.",
  input: z.strictObject({ sheet, column: z.string(), values: z.array(z.string()), offset: count }),
  effect: "reads",
  run: resolveValues,
});

export const findRowsTool = defineTool({
  name: "kardex_find_rows",
  description:
    "Finds a name, even misspelt, or a word or phrase, in the text columns of one sheet or all. Hits are grouped by key. " +
    "Statuses as in resolve_values. Not for counting.",
  input: z.strictObject({ query: z.string(), sheet: text, columns: names, ...paging }),
  effect: "reads",
  list: "entities",
  run: findRows,
});

export const findDuplicatesTool = defineTool({
  name: "kardex_find_duplicates",
  description:
    "Lists clusters of duplicate rows, surest first. columns: those that identify a record, name first (default: the key, else all). " +
    "mode defaults to normalized; fuzzy allows typos and blanks, so review scores under 1 before merge_rows.",
  input: z.strictObject({ sheet, columns: names, mode: z.enum(FIND_MODES).optional(), ...paging }),
  effect: "reads",
  run: findDuplicates,
});

export const mergeRowsTool = defineCommandTool({
  name: "kardex_merge_rows",
  description:
    "Merges each group's merge_ids into keep_id, or all rows equal when normalized in the duplicates_by columns into the first. The kept row wins, its blanks are filled, " +
    "values overrides both; references follow. A dry run by default: check disagreements, then repeat with dry_run false.",
  input: z.strictObject({
    sheet,
    groups: z.array(
      z.strictObject({ keep_id: z.int(), merge_ids: z.array(z.int()), values: anyObject.optional() }),
    ).optional(),
    duplicates_by: names,
    dry_run: flag,
    ...writeArguments,
  }),
  effect: "changes",
  idempotent: true,
  command: mergeRowsCommand,
});

const loadMatchRows = (): Promise<typeof import("../store/commands/match_rows.ts")> =>
  import("../store/commands/match_rows.ts");

export const matchRowsTool = defineTool({
  name: "kardex_match_rows",
  description:
    "Fuzzy join: matches every row of sheet to a row of against, to clean names, copy columns or reconcile payments. " +
    "compare: fuzzy (default for text), fuzzy_contains (a name inside a bank descriptor), exact (tolerance: amount or days). " +
    'set writes matched rows: {"vendor": "against.name"}. A dry run by default; settle review with decisions.',
  input: z.strictObject({
    sheet,
    against: sheet,
    on: z.array(z.strictObject({
      column: z.string(),
      against_column: text,
      compare: z.enum(["fuzzy", "fuzzy_contains", "exact"]).optional(),
      tolerance: z.number().min(0).optional(),
    })),
    where,
    against_where: where,
    cardinality: z.enum(["many_to_one", "one_to_one"]).optional(),
    set: anyObject.optional(),
    decisions: z.array(z.strictObject({ id: z.int(), against_id: z.int().optional(), same_value: flag }))
      .optional(),
    dry_run: flag,
    ...paging,
    ...writeArguments,
  }),
  effect: "changes",
  worksReadOnly: true,
  list: "review",
  loadCommand: async () => (await loadMatchRows()).matchRowsCommand,
  async run(call, args) {
    const { matchRowsCommand, prepareMatch } = await loadMatchRows();
    return args.set
      ? await runCommand(call, matchRowsCommand, args)
      : (await prepareMatch(call, args)).result;
  },
});

export const MATCH_TOOLS: readonly Tool[] = [
  resolveSheetTool,
  resolveValuesTool,
  findRowsTool,
  findDuplicatesTool,
  mergeRowsTool,
  matchRowsTool,
];
