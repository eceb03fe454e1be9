const CONTROL_LETTERS: Record<string, string> = { "\n": "n", "\r": "r", "\t": "t" };

/** Returns a function that backslash-escapes `characters`, backslashes, LF, CR and TAB. */
export function createEscaper(characters: string): (text: string) => string {
  const special = new RegExp(`[\\\\\\n\\r\\t${characters.replace("]", "\\]")}]`);
  const everySpecial = new RegExp(special, "g");
  const escape = (character: string): string => `\\${CONTROL_LETTERS[character] ?? character}`;
  return (text) => special.test(text) ? text.replace(everySpecial, escape) : text;
}

export const escapeValue: (text: string) => string = createEscaper(",|");
