import * as z from "zod";
import { KEY_MATCHES, STATUSES } from "../store/catalog/sheet.ts";
import { CHART_TYPES } from "../store/catalog/view.ts";
import { annotateCommand } from "../store/commands/annotate.ts";
import { addColumnCommand } from "../store/commands/add_column.ts";
import { updateColumnCommand } from "../store/commands/update_column.ts";
import { createSheetCommand } from "../store/commands/create_sheet.ts";
import { dropCommand } from "../store/commands/drop.ts";
import { saveViewCommand } from "../store/commands/save_view.ts";
import { TYPE_NAMES } from "../values/mod.ts";
import { flag, names, pivot, sheet, text, writeArguments } from "./fields.ts";
import { defineCommandTool } from "./tool.ts";

const clearable = z.string().nullable().optional();

const columnProperties = {
  type: z.enum(TYPE_NAMES).optional(),
  description: clearable,
  required: flag,
  options: z.array(z.string()).nullable().optional(),
  default: z.unknown().meta({ type: "string" }).optional(),
  scale: z.int().min(0).nullable().optional(),
  currency: clearable,
  references: clearable,
  formula: clearable,
};

const checks = z.array(z.strictObject({ name: z.string(), expression: z.string(), message: clearable }));

export const columnSpec = z.strictObject({ name: z.string(), ...columnProperties, label: clearable });

export const createSheetTool = defineCommandTool({
  name: "kardex_create_sheet",
  description:
    "Creates a sheet; check list_sheets first. Give it a description, and a key_column that identifies an entity " +
    "(unique_key if it has one row each). key_match: whether keys differing only in case, accents or punctuation are the same " +
    "(normalized) or not (exact). Use text for ids and codes, select with options for fixed choices, number with scale 2 for money, " +
    "references to require another sheet's key.",
  input: z.strictObject({
    name: z.string(),
    columns: z.array(columnSpec),
    description: text,
    key_column: text,
    unique_key: flag,
    key_match: z.enum(KEY_MATCHES).optional(),
    checks: checks.optional(),
    ...writeArguments,
  }),
  effect: "adds",
  command: createSheetCommand,
});

export const addColumnTool = defineCommandTool({
  name: "kardex_add_column",
  description:
    "Adds a column. Existing rows get its default. formula is a SQL expression, computed on read: qty * price; through a " +
    "references column, vendor.region; over a sheet that refers to this one, sum(invoices.amount) filter (where invoices.paid).",
  input: z.strictObject({ sheet, column: columnSpec, ...writeArguments }),
  effect: "adds",
  command: addColumnCommand,
});

export const updateColumnTool = defineCommandTool({
  name: "kardex_update_column",
  description:
    'Renames, retypes or redefines a column; null or "" clears a property. options replaces the whole list. ' +
    'rename_values {"old":"new"} respells stored values and options. Refused, naming rows, if values would not fit.',
  input: z.strictObject({
    sheet,
    column: z.string(),
    name: text,
    ...columnProperties,
    rename_values: z.record(z.string(), z.string()).optional(),
    ...writeArguments,
  }),
  effect: "changes",
  idempotent: true,
  command: updateColumnCommand,
});

export const annotateTool = defineCommandTool({
  name: "kardex_annotate",
  description:
    'Sets a sheet\'s name, description, aliases, status or key settings; null or "" clears one. time_column orders latest_by. ' +
    "checks replaces the conditions, such as qty >= 0, that every write must keep. mirror sends the sheet to Google Sheets. Mark a superseded sheet deprecated or archived rather than dropping it.",
  input: z.strictObject({
    sheet,
    name: text,
    description: clearable,
    aliases: names,
    status: z.enum(STATUSES).optional(),
    key_column: clearable,
    unique_key: flag,
    key_match: z.enum(KEY_MATCHES).nullable().optional(),
    time_column: clearable,
    mirror: flag,
    checks: checks.nullable().optional(),
    ...writeArguments,
  }),
  effect: "changes",
  idempotent: true,
  command: annotateCommand,
});

export const saveViewTool = defineCommandTool({
  name: "kardex_save_view",
  description:
    "Saves a SELECT as a live view, read like a sheet or by slug in SQL. The same name replaces it; drop removes it.",
  input: z.strictObject({
    name: z.string(),
    sql: z.string(),
    description: text,
    pivot,
    chart: z.strictObject({ type: z.enum(CHART_TYPES), x: z.string(), y: z.string() }).optional(),
    ...writeArguments,
  }),
  effect: "changes",
  idempotent: true,
  command: saveViewCommand,
});

export const dropTool = defineCommandTool({
  name: "kardex_drop",
  description:
    "Drops a column or, with none named, the whole sheet. A dry run unless dry_run is false. Can be undone.",
  input: z.strictObject({ sheet, column: text, dry_run: flag, ...writeArguments }),
  effect: "changes",
  idempotent: true,
  command: dropCommand,
});
