/** Words warnings for people, from their structured fields. It runs on the server, which keeps the page small. */
import { formatCount, formatValue, formatValueList } from "../errors.ts";
import type { Column } from "../store/catalog/sheet.ts";
import type { ImportOption, WarningDetails } from "../store/warning_details.ts";

/** The labels of the import dialog's controls. */
const OPTION_LABELS: Record<ImportOption, string> = {
  header_rows: "Header rows",
  decimal: "Decimal mark",
  date_order: "Date order",
};

/** Returns undefined for a `warning` about a part of the reply that the page does not display. */
export function describeWarning(
  warning: string,
  detailsByText: ReadonlyMap<string, WarningDetails>,
): string | undefined {
  const details = detailsByText.get(warning);
  switch (details?.reason) {
    case undefined:
      return warning;
    case "batch_step":
      return describeWarning(details.warning, detailsByText);
    case "list_truncated":
      return undefined;
    case "variants_not_matched":
      return `${getTitle(details.column)} also holds ${formatValueList(details.variants)} ` +
        `(${formatCount(details.rowCount, "row")}), which this filter does not count as ${
          formatValue(details.value)
        }. ` +
        "The condition “is, in any spelling” does.";
    case "key_variants_appended":
      return `Counted as different keys, though they differ only in case, accents or punctuation: ${details.examples}. ` +
        "The sheet's Settings decide this.";
    case "key_column_dropped":
      return `${getTitle(details.column)} was the key, so the sheet now has none.`;
    case "mirror_conflicts":
      return `In Google Sheets, someone made a conflicting change to ${details.rowCount} of these rows. See Mirror.`;
    case "changes_skipped":
      return `${formatCount(details.changeCount, "change")} could not be reversed.`;
    case "rows_not_restored":
      return `${
        formatCount(details.rowCount, "row")
      } cannot come back until another operation that removed ` +
        "them is undone too.";
    case "opposite_signs":
      return `${getTitle(details.negative)} is mostly negative on one side, and ${
        getTitle(details.positive)
      } mostly ` +
        `positive on the other, so they do not match. Add a column with the formula -${details.negative.name}, and compare that.`;
    case "sheet_name_taken":
      return `A sheet ${formatValue(details.requestedName)} exists, so this one is ${
        formatValue(details.name)
      }. ` +
        "To add to that sheet, choose it under “Into”.";
    case "import_option":
      return `${details.finding}. If that is wrong, set “${OPTION_LABELS[details.option]}”` +
        `${details.value === undefined ? "" : ` to ${details.value}`}.`;
  }
}

function getTitle({ label, name }: Column): string {
  return label ?? name;
}
