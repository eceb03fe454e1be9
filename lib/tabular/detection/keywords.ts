/** The keywords that mark a row as a total, a note or a section header. */
import type { GridRow } from "../grid.ts";
import { joinRowText } from "./cells.ts";

/**
 * `unambiguous` is never a name ("Subtotal"). `bare` is the word alone, which can be a company's name. `phrase` has
 * the word among others ("West Total", "Total Motors"), or is "Carried forward". `statistic` is a label such as
 * "Average".
 */
export type TotalKeyword = "unambiguous" | "bare" | "phrase" | "statistic";

const TOTAL = "totals?|totale?s?|totaux|totali|totaal|totalt|totais|sum|summe|summa|suma|somme|soma|gesamt|" +
  "insgesamt|razem|ogółem|celkem|összesen|yhteensä|i alt|toplam|итого|всего|合計|合计|總計|总计|総計|합계";
const UNAMBIGUOUS_TOTAL = new RegExp(
  "(?<!\\p{L})(?:(?:sub|grand|sous|gran)[- ]?totaa?l[se]?|total (?:g[ée]n[ée]ral|geral|result$)|" +
    "(?:zwischen|gesamt|end)summe|gesamtergebnis|eindtotaal|小計|小计)(?!\\p{L})",
  "iu",
);
const BARE_TOTAL = new RegExp(`^\\P{L}*(?:${TOTAL})\\P{L}*(?:\\(.*\\))?$`, "iu");
const TOTAL_PHRASE = new RegExp(`(?<!\\p{L})(?:${TOTAL})(?!\\p{L})|^(?:all|overall)\\b`, "iu");
const CARRIED_FORWARD =
  /\b(?:carried|brought) (?:forward|fwd|over)\b|^(?:balance )?[bc]\/f(?:wd)?$|^übertrag$/i;
const STATISTICS = "average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|std\\.? ?dev\\w*";
const TOTAL_AFFIX = new RegExp(
  `^(?:${TOTAL})(?: for| of)?:? | (?:${TOTAL}|${STATISTICS}|result|ergebnis):?$`,
  "iu",
);
const STATISTIC = new RegExp(
  `^(?:(?:grand )?(?:${STATISTICS})|(?:%|percent(?:age)?)(?: of total)?)\\W*$`,
  "i",
);
const DERIVED_LINE =
  /^\s*(?:(?:gross|net|operating)(?: \w+)? (?:profit|income|loss|earnings|margin)|ebit(?:da)?|(?:closing|ending) balance|endsaldo)\b/i;
const BALANCE_LINE = /^(?:(?:opening|beginning|closing|ending) balance|(?:anfangs|end|schluss)saldo)\b/i;
const ADJUSTMENT =
  /\d ?%|(?<!\p{L})(?:tax(?:es)?|vat|[ghp]st|mwst|ust|tva|iva|btw|moms|shipping|delivery|freight|postage|versand\p{L}*|discount|rabatt|remise|descuento|deposit|paid|tip|rounding)(?!\p{L})/iu;
const AMOUNT_DUE = /(?<!\p{L})(?:due|payable|to pay|zu zahlen|à payer|a pagar|te betalen)(?!\p{L})/iu;
const MAX_TOTAL_LABEL_LENGTH = 80;

const NOTE_START = new RegExp(
  "^(?:[*†‡©#¹²³]|\\(\\w{1,2}\\)\\s|\\[\\w{1,7}\\]\\s|\\d{1,2}[.)/] \\S+ \\S+ \\S|page \\d|end of |-{3}|" +
    "(?:foot)?notes?\\b\\s*(?:\\d+\\s*)?(?:[:.–-]|$)|(?:data )?sources?\\s*(?::|$)|(?:quelle|stand|fuente|fonte|bron|(?:record|row) count)\\s*:|" +
    "(?:generated|exported|printed|prepared|created|downloaded|updated|last updated)(?: (?:on|by|at|from)\\b|:| \\d)|" +
    "report generated|confidential\\b|copyright\\b|\\(?\\d+ (?:rows?|records?)\\b)",
  "i",
);
const NOTES_HEADING =
  /^(?:(?:foot|explanatory )?notes|notas|(?:symbol )?l[eé]gend[ae]?|symbols|(?:available )?flags|abbreviations|key)\W*$/i;
