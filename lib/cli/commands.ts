/** The command table. Each command is imported on use, so that start-up loads only its own dependencies. */
import type { Command } from "./command.ts";

export const COMMANDS: Record<string, { summary: string; load(): Promise<{ command: Command }> }> = {
  "serve": { summary: "Serve MCP (the default)", load: () => import("./commands/serve.ts") },
  "call": { summary: "Run any tool and print its envelope", load: () => import("./commands/call.ts") },
  "sheets": { summary: "List the sheets", load: () => import("./commands/sheets.ts") },
  "sql": { summary: "Run a read-only query", load: () => import("./commands/sql.ts") },
  "import": { summary: "Load a CSV, workbook or JSON file", load: () => import("./commands/import.ts") },
  "export": { summary: "Write a sheet to a file", load: () => import("./commands/export.ts") },
  "sync": {
    summary: "Run the Google Sheets mirror until it has caught up",
    load: () => import("./commands/sync.ts"),
  },
  "open": { summary: "Open the browser view", load: () => import("./commands/open.ts") },
  "proposals": {
    summary: "Review, approve and reject proposed writes",
    load: () => import("./commands/proposals.ts"),
  },
  "token": { summary: "Create, list and revoke HTTP tokens", load: () => import("./commands/token.ts") },
  "copy": {
    summary: "Move everything to another database or engine",
    load: () => import("./commands/copy.ts"),
  },
  "purge": { summary: "Erase rows permanently, from history too", load: () => import("./commands/purge.ts") },
  "backup": { summary: "Copy the live database to a file", load: () => import("./commands/backup.ts") },
  "check": { summary: "Verify that the log and the rows agree", load: () => import("./commands/check.ts") },
  "mcp-config": {
    summary: "Print an mcpServers block for an MCP client",
    load: () => import("./commands/mcp_config.ts"),
  },
};

export const FLAGS_HELP: string = `Flags for every command:
  --db PATH|URL          SQLite file or postgres:// URL (KARDEX_DB); default: kardex.db in your data directory
  --files DIR            A directory whose files tools may use; repeatable (KARDEX_FILES); default: this one
  --actor NAME           The author of writes (KARDEX_ACTOR); default: the client's or your login name
  --read-only            Refuse every write
  --propose              Make every write a proposal, which waits for a person
  --tools NAME,…         List and allow only these tools (KARDEX_TOOLS); default: all
  --sql-timeout SECONDS  When a query is stopped; default: 10
  --workspace NAME       The tenant, on PostgreSQL (KARDEX_WORKSPACE)
  --config FILE          Declared entities (KARDEX_CONFIG); default: ./kardex.config.json, if there
  --env FILE             Variables; default: ./.env, if there
  -h, --help             Help, for kardex or for one command
  -V, --version`;

export function formatOverview(): string {
  const commands = Object.entries(COMMANDS).map(([name, { summary }]) => `  ${name.padEnd(12)} ${summary}`);
  return `kardex keeps AI agents' records in typed, versioned, audited sheets.

Usage: kardex [COMMAND] [flags]

Commands:
${commands.join("\n")}

${FLAGS_HELP}`;
}
