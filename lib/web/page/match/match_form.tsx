/** The controls for the `on`, `cardinality` and `set` arguments of `match_rows`. */
import type { VNode } from "preact";
import type { ConditionArgs } from "../../../store/commands/match/conditions.ts";
import type { SheetSchema } from "../../schema.ts";
import { type Column, findColumnType } from "../format.ts";
import { Checkbox, SelectField, TextField, toColumnOptions } from "../forms.tsx";
import { Button } from "../widgets.tsx";

const TEXT_COMPARISONS = [
  ["fuzzy", "is the same name as"],
  ["fuzzy_contains", "mentions"],
  ["exact", "equals"],
] as const;

export interface MatchSettings {
  conditions: (Required<Omit<ConditionArgs, "tolerance">> & { tolerance: string })[];
  /** Pairs of this sheet's column and the other sheet's column that fills it. */
  assignments: [column: string, againstColumn: string][];
  isOneToOne: boolean;
}

interface Props {
  schema: SheetSchema;
  against: SheetSchema;
  settings: MatchSettings;
  onChange(settings: MatchSettings): void;
}

export function createDefaultSettings(schema: SheetSchema, against: SheetSchema): MatchSettings {
  const column = schema.columns.find(isText) ?? schema.columns[0];
  return { conditions: [createCondition(column, against)], assignments: [], isOneToOne: false };
}

function isText(column: Column): boolean {
  return findColumnType(column)!.isSearchable;
}

/** Compares `column` with the column of `against` that has its name, or else its type, preferring the key. */
function createCondition(column: Column, against: SheetSchema): MatchSettings["conditions"][number] {
  const sameType = against.columns.filter(({ type }) => type === column.type);
  const againstColumn = against.columns.find(({ name }) => name === column.name) ??
    sameType.find(({ name }) => name === against.key_column) ?? sameType[0] ?? against.columns[0];
  return {
    column: column.name,
    against_column: againstColumn.name,
    compare: isText(column) ? "fuzzy" : "exact",
    tolerance: "",
  };
}

export function MatchForm({ schema, against, settings, onChange }: Props): VNode {
  const { conditions, assignments } = settings;
  const findColumn = (name: string): Column =>
    schema.columns.find((column) => column.name === name) ?? schema.columns[0];
  const writableColumns = schema.columns.filter(({ formula }) => formula === undefined);
  const againstOptions = toColumnOptions(against.columns);
  const setConditions = (conditions: MatchSettings["conditions"]): void =>
    onChange({ ...settings, conditions });
  const setAssignments = (assignments: MatchSettings["assignments"]): void =>
    onChange({ ...settings, assignments });
  const unusedColumn = schema.columns.find(({ name }) => conditions.every(({ column }) => column !== name));
  const unassignedColumn = writableColumns.findLast(({ name }) =>
    assignments.every(([column]) => column !== name)
  );
  return (
    <>
      {conditions.map((condition, index) => {
        const column = findColumn(condition.column);
        const update = (changes: object): void =>
          setConditions(conditions.with(index, { ...condition, ...changes }));
        return (
          <div key={index} class="field-row" role="group" aria-label={`Condition ${index + 1}`}>
            <SelectField
              label={index === 0 ? "Where" : "And"}
              value={condition.column}
              options={toColumnOptions(schema.columns)}
              onChange={(name) => update(createCondition(findColumn(name), against))}
            />
            {isText(column) && (
              <SelectField
                label="Comparison"
                value={condition.compare}
                options={TEXT_COMPARISONS}
                onChange={(compare) => update({ compare })}
              />
            )}
            {findColumnType(column)!.toAxisPosition && (
              <TextField
                label="Within"
                hint={findColumnType(column)!.timeResolution ? "days" : undefined}
                placeholder="0"
                value={condition.tolerance}
                onChange={(tolerance) => update({ tolerance })}
              />
            )}
            <SelectField
              label={`In ${against.name}`}
              value={condition.against_column}
              options={againstOptions}
              onChange={(against_column) => update({ against_column })}
            />
            <Button
              kind="quiet"
              icon="close"
              label="Remove the condition"
              disabled={conditions.length === 1}
              onClick={() => setConditions(conditions.toSpliced(index, 1))}
            />
          </div>
        );
      })}
      {assignments.map(([column, againstColumn], index) => (
        <div key={index} class="field-row" role="group" aria-label={`Filled column ${index + 1}`}>
          <SelectField
            label="Fill"
            value={column}
            options={toColumnOptions(writableColumns)}
            onChange={(name) => setAssignments(assignments.with(index, [name, againstColumn]))}
          />
          <SelectField
            label="With the match's"
            value={againstColumn}
            options={[...againstOptions, ["_id", "row number"]]}
            onChange={(name) => setAssignments(assignments.with(index, [column, name]))}
          />
          <Button
            kind="quiet"
            icon="close"
            label="Do not fill it"
            onClick={() => setAssignments(assignments.toSpliced(index, 1))}
          />
        </div>
      ))}
      <div class="field-row">
        <Button
          icon="plus"
          disabled={!unusedColumn}
          onClick={() => setConditions([...conditions, createCondition(unusedColumn!, against)])}
        >
          Compare a column
        </Button>
        <Button
          icon="plus"
          disabled={!unassignedColumn}
          onClick={() =>
            setAssignments([...assignments, [
              unassignedColumn!.name,
              against.key_column ?? against.columns[0].name,
            ]])}
        >
          Fill a column
        </Button>
        <Checkbox
          label="Use each match only once"
          value={settings.isOneToOne}
          onChange={(isOneToOne) => onChange({ ...settings, isOneToOne })}
        />
      </div>
    </>
  );
}
