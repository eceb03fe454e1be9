import type { ParseArgsOptionsConfig } from "node:util";

import { serveOverStdio } from "../../mcp/stdio.ts";
import { type Command, createFlagError, createUsageError, type Invocation } from "../command.ts";
import { startRuntime } from "../runtime.ts";

const HTTP_OPTIONS: ParseArgsOptionsConfig = {
  "host": { type: "string" },
  "port": { type: "string" },
  "public-url": { type: "string" },
  "allow-host": { type: "string", multiple: true },
  "allow-origin": { type: "string", multiple: true },
  "max-body": { type: "string" },
  "rate-limit": { type: "string" },
};

export const command: Command = {
  usage: "[serve] [--transport stdio|streamable-http] [flags]",
  help:
    `Serves MCP on stdin and stdout, until stdin closes. \`kardex mcp-config\` prints what a client needs to start it.

With --transport streamable-http it serves /mcp to holders of a token (see \`kardex token\`), until it is stopped:

  --host ADDRESS       Where to listen; default: 127.0.0.1
  --port N             Default: 8484; 0 takes a free one
  --public-url URL     Where clients reach the server through a proxy, such as https://kardex.example.com
  --allow-host NAME    Another name by which the server is reached; repeatable
  --allow-origin URL   Another site whose pages may call the server; repeatable
  --max-body MB        The largest request; default: 16
  --rate-limit N       Requests a minute for each token; default: 60000`,
  options: { transport: { type: "string" }, ...HTTP_OPTIONS },
  positionals: [0, 0],
  async run(invocation) {
    const { transport = "stdio" } = invocation.flags;
    if (transport === "stdio") return await serveStdio(invocation);
    if (transport === "streamable-http" || transport === "http") {
      return await (await import("../serve_http.ts")).serveHttp(invocation);
    }
    throw createFlagError("transport", transport, "stdio or streamable-http");
  },
};

async function serveStdio(invocation: Invocation): Promise<number> {
  const httpFlag = Object.keys(HTTP_OPTIONS).find((flag) => flag in invocation.flags);
  if (httpFlag) throw createUsageError(`--${httpFlag} needs --transport streamable-http.`);

  await using runtime = await startRuntime(invocation, { sql: true, serving: true });
  const { store, features, settings } = runtime;
  if (Deno.stdin.isTerminal()) {
    console.error("kardex is serving MCP on stdin. For the commands, see kardex --help.");
  }
  await serveOverStdio({
    store,
    features,
    getCaller: (clientName) => ({
      actor: settings.actor ?? (clientName || "mcp"),
      requiresApproval: settings.requiresApproval,
    }),
  });
  return 0;
}
