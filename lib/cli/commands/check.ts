import { formatCount } from "../../errors.ts";
import { checkDatabase } from "../../store/maintenance/check.ts";
import type { Command } from "../command.ts";
import { startRuntime } from "../runtime.ts";

export const command: Command = {
  usage: "check [--json]",
  help: `Runs the engine's integrity check, then reverses every logged change in memory and compares each row
with the checksum of its append. It finds corruption, and edits made outside kardex. The exit status is 1 if it finds any.

  --json  Print the report as JSON`,
  options: { json: { type: "boolean" } },
  positionals: [0, 0],
  async run(invocation) {
    await using runtime = await startRuntime(invocation, { existing: true });
    const report = await checkDatabase(runtime);
    const ok = report.problems.length === 0;
    const totals = [
      formatCount(report.sheets, "sheet"),
      formatCount(report.rows, "row"),
      formatCount(report.operations, "operation"),
    ].join(", ");
    if (invocation.flags.json) console.log(JSON.stringify({ ok, ...report }));
    else console.log(ok ? `OK: the log and the rows agree (${totals}).` : report.problems.join("\n"));
    return ok ? 0 : 1;
  },
};
