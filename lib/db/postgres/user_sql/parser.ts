/** PostgreSQL's own parser, as WebAssembly. */
import type { RawStmt } from "libpg-query";
import { getErrorMessage } from "../../../errors.ts";
import { createInvalidSqlError } from "../../user_sql/errors.ts";

export type Parser = typeof import("libpg-query");

let loading: Promise<Parser> | undefined;

/** Loading reads the parser's .wasm file, so a process must call this before it narrows its permissions. */
export function loadParser(): Promise<Parser> {
  return loading ??= (async () => {
    // The package looks for the file in `__dirname`, which a bundle lacks. The build puts it beside this code.
    Object.assign(globalThis, { __dirname: import.meta.dirname });
    try {
      const parser = await import("libpg-query");
      await parser.loadModule();
      return parser;
    } finally {
      Reflect.deleteProperty(globalThis, "__dirname");
    }
  })();
}

export function parseStatements(parser: Parser, sql: string): RawStmt[] {
  try {
    return parser.parseSync(sql).stmts ?? [];
  } catch (error) {
    throw createInvalidSqlError(`PostgreSQL: ${getErrorMessage(error)}`);
  }
}
