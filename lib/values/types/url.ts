import { CoercionError } from "../coercion_error.ts";
import type { ColumnType } from "../column_type.ts";
import { validateCellText } from "../text.ts";
import { defineValidatedText } from "../validated_text.ts";

/** Other schemes, such as javascript: and file:, are unsafe wherever a value becomes a link. */
const ABSOLUTE_URL = /^(?:https?|ftps?):\/\/[^\s\p{Cc}/\\][^\s\p{Cc}]*$/iu;

/** Stored as given, without the normalization that `URL` applies. */
export const urlType: ColumnType = {
  ...defineValidatedText("URL", "uri"),
  coerce(value) {
    const text = typeof value === "string" ? value.trim() : "";
    if (isUrl(text)) return validateCellText(text);
    const completed = `https://${text}`;
    throw new CoercionError(
      'is not an http, https or ftp URL; send one such as "https://example.com/page"',
      /^[^:@/]+\./.test(text) && isUrl(completed) ? [completed] : [],
    );
  },
  keyNormalizer: null,
};

function isUrl(text: string): boolean {
  return ABSOLUTE_URL.test(text) && URL.canParse(text);
}
