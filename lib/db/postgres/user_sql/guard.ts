/**
 * Confines a query by its parse tree: every node, function and type must be on an allowlist, and every table must be
 * one of the caller's. Grants cannot do this, because one role owns every workspace.
 */
import type {
  A_Indirection,
  Alias,
  ColumnRef,
  CommonTableExpr,
  Node,
  RangeFunction,
  RangeVar,
  RawStmt,
  SelectStmt,
  SQLValueFunction,
  TypeName,
} from "libpg-query";
import { KardexError } from "../../../errors.ts";
import {
  createEmptySqlError,
  createMultipleStatementsError,
  createNotAQueryError,
  createUnknownColumnError,
  createUnknownFunctionError,
  createUnknownTableError,
} from "../../user_sql/errors.ts";
import { ALLOWED_FUNCTIONS, ALLOWED_NODES, ALLOWED_TYPES, FUNCTION_COLUMNS } from "./allowed.ts";
import { TRANSLATED_FUNCTIONS } from "./translate.ts";

/** Fields that hold the name of an operator or a collation. */
const OPERATOR_FIELDS = new Set(["name", "operName", "useOp", "collname"]);
const CLOCK = /^SVFOP_(?:CURRENT_|LOCAL)(?:DATE|TIME)/;

export interface CheckedQuery {
  select: SelectStmt;
  /** The stored names of the tables that the query reads. */
  tables: Set<string>;
}

/** The caller's tables and their columns, by stored name. */
type Tables = ReadonlyMap<string, readonly string[]>;

/** Throws unless `statements` is one SELECT over `allowed`. `getSourceName` maps a stored name back, for messages. */
export function checkQuery(
  statements: RawStmt[],
  allowed: Tables,
  getSourceName: (name: string) => string,
): CheckedQuery {
  const selects = statements.map(({ stmt }) => {
    if (stmt && "SelectStmt" in stmt) return stmt.SelectStmt;
    throw createNotAQueryError();
  });
  if (selects.length === 0) throw createEmptySqlError();
  if (selects.length > 1) throw createMultipleStatementsError();
  const guard = new Guard(allowed, getSourceName);
  guard.select(selects[0], new Set());
  guard.checkQualifiedColumns();
  return { select: selects[0], tables: guard.tables };
}

class Guard {
  readonly tables = new Set<string>();
  /** The alias of each function in a FROM clause, and the columns that it is known to have. */
  readonly #functions: { name: string; columns: string[] }[] = [];
  /** The alias of each other FROM item, and its columns if it is a table without a column list. */
  readonly #sources: { name: string; columns?: readonly string[] }[] = [];
  readonly #qualified: string[][] = [];

  constructor(readonly allowed: Tables, readonly getSourceName: (name: string) => string) {}

  /** `outer` holds the CTE names in scope. Without RECURSIVE, a CTE's name is not in scope in its own definition. */
  select(select: SelectStmt, outer: ReadonlySet<string>): void {
    const { withClause, intoClause, lockingClause, larg, rarg, ...rest } = select;
    if (intoClause || lockingClause) throw createNotAQueryError();
    const ctes = (withClause?.ctes ?? []).map((node) =>
      (node as { CommonTableExpr: CommonTableExpr }).CommonTableExpr
    );
    const scope = new Set(outer);
    if (withClause?.recursive) {
      for (const { ctename } of ctes) scope.add(ctename as string);
    }
    for (const definition of ctes) {
      this.#visit(definition, scope);
      scope.add(definition.ctename as string);
    }
    for (const arm of [larg, rarg]) if (arm) this.select(arm, scope);
    this.#visit(rest, scope);
  }

