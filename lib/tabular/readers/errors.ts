/** The size limits of files, and the errors that all readers share. */
import { getErrorMessage, KardexError } from "../../errors.ts";

const MEGABYTE = 1024 * 1024;
export const MAX_TEXT_BYTES = 1024 * MEGABYTE;
export const MAX_WORKBOOK_BYTES = 500 * MEGABYTE;
/** A JSON, HTML or XML document is kept in memory. JSON Lines are streamed, like CSV. */
export const MAX_DOCUMENT_BYTES = 200 * MEGABYTE;
/** A longer row almost certainly lacks a line end or a closing quote. */
export const MAX_ROW_CHARACTERS = 32 * MEGABYTE;

export function assertSize(bytes: number, limit: number, subject: string): void {
  if (bytes <= limit) return;
  const [size, maximum] = [bytes, limit].map((count) => `${Math.ceil(count / MEGABYTE)} MB`);
  throw new KardexError(
    "refused",
    `The file has ${size}, over the limit of ${maximum} for ${subject}. Split it.`,
    { reason: "file_too_large" },
  );
}

export function createUnsupportedFormatError(kind: string): KardexError {
  return new KardexError(
    "validation",
    `The file is not a table format: it is ${kind}. Save it as CSV, TSV, xlsx, xls, ods, JSON or JSON Lines.`,
    { reason: "unsupported_format" },
  );
}

export function createPasswordError(): KardexError {
  return new KardexError(
    "validation",
    "The workbook is password-protected; save a copy without the password.",
    { reason: "password_protected" },
  );
}

/** Returns `cause` if it is a `KardexError` or a cancellation. Any other exception of a parser means a corrupt file. */
export function toCorruptFileError(cause: unknown): Error {
  if (cause instanceof KardexError || cause instanceof DOMException) return cause;
  return new KardexError(
    "validation",
    `The workbook is damaged or incomplete (${getErrorMessage(cause)}); save or download it again.`,
    { reason: "corrupt_file" },
  );
}
