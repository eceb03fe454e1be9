/** Authenticates kardex's own tokens and, if an issuer is configured, OAuth access tokens. */
import { WorkspaceReplacedError } from "../db/postgres/replaced.ts";
import { formatValue, KardexError } from "../errors.ts";
import { FileAccess } from "../file_access.ts";
import { type Caller, runRead, type Store } from "../store/context.ts";
import { findTokenCaller, getRights, parseTokenWorkspace } from "../store/auth/tokens.ts";
import type { ToolDependencies } from "../tools/tool.ts";
import type { AuthContext, Authenticator } from "./authenticator.ts";
import type { Grant, OAuth } from "./oauth.ts";
import { HttpError } from "./http_error.ts";
import type { WorkspaceCache } from "./workspace_cache.ts";

export interface TokenAuthenticatorOptions {
  /** The server's own workspace. Its files, config and mirror are for that workspace's callers only. */
  /** Makes the writes of every token proposals. */
  requiresApproval?: boolean;
  primary: { workspace: string; store: Store; features: ToolDependencies };
  /** Absent when only the server's own workspace is served. */
  others?: WorkspaceCache;
  oauth?: OAuth;
}

export class TokenAuthenticator implements Authenticator {
  readonly #options: TokenAuthenticatorOptions;
  readonly #readOnlyDependencies: ToolDependencies;
  readonly #tenantDependencies: ToolDependencies;

  constructor(options: TokenAuthenticatorOptions) {
    const { features } = options.primary;
    this.#options = options;
    this.#readOnlyDependencies = { ...features, files: new ReadOnlyFiles(features.files) };
    this.#tenantDependencies = {
      variables: features.variables,
      allowedTools: features.allowedTools,
      files: new FileAccess({ directories: [] }),
    };
  }

  async authenticate(token: string, request: Request): Promise<AuthContext | undefined> {
    const { primary, oauth } = this.#options;
    const claimedWorkspace = parseTokenWorkspace(token);
    if (claimedWorkspace !== undefined) {
      // A SQLite file is one workspace, and keeps the tokens that were copied into it from any other.
      const workspace = primary.store.driver.dialect.engine === "sqlite"
        ? primary.workspace
        : claimedWorkspace;
      return await this.#authenticateInWorkspace(workspace, (store) => findTokenCaller(store, token));
    }
    const grant = await oauth?.verify(token, request);
    if (!grant) return undefined;
    const authContext = await this.#authenticateInWorkspace(
      grant.workspace,
      (store) => getGrantCaller(store, grant),
    );
    if (authContext) return authContext;
    throw new HttpError(
      403,
      "workspace_not_served",
      `The token is for the workspace ${formatValue(grant.workspace)}, which is not served here.`,
    );
  }

  getChallenge(request: Request): Record<string, string | undefined> | undefined {
    return this.#options.oauth?.getChallenge(request);
  }

  async #authenticateInWorkspace(
    workspace: string,
    findCaller: (store: Store) => Promise<Caller | undefined>,
  ): Promise<AuthContext | undefined> {
    const { primary, others } = this.#options;
    const isPrimary = workspace === primary.workspace;
    const lease = isPrimary ? undefined : await others?.acquireLease(workspace);
    const store = isPrimary ? primary.store : lease?.store;
    if (!store) return undefined;
    let caller: Caller | undefined;
    try {
      caller = await findCaller(store);
    } catch (error) {
      if (!lease || !(error instanceof WorkspaceReplacedError)) throw error;
      lease.invalidate();
      return await this.#authenticateInWorkspace(workspace, findCaller);
    } finally {
      if (!caller) lease?.release(false);
    }
    if (!caller) return undefined;
    if (this.#options.requiresApproval) caller = { ...caller, requiresApproval: true };

    const primaryDependencies = caller.readOnly ? this.#readOnlyDependencies : primary.features;
    return {
      call: { store, caller, features: isPrimary ? primaryDependencies : this.#tenantDependencies },
      rateLimitKey: `${workspace} ${caller.token}`,
      workspace,
      release: () => lease?.release(true),
    };
  }
}

/** Matches `sheets` against slugs only, since a name or an alias can also match another sheet. */
async function getGrantCaller(store: Store, { subject, role, canApprove, sheets }: Grant): Promise<Caller> {
  const caller = { actor: subject, token: `oauth:${subject}`, ...getRights(role, canApprove) };
  // This read also detects a replaced workspace, so it runs even without `sheets`.
  const live = await runRead({ store, caller }, ({ catalog }) => catalog.live);
  if (!sheets) return caller;
  const grantedSheets = live.filter((sheet) => sheets.includes(sheet.slug));
  return { ...caller, sheetIds: new Set(grantedSheets.map((sheet) => sheet.id)) };
}

/** The file access of a read-only token. */
class ReadOnlyFiles extends FileAccess {
  constructor(readonly readable: FileAccess) {
    super({ directories: [] });
  }

  override resolveReadPath(path: string): string {
    return this.readable.resolveReadPath(path);
  }

  override resolveWritePath(): never {
    throw new KardexError("read_only", "A read-only token cannot write files. Omit path.", {
      reason: "read_only_token",
    });
  }
}
