import { formatCount, formatValue, KardexError } from "../../errors.ts";
import type { ImportedSheet, ImportReport } from "../../import/report.ts";
import { importTool } from "../../tools/import_tools.ts";
import { runTool } from "../../tools/registry.ts";
import type { Command, Flags } from "../command.ts";
import { runInForeground } from "../foreground.ts";
import { escapeControlCharacters, printJson, printTable, printWarnings } from "../output.ts";
import { startRuntime } from "../runtime.ts";

/** The flags that map directly to the tool's arguments of the same name. */
const PLAIN_FLAGS = [
  "sheet",
  "worksheet",
  "range",
  "key-column",
  "encoding",
  "date-order",
  "decimal",
  "header-rows",
  "on-duplicate",
];

export const command: Command = {
  usage: "import FILE [--sheet NAME] [--dry-run] [--json]",
  help: `Imports a CSV, TSV, xlsx, xls, ods, HTML, JSON or JSON Lines file as typed sheets, in one operation.

  --sheet NAME          Append to this sheet, or make it
  --worksheet NAME      Only this worksheet, even if it is hidden
  --range B2:F40        Only these cells
  --header-rows N       N rows are the header, and every other row is a record
  --key-column NAME     The key of a new sheet
  --type COLUMN=TYPE    In place of the inferred type; repeatable
  --column HEADER=NAME  Maps a header to a column, or with no NAME drops it; repeatable
  --unpivot A,B         Keeps these columns, and turns the other headers into rows
  --unpivot-name NAME   The column for those headers; default: name
  --unpivot-value NAME  The column for their cells; default: value
  --date-order ORDER    dmy, mdy or ymd, for ambiguous dates
  --decimal MARK        . or , for ambiguous numbers
  --encoding NAME       Such as windows-1252
  --on-duplicate MODE   warn, skip, update or error
  --match-on A,B        The columns that make a row a duplicate
  --dry-run             Show the plan and write nothing
  --json                Print the envelope, also on failure

Example: kardex import march.csv --sheet payments --on-duplicate skip --match-on date,amount,payee`,
  options: {
    ...Object.fromEntries(PLAIN_FLAGS.map((name) => [name, { type: "string" as const }])),
    "type": { type: "string", multiple: true },
    "column": { type: "string", multiple: true },
    "unpivot": { type: "string", multiple: true },
    "unpivot-name": { type: "string" },
    "unpivot-value": { type: "string" },
    "match-on": { type: "string", multiple: true },
    "dry-run": { type: "boolean" },
    "json": { type: "boolean" },
  },
  positionals: [1, 1],
  async run(invocation) {
    const { positionals: [path], flags } = invocation;
    const args = { path, ...toToolArguments(flags) };
    await using runtime = await startRuntime(invocation, { read: [path] });
    const result = await runInForeground(runtime, (call) => runTool(call, importTool, args));

    if (flags.json) printJson(result);
    else {
      printSummary(result.data as ImportReport);
      printWarnings(result);
    }
    return 0;
  },
};

function toToolArguments(flags: Flags): Record<string, unknown> {
  const keep = splitNames(flags.unpivot);
  const [name, value] = [flags["unpivot-name"], flags["unpivot-value"]];
  return {
    ...Object.fromEntries(PLAIN_FLAGS.map((flag) => [flag.replace("-", "_"), flags[flag]])),
    types: parsePairs(flags, "type", "COLUMN=TYPE, such as zip=text"),
    columns: parsePairs(flags, "column", 'HEADER=NAME, such as "Booking date=date"'),
    unpivot: keep ?? name ?? value ? { keep, name, value } : undefined,
    match_on: splitNames(flags["match-on"]),
    dry_run: flags["dry-run"],
  };
}

/** Parses each occurrence of `flag` as KEY=VALUE. An empty value becomes null. */
function parsePairs(flags: Flags, flag: string, form: string): Record<string, string | null> | undefined {
  const pairs = (flags[flag] as string[] | undefined)?.map((pair) => {
    const parts = /^(.+)=(.*)$/.exec(pair);
    if (parts) return [parts[1], parts[2] || null];
    throw new KardexError("validation", `--${flag} ${formatValue(pair)} must be written ${form}.`, {
      reason: "invalid_arguments",
    });
  });
  return pairs && Object.fromEntries(pairs);
}

function splitNames(lists: Flags[string]): string[] | undefined {
  return (lists as string[] | undefined)?.flatMap((list) => list.split(",").map((name) => name.trim()));
}

function printSummary({ sheets, op, dry_run }: ImportReport): void {
  for (const sheet of sheets) {
    console.log(`${escapeControlCharacters(describeSheet(sheet))}\n`);
    printTable(
      ["column", "type", "header"],
      sheet.columns.map(({ name, type, label }) => [name, type, label]),
    );
    if (sheet.sample) {
      console.log();
      printTable(sheet.sample.columns, sheet.sample.rows);
    }
    if (sheet.skipped.length > 0) {
      console.log();
      const lines = sheet.skipped.map((entry) =>
        "row" in entry ? [entry.row, entry.reason, entry.text] : [entry.rows, entry.reason, null]
      );
      printTable(["skipped row", "reason", "text"], lines);
    }
    console.log();
  }
  console.log(dry_run ? "A dry run: nothing was written." : `Imported as operation ${op}.`);
}

function describeSheet({ slug, rows, updated, duplicates, worksheet, range }: ImportedSheet): string {
  const counts = [
    formatCount(rows, "row"),
    updated > 0 && `${updated} updated`,
    duplicates > 0 && formatCount(duplicates, "duplicate"),
  ];
  return `${slug}: ${counts.filter(Boolean).join(", ")}, from ${
    worksheet === null ? "" : `${formatValue(worksheet)} `
  }${range}`;
}