const PLACEHOLDER = /^(?:tb[acd]|pending|unknown|free|waived|void|cancell?ed|see\b.*|not\b.*|x+)$/i;
const SEPARATOR = /^\s*(?::?[-=_+]{3,}:?|\*{6,}|```\w*)\s*$/;
const KEY_VALUE = /^(\p{L}[\p{L}\p{N} ._/#-]{0,29}?)\s*[:：=]\s*(\S.*)$/u;

export function classifyTotalLabel(label: string): TotalKeyword | undefined {
  if (label.length > MAX_TOTAL_LABEL_LENGTH) return undefined;
  if (UNAMBIGUOUS_TOTAL.test(label)) return "unambiguous";
  if (STATISTIC.test(label)) return "statistic";
  if (TOTAL_PHRASE.test(label)) return BARE_TOTAL.test(label) ? "bare" : "phrase";
  return CARRIED_FORWARD.test(label) ? "phrase" : undefined;
}

/** Whether a cell of `row` has a total's keyword, which must be of the kind `expected` if that is given. */
export function hasTotalKeyword({ cells }: GridRow, expected?: TotalKeyword): boolean {
  return cells.some((cell) => {
    const keyword = typeof cell === "string" && classifyTotalLabel(cell.trim());
    return keyword && keyword === (expected ?? keyword);
  });
}

/** Whether `keyword` is that of a label such as "Total" or "Subtotal", which names no group. */
export function isGrandTotal(keyword: TotalKeyword | undefined): boolean {
  return keyword === "unambiguous" || keyword === "bare";
}

/** Tests `cell` for the most common total labels, cheaply enough to run on every cell. */
export function isCommonTotalLabel(cell: string): boolean {
  const initial = cell.charCodeAt(0) | 32;
  const startsWithGST = initial === 103 || initial === 115 || initial === 116;
  return startsWithGST && /^(?:sub-?|grand )?total(?:$|: )/i.test(cell);
}

/** Whether `label` names an accounting line that is computed from others, such as "Gross profit". */
export function isDerivedLineLabel(label: string): boolean {
  return DERIVED_LINE.test(label);
}

/** Whether `label` names a line that an invoice applies to its subtotal, such as "Shipping" or "VAT 20%". */
export function isAdjustmentLabel(label: string): boolean {
  return ADJUSTMENT.test(label);
}

export function isBalanceLabel(label: string): boolean {
  return BALANCE_LINE.test(label);
}

export function isAmountDueLabel(label: string): boolean {
  return AMOUNT_DUE.test(label);
}

/** Returns "West" for the `label` "West Total", "Total for West" or "West Average". */
export function getTotalSubject(label: string): string {
  return label.replace(TOTAL_AFFIX, "");
}

/** Whether `label` is a word that replaces an unavailable value, such as "tbd". */
export function isPlaceholder(label: string): boolean {
  return PLACEHOLDER.test(label);
}

/** Whether `row` starts like "Source: …", "(a) …", "* …" or "Page 2 of 9". */
export function startsLikeNote(row: GridRow): boolean {
  return NOTE_START.test(joinRowText(row));
}

/** Whether `row` is only a heading such as "Footnotes:" or "Legend". */
export function isNotesHeading(row: GridRow): boolean {
  return NOTES_HEADING.test(joinRowText(row));
}

/** Splits `text` of the form "Region: West". Times and URLs are not split. */
export function splitKeyValue(text: string): { key: string; value: string } | undefined {
  const parts = KEY_VALUE.exec(text);
  return parts && !/\d:\d\d|:\/\//.test(text.slice(0, parts[1].length + 3))
    ? { key: parts[1], value: parts[2] }
    : undefined;
}

/** Whether the row is a horizontal rule of dashes or similar characters, or a Markdown code fence. */
export function isSeparatorRow({ cells }: GridRow): boolean {
  return cells.every((cell) => cell === undefined || (typeof cell === "string" && SEPARATOR.test(cell)));
}
