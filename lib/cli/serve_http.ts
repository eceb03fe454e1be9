/** `kardex --transport streamable-http`. The stdio server loads none of this. */
import { isPostgresUrl } from "../db/open.ts";

import { isLoopback } from "../http/origin_guard.ts";
import { createHealthRoute } from "../http/health.ts";
import { Listener } from "../http/listener.ts";
import { Log } from "../http/log.ts";
import type { OAuth } from "../http/oauth.ts";
import { TokenAuthenticator } from "../http/token_authenticator.ts";
import { WorkspaceCache } from "../http/workspace_cache.ts";
import { MCP_PATH, MCP_ROUTE } from "../mcp/http.ts";
import { openStore } from "../store/context.ts";
import { listTokens } from "../store/auth/tokens.ts";
import { VERSION } from "../version.ts";
import { createWebRoutes } from "../web/routes.ts";
import { Transfers } from "../web/transfers.ts";
import { createUsageError, type Flags, type Invocation } from "./command.ts";
import { readHttpFlags } from "./http_flags.ts";
import { startRuntime } from "./runtime.ts";
import type { Settings } from "./settings.ts";

export async function serveHttp(invocation: Invocation): Promise<number> {
  const options = readHttpFlags(invocation.flags);
  await using transfers = new Transfers();
  await using runtime = await startRuntime(invocation, {
    network: true,
    remote: true,
    serving: true,
    sql: true,
  });
  const { store, features, settings } = runtime;
  const oauth = await createOAuth(settings, options.publicUrl);
  await using others = createWorkspaceCache(settings, invocation.flags);
  const hasTokens = (await listTokens(runtime)).some((token) => token.revoked_at === null);

  const log = new Log();
  const listener = new Listener({
    ...options,
    routes: [MCP_ROUTE, createHealthRoute(store), ...oauth?.routes ?? [], ...createWebRoutes(transfers)],
    authenticator: new TokenAuthenticator({
      requiresApproval: settings.requiresApproval,
      primary: { workspace: settings.workspace, store, features },
      others,
      oauth,
    }),
    log,
  });
  log.write("listening", {
    url: new URL(MCP_PATH, listener.url),
    version: VERSION,
    engine: store.driver.dialect.engine,
    workspaces: others ? "all" : settings.workspace,
    process: store.process,
  });
  if (!hasTokens && !oauth && !others) {
    log.write("warning", { message: "No client can connect yet. Make a token: kardex token create NAME" });
  }
  if (!isLoopback(listener.url) && options.publicUrl?.protocol !== "https:") {
    log.write("warning", { message: "Tokens cross the network unencrypted. Put a TLS proxy in front." });
  }

  const finished = await listener.serveUntilStopped();
  log.write("stopped", { finished });
  await log.flush();
  // Closing the store would wait for the unfinished calls. The engine rolls their transactions back.
  if (!finished) Deno.exit(1);
  return 0;
}

async function createOAuth({ variables }: Settings, publicUrl?: URL): Promise<OAuth | undefined> {
  const { KARDEX_OAUTH_ISSUER: issuer, KARDEX_OAUTH_AUDIENCE: audience } = variables;
  if (!issuer && !audience) return undefined;
  if (!issuer || !audience) {
    throw createUsageError(
      "Set both KARDEX_OAUTH_ISSUER and KARDEX_OAUTH_AUDIENCE, or neither.",
    );
  }
  const { OAuth } = await import("../http/oauth.ts");
  const scopes = variables.KARDEX_OAUTH_SCOPES?.match(/[^\s,]+/g) ?? [];
  return new OAuth({ issuer, audience, scopes, endpoint: MCP_PATH, publicUrl });
}

/** Returns undefined if the server has only one workspace: on SQLite, or when `--workspace` is given. */
function createWorkspaceCache(settings: Settings, flags: Flags): WorkspaceCache | undefined {
  const { db, readOnly, sqlTimeoutSeconds, variables } = settings;
  if (!isPostgresUrl(db) || flags.workspace || variables.KARDEX_WORKSPACE) return undefined;
  const options = { readOnly, sqlTimeoutSeconds, existing: true };
  return new WorkspaceCache((workspace) => openStore(db, { ...options, workspace }));
}
