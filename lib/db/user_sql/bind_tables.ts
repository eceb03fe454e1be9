import type { Dialect, UserSelect } from "../driver.ts";

/**
 * Returns one SELECT in which `sql` is a subquery, and each of `tables` that has a `select` is a CTE, whose text
 * `compile` gives. The definitions get internal names in an outer WITH, so that a table name inside one is never
 * taken for a CTE's name.
 */
export function bindTables(
  dialect: Dialect,
  sql: string,
  tables: UserSelect["tables"],
  compile: (select: UserSelect) => string,
): string {
  const [definitions, aliases]: string[][] = [[], []];
  for (const { name, columns, select } of tables) {
    if (!select) continue;
    const internalName = `_table_${definitions.length}`;
    definitions.push(
      `${internalName} (${columns.map(dialect.quoteIdentifier)}) AS NOT MATERIALIZED (${compile(select)})`,
    );
    aliases.push(`${dialect.quoteIdentifier(name)} AS NOT MATERIALIZED (SELECT * FROM ${internalName})`);
  }
  if (definitions.length === 0) return sql;
  return `WITH ${definitions} SELECT * FROM (WITH ${aliases} SELECT * FROM (${sql}) AS _query) AS _bound`;
}
