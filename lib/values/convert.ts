import {
  coerceValue,
  type CoercionContext,
  COLUMN_TYPES,
  getColumnType,
  serializeValue,
  type StoredValue,
  type TypeName,
  type ValueRules,
} from "./mod.ts";
import { tryParseJson } from "./parsing/json.ts";

/** Converts `stored` from the type `from` to the column rules `to`, or throws a `CoercionError`. */
export function convertValue(
  stored: StoredValue,
  from: TypeName,
  to: ValueRules,
  context: CoercionContext = {},
): StoredValue {
  const [source, target] = [COLUMN_TYPES[from], getColumnType(to)];
  let value: unknown = serializeValue(stored, from);
  if (value === null || source === target) return coerceValue(value, to, context);

  if (target.isNumeric && typeof stored === "number") value = stored;
  else if (target.shape !== "scalar") {
    // Only an object or array is parsed, so the text "12" becomes a JSON string.
    if (source.isFreeText && /^\s*[[{]/.test(stored as string)) {
      value = tryParseJson(stored as string, stored);
    }
  } else if (typeof value === "object" || (target.isFreeText && typeof value !== "string")) {
    value = source.formatText(serializeValue(stored, from));
  }
  return coerceValue(value, to, context);
}

/** As `convertValue`, after replacing `stored`, or each element of a list, that is a key of `renames`. */
export function convertRenamedValue(
  stored: StoredValue,
  from: TypeName,
  to: ValueRules,
  renames: ReadonlyMap<string, unknown>,
  context: CoercionContext = {},
): StoredValue {
  if (renames.has(stored as string)) return coerceValue(renames.get(stored as string), to, context);
  if (stored === null || COLUMN_TYPES[from].shape !== "list") return convertValue(stored, from, to, context);
  const elements = (serializeValue(stored, from) as string[]).map((option) => renames.get(option) ?? option);
  return convertValue(JSON.stringify(elements), from, to, context);
}
