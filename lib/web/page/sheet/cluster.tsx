/** Rows that may be one record, side by side, with the values that a merge would keep. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { CellValue } from "../../../values/column_type.ts";
import type { SheetSchema } from "../../schema.ts";
import {
  type Column,
  findColumnType,
  formatCount,
  formatPercent,
  getColumnTitle,
  getRowName,
  isEqual,
} from "../format.ts";
import type { Row } from "../grid/rows.ts";
import { ValueOrEmpty } from "../grid/value.tsx";
import { useAction } from "../hooks.ts";
import { applyIfRowsUnchanged } from "../editing/guarded_write.ts";
import { toggleItem } from "../forms.tsx";
import { showWriteToast } from "../undo/history.ts";
import { Button, ErrorMessage, joinClasses } from "../widgets.tsx";
import { fetchFullRow } from "./reads.ts";

export interface FoundCluster {
  rows: Row[];
  score: number;
  /** Whether the cluster has more rows than `rows`. They are listed after these have been merged. */
  hasMore: boolean;
}

export function Cluster(props: { schema: SheetSchema; cluster: FoundCluster; canWrite: boolean }): VNode {
  const { schema, cluster: { rows, score, hasMore }, canWrite } = props;
  const columns = schema.columns.filter(({ formula }) => formula === undefined);
  const [keepId, setKeepId] = useState(rows[0].id);
  const [excludedIds, setExcludedIds] = useState<number[]>([]);
  /** By column name, the `_id` of the row whose value the user chose. */
  const [picks, setPicks] = useState<ReadonlyMap<string, number>>(new Map());
  const merging = useAction();

  const others = rows.filter(({ id }) => id !== keepId && !excludedIds.includes(id));
  const members = [...rows.filter(({ id }) => id === keepId), ...others];
  const getPickedRow = (name: string): Row | undefined => members.find(({ id }) => id === picks.get(name));
  /** Whether the merge keeps the value of `row` in `column`. A type that can combine values keeps them all. */
  const isKept = (row: Row, column: Column): boolean => {
    const candidates = members.filter(({ cells }) => cells.get(column.name) !== null);
    const pickedRow = getPickedRow(column.name);
    if (pickedRow) return row === pickedRow;
    return findColumnType(column)!.mergeValues ? candidates.includes(row) : row === candidates[0];
  };

  const mergeRows = (): Promise<void> =>
    merging.run(async () => {
      const values = new Map<string, CellValue | undefined>();
      for (const name of picks.keys()) {
        const row = getPickedRow(name);
        if (row) values.set(name, (await fetchFullRow(schema.slug, row)).cells.get(name));
      }
      const group = {
        keep_id: keepId,
        merge_ids: others.map(({ id }) => id),
        values: Object.fromEntries(values),
      };
      const reply = await applyIfRowsUnchanged(schema, members, "kardex_merge_rows", { groups: [group] });
      const keptName = getRowName(schema, members[0].cells, `row ${keepId}`);
      showWriteToast(`Merged ${formatCount(others.length, "row")} into ${keptName}.`, reply);
    });

  const renderHeading = ({ id }: Row): VNode => (
    <th key={id} scope="col">
      <label class="check">
        <input
          type="radio"
          aria-label={`Keep row ${id}`}
          checked={id === keepId}
          onChange={() => setKeepId(id)}
        />
        {id === keepId ? `Keep row ${id}` : `Row ${id}`}
      </label>
      {rows.length > 2 && id !== keepId && (
        <label class="check hint">
          <input
            type="checkbox"
            aria-label={`Leave out row ${id}`}
            checked={excludedIds.includes(id)}
            onChange={() =>
              setExcludedIds(
                toggleItem(excludedIds, id),
              )}
          />
          leave out
        </label>
      )}
    </th>
  );

  return (
    <article class="card cluster" aria-label={`Rows ${rows.map(({ id }) => id).join(", ")}`}>
      <header>
        <small class={joinClasses("badge", score === 1 ? "good" : "warn")}>
          {score === 1 ? "Equal" : `${formatPercent(score, 1)} sure`}
        </small>
        <span class="hint clipped">
          {hasMore
            ? `The first ${rows.length} rows of a larger cluster.`
            : "Marked values are kept. Click another to keep it."}
        </span>
        {canWrite && (
          <Button kind="primary" disabled={merging.isRunning || others.length === 0} onClick={mergeRows}>
            Merge
          </Button>
        )}
      </header>
      <ErrorMessage error={merging.error} />
      <div class="table">
        <table style={{ "--rows": rows.length }}>
          <thead>
            <tr>
              <td />
              {rows.map(renderHeading)}
            </tr>
          </thead>
          <tbody>
            {columns.map((column) => {
              const { name } = column;
              const differs = rows.some(({ cells }) => !isEqual(cells.get(name), rows[0].cells.get(name)));
              return (
                <tr key={name} class={differs ? "differs" : undefined}>
                  <th scope="row">{getColumnTitle(column)}</th>
                  {rows.map((row) => (
                    <td key={row.id}>
                      <button
                        type="button"
                        disabled={!differs || !members.includes(row)}
                        aria-pressed={differs ? isKept(row, column) : undefined}
                        onClick={() => setPicks(new Map(picks).set(name, row.id))}
                      >
                        <ValueOrEmpty value={row.cells.get(name)} column={column} />
                      </button>
                    </td>
                  ))}
                </tr>
              );
            })}
          </tbody>
        </table>
      </div>
    </article>
  );
}
