import { KardexError } from "../../errors.ts";
import { tryStat } from "../../paths.ts";
import { backUpDatabase } from "../../store/maintenance/copy.ts";
import type { Command } from "../command.ts";
import { startRuntime } from "../runtime.ts";

export const command: Command = {
  usage: "backup FILE [--overwrite]",
  help: `Writes a consistent copy of the database, history included, while other processes go on using it.
The copy is a kardex database: to restore, point --db at it.

  --overwrite  Replace FILE if it exists`,
  options: { overwrite: { type: "boolean" } },
  positionals: [1, 1],
  async run(invocation) {
    const [file] = invocation.positionals;
    await using runtime = await startRuntime(invocation, { write: [file], existing: true });
    const path = runtime.features.files.resolveWritePath(file);
    if (tryStat(path) && !invocation.flags.overwrite) {
      throw new KardexError("refused", `${path} exists. Add --overwrite to replace it.`, {
        reason: "file_exists",
      });
    }
    if (tryStat(`${path}-wal`)) {
      throw new KardexError("refused", `${path} is a database in use. Choose another file.`, {
        reason: "file_in_use",
      });
    }

    // The rename is atomic, so a failed backup neither leaves a partial file at `path` nor replaces a complete one.
    const temporaryPath = `${path}.${runtime.store.process}.partial`;
    try {
      await backUpDatabase(runtime, temporaryPath);
      Deno.renameSync(temporaryPath, path);
    } finally {
      if (tryStat(temporaryPath)) Deno.removeSync(temporaryPath);
    }
    console.log(`Backed up to ${path}.`);
    return 0;
  },
};
