/** Validates users' names and texts, and derives SQL identifiers from names. */
import { Buffer } from "node:buffer";
import { formatValue, KardexError } from "../../errors.ts";
import { SYSTEM_COLUMNS } from "./sheet.ts";

/** PostgreSQL's limit. It applies on both engines, so that a database can be copied between them. */
const MAX_IDENTIFIER_BYTES = 63;
const MAX_NAME_CHARACTERS = 500;
const MAX_TEXT_CHARACTERS = 4000;
const IDENTIFIER = /^[\p{L}_][\p{L}\p{M}\p{Nd}_]*$/u;
const RESERVED_COLUMNS = new Set([...SYSTEM_COLUMNS.map((column) => column.name), "__proto__"]);
const ENGINE_PREFIX = /^(?:sqlite_|pragma_|pg_|jsonb?_(?:each|tree)$|dbstat$|bytecode$|tables_used$)/;

export function isIdentifier(name: string): boolean {
  return IDENTIFIER.test(name) && Buffer.byteLength(name) <= MAX_IDENTIFIER_BYTES;
}

export function isReservedColumn(name: string): boolean {
  return RESERVED_COLUMNS.has(name.toLowerCase());
}

/** Returns `name` trimmed, or throws if it is empty or too long. `subject` starts the error message. */
export function validateName(name: string, subject: string): string {
  const trimmed = name.trim();
  if (trimmed === "") {
    throw new KardexError("validation", `${subject} is empty. Give it a name.`, { reason: "empty_name" });
  }
  return assertPlainText(trimmed, subject, MAX_NAME_CHARACTERS);
}

/** Derives a sheet's SQL name from `name`. `taken` holds the lower-case names in use. */
export function createSlug(name: string, taken: ReadonlySet<string>): string {
  const slug = toSnakeCase(name, "sheet");
  return findUnusedName(ENGINE_PREFIX.test(slug) ? `sheet_${slug}` : slug, taken);
}

/** Returns `name` if it is a valid identifier, and otherwise derives one that is not in `taken`. */
export function createColumnName(name: string, taken: ReadonlySet<string>): string {
  return isIdentifier(name) ? name : findUnusedName(toSnakeCase(name, "column"), taken);
}

function toSnakeCase(name: string, prefix: string): string {
  const words =
    name.normalize("NFKC").toLowerCase().replace(/['’]/g, "").match(/[\p{L}\p{Nd}][\p{L}\p{M}\p{Nd}]*/gu) ??
      [];
  return (/^\p{L}/u.test(words[0] ?? "") ? words : [prefix, ...words]).join("_");
}

export function findUnusedName(stem: string, taken: { has(name: string): boolean }): string {
  for (let attempt = 1;; attempt++) {
    const suffix = attempt === 1 ? "" : `_${attempt}`;
    const name = truncateToBytes(stem, MAX_IDENTIFIER_BYTES - suffix.length) + suffix;
    if (!taken.has(name)) return name;
  }
}

function truncateToBytes(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}

/** Returns free `text`, such as a description, trimmed. Returns null if it is blank. */
export function validateText(text: string | null | undefined, subject: string): string | null {
  return text?.trim() ? assertPlainText(text.trim(), subject, MAX_TEXT_CHARACTERS) : null;
}

function assertPlainText(text: string, subject: string, limit: number): string {
  if (text.length <= limit && !text.includes("\0") && text.isWellFormed()) return text;
  throw new KardexError(
    "validation",
    `${subject} ${formatValue(text)} must be plain text of at most ${limit} characters.`,
    { reason: "invalid_text" },
  );
}
