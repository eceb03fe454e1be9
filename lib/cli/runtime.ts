/** Reads the settings, narrows the process's permissions to what the command needs, and opens the store. */
import { dirname, join } from "node:path";
import { trustSystemCertificates } from "../certificates.ts";
import { isPostgresUrl, prepareUserSql } from "../db/open.ts";
import { getUrlGrants } from "../db/postgres/url.ts";
import { reserveSqlLauncher } from "../db/sqlite/user_sql/client.ts";
import type { Entity } from "../entities/config.ts";
import { getErrorMessage, KardexError } from "../errors.ts";
import { FileAccess } from "../file_access.ts";
import { getHomeDirectory, resolveRealPath, toAbsolutePath, tryStat } from "../paths.ts";
import { narrowPermissions } from "../permissions.ts";
import { openStore, type Store } from "../store/context.ts";
import type { Tool, ToolCall, ToolDependencies } from "../tools/tool.ts";
import { createFlagError, type Invocation } from "./command.ts";
import { resolveAccessiblePath } from "./default_paths.ts";
import { type Environment, readSettings, type Settings } from "./settings.ts";

/** What a command needs beyond the settings. Paths may be relative. */
export interface CommandRequirements {
  /** Files to read. */
  read?: string[];
  /** Files to write. Their directories are granted too, since each is written to a temporary sibling and renamed. */
  write?: string[];
  network?: boolean;
  /** A PostgreSQL URL to connect to, besides `--db`. */
  otherUrl?: string;
  /** Whether callers' SQL may be run. */
  sql?: boolean;
  /** The location of a database, besides `--db`, on which callers' SQL may be run. */
  otherSqlDatabase?: string;
  /** Whether the process is a server, and so runs the mirror in the background. */
  serving?: boolean;
  /** Whether callers are remote, in which case `--files` has no default. */
  remote?: boolean;
  /** Whether the database must already exist. */
  existing?: boolean;
}

/** The call context of the command-line user. Disposal closes the store. */
export interface Runtime extends ToolCall, AsyncDisposable {
  readonly settings: Settings;
}

export async function startRuntime(
  { flags }: Invocation,
  requirements: CommandRequirements = {},
): Promise<Runtime> {
  const settings = readSettings(flags);
  const { variables, readOnly, sqlTimeoutSeconds, workspace } = settings;
  const database = isPostgresUrl(settings.db)
    ? undefined
    : prepareDatabaseFile(settings.db, readOnly || requirements.existing);
  const directories = requirements.remote && !settings.hasExplicitFiles ? [] : settings.files;
  const [read, write] = [requirements.read, requirements.write].map((paths = []) =>
    paths.map(resolveAccessiblePath)
  );
  const urlGrants = [settings.db, requirements.otherUrl ?? ""].filter(isPostgresUrl).map(getUrlGrants);
  const secrets = [
    settings.configFile,
    settings.envFile,
    getGoogleKeyFile(settings),
    ...urlGrants.flatMap((grants) => grants.read).map(resolveAccessiblePath),
  ]
    .filter((path) => path !== undefined);
  // Maintenance commands such as backup must work even if the config is invalid.
  const entities = settings.configFile && !requirements.existing
    ? (await import("../entities/config.ts")).readConfig(settings.configFile)
    : undefined;
  const features: ToolDependencies = {
    files: new FileAccess({ directories, named: [...read, ...write], database, secrets }),
    variables,
    extraTools: await loadExtraTools(settings, entities),
    allowedTools: settings.allowedTools,
  };
  if (requirements.serving) await assertAllowedToolsExist(features);

  for (const location of [requirements.sql && (database ?? settings.db), requirements.otherSqlDatabase]) {
    if (!location) continue;
    await prepareUserSql(location);
    if (!isPostgresUrl(location)) reserveSqlLauncher(location);
  }
  if (settings.hasMirror || variables.LLM_PROVIDER !== undefined) trustSystemCertificates();
  const aws = getAwsPaths(settings);
  const writable = [
    ...database ? [database] : [],
    ...directories,
    ...write.map(dirname),
    ...write.map(resolveRealPath).map(dirname),
    ...urlGrants.flatMap((grants) => grants.write).map(resolveAccessiblePath),
    ...aws.write,
  ];
  narrowPermissions({
    read: addRealPaths([...writable, ...read, ...secrets, ...aws.read]),
    write: addRealPaths(writable),
    net: requirements.network || urlGrants.length > 0 || settings.hasMirror ||
      variables.LLM_PROVIDER !== undefined,
    sys: aws.read.length > 0 || urlGrants.some((grants) => grants.sys),
    env: true,
  });

  await using resources = new AsyncDisposableStack();
  const store = await openStore(database ?? settings.db, {
    keepsWorker: true,
    readOnly,
    sqlTimeoutSeconds,
    workspace,
    existing: requirements.existing,
  });
  resources.defer(() => store.driver.close());
  const { requiresApproval } = settings;
  const actor = settings.actor ?? variables.USER ?? variables.LOGNAME ?? variables.USERNAME ?? "command line";
  const caller = { actor, requiresApproval, canApprove: !requiresApproval, spansProcesses: true };
  if (entities && !readOnly) {
    await (await import("../entities/declare.ts")).declareEntities({ store, caller: { actor } }, entities);
  }
  if (requirements.serving && !readOnly && settings.hasMirror) resources.defer(startMirror(store, variables));

  const ownedResources = resources.move();
  return { settings, store, features, caller, [Symbol.asyncDispose]: () => ownedResources.disposeAsync() };
}

