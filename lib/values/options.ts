import { formatValueList } from "../errors.ts";
import { normalize } from "../match/normalize.ts";
import { CoercionError } from "./coercion_error.ts";

/** For each list of options: every option, by its exact and by its normalized text. */
const optionLookups = new WeakMap<readonly string[], Map<string, string>>();

/** Returns the option that equals `text`, exactly or after normalization. */
export function findOption(text: string, options: readonly string[]): string | undefined {
  let lookup = optionLookups.get(options);
  if (!lookup) {
    lookup = new Map(options.map((option) => [normalize(option), option]));
    for (const option of options) lookup.set(option, option);
    optionLookups.set(options, lookup);
  }
  return lookup.get(text) ?? lookup.get(normalize(text));
}

/** Returns the option that `value` names, or throws a `CoercionError` whose message starts with `problem`. */
export function coerceOption(value: unknown, options: readonly string[], problem: string = "is"): string {
  const text = typeof value === "object" ? "" : String(value);
  const option = findOption(text, options);
  if (option !== undefined) return option;
  throw new CoercionError(
    `${problem} not one of the options ${formatValueList(options)}`,
    { text, options },
  );
}
