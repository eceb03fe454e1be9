/** Turns a `UserSelect` into the text that is sent to the server. */
import type { StoredValue } from "../../../values/column_type.ts";
import type { UserSelect } from "../../driver.ts";
import { bindTables } from "../../user_sql/bind_tables.ts";
import { inlineParams } from "../../user_sql/placeholders.ts";
import { SET_OPERATORS, type Token, tokenize } from "../../user_sql/tokens.ts";
import { postgresDialect, toStoredName } from "../dialect.ts";
import { createSourceNameLookup } from "./columns.ts";
import { type CheckedQuery, checkQuery } from "./guard.ts";
import { type Parser, parseStatements } from "./parser.ts";
import { Translator } from "./translate.ts";

export interface CompiledSelect {
  sql: string;
  /** A query with the same result columns, whose origins the server reports. It reports none for a compound query. */
  describedSql: string;
  /** Absent for trusted SQL. */
  source?: CheckedQuery & { tokens: Token[] };
}

/** Translates and checks each part of `select` that a caller wrote. Placeholders are replaced by constants. */
export function compileSelect(
  parser: Parser,
  select: UserSelect,
  params: StoredValue[] = [],
): CompiledSelect {
  const { tables } = select;
  const bind = (sql: string): string =>
    bindTables(postgresDialect, sql, tables, (nested) => compileSelect(parser, nested).sql);
  if (select.isTrusted) {
    const sql = bind(inlineParams(postgresDialect, { sql: select.sql, params }));
    return { sql, describedSql: sql };
  }

  const tokens = tokenize(select.sql, "postgres");
  const translator = new Translator(tokens, params, tables);
  const translated = translator.translate(tokens).toWellFormed();
  const storedNames = new Map(
    tables.map(({ name, columns }) => [toStoredName(name), columns.map(toStoredName)]),
  );
  const checked = checkQuery(
    parseStatements(parser, translated),
    storedNames,
    createSourceNameLookup(tokens),
  );
  const sql = bind(translated);
  const operatorIndex = tokens.findIndex(({ key }, index) =>
    SET_OPERATORS.has(key) && tokens[index - 1]?.key !== "."
  );
  const isCompound = checked.select.larg !== undefined && operatorIndex > 0;
  const describedSql = isCompound ? bind(translator.translate(tokens.slice(0, operatorIndex))) : sql;
  return { sql, describedSql, source: { ...checked, tokens } };
}
