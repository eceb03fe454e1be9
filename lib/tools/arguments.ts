/** Validates a call's arguments, after coercing the forms that clients commonly send, such as JSON in a string. */
import type { z } from "zod";
import { formatValue, formatValueList, KardexError } from "../errors.ts";
import { suggestSimilar } from "../match/suggest.ts";
import { tryParseJson } from "../values/parsing/json.ts";
import type { Tool } from "./tool.ts";

/** One coercion can expose another, as in a JSON string that holds an array of JSON strings. */
const MAX_COERCION_ROUNDS = 4;

type Issue = z.core.$ZodIssue;
type Container = Record<PropertyKey, unknown>;

export function parseArguments<Input extends z.ZodObject>(
  tool: Tool<Input>,
  given: unknown,
): z.output<Input> {
  const holder: Container = { args: given ?? {} };
  for (let round = 0;; round++) {
    const parsed = tool.input.safeParse(holder.args);
    if (parsed.success) return parsed.data;
    const copies = new Set<unknown>([holder]);
    const unresolved = parsed.error.issues.filter((issue) =>
      round === MAX_COERCION_ROUNDS || !coerceArgument(holder, issue, copies)
    );
    // A misspelt name causes two issues. The unknown name is reported, rather than the missing one.
    if (unresolved.length === parsed.error.issues.length) {
      throw toValidationError(
        tool,
        unresolved.find((issue) => issue.code === "unrecognized_keys") ?? unresolved[0],
        holder.args,
      );
    }
  }
}

/**
 * Coerces the value at `issue.path` if that is unambiguous, and returns whether it did.
 * The caller's objects are never modified: those on the path are copied once, and listed in `copies`.
 */
function coerceArgument(holder: Container, issue: Issue, copies: Set<unknown>): boolean {
  const path = ["args", ...issue.path];
  const last = path.pop() as PropertyKey;
  let container = holder;
  for (const step of path) {
    const inner = container[step];
    if (typeof inner !== "object" || inner === null) return false;
    if (!copies.has(inner)) copies.add(container[step] = Array.isArray(inner) ? [...inner] : { ...inner });
    container = container[step] as Container;
  }
  const value = container[last];
  if (value === null && !Array.isArray(container)) {
    // Clients in strict mode send null for every argument that they do not use, so none of theirs means "clear".
    for (const name of Object.keys(container)) if (container[name] === null) delete container[name];
    return true;
  }
  const coerced = coerceValue(value, issue);
  if (coerced !== undefined) container[last] = coerced;
  return coerced !== undefined;
}

function coerceValue(value: unknown, issue: Issue): unknown {
  if (issue.code === "invalid_value") {
    return issue.values.find((option) => option === String(value).trim().toLowerCase());
  }
  const expected = getExpectedType(issue);
  if (typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER) {
    return expected === "string" ? String(value) : expected === "array" ? [value] : undefined;
  }
  if (typeof value !== "string" || expected === undefined) return undefined;
  const parsed = tryParseJson(value);
  if (expected === "array") return Array.isArray(parsed) ? parsed : [value];
  return parsed === null || typeof parsed === "string" ? undefined : parsed;
}

function getExpectedType(issue: Issue): string | undefined {
  const expected = issue.code === "invalid_type"
    ? issue.expected
    : issue.code === "custom"
    ? issue.params?.expected
    : undefined;
  return expected === "int" ? "integer" : expected === "record" ? "object" : expected;
}

function toValidationError(tool: Tool, issue: Issue, args: unknown): KardexError {
  const argumentPath = issue.path.map((step) => typeof step === "number" ? `[${step}]` : `.${String(step)}`)
    .join("")
    .slice(1);
  const value = issue.path.reduce<unknown>((inner, step) => (inner as Container | undefined)?.[step], args);
  const reason = issue.code === "unrecognized_keys"
    ? "unknown_argument"
    : value === undefined
    ? "missing_argument"
    : "invalid_argument";
  const createError = (message: string, suggestions?: string[]): KardexError =>
    new KardexError("validation", `${tool.name}: ${message}.`, { reason, suggestions });

  if (issue.code === "unrecognized_keys") {
    const known = getSchemaKeys(tool.input, issue.path);
    const where = argumentPath ? ` in ${argumentPath}` : "";
    return createError(
      `unknown argument ${formatValueList(issue.keys)}${where}. It takes ${known.join(", ")}`,
      suggestSimilar(issue.keys[0], known),
    );
  }
  if (value === undefined) return createError(`${argumentPath} is required`);
  const subject = `${argumentPath || "the argument list"} is ${formatValue(value)}`;
  if (issue.code === "invalid_value") {
    const options = issue.values.map(String);
    return createError(
      `${subject}, but must be one of ${options.join(", ")}`,
      typeof value === "string" ? suggestSimilar(value, options) : [],
    );
  }
  if (issue.code === "too_small" && issue.origin !== "string" && issue.origin !== "array") {
    return createError(`${subject}, but must be at least ${issue.minimum}`);
  }
  const expected = getExpectedType(issue);
  return createError(
    expected ? `${subject}, but must be of type ${expected}` : `${subject}. ${issue.message}`,
  );
}

/** Returns the property names of the object schema at `path`, unwrapping optionals and arrays. */
function getSchemaKeys(schema: z.ZodType, path: PropertyKey[]): string[] {
  if ("unwrap" in schema) return getSchemaKeys((schema as z.ZodOptional<z.ZodType>).unwrap(), path);
  const { shape = {} } = schema as z.ZodObject<Record<string, z.ZodType>>;
  const [step, ...rest] = path.filter((segment) => typeof segment === "string");
  return step === undefined ? Object.keys(shape) : getSchemaKeys(shape[step], rest);
}
