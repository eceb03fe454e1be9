/** Subtotals of the matching rows, by the values of one column. */
import type { VNode } from "preact";
import type { Counts } from "../../../store/queries/count_rows.ts";
import type { CellValue } from "../../../values/mod.ts";
import type { SheetSchema } from "../../schema.ts";
import { fetchPages } from "../api.ts";
import {
  type Column,
  findColumnType,
  formatCell,
  formatCount,
  formatInteger,
  getColumnTitle,
} from "../format.ts";
import { SelectField, toColumnOptions } from "../forms.tsx";
import { ValueOrEmpty } from "../grid/value.tsx";
import { useLoad } from "../hooks.ts";
import { PopoverButton } from "../overlays.tsx";
import { route, updateRoute } from "../route.ts";
import { Button, ErrorMessage } from "../widgets.tsx";
import { addConditions, type Condition } from "./filters.tsx";
import { getSummedColumns } from "./totals.ts";
import type { RowQuery } from "./use_row_query.ts";

const MAX_GROUPS = 1000;
const PERIODS = [["day", "Day"], ["month", "Month"], ["quarter", "Quarter"], ["year", "Year"]] as const;

export interface Grouping {
  column: Column;
  /** The date function that is applied to a date column. */
  period?: typeof PERIODS[number][0];
}

/** Returns the grouping that the route names, if its column exists. */
export function getGrouping({ columns }: SheetSchema): Grouping | undefined {
  const column = columns.find(({ name }) => name === route.value.group);
  if (!column || !findColumnType(column)!.timeResolution) return column && { column };
  return { column, period: PERIODS.find(([period]) => period === route.value.period)?.[0] ?? "month" };
}

export function isGroupable(column: Column): boolean {
  return findColumnType(column)!.shape === "scalar";
}

export function GroupButton({ schema }: { schema: SheetSchema }): VNode {
  const grouping = getGrouping(schema);
  return (
    <PopoverButton icon="group" label="Group">
      {() => (
        <>
          <SelectField<string | undefined>
            label="Group by"
            value={grouping?.column.name}
            options={[[undefined, "Nothing"], ...toColumnOptions(schema.columns.filter(isGroupable))]}
            onChange={(group) => updateRoute({ group, period: undefined })}
          />
          {grouping?.period && (
            <SelectField
              label="Period"
              value={grouping.period}
              options={PERIODS}
              onChange={(period) => updateRoute({ period })}
            />
          )}
        </>
      )}
    </PopoverButton>
  );
}

export function GroupTable(
  { schema, grouping, query }: { schema: SheetSchema; grouping: Grouping; query: RowQuery },
): VNode {
  const { column, period } = grouping;
  const summedColumns = getSummedColumns(schema).filter(({ name }) => name !== column.name);
  const args = {
    ...query.filter,
    group_by: [period ? `${period}("${column.name.replaceAll('"', '""')}")` : column.name],
    sum: summedColumns.map(({ name }) => name),
    limit: MAX_GROUPS,
  };
  const { data: pages, error } = useLoad(
    query.filter && ((signal) => fetchPages<Counts>("kardex_count_rows", args, signal)),
    [query.filterKey, args.group_by, args.sum],
    JSON.stringify([query.revision, query.filter]),
  );
  const groups = pages?.flatMap(({ data }) => data.groups ?? []).sort((a, b) =>
    compareValues(a.value, b.value)
  );
  const omittedCount = (pages?.[0].total ?? 0) - (groups?.length ?? 0);
  return (
    <section class="groups table" aria-label="Subtotals">
      <table>
        <thead>
          <tr>
            <th scope="col">{getColumnTitle(column)}{period && ` by ${period}`}</th>
            <th scope="col" class="numeric">Rows</th>
            {summedColumns.map((summed) => (
              <th key={summed.name} scope="col" class="numeric">{getColumnTitle(summed)}</th>
            ))}
            <td>
              <Button
                kind="quiet"
                icon="close"
                label="Stop grouping"
                onClick={() => updateRoute({ group: undefined, period: undefined })}
              />
            </td>
          </tr>
        </thead>
        <tbody>
          {groups?.map(({ value, count, sums }) => (
            <tr key={JSON.stringify(value)}>
              <th scope="row">
                <button
                  type="button"
                  title="Show only these rows"
                  onClick={() => addConditions(...toGroupConditions(schema, grouping, value))}
                >
                  <ValueOrEmpty value={value} column={period ? undefined : column} />
                </button>
              </th>
              <td class="numeric">{formatInteger(count)}</td>
              {summedColumns.map((summed) => (
                <td key={summed.name} class="numeric">{formatCell(sums![summed.name], summed)}</td>
              ))}
              <td />
            </tr>
          ))}
        </tbody>
      </table>
      {omittedCount > 0 && <p class="hint">{formatCount(omittedCount, "smaller group")} not shown.</p>}
      <ErrorMessage error={error} />
    </section>
  );
}

/** Null sorts last. */
function compareValues(a: CellValue, b: CellValue): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  if (typeof a === "number" && typeof b === "number") return a - b;
  return String(a).localeCompare(String(b), undefined, { numeric: true });
}

/** Returns the conditions that select the rows of the group `value`. */
function toGroupConditions(schema: SheetSchema, { column, period }: Grouping, value: CellValue): Condition[] {
  const { name } = column;
  if (value === null) return [[name, "is_null"]];
  if (!period || period === "day") {
    const isNormalized = name === schema.key_column && schema.key_match === "normalized" &&
      findColumnType(column)!.isFreeText;
    return [[name, isNormalized ? "normalized_eq" : "eq", value]];
  }
  // `value` is 2026, "2026-Q1" or "2026-03".
  const [year, ordinal = 1] = String(value).split(/-Q?/).map(Number);
  const monthCount = { year: 12, quarter: 3, month: 1 }[period];
  const toDate = (monthIndex: number, day: number): string =>
    new Date(new Date(0).setUTCFullYear(year, monthIndex, day)).toISOString().slice(0, 10);
  return [
    [name, "gte", toDate((ordinal - 1) * monthCount, 1)],
    [name, "lte", toDate(ordinal * monthCount, 0)],
  ];
}
