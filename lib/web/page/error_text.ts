/** Words errors for people, from their structured fields. The server's messages name tool arguments, for agents. */
import { tryParseJson } from "../../values/parsing/json.ts";
import { capitalize, formatList } from "./format.ts";
import type { ApiError } from "./reply.ts";

const ROWS_CHANGED = "the rows have changed since the preview, so nothing was written. Try again.";

/** By `reason`: a sentence that starts in lower case, to follow the names of the row and the column. */
const DESCRIPTIONS: Record<string, string | ((error: ApiError) => string) | undefined> = {
  // Cells
  invalid_value: describeInvalidValue,
  conversion_failed: (error) => `the column cannot be changed, because ${describeInvalidValue(error)}`,
  value_required: "a value is required.",
  no_values: "a new row needs at least one value.",
  check_failed: ({ data }) =>
    String(
      data.check_message ??
        `this would break ${data.check ? `the check ${quote(data.check)}` : "a check of another sheet"}.`,
    ),
  version_mismatch: "someone has changed this row since it was shown, so nothing was written.",
  count_mismatch: ROWS_CHANGED,
  row_not_found: "this row has been deleted, so nothing was written.",
  formula_read_only: "this column is computed by a formula.",

  // Keys and references
  duplicate_key: ({ data }) => `another row already has this key, ${quote(data.value)}.`,
  ambiguous_key:
    "several stored rows match, so none can be updated. Match on more columns, or merge those rows.",
  key_match_undecided:
    "two keys differ only in case, accents or punctuation. In the sheet's settings, say whether they are the same key.",
  key_column_required: "this needs a key column. Choose one in the sheet's settings.",
  primary_key_immutable: "the key of this sheet cannot be changed.",
  invalid_key_type: "a column of this type cannot be the key.",
  reference_not_found: ({ data }) =>
    data.value === undefined
      ? `rows of ${data.sheet ?? "another sheet"} would refer to a key that does not exist.`
      : `${quote(data.value)} is not in the sheet that this column refers to.`,
  row_referenced: ({ data }) =>
    `rows of ${data.sheet ?? "another sheet"} refer to this. Change or delete those first.`,
  sheet_referenced: ({ data }) => `${data.sheet ?? "another sheet"} refers to this sheet and its key.`,

  // Sheets and columns
  column_exists: "the sheet already has a column of this name.",
  column_not_found: "there is no such column.",
  sheet_not_found: "this sheet does not exist, or did not at that moment.",
  sheet_archived: "this sheet is archived. Change its status in the settings to edit it.",
  view_not_supported: "this is a saved view, which has no rows or columns of its own to change.",
  invalid_time_column: "this column orders the sheet's rows in time, so it must be a date or a number.",
  no_changes: "nothing was changed.",
  text_as_number: "this computes with text. Change that column's type to number first.",

  // Filters and matching
  invalid_operand: "the filter has no usable value. Remove it.",
  unsupported_operator: "the filter does not suit this column's type. Remove it.",
  filter_not_savable: "a view cannot keep the filter on this column. Remove it first.",
  incomparable_columns: "the columns to compare must have the same type and currency.",
  fuzzy_needs_text: "only text can be compared as a name.",
  tolerance_not_supported: "only numbers, dates and durations can be within a range.",
  against_row_given_twice: "that match is chosen for another row too, but each may be used only once.",
  too_many_rows: "there are too many rows for this.",
  sheet_replaced: ROWS_CHANGED,

  // Plans and undo
  proposal_stale: "the rows have changed since this was proposed, so nothing was written. It is now stale.",
  preview_outdated: ROWS_CHANGED,
  plan_not_found: "the preview has expired, so nothing was written. Try again.",
  already_undone: "this has already been undone.",
  unknown_actor: "nobody of that name has written anything.",
  unknown_operation: "there is no such operation.",
  outside_scope: "that operation also changed a sheet that you cannot access.",

  // Mirror
  conflict_not_found: "this conflict has been resolved, or replaced by a newer edit.",
  sheet_not_writable: "this sheet cannot be edited, so only its value in kardex can be kept.",
  no_target_cell: "this cell no longer exists, so only the value in kardex can be kept.",

  // Import
  idempotency_key_reused: "an earlier attempt was saved, with other values. Close this dialog to see it.",
  ambiguous_date_order: "the dates can be read day first or month first. Choose a Date order.",
  mixed_date_orders: "the dates mix day first and month first. Write them one way.",
  ambiguous_decimal_mark: "the amounts mix decimal points and decimal commas. Write them one way.",
  unmatched_headers: ({ data }) =>
    `the sheet has no column for ${formatList((data.unmatched as string[]).map(quote))}. ` +
    "Choose a column for each below, or leave it out.",
  column_given_twice: "this column would be filled twice. Choose it only once.",
  column_count_mismatch:
    "the file has no header, and another number of columns than the sheet. Set Header rows to 1 if it has one.",
  currency_mismatch: "the file's amounts are in another currency. Convert them, or choose another column.",
  match_on_required: "tick the columns by which to recognize a row that is already there.",
  no_columns: "every column is left out. Keep at least one.",
  worksheet_required: "choose the Worksheet that the range is in.",
  invalid_encoding: "the file is not in this Encoding. Try another, such as utf-8, windows-1252 or utf-16le.",
};

/** `isInline` omits the names of the row and the column. A reason with no description here gets the server's message. */
export function describeError(error: ApiError, isInline: boolean = false): string {
  const { reason = "", column, row_id: rowId } = error.fields;
  const entry = describeUndoConflict(error) ?? DESCRIPTIONS[reason];
  if (entry === undefined) return error.message;
  const description = typeof entry === "string" ? entry : entry(error);
  const names = [error.rowName ?? (rowId !== undefined && `row ${rowId}`), error.columnTitle ?? column];
  return capitalize(
    [isInline ? "" : names.filter(Boolean).join(", "), description].filter(Boolean).join(": "),
  );
}

/** An undo's conflict has the reason of the rule that it would break, but not that rule's fields. */
function describeUndoConflict(
  { fields: { reason }, data: { op, later_op: laterOp } }: ApiError,
): string | undefined {
  if (op === undefined || reason === "already_undone") return undefined;
  return `operation ${op} cannot be undone, because ` +
    (laterOp === undefined
      ? "its earlier state conflicts with the present rows, columns or rules."
      : `operation ${laterOp} has since changed this. Undo that one first.`);
}

/** `data.value` is JSON text, perhaps truncated. `data.detail` continues a sentence whose subject is the value. */
function describeInvalidValue({ data: { value, detail } }: ApiError): string {
  if (detail === undefined) return "that value does not fit its column. Enter a corrected one.";
  return `${quote(tryParseJson(String(value)) ?? String(value).replace(/^"|"$/g, ""))} ${detail}.`;
}

function quote(value: unknown): string {
  return `“${typeof value === "string" ? value : JSON.stringify(value)}”`;
}
