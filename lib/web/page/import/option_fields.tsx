/** The controls for the import tool's arguments. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { ImportedSheet, ImportReport } from "../../../import/report.ts";
import type { SheetSchema } from "../../schema.ts";
import { ColumnChecklist, Labelled, type Options, SelectField, toColumnOptions } from "../forms.tsx";
import type { ApiError } from "../reply.ts";
import type { ImportOptions, ImportPreview } from "./preview.ts";

const AUTOMATIC = [undefined, "Automatic"] as const;
const DATE_ORDERS = [AUTOMATIC, ["dmy", "Day first"], ["mdy", "Month first"], ["ymd", "Year first"]] as const;
const DECIMAL_MARKS = [AUTOMATIC, [".", "Point: 1,200.50"], [",", "Comma: 1.200,50"]] as const;
const HEADER_ROWS: Options<number | undefined> = [
  AUTOMATIC,
  [0, "None"],
  ...[1, 2, 3, 4, 5].map((count) => [count, `${count}`] as const),
];
const DUPLICATE_POLICIES = [
  ["skip", "Skip the row"],
  ["update", "Update the stored row"],
  ["warn", "Add it again"],
  ["error", "Refuse the file"],
] as const;

interface Props {
  options: ImportOptions;
  onChange(options: ImportOptions): void;
}

/** The options that decide how the file is read. */
export function ParseFields({ options, report, onChange }: Props & { report?: ImportReport }): VNode {
  // Accumulated, since a report that is limited to one worksheet does not list the others.
  const worksheets = useMemo(() => new Set<string>(), []);
  for (const { worksheet } of [...report?.sheets ?? [], ...report?.skipped_worksheets ?? []]) {
    if (worksheet !== null) worksheets.add(worksheet);
  }
  const renderSelect = <Name extends keyof ImportOptions>(
    label: string,
    name: Name,
    choices: Options<ImportOptions[Name]>,
  ) => (
    <SelectField
      label={label}
      value={options[name]}
      options={choices}
      onChange={(value) => onChange({ ...options, [name]: value })}
    />
  );
  // These apply on `change`, since each new value uploads the file.
  const renderInput = (label: string, name: "range" | "encoding", placeholder: string): VNode => (
    <Labelled label={label}>
      <input
        placeholder={placeholder}
        onChange={(event) => onChange({ ...options, [name]: event.currentTarget.value.trim() || undefined })}
        onKeyDown={(event) => {
          if (event.key !== "Enter") {
            return;
          }
          event.preventDefault();
          event.currentTarget.blur();
        }}
      />
    </Labelled>
  );
  return (
    <div class="field-row">
      {worksheets.size > 1 &&
        renderSelect("Worksheet", "worksheet", [
          [undefined, "All"],
          ...Array.from(worksheets, (name) => [name, name] as const),
        ])}
      {renderSelect("Date order", "date_order", DATE_ORDERS)}
      {renderSelect("Decimal mark", "decimal", DECIMAL_MARKS)}
      {renderSelect("Header rows", "header_rows", HEADER_ROWS)}
      {renderInput("Range", "range", "Such as B2:F40")}
      {renderInput("Encoding", "encoding", "Automatic")}
    </div>
  );
}

/** The options that decide which rows an append treats as already present, and what it does with them. */
export function AppendFields(
  { schema, options, preview, onChange }: Props & { schema: SheetSchema; preview?: ImportPreview },
): VNode {
  // The default is kept while the next preview loads, or if it fails.
  const previous = useMemo(() => ({ matchOn: [] as string[] }), [schema]);
  previous.matchOn = options.match_on ?? preview?.args.match_on ?? previous.matchOn;
  return (
    <>
      <SelectField
        label="When a row is already there"
        value={options.on_duplicate ?? "skip"}
        options={DUPLICATE_POLICIES}
        onChange={(on_duplicate) => onChange({ ...options, on_duplicate })}
      />
      <div class="field full-width">
        <span>A row is already there if these are equal</span>
        <ColumnChecklist
          label="Matching columns"
          columns={schema.columns.filter(({ formula }) => formula === undefined)}
          value={previous.matchOn}
          onChange={(match_on) => onChange({ ...options, match_on })}
        />
      </div>
    </>
  );
}

/** Maps each header of `tables` to a column of the sheet. It opens when `error` lists unmatched headers. */
export function HeaderMapping(
  { schema, tables, options, error, onChange }: Props & {
    schema: SheetSchema;
    tables: ImportedSheet[];
    error?: ApiError;
  },
): VNode {
  const unmatched = (error?.fields.reason === "unmatched_headers" ? error.data.unmatched : []) as string[];
  const mapping = new Map(Object.entries(options.columns ?? {}));
  const headers = new Set([
    ...tables.flatMap(({ columns }) => columns.map(({ name, label }) => label ?? name)),
    ...mapping.keys(),
    ...unmatched,
  ]);
  const targets = toColumnOptions(schema.columns.filter(({ formula }) => formula === undefined));
  const setTarget = (header: string, target: string | null | undefined): void => {
    if (target === undefined) mapping.delete(header);
    else mapping.set(header, target);
    onChange({ ...options, columns: Object.fromEntries(mapping), match_on: undefined });
  };
  return (
    <details open={unmatched.length > 0 || mapping.size > 0}>
      <summary>Which column each header goes to</summary>
      <div class="field-row">
        {Array.from(headers, (header) => (
          <SelectField<string | null | undefined>
            key={header}
            label={`“${header}” goes to`}
            value={mapping.get(header)}
            options={[
              [undefined, unmatched.includes(header) ? "Choose…" : "Automatic"],
              [null, "Leave it out"],
              ...targets,
            ]}
            onChange={(target) => setTarget(header, target)}
          />
        ))}
      </div>
    </details>
  );
}
