import type { VNode } from "preact";
import type { Distributions, TopValue } from "../../distributions.ts";
import {
  type Column,
  describeColumn,
  findColumnType,
  formatCell,
  formatCount,
  formatPercent,
  getColumnTitle,
} from "../format.ts";
import { toOrderBy } from "../grid/header.tsx";
import { ValueOrEmpty } from "../grid/value.tsx";
import { Popover } from "../overlays.tsx";
import { updateRoute } from "../route.ts";
import { Button } from "../widgets.tsx";
import { findDistribution } from "./distribution_chart.tsx";
import { addConditions, type Condition, FilterForm } from "./filters.tsx";
import { isGroupable } from "./groups.tsx";

interface Props {
  column: Column;
  anchor: Element;
  distributions?: Distributions;
  onEdit?(): void;
  onClose(): void;
}

export function ColumnMenu({ column, anchor, distributions, onEdit, onClose }: Props): VNode {
  const { name, description, formula } = column;
  const distribution = findDistribution(column, distributions);
  const topValues: TopValue[] = [
    ...distribution && "top" in distribution && findColumnType(column)!.shape !== "document"
      ? distribution.top
      : [],
    ...distribution?.blanks ? [{ value: null, count: distribution.blanks }] : [],
  ];
  const closeAnd = (action: () => void) => (): void => {
    onClose();
    action();
  };
  const sort = (isDescending: boolean): void =>
    updateRoute({ sort: toOrderBy({ column: name, isDescending }) });
  const toCondition = ({ value, is_prefix }: TopValue): Condition =>
    value === null ? [name, "is_null"] : [name, is_prefix ? "starts_with" : "eq", value];
  return (
    <Popover label={getColumnTitle(column)} anchor={anchor} onClose={onClose}>
      <h2>
        <bdi>{getColumnTitle(column)}</bdi> <small>{describeColumn(column)}</small>
      </h2>
      {description && <p class="hint">{description}</p>}
      {formula && <code>{formula}</code>}
      <div class="controls">
        <Button icon="up" onClick={closeAnd(() => sort(false))}>Ascending</Button>
        <Button icon="down" onClick={closeAnd(() => sort(true))}>Descending</Button>
      </div>
      <div class="controls">
        {isGroupable(column) && (
          <Button icon="group" onClick={closeAnd(() => updateRoute({ group: name }))}>Group by</Button>
        )}
        {onEdit && <Button icon="settings" onClick={closeAnd(onEdit)}>Edit column</Button>}
      </div>
      {distribution && "bins" in distribution && (
        <p class="hint">
          From {formatCell(distribution.min, column)} to {formatCell(distribution.max, column)}
        </p>
      )}
      <div class="top-values">
        {topValues.map((topValue, index) => (
          <button
            key={index}
            type="button"
            title="Show only these rows"
            style={{ "--share": `${topValue.count / distributions!.sampled * 100}%` }}
            onClick={closeAnd(() => addConditions(toCondition(topValue)))}
          >
            <ValueOrEmpty value={topValue.value} column={{ ...column, options: undefined }} />
            <small>{formatPercent(topValue.count, distributions!.sampled)}</small>
          </button>
        ))}
      </div>
      {distributions && distributions.sampled < distributions.rows && (
        <p class="hint">In a sample of {formatCount(distributions.sampled, "row")}.</p>
      )}
      <hr />
      <FilterForm column={column} onAdded={onClose} />
    </Popover>
  );
}