/** Throws if a name in `--tools` is misspelt, or is that of a tool whose feature is not configured. */
async function assertAllowedToolsExist({ allowedTools, ...features }: ToolDependencies): Promise<void> {
  if (!allowedTools) return;
  const { findTool } = await import("../tools/registry.ts");
  try {
    for (const name of allowedTools) findTool(features, name);
  } catch (error) {
    throw (error as KardexError).withPrefix("--tools");
  }
}

async function loadExtraTools(
  { hasMirror }: Settings,
  entities: Entity[] | undefined,
): Promise<Tool[]> {
  if (!entities && !hasMirror) return [];
  const { MIRROR_TOOLS } = await import("../tools/mirror_tools.ts");
  return [
    ...entities ? (await import("../tools/entity_tools.ts")).createEntityTools(entities) : [],
    ...MIRROR_TOOLS,
  ];
}

/** Starts the mirror without waiting for its module to load. Returns a function that stops it. */
function startMirror(store: Store, variables: Environment): () => Promise<void> {
  const stop = new AbortController();
  const running = import("../mirror/mirror.ts")
    .then(({ Mirror }) => new Mirror(store, variables, stop.signal).runInBackground());
  return () => {
    stop.abort();
    return running;
  };
}

/** Returns undefined if the variable is not a usable path. It may be the key itself, so no error here may repeat it. */
function getGoogleKeyFile({ variables }: Settings): string | undefined {
  const named = variables.GOOGLE_APPLICATION_CREDENTIALS;
  try {
    return named && resolveAccessiblePath(named);
  } catch {
    return undefined;
  }
}

/** Creates the parent directory of the database at `path`, and returns the database's real path. */
function prepareDatabaseFile(path: string, mustExist?: boolean): string {
  const info = tryStat(path);
  if (info && !info.isFile) {
    throw createFlagError("db", path, `a file, such as ${join(path, "kardex.db")}`);
  }
  if (!info && mustExist) {
    throw new KardexError("not_found", `There is no database at ${path}.`, { reason: "database_not_found" });
  }
  try {
    if (!info) Deno.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    return resolveRealPath(path);
  } catch (error) {
    throw new KardexError(
      "refused",
      `Cannot create the directory of the database ${path}: ${getErrorMessage(error)}`,
      { reason: "path_inaccessible" },
    );
  }
}

/** What Bedrock's credential chain reads, and the token caches of `aws sso login` and `aws login` that it refreshes. */
function getAwsPaths({ variables }: Settings): { read: string[]; write: string[] } {
  if (variables.LLM_PROVIDER?.toLowerCase() !== "bedrock") return { read: [], write: [] };
  const directory = join(getHomeDirectory() ?? Deno.cwd(), ".aws");
  const named = [
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
  ]
    .flatMap((name) => variables[name] ? [toAbsolutePath(variables[name])] : []);
  const loginCache = toAbsolutePath(variables.AWS_LOGIN_CACHE_DIRECTORY ?? join(directory, "login", "cache"));
  return { read: [directory, ...named], write: [join(directory, "sso", "cache"), loginCache] };
}

function addRealPaths(paths: string[]): string[] {
  return [...new Set([...paths, ...paths.map(resolveRealPath)])];
}
