import type { VNode } from "preact";
import type { ImportedSheet } from "../../../import/report.ts";
import type { TypeName } from "../../../values/mod.ts";
import { formatCount, formatInteger } from "../format.ts";
import { Select } from "../forms.tsx";
import { ValueView } from "../grid/value.tsx";
import { TYPE_OPTIONS } from "../schema/column_form.tsx";
import type { ImportOptions } from "./preview.ts";

interface Props {
  table: ImportedSheet;
  policy: ImportOptions["on_duplicate"];
  /** Given for a new sheet, whose types can be chosen. */
  onRetype?(types: Record<string, TypeName>): void;
}

/** What a dry run did with one table: its counts, the first rows that it adds, and the rows that it leaves out. */
export function TablePreview({ table, policy, onRetype }: Props): VNode {
  const { name, worksheet, range, rows, updated, duplicates, columns, more_columns, skipped, sample } = table;
  const figures = [
    formatCount(rows, "new row"),
    updated > 0 && `${formatInteger(updated)} updated`,
    more_columns && `${formatCount(more_columns, "more column")} than shown`,
    `from ${worksheet ? `${worksheet}!` : ""}${range}`,
  ];
  const skippedCount = skipped.reduce((sum, entry) => sum + ("count" in entry ? entry.count : 1), 0);
  return (
    <section class="preview" aria-label={name}>
      <h3>
        <bdi>{name}</bdi> <small>{figures.filter(Boolean).join(" · ")}</small>
      </h3>
      {duplicates > 0 && policy !== "update" && (
        <p class="warnings" role="status">
          The file overlaps the sheet: {formatCount(duplicates, "row")} already there{" "}
          {policy === "skip" ? "will be skipped." : "will be added again."}
        </p>
      )}
      <div class="table">
        <table>
          <thead>
            <tr>
              {columns.map(({ name, label, type }) => (
                <th key={name} scope="col">
                  <bdi>{label ?? name}</bdi>
                  {onRetype
                    ? (
                      <Select
                        label={`Type of ${label ?? name}`}
                        value={type}
                        options={TYPE_OPTIONS}
                        onChange={(type) => onRetype({ [name]: type })}
                      />
                    )
                    : <small>{type}</small>}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {sample?.rows.map((row, index) => (
              <tr key={index}>
                {columns.map(({ name, type }) => (
                  <td key={name}>
                    <ValueView value={row[sample.columns.indexOf(name)]} column={{ name, type }} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {sample && rows > sample.rows.length && (
        <p class="hint">and {formatCount(rows - sample.rows.length, "more new row")}</p>
      )}
      {skippedCount > 0 && (
        <details>
          <summary>{formatCount(skippedCount, "row")} left out</summary>
          <ul>
            {skipped.map((entry, index) => (
              <li key={index}>
                {"count" in entry
                  ? `Rows ${entry.rows}: ${entry.reason}`
                  : `Row ${entry.row}, ${entry.reason}: ${entry.text}`}
              </li>
            ))}
          </ul>
        </details>
      )}
    </section>
  );
}
