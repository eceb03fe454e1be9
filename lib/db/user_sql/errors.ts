/** The errors of callers' SQL, which are the same on both engines. */
import { formatValue, formatValueList, KardexError } from "../../errors.ts";
import { suggestSimilar } from "../../match/suggest.ts";

/** The functions that exist only through `rewriter.ts`. */
const REWRITTEN_FUNCTIONS = ["now", "today", "round", "generate_series"];

export function createInvalidSqlError(message: string): KardexError {
  return new KardexError("validation", message, { reason: "invalid_sql" });
}

export function createEmptySqlError(): KardexError {
  return new KardexError("validation", "sql is empty. Send one SELECT.", { reason: "empty_sql" });
}

export function createMultipleStatementsError(): KardexError {
  return new KardexError("validation", "sql has more than one statement. Send one at a time.", {
    reason: "multiple_statements",
  });
}

export function createNotAQueryError(): KardexError {
  return new KardexError(
    "read_only",
    "sql must be one SELECT or WITH, since it is read-only. Use the write tools to change rows.",
    { reason: "not_a_query" },
  );
}

/** A table outside the caller's scope gives this error too. `data.table` lets the store add suggestions. */
export function createUnknownTableError(table: string): KardexError {
  return new KardexError(
    "not_found",
    `sql names the table ${
      formatValue(table)
    }, which does not exist. A table is named by its sheet's slug; see list_sheets.`,
    { reason: "unknown_table", data: { table } },
  );
}

export function createUnknownColumnError(column: string): KardexError {
  return new KardexError(
    "not_found",
    `sql names the column ${
      formatValue(column)
    }, which does not exist. See describe_sheet; text goes in single quotes.`,
    { reason: "unknown_column", column },
  );
}

/** `knownNames` are the engine's functions. Those with a leading underscore are internal, and are not suggested. */
export function createUnknownFunctionError(name: string, knownNames: Iterable<string>): KardexError {
  const suggestions = suggestSimilar(
    name,
    [...knownNames, ...REWRITTEN_FUNCTIONS].filter((known) => /^[a-z]/.test(known) && known !== name),
  );
  const advice = suggestions.length > 0 ? ` Similar functions: ${formatValueList(suggestions)}.` : "";
  return new KardexError(
    "validation",
    `sql calls the function ${formatValue(name)}, which is not available.${advice}`,
    {
      reason: "unknown_function",
      suggestions,
    },
  );
}

export function createTimeoutError(timeoutSeconds: number): KardexError {
  return new KardexError(
    "refused",
    `The query was stopped at the timeout of ${timeoutSeconds} s. Narrow it, or raise --sql-timeout.`,
    { reason: "sql_timeout" },
  );
}

export function createMemoryLimitError(): KardexError {
  return new KardexError("refused", "The query needs more than the limit of 1 GB of memory. Narrow it.", {
    reason: "sql_memory_limit",
  });
}
