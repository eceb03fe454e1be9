/** The scalar SQL functions of every SQLite connection. `postgres/routines` defines the same ones for PostgreSQL. */
import type { DatabaseSync } from "node:sqlite";
import { normalize } from "../../../match/normalize.ts";
import { foldCase } from "../../../values/text.ts";
import { registerExpressionFunctions } from "../expressions.ts";
import { registerDateFunctions } from "./dates.ts";
import { registerNumberFunctions } from "./numbers.ts";

/** No stored schema object may use these functions, so that the stock `sqlite3` shell can check the file. */
export function registerFunctions(db: DatabaseSync, throwIfInterrupted?: () => void): void {
  const options = { deterministic: true, useBigIntArguments: true };
  for (const [name, convert] of [["norm", normalize], ["lower_any", foldCase]] as const) {
    db.function(name, options, (text) => {
      throwIfInterrupted?.();
      return text === null ? null : convert(String(text));
    });
  }
  registerNumberFunctions(db);
  registerDateFunctions(db);
  registerExpressionFunctions(db);
}
