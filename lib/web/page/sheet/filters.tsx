import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { CellValue } from "../../../values/mod.ts";
import type { Operator } from "../../../values/operators.ts";
import { tryParseJson } from "../../../values/parsing/json.ts";
import { resolvePercentage } from "../editing/drafts.ts";
import { Field } from "../editing/field.tsx";
import { type Column, findColumnType, formatCell, getColumnTitle } from "../format.ts";
import { Form, Select, toColumnOptions } from "../forms.tsx";
import { PopoverButton } from "../overlays.tsx";
import { route, updateRoute } from "../route.ts";
import { Button } from "../widgets.tsx";

export type Condition = [column: string, operator: Operator, operand?: CellValue];

const OPERATOR_LABELS: Record<Operator, string> = {
  eq: "is",
  ne: "is not",
  in: "is one of",
  not_in: "is none of",
  is_null: "is empty",
  is_not_null: "is not empty",
  gte: "is at least",
  lte: "is at most",
  gt: "is above",
  lt: "is below",
  contains: "contains",
  starts_with: "starts with",
  like: "is like",
  normalized_eq: "is, in any spelling",
  fuzzy: "is close to",
  has_any: "has any of",
  has_all: "has all of",
};
const TIME_OPERATOR_LABELS: Record<Operator, string> = {
  ...OPERATOR_LABELS,
  gte: "is on or after",
  lte: "is on or before",
  gt: "is after",
  lt: "is before",
};
const UNARY_OPERATORS: Operator[] = ["is_null", "is_not_null"];

/** Parses the route's `filter`. Anything but a list of conditions is ignored, since anyone can write a URL. */
export function parseConditions(json: string = "[]"): Condition[] {
  const parsed = tryParseJson(json);
  return (Array.isArray(parsed) ? parsed : []).filter((item) =>
    Array.isArray(item) && typeof item[0] === "string" && Object.hasOwn(OPERATOR_LABELS, item[1])
  ) as Condition[];
}

export function addConditions(...added: Condition[]): void {
  setConditions([...parseConditions(route.peek().filter), ...added]);
}

function setConditions(conditions: Condition[]): void {
  updateRoute({ filter: conditions.length > 0 ? JSON.stringify(conditions) : undefined });
}

function getOperatorLabel(operator: Operator, column?: Column): string {
  return (findColumnType(column)?.timeResolution ? TIME_OPERATOR_LABELS : OPERATOR_LABELS)[operator];
}

export function FilterForm({ column, onAdded }: { column: Column; onAdded(): void }): VNode {
  const { display, timeResolution } = findColumnType(column)!;
  const operators = [...display.menuOperators, ...UNARY_OPERATORS];
  const [operator, setOperator] = useState(operators[0]);
  const [operand, setOperand] = useState("");
  const isUnary = UNARY_OPERATORS.includes(operator);
  // Times are filtered by day: the server compares a date with all of that day's instants.
  const editor = timeResolution
    ? "date_picker"
    : ["textarea", "code"].includes(display.editor)
    ? "line"
    : undefined;
  const addFilter = (): void => {
    addConditions(
      isUnary
        ? [column.name, operator]
        : [column.name, operator, resolvePercentage(operand, column) ?? operand],
    );
    onAdded();
  };
  return (
    <Form class="stack" onSubmit={addFilter}>
      <Select
        label="Condition"
        value={operator}
        options={operators.map((option) => [option, getOperatorLabel(option, column)] as const)}
        onChange={setOperator}
      />
      {!isUnary && (
        <Field label="Value" column={column} editor={editor} draft={operand} onInput={setOperand} required />
      )}
      <Button kind="primary" disabled={!isUnary && operand === ""}>Add filter</Button>
    </Form>
  );
}

export function FilterButton({ columns }: { columns: Column[] }): VNode {
  const [columnName, setColumnName] = useState<string>();
  const column = columns.find(({ name }) => name === columnName) ?? columns[0];
  return (
    <PopoverButton icon="filter" label="Filter">
      {(close) => (
        <>
          <Select
            label="Column"
            value={column.name}
            options={toColumnOptions(columns)}
            onChange={setColumnName}
          />
          <FilterForm key={column.name} column={column} onAdded={close} />
        </>
      )}
    </PopoverButton>
  );
}

export function FilterChips({ columns, conditions }: { columns: Column[]; conditions: Condition[] }): VNode {
  return (
    <>
      {conditions.map(([columnName, operator, operand], index) => {
        const column = columns.find(({ name }) => name === columnName);
        const title = column ? getColumnTitle(column) : columnName;
        const text = `${title} ${getOperatorLabel(operator, column)} ${formatCell(operand)}`;
        return (
          <span key={index} class="chip">
            <bdi>{text}</bdi>
            <Button
              kind="quiet"
              icon="close"
              label={`Remove the filter ${text}`}
              onClick={() => setConditions(conditions.toSpliced(index, 1))}
            />
          </span>
        );
      })}
    </>
  );
}
