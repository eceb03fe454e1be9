/** Validation shared by the types that are stored as text. */
import { CoercionError } from "./coercion_error.ts";

const MAX_CELL_BYTES = 1_048_576;

export function isWhitespace(text: string): boolean {
  return text.trim() === "";
}

/** Returns `text` in lower case, with the Greek final sigma as an ordinary one. In SQL this is `lower_any`. */
export function foldCase(text: string): string {
  return text.toLowerCase().replaceAll("ς", "σ");
}

/** Returns `text`, or throws a `CoercionError` if it is too long for a cell or is not valid Unicode. */
export function validateCellText(text: string): string {
  // A UTF-16 code unit takes at most 3 bytes in UTF-8.
  if (text.length * 3 > MAX_CELL_BYTES && new TextEncoder().encode(text).length > MAX_CELL_BYTES) {
    throw new CoercionError("is over the limit of 1 MB for one cell");
  }
  return validateUnicodeText(text);
}

/** Returns `text`, or throws a `CoercionError` if a database would truncate or alter it. */
export function validateUnicodeText(text: string): string {
  if (text.includes("\0")) {
    throw new CoercionError("contains a NUL character, which cannot be stored; remove it");
  }
  if (!text.isWellFormed()) {
    throw new CoercionError("contains an unpaired surrogate, which is not valid Unicode");
  }
  return text;
}
