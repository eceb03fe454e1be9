import { streamSql } from "../../store/queries/run_sql.ts";
import { createResult, getPageCounts } from "../../store/result.ts";
import type { RowList } from "../../store/sheets/rows.ts";
import type { Command } from "../command.ts";
import { printJson, printTable } from "../output.ts";
import { startRuntime } from "../runtime.ts";

export const command: Command = {
  usage: "sql QUERY [--json]",
  help: `Runs one SELECT or WITH and prints all of its rows. Tables are named by their sheet's slug.

  --json  Print the envelope instead of a table, with long cells whole

  kardex sql "SELECT vendor, sum(amount) FROM invoices GROUP BY vendor"`,
  options: { json: { type: "boolean" } },
  positionals: [1, 1],
  async run(invocation) {
    await using runtime = await startRuntime(invocation, { sql: true });
    const pages = await Array.fromAsync(streamSql(runtime, { sql: invocation.positionals[0] }));
    const all: RowList = { columns: pages[0].columns, rows: pages.flatMap((page) => page.rows) };
    if (invocation.flags.json) {
      printJson({ ...createResult(all), ...getPageCounts(0, all.rows.length, all.rows.length) });
    } else printTable(all.columns, all.rows);
    return 0;
  },
};
