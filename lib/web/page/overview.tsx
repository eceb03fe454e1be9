import type { VNode } from "preact";
import type { Flag, SheetSummary } from "../../store/queries/list_sheets.ts";
import { formatCount } from "./format.ts";
import { toHref } from "./route.ts";
import { openCreateSheetDialog } from "./schema/create_sheet_dialog.tsx";
import { Button, EmptyState } from "./widgets.tsx";

const FLAGS: Record<Flag, [text: string, meaning: string]> = {
  empty: ["empty", "It has no rows"],
  undescribed: ["no description", "Agents cannot tell what it is for"],
  keyless: ["no key", "No column identifies a row"],
  stale: ["stale", "Nothing has been written to it for months"],
  look_alike: ["looks like", "Agents could take one for the other"],
};

export function Overview({ sheets, onImport }: { sheets: SheetSummary[]; onImport?(): void }): VNode {
  if (sheets.length === 0) {
    return (
      <EmptyState title="No sheets yet">
        <p>
          Sheets that agents make appear here at once.
          {onImport && " You can also create one, or drop a CSV, workbook or JSON file on this page."}
        </p>
        {onImport && (
          <div class="controls">
            <Button icon="plus" onClick={openCreateSheetDialog}>Create a sheet</Button>
            <Button kind="primary" icon="upload" onClick={onImport}>Choose a file</Button>
          </div>
        )}
      </EmptyState>
    );
  }
  const storedSheets = sheets.filter(({ kind }) => kind !== "view");
  return (
    <>
      <header class="page-head">
        <h1>Sheets</h1>
        <p>
          {formatCount(storedSheets.length, "sheet")},{" "}
          {formatCount(storedSheets.reduce((sum, { rows }) => sum + (rows ?? 0), 0), "row")}
        </p>
      </header>
      <div class="scrolling">
        <ul class="sheet-cards">
          {sheets.map((sheet) => (
            <li key={sheet.slug}>
              <a class="card" href={toHref({ sheet: sheet.slug })}>
                <h2>
                  <bdi>{sheet.name}</bdi>
                  <small>{sheet.rows === null ? "view" : formatCount(sheet.rows, "row")}</small>
                </h2>
                <p>{sheet.description}</p>
                <Flags sheet={sheet} />
              </a>
            </li>
          ))}
        </ul>
      </div>
    </>
  );
}

export function Flags({ sheet: { status, flags, looks_like } }: { sheet: SheetSummary }): VNode {
  return (
    <span class="flags">
      {status !== "active" && <small class="badge warn">{status}</small>}
      {flags.map((flag) => (
        <small key={flag} class={flag === "look_alike" ? "badge warn" : "badge"} title={FLAGS[flag][1]}>
          {FLAGS[flag][0]} {flag === "look_alike" && looks_like?.join(", ")}
        </small>
      ))}
    </span>
  );
}
