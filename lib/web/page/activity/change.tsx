/** Change log entries, with their values before and after. */
import type { VNode } from "preact";
import type { HistoryEntry } from "../../../store/changelog/history_entries.ts";
import type { CellValue } from "../../../values/mod.ts";
import type { LabelledChanges, SheetLabels } from "../../labelled_changes.ts";
import {
  capitalize,
  type Column,
  findColumnTitle,
  formatInteger,
  formatKey,
  getColumnTitle,
} from "../format.ts";
import { ValueOrEmpty } from "../grid/value.tsx";
import { toHref } from "../route.ts";

const MAX_LISTED_FIELDS = 8;

/** `isOfOneRow` omits the row's name, in a row's own history. */
export function ChangeList(
  { changes: { entries, labels }, isOfOneRow }: { changes: LabelledChanges; isOfOneRow?: boolean },
): VNode {
  return (
    <ul class="changes">
      {entries.map((entry, index) => (
        <Change key={index} entry={entry} labels={labels[entry.sheet]} isOfOneRow={isOfOneRow} />
      ))}
    </ul>
  );
}

function Change(
  { entry, labels, isOfOneRow }: { entry: HistoryEntry; labels?: SheetLabels; isOfOneRow?: boolean },
): VNode {
  const { sheet, row_id, column, merged_into, before, after } = entry;
  const { columns, key_column: keyColumn = "", keys = {} } = labels ?? {};
  const nameRow = (id: number, key: CellValue | undefined = keys[id]): string =>
    formatKey(key) ?? `row ${formatInteger(id)}`;
  if (row_id === null && column === undefined && !before && after?.first_id) {
    const [firstId, lastId] = [after.first_id, after.last_id] as number[];
    return (
      <li class="change">
        <span class="subject">Added</span>
        <span>{nameRow(firstId)} to {nameRow(lastId)}</span>
      </li>
    );
  }

  const isUpdate = before !== null && after !== null;
  const names = Object.keys({ ...before, ...after })
    .filter((name) => !name.startsWith("_") && (isUpdate || !isEmpty((before ?? after)![name])));
  const listedNames = isUpdate ? names : names.slice(0, MAX_LISTED_FIELDS);
  return (
    <li class="change">
      {row_id === null
        ? (
          <bdi class="subject">
            {column === undefined ? "Sheet" : `Column ${before?.label ?? findColumnTitle(columns, column)}`}
          </bdi>
        )
        : !isOfOneRow && (
          <a class="subject" href={toHref({ sheet, row: String(row_id) })}>
            {capitalize(nameRow(row_id, keys[row_id] ?? before?.[keyColumn]))}
          </a>
        )}
      <dl class={isUpdate ? "pairs" : "pairs inline"}>
        {merged_into !== undefined && (
          <div>
            <dt>merged into</dt>
            <dd>{nameRow(merged_into)}</dd>
          </div>
        )}
        {listedNames.map((name) => {
          const definition = row_id === null
            ? undefined
            : columns?.find((candidate) => candidate.name === name);
          const renderValue = (value: CellValue): VNode => (
            <ValueOrEmpty
              value={row_id === null ? formatSetting(value) : value}
              column={definition}
            />
          );
          return (
            <div key={name}>
              <dt>{row_id === null ? name.replaceAll("_", " ") : findColumnTitle(columns, name)}</dt>
              <dd>
                {before && <del>{renderValue(before[name])}</del>}
                {isUpdate && <span class="arrow" aria-label="became">→</span>}
                {after && <ins>{renderValue(after[name])}</ins>}
              </dd>
            </div>
          );
        })}
        {names.length > listedNames.length && (
          <div class="empty">and {names.length - listedNames.length} more</div>
        )}
      </dl>
    </li>
  );
}

function isEmpty(value: CellValue): boolean {
  return value === null || (Array.isArray(value) && value.length === 0);
}

/** Formats a list of options, aliases, checks or columns as their names rather than as JSON. */
function formatSetting(value: CellValue): CellValue {
  if (!Array.isArray(value)) return value;
  return value.map((item) => (item as Column)?.name ? getColumnTitle(item as Column) : item).join(", ");
}
