import { fileURLToPath } from "node:url";
import { isPostgresUrl } from "../../db/open.ts";
import { getRunArguments } from "../../permissions.ts";
import type { Command } from "../command.ts";
import { readSettings } from "../settings.ts";

export const command: Command = {
  usage: "mcp-config [flags]",
  help:
    `Prints an mcpServers block that starts this kardex with the flags given here. Every path in it is absolute,
since clients start servers in any directory and with a short PATH.

  kardex mcp-config --db ~/records.db --files ~/Documents`,
  positionals: [0, 0],
  run({ flags }) {
    const settings = readSettings(flags);
    const isPostgres = isPostgresUrl(settings.db);
    const values: [flag: string, value: unknown][] = [
      ["db", !isPostgres && settings.db],
      ...settings.files.map((directory): [string, string] => ["files", directory]),
      ["actor", settings.actor],
      ["tools", settings.allowedTools?.join()],
      ["sql-timeout", flags["sql-timeout"]],
      ["workspace", isPostgres && settings.workspace],
      ["config", settings.configFile],
      ["env", flags.env && settings.envFile],
    ];
    const args = [
      ...(Deno.build.standalone ? [] : getRunArguments(fileURLToPath(Deno.mainModule))),
      ...values.flatMap(([flag, value]) => value ? [`--${flag}`, String(value)] : []),
      ...(settings.readOnly ? ["--read-only"] : []),
      ...(settings.requiresApproval ? ["--propose"] : []),
    ];
    const env = {
      DENO_NO_UPDATE_CHECK: "1",
      // A URL can contain a password, and arguments are visible in the process list.
      ...(isPostgres && { KARDEX_DB: settings.db }),
    };
    const kardex = { type: "stdio", command: Deno.execPath(), args, env };
    console.log(JSON.stringify({ mcpServers: { kardex } }, null, 2));
    return Promise.resolve(0);
  },
};
