/** The definitions of all sheets, as stored in `_sheets` and `_columns`. */
import type { Tx } from "../../db/driver.ts";
import { execute, fetchAll, joinSql, rawSql, type Sql, sql } from "../../db/sql.ts";
import { formatName, tokenize } from "../../expression/tokenizer.ts";
import type { StoredValue } from "../../values/mod.ts";
import { DependencyGraph } from "./dependencies.ts";
import { ExpressionResolver } from "./expression_resolver.ts";
import type { SheetScope } from "./expression_scope.ts";
import { type BoundExpression, type Column, getColumnDefinitions, type Sheet } from "./sheet.ts";

/** A `column` of `sheet` whose values must be keys of `target`. */
export interface ForeignKey {
  sheet: Sheet;
  column: Column;
  target: Sheet;
}

/** An immutable snapshot of the schema. */
export class Catalog {
  /** The sheets that have not been dropped, oldest first. */
  readonly live: readonly Sheet[];
  /** The saved views that have not been dropped. They are not in `live`. */
  readonly views: readonly Sheet[];
  readonly foreignKeys: readonly ForeignKey[];
  readonly dependencies: DependencyGraph;
  readonly expressions: ExpressionResolver = new ExpressionResolver(this);

  /** `schemaOp` is the last operation that changed any definition. `all` includes dropped sheets and views. */
  constructor(readonly schemaOp: number, readonly all: ReadonlyMap<number, Sheet>) {
    this.live = [...all.values()].filter((sheet) => !sheet.dropped && !sheet.view);
    this.views = [...all.values()].filter((sheet) => !sheet.dropped && sheet.view);
    this.foreignKeys = this.live.flatMap((sheet) =>
      sheet.columns.flatMap((column) =>
        column.references === null ? [] : [{ sheet, column, target: this.get(column.references) }]
      )
    );
    this.dependencies = new DependencyGraph([...this.live, ...this.views]);
  }

  get(id: number): Sheet {
    const sheet = this.all.get(id);
    if (!sheet) throw new Error(`The catalog has no sheet ${id}.`);
    return sheet;
  }

  /** Whether every sheet that `expression` depends on, however indirectly, is in `scope`. */
  isInScope({ bindings }: BoundExpression, scope: SheetScope): boolean {
    return !scope || this.dependencies.getSources(bindings ?? []).sheetIds.isSubsetOf(scope);
  }

  /** Returns the text of `expression`, with the current name of each sheet and column that has been renamed. */
  formatExpression({ text, bindings }: BoundExpression): string {
    return (bindings ?? []).reduceRight((result, { start, end, sheetId, columnId }) => {
      const sheet = this.get(sheetId);
      const column = getColumnDefinitions(sheet).find(({ id }) => id === columnId);
      const names = columnId === null
        ? [sheet.slug, sheet.name, ...sheet.aliases]
        : [column?.name, column?.label];
      const written = tokenize(text.slice(start, end))[0].text.toLowerCase();
      const isCurrent = start === end || names.some((name) => name?.toLowerCase() === written);
      return isCurrent || !names[0]
        ? result
        : result.slice(0, start) + formatName(names[0]) + result.slice(end);
    }, text);
  }

  withSheet(sheet: Sheet, schemaOp: number): Catalog {
    return new Catalog(schemaOp, new Map(this.all).set(sheet.id, sheet));
  }
}

type Encoding = "plain" | "flag" | "json";
type Fields<T> = [property: keyof T, column: string, encoding: Encoding][];

const SHEET_FIELDS: Fields<Sheet> = [
  ["id", "id", "plain"],
  ["slug", "slug", "plain"],
  ["name", "name", "plain"],
  ["description", "description", "plain"],
  ["aliases", "aliases", "json"],
  ["status", "status", "plain"],
  ["keyColumn", "key_column", "plain"],
  ["uniqueKey", "unique_key", "flag"],
  ["keyMatch", "key_match", "plain"],
  ["timeColumn", "time_column", "plain"],
  ["mirror", "mirror", "flag"],
  ["entity", "entity", "plain"],
  ["dropped", "dropped", "flag"],
  ["view", "view_definition", "json"],
  ["formulas", "formulas", "json"],
  ["checks", "checks", "json"],
];

const COLUMN_FIELDS: Fields<Column> = [
  ["id", "id", "plain"],
  ["name", "name", "plain"],
  ["label", "label", "plain"],
  ["type", "type", "plain"],
  ["description", "description", "plain"],
  ["required", "required", "flag"],
  ["options", "options", "json"],
  ["default", "default_value", "json"],
  ["scale", "scale", "plain"],
  ["currency", "currency", "plain"],
  ["references", "references_sheet", "plain"],
  ["typeOrigin", "type_origin", "plain"],
];

export async function loadCatalog(tx: Tx, schemaOp: number): Promise<Catalog> {
  const columnRows = await fetchAll(
    tx,
    sql`SELECT sheet_id, ${listFields(COLUMN_FIELDS)} FROM _columns ORDER BY sheet_id, id`,
  );
  const columnRowsBySheet = Map.groupBy(columnRows, ([sheetId]) => sheetId);
  const sheets = new Map<number, Sheet>();
  for (const row of await fetchAll(tx, sql`SELECT ${listFields(SHEET_FIELDS)} FROM _sheets ORDER BY id`)) {
    const sheet = decodeFields(SHEET_FIELDS, row);
    const columns = (columnRowsBySheet.get(sheet.id) ?? [])
      .map((columnRow) => decodeFields(COLUMN_FIELDS, columnRow.slice(1)));
    sheets.set(sheet.id, { ...sheet, columns });
  }
  return new Catalog(schemaOp, sheets);
}

/** Stores the settings of `after`, and those of its columns that differ from `before`. */
export async function storeDefinition(tx: Tx, before: Sheet | undefined, after: Sheet): Promise<void> {
  await execute(tx, sql`DELETE FROM _sheets WHERE id = ${after.id}`);
  await execute(
    tx,
    sql`INSERT INTO _sheets (${listFields(SHEET_FIELDS)}) VALUES (${encodeFields(SHEET_FIELDS, after)})`,
  );
  const [oldColumns, newColumns] = [new Set(before?.columns), new Set(after.columns)];
  for (const column of oldColumns.difference(newColumns)) {
    await execute(tx, sql`DELETE FROM _columns WHERE sheet_id = ${after.id} AND id = ${column.id}`);
  }
  for (const column of newColumns.difference(oldColumns)) {
    await execute(
      tx,
      sql`INSERT INTO _columns (sheet_id, ${listFields(COLUMN_FIELDS)})
        VALUES (${after.id}, ${encodeFields(COLUMN_FIELDS, column)})`,
    );
  }
}

function listFields<T>(fields: Fields<T>): Sql {
  return rawSql(fields.map(([, column]) => column).join(", "));
}

function encodeFields<T>(fields: Fields<T>, definition: T): Sql {
  return joinSql(fields.map(([property, , encoding]) => {
    const value = definition[property] ?? null;
    if (value === null || encoding === "plain") return sql`${value as StoredValue}`;
    return sql`${encoding === "flag" ? Number(value) : JSON.stringify(value)}`;
  }));
}

function decodeFields<T>(fields: Fields<T>, row: StoredValue[]): T {
  return Object.fromEntries(fields.map(([property, , encoding], index) => {
    const value = row[index];
    if (value === null || encoding === "plain") return [property, value];
    return [property, encoding === "flag" ? value === 1 : JSON.parse(value as string)];
  })) as T;
}
