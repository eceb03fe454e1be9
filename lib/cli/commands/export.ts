import { formatCount, KardexError } from "../../errors.ts";
import { exportTool } from "../../tools/export_tools.ts";
import { runTool } from "../../tools/registry.ts";
import type { Command } from "../command.ts";
import { runInForeground } from "../foreground.ts";
import { escapeControlCharacters, printJson, printWarnings } from "../output.ts";
import { startRuntime } from "../runtime.ts";

export const command: Command = {
  usage: "export SHEET FILE [--where FILTER] [--format NAME] [--overwrite] [--json]",
  help: `Writes a sheet to a file, which appears whole or not at all.

  --where FILTER  Only these rows, as "score>=4" or as JSON
  --sql QUERY     The result of a SELECT, in place of SHEET
  --as-of WHEN    The sheet as it was after this operation, or at this time
  --format NAME   csv, tsv, json, jsonl, markdown or xlsx; default: by FILE's extension
  --overwrite     Replace FILE, unless it is a workbook that kardex did not write
  --json          Print the envelope

  kardex export invoices unpaid.xlsx --where status=unpaid`,
  options: {
    where: { type: "string" },
    sql: { type: "string" },
    "as-of": { type: "string" },
    format: { type: "string" },
    overwrite: { type: "boolean" },
    json: { type: "boolean" },
  },
  positionals: [1, 2],
  async run(invocation) {
    const { positionals, flags: { where, sql, "as-of": asOf, format, overwrite, json } } = invocation;
    if (positionals.length !== (sql === undefined ? 2 : 1)) {
      throw new KardexError(
        "validation",
        "Use kardex export SHEET FILE, or kardex export --sql QUERY FILE.",
        { reason: "invalid_arguments" },
      );
    }
    const [path, sheet] = positionals.toReversed();
    await using runtime = await startRuntime(invocation, {
      write: [path],
      sql: true,
      existing: true,
    });
    const args = { sheet, sql, where, as_of: asOf, path, format, overwrite };
    const exported = await runInForeground(runtime, (call) => runTool(call, exportTool, args));

    if (json) printJson(exported);
    else {
      printWarnings(exported);
      console.log(
        `Exported ${formatCount(exported.data.rows, "row")} to ${
          escapeControlCharacters(exported.data.path!)
        }.`,
      );
    }
    return 0;
  },
};
