/** The row source of a saved view. */
import type { UserSelect } from "../../db/driver.ts";
import { buildRowsSelect, quoteIdentifier, renderSql, type Sql, sql, TRUE } from "../../db/sql.ts";
import type { StoredValue } from "../../values/mod.ts";
import { type Column, ID, type Sheet, toPhysicalColumn } from "../catalog/sheet.ts";
import type { ViewDefinition } from "../catalog/view.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import { SelectRunner, type ViewContext } from "../sql/runner.ts";
import { openView } from "../sql/views.ts";
import { RowSource } from "./row_source.ts";

/** A view of up to this many cells is computed once for a call, instead of once for each of its statements. */
const MAX_MATERIALIZED_CELLS = 20_000;

/** Runs the view that `target` names, and gives `target` its result columns. */
export async function openViewSource(
  context: ViewContext,
  target: SheetContext,
  view: ViewDefinition,
): Promise<ViewRowSource> {
  const opened = await openView(context, { ...target.sheet, view }, view);
  const columns = opened.sheet.columns.map((column) =>
    getSqlName(column) === column.name
      ? column
      : { ...column, computed: { sql: quoteIdentifier(getSqlName(column)) } }
  );
  const sheet = { ...opened.sheet, columns };
  const { select } = opened;
  target.sheet = sheet;
  target.warnings.push(...opened.warnings);
  const limit = Math.floor(MAX_MATERIALIZED_CELLS / sheet.columns.length);
  const { rows, total } = opened.rows
    ? { rows: opened.rows, total: opened.rows.length }
    : await new SelectRunner(context, select).readPage({ offset: 0, limit });
  return new ViewRowSource(
    context,
    sheet,
    select,
    total,
    rows.length === total && total <= limit ? rows : undefined,
  );
}

/** `_id` is a row's position in the view's order. Callers cannot name it, and may select their own `_id`. */
export class ViewRowSource extends RowSource {
  readonly #isMaterialized: boolean;

  /** Given `rows`, statements run in `context`. Otherwise each one computes the view, under the SQL timeout. */
  constructor(
    context: ViewContext,
    sheet: Sheet,
    readonly select: UserSelect,
    readonly rowCount: number,
    rows?: StoredValue[][],
  ) {
    super(context, sheet, rows ? buildMaterializedSelect(sheet, rows) : sql`SELECT * FROM _numbered`);
    this.#isMaterialized = rows !== undefined;
  }

  override async fetchAll<Row>(select: Sql<Row>, extraCtes?: Sql[]): Promise<Row[]> {
    return (await Array.fromAsync(this.streamBatches(select, extraCtes))).flat() as Row[];
  }

  /** Like `fetchAll`, but yields the rows in batches. */
  async *streamBatches<Row>(select: Sql<Row>, extraCtes: Sql[] = []): AsyncGenerator<Row[]> {
    if (this.#isMaterialized) return yield await super.fetchAll(select, extraCtes);
    const { sql: text, params } = renderSql(
      await this.prependCtes(select, extraCtes),
      this.context.tx.dialect,
    );
    const columns = this.sheet.columns.map(getSqlName);
    const numbered = {
      sql: "SELECT row_number() OVER (), * FROM _rows_of_view",
      isTrusted: true,
      tables: [{ name: "_rows_of_view", columns, select: this.select }],
    };
    const tables = [{ name: "_numbered", columns: [ID.name, ...columns], select: numbered }];
    const runner = new SelectRunner(this.context, { sql: text, isTrusted: true, tables }, params);
    for await (const { rows } of runner.streamPages()) yield rows as Row[];
  }

  override count(predicate: Sql): Promise<number> {
    return predicate === TRUE ? Promise.resolve(this.rowCount) : super.count(predicate);
  }
}

/** A view's own `_id` column has another name in SQL, where `_id` is the row's position. */
function getSqlName({ id, name }: Column): string {
  return id !== ID.id && name.toLowerCase() === ID.name ? "_id of view" : name;
}

function buildMaterializedSelect({ columns }: Sheet, rows: StoredValue[][]): Sql {
  return buildRowsSelect(
    [ID, ...columns].map((column) => ({ ...toPhysicalColumn(column), name: getSqlName(column) })),
    rows.map((row, index) => [index + 1, ...row]),
  );
}
