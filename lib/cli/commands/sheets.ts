import { listSheets } from "../../store/queries/list_sheets.ts";
import type { Command } from "../command.ts";
import { printJson, printTable } from "../output.ts";
import { startRuntime } from "../runtime.ts";

export const command: Command = {
  usage: "sheets [--all] [--json]",
  help: `Lists the sheets, with their rows and flags.

  --all   Include archived sheets
  --json  Print the envelope instead of a table`,
  options: { all: { type: "boolean" }, json: { type: "boolean" } },
  positionals: [0, 0],
  async run(invocation) {
    await using runtime = await startRuntime(invocation);
    const listed = await listSheets(runtime, { include_archived: invocation.flags.all === true });
    if (invocation.flags.json) printJson(listed);
    else if (listed.total === 0) console.log("There are no sheets yet.");
    else {
      const rows = listed.data.map((
        { name, slug, rows, status, flags, description },
      ) => [name, slug, rows, status, flags.join(", "), description]);
      printTable(["name", "slug", "rows", "status", "flags", "description"], rows);
      if (listed.truncated) console.error(`${listed.returned} of ${listed.total} sheets.`);
    }
    return 0;
  },
};
