/** Reads and validates the config file, which declares entities and their fields. */
import * as z from "zod";
import { formatValue, getErrorMessage, KardexError } from "../errors.ts";
import { createSlug, isIdentifier, isReservedColumn } from "../store/catalog/identifiers.ts";
import type { TypeName } from "../values/mod.ts";

export const FIELD_TYPES = {
  string: "text",
  number: "number",
  boolean: "boolean",
  date: "datetime",
} as const satisfies Record<string, TypeName>;

export type FieldType = keyof typeof FIELD_TYPES;

export interface Field {
  name: string;
  type: FieldType;
  primary: boolean;
  nullable: boolean;
  description?: string;
}

export interface Entity {
  name: string;
  /** Lowercased, because it is used as the sheet's slug. */
  tableName: string;
  description?: string;
  fields: Field[];
}

const Property = z.strictObject({
  type: z.enum(Object.keys(FIELD_TYPES) as FieldType[]),
  primary: z.boolean().default(false),
  nullable: z.boolean().default(false),
  description: z.string().optional(),
});

const Config = z.strictObject({
  $schema: z.string().optional(),
  entities: z.array(z.strictObject({
    name: z.string(),
    tableName: z.string(),
    description: z.string().optional(),
    properties: z.record(z.string(), Property),
  })),
});

export function readConfig(path: string): Entity[] {
  const createConfigError = (problem: string): KardexError =>
    new KardexError("validation", `Invalid config file ${path}: ${problem}.`, { reason: "invalid_config" });
  let json: unknown;
  try {
    const text = new TextDecoder().decode(Deno.readFileSync(path));
    // JSON.parse errors quote the input, and an untrusted .env file can name any file as the config.
    if (!text.trimStart().startsWith("{")) throw new Error('it does not start with "{"');
    json = JSON.parse(text, rejectProtoKey);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) {
      throw new KardexError("not_found", `There is no config file ${path}.`, { reason: "config_not_found" });
    }
    throw createConfigError(`it cannot be read as JSON: ${getErrorMessage(error)}`);
  }
  const { data, error } = Config.safeParse(json);
  if (!data) {
    const [issue] = error.issues;
    throw createConfigError(`${z.core.toDotPath(issue.path) || "at the top"}: ${issue.message}`);
  }

  const entities = data.entities.map(({ properties, tableName, ...entity }): Entity => ({
    ...entity,
    tableName: tableName.toLowerCase(),
    fields: Object.entries(properties).map(([name, property]) => ({ name, ...property })),
  }));
  const problem = findDuplicateProblem("name", entities.map(({ name }) => name)) ??
    findDuplicateProblem("tableName", entities.map(({ tableName }) => tableName));
  if (problem) throw createConfigError(problem);
  for (const entity of entities) {
    const problem = findEntityProblem(entity);
    if (problem) throw createConfigError(`entity ${formatValue(entity.name)}: ${problem}`);
  }
  return entities;
}

/** A JSON.parse reviver that rejects the key "__proto__", which zod would silently drop. */
function rejectProtoKey(key: string, value: unknown): unknown {
  if (key === "__proto__") throw new Error(`the name ${formatValue(key)} is reserved`);
  return value;
}

function findEntityProblem({ name, tableName, fields }: Entity): string | undefined {
  const names = fields.map((field) => field.name);
  const invalidName = [name, tableName, ...names].find((each) => !isIdentifier(each));
  if (invalidName !== undefined) {
    return `${formatValue(invalidName)} is not a SQL identifier. ` +
      "Use letters, digits and _, up to 63 bytes, with no digit first";
  }
  // Slug generation adds the prefix "sheet_" to names that a database engine reserves.
  const isReservedByEngine = createSlug(tableName, new Set()).startsWith("sheet_") &&
    !tableName.startsWith("sheet_");
  // `_op` is reserved for the operation number in write responses.
  const reservedField = names.find((each) => isReservedColumn(each) || each === "_op");
  const reserved = tableName.startsWith("_") || isReservedByEngine ? tableName : reservedField;
  if (reserved !== undefined) return `the name ${formatValue(reserved)} is reserved. Choose another`;

  const primaries = fields.filter((field) => field.primary);
  if (primaries.length !== 1) return `exactly one field must be primary, and ${primaries.length} are`;
  if (primaries[0].nullable) return `the primary field ${formatValue(primaries[0].name)} cannot be nullable`;
  return findDuplicateProblem("field", names);
}

function findDuplicateProblem(kind: string, names: string[]): string | undefined {
  const lower = names.map((name) => name.toLowerCase());
  const duplicate = names.find((_, index) => lower.indexOf(lower[index]) !== index);
  return duplicate === undefined ? undefined : `the ${kind} ${formatValue(duplicate)} is declared twice`;
}
