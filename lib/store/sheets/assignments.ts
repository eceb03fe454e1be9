/** The `set` argument: expressions whose values are written to a sheet's columns. */
import { rawSql, type Sql } from "../../db/sql.ts";
import { formatValue, KardexError } from "../../errors.ts";
import { convertTerm, toStoredForm } from "../../expression/conversions.ts";
import { getValueType, type Term } from "../../expression/term.ts";
import { getColumnType, serializeValue, type StoredValue, type ValueRules } from "../../values/mod.ts";
import type { Column, Sheet } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import type { CellReader, RowLocation } from "./cells.ts";
import { ComputedColumns } from "./computed_columns.ts";
import type { SheetContext } from "./sheet_context.ts";

export interface Assignments {
  columns: Column[];
  /** One for each of `columns`. The sheet's table must be in scope under its own name. */
  selectList: Sql[];
  /** Validates `result`, the value of item `index` of `selectList`, like a caller's value, and returns its stored form. */
  readResult(reader: CellReader, index: number, result: StoredValue, locate: () => RowLocation): StoredValue;
}

/** A second row that the expressions can read as `name.column`. `alias` is its name in the FROM clause, as SQL. */
export interface NamedRow {
  name: string;
  sheet: Sheet;
  alias: string;
}

/** Type-checks and compiles `set`, which maps columns of `target` to expressions over their row and `namedRow`. */
export function compileAssignments(
  context: TransactionContext,
  target: SheetContext,
  set: Readonly<Record<string, unknown>>,
  namedRow?: NamedRow,
): Assignments {
  const computed = new ComputedColumns(context, target.sheet);
  const columnIds = new Set<number>();
  const assignments = Object.entries(set).map(([name, expression]) => {
    const column = target.getUserColumn(name);
    try {
      if (columnIds.has(column.id)) {
        throw createSetError("the column is given twice. Give it once.", "column_given_twice");
      }
      columnIds.add(column.id);
      // The JSON forms of a number, a boolean and null are valid expressions.
      const text = typeof expression === "string" ? expression : JSON.stringify(expression) ?? "";
      const term = computed.resolveExpression(text, namedRow && { [namedRow.name]: namedRow.sheet });
      const rules = chooseResultRules(term, column);
      const stored = toStoredForm(convertTerm(term, rules, 0), rules);
      return {
        column,
        columnIndex: target.sheet.columns.indexOf(column),
        rules,
        sql: rawSql(computed.compile(stored, namedRow && { [namedRow.name]: namedRow })),
      };
    } catch (error) {
      if (!(error instanceof KardexError)) throw error;
      throw error.withPrefix(`set, column ${formatValue(column.name)}`, { column: column.name });
    }
  });
  if (assignments.length === 0) {
    throw createSetError(
      'set is empty. Send {"column": "expression"}, such as {"qty": "qty - 3"}.',
      "no_values",
    );
  }
  return {
    columns: assignments.map(({ column }) => column),
    selectList: assignments.map(({ sql }) => sql),
    readResult(reader, index, result, locate) {
      const { columnIndex, rules } = assignments[index];
      return reader.readCell(columnIndex, serializeValue(result, rules.type), locate);
    },
  };
}

/** Text and lists are validated like a caller's value, and a fraction reaches an integer column unrounded, so that it is rejected. */
function chooseResultRules(term: Term, column: Column): ValueRules {
  if (term.type.kind === "text" || getValueType(column).kind === "text") return { type: "text" };
  if (term.type.kind === "structure" && term.type.rules?.type === column.type) return term.type.rules;
  const { storage, isNumeric } = getColumnType(column);
  return isNumeric && storage === "integer" ? { type: "number" } : column;
}

function createSetError(message: string, reason: string): KardexError {
  return new KardexError("validation", message, { reason });
}
