import { formatValue } from "../errors.ts";
import { createExpressionError } from "./errors.ts";

const MAX_EXPRESSION_LENGTH = 4000;

export interface Token {
  kind: "word" | "quoted_name" | "string" | "number" | "symbol" | "end";
  /** For a string or quoted name, the content without quotes. */
  text: string;
  start: number;
  end: number;
}

const WORD = String.raw`[\p{L}_][\p{L}\p{M}\p{N}_]*`;
const TOKEN = new RegExp(
  [
    `(?<word>${WORD})`,
    String.raw`(?<quoted_name>"(?:[^"]|"")*"|\x60[^\x60]*\x60)`,
    "(?<string>'(?:[^']|'')*')",
    String.raw`(?<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)`,
    String.raw`(?<symbol>\|\||<=|>=|<>|!=|==|[-+*/%=<>(),.])`,
  ].join("|"),
  "uy",
);
const WHITESPACE_AND_COMMENTS = /(?:\s|--[^\n]*|\/\*[^]*?\*\/)*/y;
const PLAIN_NAME = new RegExp(`^(?!(?:case|when|not|null|true|false|distinct|select)$)${WORD}$`, "iu");

/** Splits `text` into tokens. The last one has the kind "end". */
export function tokenize(text: string): Token[] {
  if (text.length > MAX_EXPRESSION_LENGTH) {
    throw createExpressionError(
      MAX_EXPRESSION_LENGTH,
      "expression_too_long",
      `the text exceeds the limit of ${MAX_EXPRESSION_LENGTH} characters; split it into several formula columns`,
    );
  }
  const invalidOffset = text.search(/[\0\p{Surrogate}]/u);
  if (invalidOffset >= 0) throw createCharacterError(text, invalidOffset);

  const tokens: Token[] = [];
  for (let start = 0;; start = TOKEN.lastIndex) {
    WHITESPACE_AND_COMMENTS.lastIndex = start;
    start += (WHITESPACE_AND_COMMENTS.exec(text) as RegExpExecArray)[0].length;
    if (start === text.length) return [...tokens, { kind: "end", text: "", start, end: start }];

    TOKEN.lastIndex = start;
    const group = Object.entries(TOKEN.exec(text)?.groups ?? {}).find(([, match]) => match !== undefined);
    if (!group) throw createCharacterError(text, start);
    const [kind, match] = group as [Token["kind"], string];
    const isQuoted = kind === "string" || kind === "quoted_name";
    const content = isQuoted ? match.slice(1, -1).replaceAll(match[0].repeat(2), match[0]) : match;
    tokens.push({ kind, text: content, start, end: TOKEN.lastIndex });
  }
}

/** Returns `name` as an expression has to spell it. */
export function formatName(name: string): string {
  return PLAIN_NAME.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
}

function createCharacterError(text: string, offset: number): Error {
  const character = text[offset];
  const problem = `'"\``.includes(character)
    ? `the quote ${character} is not closed`
    : `the character ${formatValue(character)} is not valid here`;
  return createExpressionError(offset, "syntax_error", problem);
}
