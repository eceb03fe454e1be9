import { isPostgresUrl } from "../../db/open.ts";
import { assertNotMalformedUrl } from "../../db/postgres/url.ts";
import { formatCount } from "../../errors.ts";
import { resolveRealPath, toAbsolutePath } from "../../paths.ts";
import { openStore } from "../../store/context.ts";
import { findFailingViews } from "../../store/maintenance/check_views.ts";
import { copyDatabase } from "../../store/maintenance/copy.ts";
import { type Command, createUsageError } from "../command.ts";
import { createTerminalProgress } from "../output.ts";
import { startRuntime } from "../runtime.ts";

export const command: Command = {
  usage: "copy --to DB [--to-workspace NAME] [--json]",
  help: `Copies everything in --db to an empty database: sheets, history, tokens and the mirror's state.
Either may be a SQLite file or a postgres:// URL. The source stays as it is, and may be in use.
Each saved view is then run on the target, and reported if it fails there.

  --to DB              The target
  --to-workspace NAME  The target's workspace, on PostgreSQL; default: that of --workspace
  --json               Print the totals as JSON

Example: kardex copy --db kardex.db --to postgres://kardex@db.example.com/kardex`,
  options: { "to": { type: "string" }, "to-workspace": { type: "string" }, "json": { type: "boolean" } },
  positionals: [0, 0],
  async run(invocation) {
    const { to, "to-workspace": workspace } = invocation.flags as Record<string, string | undefined>;
    if (!to) throw createUsageError("--to is required. Give a file, or a postgres:// URL.");
    const isPostgres = isPostgresUrl(to);
    if (!isPostgres) assertNotMalformedUrl(to);
    if (workspace !== undefined && !isPostgres) {
      throw createUsageError(
        "--to-workspace needs a postgres:// target. A file has no workspaces.",
      );
    }
    const location = isPostgres ? to : resolveRealPath(toAbsolutePath(to));
    const requirements = isPostgres ? { otherUrl: to } : { write: [to] };
    await using runtime = await startRuntime(invocation, {
      ...requirements,
      otherSqlDatabase: location,
      existing: true,
    });

    await using resources = new AsyncDisposableStack();
    const target = await openStore(location, {
      sqlTimeoutSeconds: runtime.settings.sqlTimeoutSeconds,
      workspace: workspace ?? runtime.settings.workspace,
    });
    resources.defer(() => target.driver.close());
    const report = await copyDatabase(
      { ...runtime, progress: resources.use(createTerminalProgress()).report },
      target.driver,
    );
    const failingViews = await findFailingViews({ store: target, caller: runtime.caller });
    await resources.disposeAsync();

    const { sheets, rows, operations } = report;
    const totals = `${formatCount(sheets, "sheet")}, ${formatCount(rows, "row")} and ${
      formatCount(operations, "operation")
    }`;
    const warnings = failingViews.map(({ view, message }) =>
      `The view ${view} was copied, but does not run on the target; replace it there with save_view. ${message}`
    );
    console.log(
      invocation.flags.json
        ? JSON.stringify({ ...report, ...(failingViews.length > 0 && { failing_views: failingViews }) })
        : [`Copied ${totals}.`, ...warnings].join("\n"),
    );
    return 0;
  },
};
