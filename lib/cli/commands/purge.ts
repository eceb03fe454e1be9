import { formatCount, KardexError } from "../../errors.ts";
import { type PurgeResult, purgeRows } from "../../store/commands/purge/purge.ts";
import type { Command } from "../command.ts";
import { printJson, printTable, printWarnings } from "../output.ts";
import { startRuntime } from "../runtime.ts";

const EXTERNAL_COPIES_WARNING =
  "kardex cannot reach backups, exported files, or Google's own version history of a mirrored spreadsheet.";

export const command: Command = {
  usage: "purge SHEET --where FILTER [--yes] [--json]",
  help:
    `Erases the matching rows permanently: from the sheet, the history, saved responses, indexes, the mirror and the
database's free space. Deleted rows that match, and rows that were merged into a matching one, go too. The log keeps
only who purged how many. It cannot be undone, and is a dry run without --yes.

${EXTERNAL_COPIES_WARNING}

  --where FILTER  As in the tools: 'email=ada@example.com' or '{"_id": [4, 9]}'. Several must all hold
  --yes           Erase them
  --json          Print the envelope`,
  options: { where: { type: "string", multiple: true }, yes: { type: "boolean" }, json: { type: "boolean" } },
  positionals: [1, 1],
  async run(invocation) {
    const { positionals: [sheet], flags: { where, yes, json } } = invocation;
    if (!Array.isArray(where)) {
      throw new KardexError("refused", "purge needs --where FILTER, to say which rows.", {
        reason: "empty_filter",
      });
    }
    await using runtime = await startRuntime(invocation, { existing: true });
    const purged = await purgeRows(runtime, { sheet, where, dry_run: !yes });
    purged.warnings.push(EXTERNAL_COPIES_WARNING);
    if (json) printJson(purged);
    else {
      printSummary(purged.data);
      printWarnings(purged);
    }
    return 0;
  },
};

function printSummary({ dry_run, rows, deleted_rows, sample }: PurgeResult): void {
  if (sample.length > 0) printTable(Object.keys(sample[0]), sample.map(Object.values));
  const erased = `${formatCount(rows, "row")} and ${
    formatCount(deleted_rows, "deleted or merged row")
  }, with their history`;
  console.log(dry_run ? `This would erase ${erased}. Add --yes to do it.` : `Erased ${erased}.`);
}
