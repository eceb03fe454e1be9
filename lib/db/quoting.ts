/** Standard SQL quoting, which both engines use. */

/** Unlike `Dialect.quoteIdentifier`, this keeps the case and the spelling of `identifier` on every engine. */
export function quoteExactIdentifier(identifier: string): string {
  return `"${identifier.replaceAll('"', '""')}"`;
}

/** A backslash is an ordinary character, since every PostgreSQL connection sets standard_conforming_strings. */
export function quoteLiteral(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
