import { createSecretAuthenticator } from "../../http/authenticator.ts";
import { Listener } from "../../http/listener.ts";
import { buildDocument } from "../../web/documents.ts";
import { createWebRoutes } from "../../web/routes.ts";
import { Transfers } from "../../web/transfers.ts";
import type { Command } from "../command.ts";
import { readHttpFlags } from "../http_flags.ts";
import { startRuntime } from "../runtime.ts";

export const command: Command = {
  usage: "open [--port N]",
  help: `Serves the browser view on this computer only, and prints its link, until it is stopped.
The link holds a secret: whoever has it can read and write as you, or with --read-only just read.

  --port N  Default: a free one`,
  options: { port: { type: "string" } },
  positionals: [0, 0],
  async run(invocation) {
    const { port } = readHttpFlags({ port: invocation.flags.port ?? "0" });
    // Fail before printing the link if the page has not been built.
    await buildDocument("page");
    await using resources = new AsyncDisposableStack();
    const transfers = resources.use(new Transfers());
    const runtime = resources.use(
      await startRuntime(invocation, { network: true, serving: true, sql: true }),
    );
    // Unlike other commands, this one serves many calls, so its repeated reads should build indexes.
    const authenticator = createSecretAuthenticator({
      ...runtime,
      caller: { ...runtime.caller, spansProcesses: false },
    });
    const listener = new Listener({ routes: createWebRoutes(transfers), authenticator, port });
    // Browsers do not send the fragment, so the secret appears in no request URL.
    console.log(`${listener.url}#token=${authenticator.secret}`);
    if (Deno.stderr.isTerminal()) console.error("Open this link in a browser. Ctrl-C stops serving it.");
    if (!await listener.serveUntilStopped()) Deno.exit(1);
    return 0;
  },
};
