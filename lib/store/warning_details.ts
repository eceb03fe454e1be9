/**
 * Structured fields for the warnings whose text names a tool, an argument or a part of the reply. An interface for
 * people asks for them, and writes its own text. Other warnings suit every reader as they are.
 */
import type { Column } from "./catalog/sheet.ts";
import type { RequestContext } from "./context.ts";

export type WarningDetails =
  | { reason: "batch_step"; warning: string }
  | { reason: "list_truncated" }
  | { reason: "variants_not_matched"; column: Column; value: string; variants: string[]; rowCount: number }
  | { reason: "key_variants_appended"; examples: string }
  | { reason: "key_column_dropped"; column: Column }
  | { reason: "mirror_conflicts"; rowCount: number }
  | { reason: "changes_skipped"; changeCount: number }
  | { reason: "rows_not_restored"; rowCount: number }
  | { reason: "opposite_signs"; negative: Column; positive: Column }
  | { reason: "sheet_name_taken"; requestedName: string; name: string }
  | { reason: "import_option"; finding: string; option: ImportOption; value?: number };

export type ImportOption = "header_rows" | "decimal" | "date_order";

export interface DetailedRequest extends RequestContext {
  /** If present, receives the details of warnings, by their text. */
  readonly warningDetails?: Map<string, WarningDetails>;
}

/** Returns `warning`, and records its `details` if `request` asks for them. */
export function withDetails(
  request: DetailedRequest | undefined,
  warning: string,
  details: WarningDetails,
): string {
  request?.warningDetails?.set(warning, details);
  return warning;
}
