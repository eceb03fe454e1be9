import type { ComponentChildren, VNode } from "preact";
import { type Column, describeColumn, getColumnTitle } from "../format.ts";
import { Icon } from "../icon.tsx";
import type { ColumnLayout, Layout } from "./layout.ts";

export interface Sort {
  column: string;
  isDescending: boolean;
}

export interface HeaderProps {
  keyColumn?: string | null;
  sort?: Sort;
  onSort?(sort: Sort | undefined): void;
  onMenu?(column: Column, anchor: Element): void;
  renderChart?(column: Column): ComponentChildren;
}

/** Returns the `order_by` term of `sort`. It always has a sign, since a column's name may start with one. */
export function toOrderBy(sort: Sort | undefined): string | undefined {
  return sort && `${sort.isDescending ? "-" : "+"}${sort.column}`;
}

export function HeaderCell(props: HeaderProps & { columnLayout: ColumnLayout; layout: Layout }): VNode {
  const { columnLayout, layout, keyColumn, sort, onSort, onMenu, renderChart } = props;
  const { column, index, left, width } = columnLayout;
  const columnSort = sort?.column === column.name ? sort : undefined;
  const nextSort = columnSort?.isDescending
    ? undefined
    : { column: column.name, isDescending: columnSort !== undefined };
  const title = getColumnTitle(column);
  return (
    <div
      role="columnheader"
      class="heading"
      aria-colindex={index + 2}
      aria-label={title}
      aria-sort={columnSort && (columnSort.isDescending ? "descending" : "ascending")}
      style={{ left: `${left}px`, width: `${width}px` }}
    >
      <div class="title">
        <button
          type="button"
          class="name"
          tabIndex={-1}
          disabled={!onSort}
          title={[title, describeColumn(column), column.formula, column.description].filter(Boolean).join(
            " · ",
          )}
          onClick={() => onSort?.(nextSort)}
        >
          {column.name === keyColumn && <Icon name="key" />}
          {column.formula && <Icon name="formula" />}
          <bdi>{title}</bdi>
          {columnSort && <Icon name={columnSort.isDescending ? "down" : "up"} />}
        </button>
        {onMenu && (
          <button
            type="button"
            class="more"
            tabIndex={-1}
            aria-label={`Details and filter for ${title}`}
            onClick={(event) => onMenu(column, event.currentTarget.closest(".heading")!)}
          >
            <Icon name="chevron" />
          </button>
        )}
      </div>
      {renderChart?.(column)}
      <div
        class="resizer"
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={({ currentTarget, pointerId, clientX }) => {
          if (!currentTarget.hasPointerCapture(pointerId)) return;
          layout.resize(column, clientX - currentTarget.parentElement!.getBoundingClientRect().left);
        }}
      />
    </div>
  );
}
