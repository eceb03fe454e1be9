/** What import needs to know about a cell's formula: whether it is a total's, and whether it is a link. */
import { formatColumnLetters } from "../a1.ts";
import type { FormulaKind, GridRow } from "../grid.ts";

const SUM_CALL = /\b(?:SUM\(|SUBTOTAL\(\d+[,;]|AGGREGATE\(9[,;]\d[,;])/g;
const ROUND_CALL = /^ROUND\((.*)[,;]\d\)$/;
/** What Excel writes in the total row of a table, such as `SUBTOTAL(109,Sales[Amount])`. */
const TABLE_TOTAL = /^SUBTOTAL\(10\d,[^[\](),]*\[[^[\]@#]+\]\)$/i;
/** A reference to the same worksheet in OpenDocument's notation, such as `[.A1:.A9]`. */
const ODS_REFERENCE = /\[\.([A-Z]+\d+)(?:(:)\.([A-Z]+\d+))?\]/g;
const REFERENCE = /^([A-Z]{1,3})\d+(?::([A-Z]{1,3})\d+)?$/;
const LINK_CALL = /^HYPERLINK\("((?:[^"#]|"")(?:[^"]|"")*)"\s*[,;)]/i;
/** LibreOffice saves a boolean constant as a call. */
export const BOOLEAN_CONSTANT = /^(?:TRUE|FALSE)\(\)$/;
const MAX_FORMULA_LENGTH = 2000;

/**
 * Records the kind of `formula` for the cell of `row` at `column`, and the target if it is a link. Returns the kind,
 * or undefined for a boolean constant.
 */
export function recordFormula(row: GridRow, column: number, formula: string): FormulaKind | undefined {
  if (BOOLEAN_CONSTANT.test(formula)) return undefined;
  const isParsed = formula.length <= MAX_FORMULA_LENGTH;
  const target = isParsed ? LINK_CALL.exec(formula)?.[1].replaceAll('""', '"') : undefined;
  if (target) (row.annotations ??= []).push({ kind: "link", column, text: target });
  return (row.formulas ??= [])[column] = isParsed && isColumnSum(formula, column) ? "column_sum" : "other";
}

/** Whether `formula` only adds up several cells of `column`, with SUM, SUBTOTAL or plus signs. */
function isColumnSum(formula: string, column: number): boolean {
  if (!/\+|SUM|SUBTOTAL|AGGREGATE/i.test(formula)) return false;
  if (TABLE_TOTAL.test(formula)) return true;
  const letters = formatColumnLetters(column);
  const operands = formula.toUpperCase().replace(/[$\s]/g, "").replace(ROUND_CALL, "$1").replace(
    SUM_CALL,
    "(",
  )
    .replace(ODS_REFERENCE, "$1$2$3").split(/[+,;()]/).filter(Boolean);
  const isInColumn = (operand: string): boolean => {
    const [, first, last = first] = REFERENCE.exec(operand) ?? [];
    return first === letters && last === letters;
  };
  return operands.every(isInColumn) && (operands.length > 1 || operands[0]?.includes(":") === true);
}
