/** Builders of CREATE statements. PostgreSQL cannot replace a function whose parameter names or result type differ. */
import { quoteLiteral } from "../../quoting.ts";

/** The SQLSTATE of an error that a routine raises for the caller. The error's hint holds the `reason`. */
export const ROUTINE_ERROR_CODE = "KX000";

/** The planner inlines a function only if its body is as stable as declared, and some casts are only STABLE. */
export function defineFunction(signature: string, returnType: string, expression: string): string {
  return `CREATE OR REPLACE FUNCTION ${signature} RETURNS ${returnType}
    LANGUAGE sql STABLE PARALLEL SAFE AS $body$ SELECT ${expression} $body$`;
}

/** Defines a PL/pgSQL function that returns NULL for any NULL argument. `block` ends with END. */
export function defineProceduralFunction(signature: string, returnType: string, block: string): string {
  return `CREATE OR REPLACE FUNCTION ${signature} RETURNS ${returnType}
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $body$ ${block} $body$`;
}

export function defineAggregate(signature: string, definition: string): string {
  return `CREATE OR REPLACE AGGREGATE ${signature} (${definition}, parallel = safe)`;
}

/** Builds a PL/pgSQL statement that raises an error whose message is the value of `variable` followed by `advice`. */
export function buildRaise(reason: string, variable: string, advice: string): string {
  return `RAISE USING ERRCODE = '${ROUTINE_ERROR_CODE}', HINT = '${reason}',
    MESSAGE = left(to_json(${variable})::text, 80) || ${quoteLiteral(` ${advice}`)};`;
}
