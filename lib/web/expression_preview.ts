/** The live preview of a formula or a check that is being typed. */
import { joinSql, sql, TRUE } from "../db/sql.ts";
import { getKeyColumn, ID } from "../store/catalog/sheet.ts";
import { type RequestContext, runRead } from "../store/context.ts";
import { formatValue, KardexError } from "../errors.ts";
import type { Result } from "../store/result.ts";
import { selectRows } from "../store/selection/selection.ts";
import { truncateValue } from "../store/sheets/row_preview.ts";
import { type CellValue, getColumnType, serializeValue, type TypeName } from "../values/mod.ts";

const PREVIEW_ROWS = 5;

export interface ExpressionArgs {
  sheet: string;
  kind: "formula" | "check";
  expression: string;
  /** The decimal places to which a formula is rounded. */
  scale?: number;
}

export interface ExpressionPreview {
  type: TypeName;
  /** The requested decimal places or, by default, those inferred from the expression. */
  scale?: number;
  /** The first rows or, for a check, the first that fail it. */
  rows: { id: number; key: CellValue; value: CellValue }[];
  /** Only for a check. */
  failing_count?: number;
}

export function previewExpression(
  request: RequestContext,
  args: ExpressionArgs,
): Promise<Result<ExpressionPreview>> {
  return runRead(request, async (context) => {
    const { target, source } = await selectRows(context, { sheet: args.sheet });
    // The text is compiled as typed first, so that an error's position refers to it.
    let column = target.computed.createExpressionColumn(args.expression);
    if (args.scale !== undefined && getColumnType(column).isNumeric) {
      // An operand cannot start with "=". The line break ends a trailing `--` comment.
      const operand = `(${args.expression.replace(/^\s*=/, "")}\n)`;
      column = target.computed.createExpressionColumn(`round(${operand}, ${args.scale})`);
    }
    const isCheck = args.kind === "check";
    if (isCheck && getColumnType(column).storage !== "boolean") {
      const message = `A check must be true or false, but ${
        formatValue(args.expression)
      } is of type ${column.type}.`;
      throw new KardexError("validation", message, { reason: "type_mismatch" });
    }

    const key = getKeyColumn(source.sheet);
    const selectList = [ID, key ?? ID, column].map((selected) => source.getColumnSql(selected));
    // A check that is null passes.
    const predicate = isCheck ? sql`${source.getColumnSql(column)} = ${0}` : TRUE;
    const rows = await source.fetchAll(
      sql`SELECT ${
        joinSql(selectList)
      } FROM ${source.from} WHERE ${predicate} ORDER BY _id LIMIT ${PREVIEW_ROWS}`,
    );
    return target.toResult({
      type: column.type,
      scale: args.scale ?? column.scale ?? undefined,
      rows: rows.map(([id, keyCell, cell]) => ({
        id: id as number,
        key: key ? truncateValue(serializeValue(keyCell, key.type)) : null,
        value: truncateValue(serializeValue(cell, column.type)),
      })),
      ...(isCheck && { failing_count: await source.count(predicate) }),
    });
  });
}
