import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SheetSchema } from "../../schema.ts";
import type { ViewQuery } from "../../view_query.ts";
import { callTool } from "../api.ts";
import { findColumnTitle } from "../format.ts";
import { SelectField, TextField } from "../forms.tsx";
import { toOrderBy } from "../grid/header.tsx";
import { useLoad } from "../hooks.ts";
import { openDialog } from "../overlays.tsx";
import { type Arguments, createPageError } from "../reply.ts";
import type { Grouping } from "../sheet/groups.tsx";
import { getSummedColumns } from "../sheet/totals.ts";
import type { RowQuery } from "../sheet/use_row_query.ts";
import { showWriteToast } from "../undo/history.ts";
import { Button, ErrorMessage, Warnings } from "../widgets.tsx";
import { WriteDialog } from "../write_dialog.tsx";
import { callWriteTool, openWrittenSheet, type WriteResult } from "../writes.ts";

const CHART_TYPES = [["", "None"], ["bar", "Bars"], ["line", "Line"], ["pie", "Pie"]] as const;

interface Props {
  schema: SheetSchema;
  query: RowQuery;
  grouping?: Grouping;
}

export function SaveViewButton(props: Props): VNode {
  return (
    <Button
      icon="view"
      label="Save as a view"
      disabled={!props.query.filter}
      onClick={() => openDialog((close) => <SaveViewDialog {...props} onClose={close} />)}
    >
      Save view
    </Button>
  );
}

/** Returns the arguments of `view_build_query`, and a sentence for each part of `query` that a view cannot keep. */
function planView({ schema, query, grouping }: Props): { queryArgs: Arguments; omissions: string[] } {
  const { sort, searchText } = query;
  const groupName = grouping?.column.name;
  const sum = getSummedColumns(schema).map(({ name }) => name).filter((name) => name !== groupName);
  const dropsSort = sort !== undefined && grouping !== undefined &&
    ![groupName, ...sum].includes(sort.column);
  const dropsSearch = query.search.data?.status === "close";
  const omissions = [
    query.filter?.as_of !== undefined &&
    "The earlier moment is not kept: a view shows the current rows. To keep it, bookmark this page or download the rows.",
    dropsSearch &&
    `The search is not kept: nothing contains “${searchText}”, and a view cannot find similar names.`,
    dropsSort &&
    `The sort is not kept: a group has no one value of ${findColumnTitle(schema.columns, sort.column)}.`,
  ].filter((text) => text !== false);
  const queryArgs = {
    sheet: schema.slug,
    where: query.conditions,
    search: dropsSearch ? undefined : searchText || undefined,
    order_by: dropsSort ? undefined : toOrderBy(sort),
    group_by: groupName,
    period: grouping?.period,
    sum,
  };
  return { queryArgs, omissions };
}

function SaveViewDialog({ onClose, ...props }: Props & { onClose(): void }): VNode {
  const { queryArgs, omissions } = planView(props);
  const [name, setName] = useState("");
  const [description, setDescription] = useState("");
  const [chartType, setChartType] = useState<string>("");
  const [chartColumn, setChartColumn] = useState<string>();
  const { data: reply, error } = useLoad(
    (signal) => callTool<ViewQuery>("view_build_query", queryArgs, signal),
    [],
  );
  const { sql, group_column: x, measures = [] } = reply?.data ?? {};
  const y = chartColumn ?? measures.at(-1);

  async function saveView(idempotencyKey: string): Promise<void> {
    if (!sql) throw createPageError("The view's query is not ready.");
    const saved = await callWriteTool<WriteResult & { slug: string }>("kardex_save_view", {
      name,
      sql,
      description: description || undefined,
      chart: chartType ? { type: chartType, x, y } : undefined,
      idempotency_key: idempotencyKey,
    });
    await openWrittenSheet(saved, saved.data.slug);
    showWriteToast(`Saved the view ${name}.`, saved);
  }

  return (
    <WriteDialog title="Save as a view" submitLabel="Save" onSubmit={saveView} onClose={onClose}>
      <p class="hint">
        A view always shows the current{" "}
        {props.grouping ? "subtotals" : "rows"}. Agents can read it like a sheet.
      </p>
      <Warnings texts={omissions} />
      <TextField label="Name" required value={name} onChange={setName} />
      <TextField label="Description" value={description} onChange={setDescription} />
      {x !== undefined && (
        <div class="field-row">
          <SelectField<string>
            label="Chart"
            value={chartType}
            options={CHART_TYPES}
            onChange={setChartType}
          />
          {chartType && (
            <SelectField
              label="Of"
              value={y}
              options={measures.map((measure) =>
                [measure, findColumnTitle(props.schema.columns, measure)] as const
              )}
              onChange={setChartColumn}
            />
          )}
        </div>
      )}
      {sql && <pre class="code">{sql}</pre>}
      <ErrorMessage error={error} />
    </WriteDialog>
  );
}