  /** The server reads `g.f` as the call `f(g)` if `g` has no column `f`, which would bypass the function allowlist. */
  checkQualifiedColumns(): void {
    const functions = Map.groupBy(this.#functions, ({ name }) => name);
    const sources = Map.groupBy(this.#sources, ({ name }) => name);
    for (const [source, column] of this.#qualified) {
      const lacksColumn = ({ columns }: { columns?: readonly string[] }): boolean =>
        columns?.includes(column) === false;
      const missing = functions.has(source)
        ? !FUNCTION_COLUMNS.has(column) && functions.get(source)?.some(lacksColumn)
        : sources.get(source)?.every(lacksColumn);
      if (missing) {
        throw createUnknownColumnError(this.getSourceName(column));
      }
    }
  }

  /** Visits every field of `value`, including unknown ones. A node is an object whose only key is its kind. */
  #visit(value: unknown, scope: ReadonlySet<string>): void {
    if (typeof value !== "object" || value === null) return;
    for (const [key, inner] of Object.entries(value)) {
      if (key === "SelectStmt") {
        this.select(inner, scope);
        continue;
      }
      if (/^[A-Z]/.test(key)) this.#checkNode(key, inner, scope);
      else if (key === "funcname") checkFunction(getUnqualifiedName(inner));
      else if (key === "typeName") checkType(getUnqualifiedName((inner as TypeName).names));
      else if (OPERATOR_FIELDS.has(key) && Array.isArray(inner) && inner.length > 1) {
        throw createNotAllowedError(getNameParts(inner).join("."));
      }
      this.#visit(inner, scope);
    }
  }

  #checkNode(kind: string, node: unknown, scope: ReadonlySet<string>): void {
    if (!ALLOWED_NODES.has(kind)) {
      throw kind.endsWith("Stmt") ? createNotAQueryError() : createNotAllowedError(`A ${kind}`);
    }
    switch (kind) {
      case "RangeVar":
        return this.#checkTable(node as RangeVar, scope);
      case "RangeFunction":
        return this.#recordFunction(node as RangeFunction);
      case "RangeSubselect":
      case "JoinExpr": {
        const { alias, join_using_alias } = node as { alias?: Alias; join_using_alias?: Alias };
        for (const each of [alias, join_using_alias]) {
          if (each) this.#sources.push({ name: each.aliasname as string });
        }
        return;
      }
      case "ColumnRef": {
        const parts = getNameParts((node as ColumnRef).fields);
        if (parts.length > 2) throw createUnknownColumnError(this.getSourceName(parts[parts.length - 1]));
        if (parts.length === 2 && parts[1] !== "*") this.#qualified.push(parts);
        return;
      }
      case "A_Indirection":
        if ((node as A_Indirection).indirection?.every((step) => "A_Indices" in step)) return;
        throw createNotAllowedError("(value).name, which can call a function,");
      case "SQLValueFunction":
        if (!CLOCK.test((node as SQLValueFunction).op ?? "")) {
          throw createNotAllowedError("The name of a role or schema");
        }
    }
  }

  #checkTable({ schemaname, relname = "", alias }: RangeVar, scope: ReadonlySet<string>): void {
    const columns = scope.has(relname) || alias?.colnames ? undefined : this.allowed.get(relname);
    this.#sources.push({ name: alias?.aliasname ?? relname, columns });
    if (schemaname === undefined && scope.has(relname)) return;
    // The server searches pg_catalog first. A table outside the caller's scope gets the same error as an absent one.
    if (schemaname !== undefined || relname.startsWith("pg_") || !this.allowed.has(relname)) {
      throw createUnknownTableError(this.getSourceName(relname));
    }
    this.tables.add(relname);
  }

  #recordFunction({ alias, functions = [] }: RangeFunction): void {
    const [call] = (functions[0] as { List: { items: Node[] } }).List.items;
    const name = alias?.aliasname ??
      ("FuncCall" in call ? getNameParts(call.FuncCall.funcname).at(-1) : undefined);
    if (name === undefined) throw createNotAllowedError("An expression in FROM without an alias");
    const columns = getNameParts(alias?.colnames);
    // Without a column list, the alias also names the only column, unless the function has named result columns.
    const namesColumn = columns.length === 0 && "FuncCall" in call &&
      !/^json/.test(getNameParts(call.FuncCall.funcname).at(-1) as string);
    this.#functions.push({ name, columns: namesColumn ? [name] : columns });
  }
}

function checkFunction(name: string): void {
  if (!ALLOWED_FUNCTIONS.has(name)) {
    throw createUnknownFunctionError(name, [...ALLOWED_FUNCTIONS, ...TRANSLATED_FUNCTIONS]);
  }
}

function checkType(name: string): void {
  if (!ALLOWED_TYPES.has(name)) throw createNotAllowedError(`The type ${name}`);
}

/** The parser itself adds the schema pg_catalog to the names of special syntax. Any other schema is kept. */
function getUnqualifiedName(name: Node[] | undefined): string {
  const parts = getNameParts(name);
  return (parts.length === 2 && parts[0] === "pg_catalog" ? parts.slice(1) : parts).join(".");
}

function getNameParts(name: Node[] = []): string[] {
  return name.map((part) => "String" in part ? part.String.sval ?? "" : "*");
}

function createNotAllowedError(subject: string): KardexError {
  return new KardexError(
    "validation",
    `${subject} is not available in sql. The engine is PostgreSQL, with its usual syntax for queries.`,
    { reason: "unsupported_sql" },
  );
}
