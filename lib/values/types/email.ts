import { CoercionError } from "../coercion_error.ts";
import type { ColumnType } from "../column_type.ts";
import { foldCase, validateCellText } from "../text.ts";
import { defineValidatedText } from "../validated_text.ts";

/** The limit of RFC 5321. */
const MAX_ADDRESS_LENGTH = 254;
/** An unquoted local part (RFC 5322 dot-atom, with RFC 6532's non-ASCII characters), and a domain with a dot. */
const ADDRESS =
  /^[^\s\p{C}"(),.:;<>@[\\\]]+(?:\.[^\s\p{C}"(),.:;<>@[\\\]]+)*@(?:(?!-)[\p{L}\p{M}\p{N}-]+(?<!-)\.)+\p{L}[\p{L}\p{M}\p{N}-]+$/u;

/** Stored in the letter case given, and compared ignoring it. */
export const emailType: ColumnType = {
  ...defineValidatedText("email", "email"),
  coerce(value) {
    const address = typeof value === "string" ? value.trim() : "";
    if (address.length <= MAX_ADDRESS_LENGTH && ADDRESS.test(address)) return validateCellText(address);
    throw new CoercionError('is not an email address; send one such as "ann@example.com"');
  },
  keyNormalizer: {
    normalize: foldCase,
    buildSql: (expression) => `lower_any(${expression})`,
    isAlwaysApplied: true,
  },
};
