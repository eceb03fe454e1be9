/** Flags, variables, the env file and defaults, in that order of precedence. */
import { delimiter, dirname, join } from "node:path";
import { type ParseArgsOptionsConfig, parseEnv } from "node:util";
import { isPostgresUrl, resolveLocation } from "../db/open.ts";
import { getErrorMessage, KardexError } from "../errors.ts";
import { CONFIG_FILE_NAMES } from "../file_access.ts";
import { tryStat } from "../paths.ts";
import { DEFAULT_SQL_TIMEOUT_SECONDS } from "../store/context.ts";
import { createFlagError, type Flags } from "./command.ts";
import {
  getDefaultDatabasePath,
  getDefaultDirectories,
  getWorkingDirectory,
  isFileIn,
  resolveAccessiblePath,
  resolveDirectory,
} from "./default_paths.ts";

export const GLOBAL_OPTIONS: ParseArgsOptionsConfig = {
  "db": { type: "string" },
  "files": { type: "string", multiple: true },
  "actor": { type: "string" },
  "read-only": { type: "boolean" },
  "propose": { type: "boolean" },
  "tools": { type: "string", multiple: true },
  "sql-timeout": { type: "string" },
  "workspace": { type: "string" },
  "config": { type: "string" },
  "env": { type: "string" },
  "help": { type: "boolean", short: "h" },
  "version": { type: "boolean", short: "V" },
};

/** Aliases are resolved within each source, so a process variable overrides the env file under either name. */
const VARIABLE_ALIASES: Record<string, string> = {
  HIKOUTEI_DB_PATH: "KARDEX_DB",
  HIKOUTEI_MCP_CONFIG: "KARDEX_CONFIG",
  HIKOUTEI_SYNC_SPREADSHEET_URL: "KARDEX_SPREADSHEET_URL",
};

/** The variables that a `.env` in the working directory may set, when `--env` does not name it. */
const DISCOVERED_FILE_VARIABLES = new Set([
  "KARDEX_DB",
  "KARDEX_ACTOR",
  "KARDEX_WORKSPACE",
  "KARDEX_CONFIG",
  "KARDEX_SPREADSHEET_URL",
  "GOOGLE_APPLICATION_CREDENTIALS",
  "LLM_PROVIDER",
  "AWS_REGION",
  "BEDROCK_MODEL_ID",
  "ANTHROPIC_API_KEY",
  "ANTHROPIC_MODEL_ID",
  "KARDEX_OAUTH_ISSUER",
  "KARDEX_OAUTH_AUDIENCE",
  "KARDEX_OAUTH_SCOPES",
  "KARDEX_TOOLS",
]);
/** Just under the maximum delay of `setTimeout`. */
const MAX_SQL_TIMEOUT_SECONDS = 2_000_000;

export type Environment = Record<string, string | undefined>;

export interface Settings {
  /** An absolute path, or a PostgreSQL URL. */
  db: string;
  files: string[];
  /** Whether `files` was given, and is not the default. */
  hasExplicitFiles: boolean;
  actor?: string;
  readOnly: boolean;
  requiresApproval: boolean;
  /** Undefined if every tool is allowed. */
  allowedTools?: string[];
  sqlTimeoutSeconds: number;
  workspace: string;
  configFile?: string;
  envFile?: string;
  /** Whether a spreadsheet is configured, in which case `variables` has it as KARDEX_SPREADSHEET_URL. */
  hasMirror: boolean;
  variables: Environment;
}

export function readSettings(flags: Flags): Settings {
  const workingDirectory = getWorkingDirectory();
  const processVariables = normalizeVariables(Deno.env.toObject());
  const namedEnv = isSet(flags.env) && resolveAccessiblePath(flags.env as string);
  const trusted = namedEnv ? { ...readEnvFile(namedEnv), ...processVariables } : processVariables;

  // The working directory may be untrusted, so its .env and config apply only to a database inside it.
  const findLocalFile = (name: string): string | undefined =>
    workingDirectory && findFile(join(workingDirectory, name));
  const foundEnv = namedEnv ? undefined : findLocalFile(".env");
  const foundConfig = CONFIG_FILE_NAMES.map(findLocalFile).find(Boolean);
  const foundVariables = Object.entries(foundEnv ? readEnvFile(foundEnv) : {}).filter(([name]) =>
    DISCOVERED_FILE_VARIABLES.has(name)
  );
  const localVariables: Environment = { ...Object.fromEntries(foundVariables), ...trusted };
  // The mirror accepts a user's own Google login only if the user named its file.
  if (localVariables.GOOGLE_APPLICATION_CREDENTIALS !== trusted.GOOGLE_APPLICATION_CREDENTIALS) {
    localVariables.KARDEX_DISCOVERED_CREDENTIALS = "true";
  }
  const localPaths = resolvePaths(flags, localVariables, foundConfig);
  const isDatabaseLocal = workingDirectory !== undefined && !isPostgresUrl(localPaths.db) &&
    isFileIn(workingDirectory, localPaths.db);

  const variables = isDatabaseLocal ? localVariables : trusted;
  const { db, configFile } = isDatabaseLocal ? localPaths : resolvePaths(flags, trusted);
  const ignored = isDatabaseLocal
    ? []
    : [foundVariables.length > 0 && foundEnv, !configFile && foundConfig].filter(Boolean);
  for (const file of ignored) {
    console.error(
      `kardex: ignored ${file}, since the database is not in its directory. Name it with --env or --config to use it.`,
    );
  }

  const namedFiles = (flags.files as string[] | undefined)?.filter(isSet) ??
    variables.KARDEX_FILES?.split(delimiter).filter(isSet);
  return {
    db,
    files: namedFiles?.map(resolveDirectory) ??
      (workingDirectory ? getDefaultDirectories(workingDirectory) : []),
    hasExplicitFiles: namedFiles !== undefined,
    actor: getFirstSet(flags.actor, variables.KARDEX_ACTOR),
    readOnly: flags["read-only"] === true,
    requiresApproval: flags.propose === true,
    allowedTools: parseToolNames((flags.tools as string[] | undefined)?.join() ?? variables.KARDEX_TOOLS),
    sqlTimeoutSeconds: parseSqlTimeout(flags["sql-timeout"]),
    workspace: getFirstSet(flags.workspace, variables.KARDEX_WORKSPACE) ?? "default",
    configFile,
    envFile: namedEnv || (isDatabaseLocal ? foundEnv : undefined),
    hasMirror: variables.KARDEX_SPREADSHEET_URL !== undefined,
    variables,
  };
}

function resolvePaths(
  flags: Flags,
  variables: Environment,
  foundConfig?: string,
): Pick<Settings, "db" | "configFile"> {
  const namedConfig = getFirstSet(flags.config, variables.KARDEX_CONFIG);
  const configFile = namedConfig === undefined ? foundConfig : resolveAccessiblePath(namedConfig);
  const defaultDb = configFile ? join(dirname(configFile), "kardex.db") : getDefaultDatabasePath();
  const namedDb = getFirstSet(flags.db, variables.KARDEX_DB);
  const db = namedDb ? resolveLocation(namedDb) : defaultDb;
  return { db: isPostgresUrl(db) ? db : resolveAccessiblePath(db), configFile };
}

function readEnvFile(path: string): Environment {
  if (!findFile(path)) {
    throw new KardexError("not_found", `There is no env file ${path}. Create it, or omit --env.`, {
      reason: "file_not_found",
    });
  }
  try {
    return normalizeVariables(parseEnv(new TextDecoder().decode(Deno.readFileSync(path))));
  } catch (error) {
    throw new KardexError("refused", `The env file ${path} cannot be read: ${getErrorMessage(error)}`, {
      reason: "path_inaccessible",
    });
  }
}

function findFile(path: string): string | undefined {
  return tryStat(path)?.isFile ? path : undefined;
}

/** An empty `list` is an error, so that an unset shell variable cannot allow every tool. */
function parseToolNames(list: string | undefined): string[] | undefined {
  if (list === undefined) return undefined;
  const names = list.match(/[^\s,]+/g);
  if (names) return names;
  throw createFlagError("tools", list, "tool names separated by commas");
}

function parseSqlTimeout(flag: Flags[string]): number {
  const seconds = flag === undefined ? DEFAULT_SQL_TIMEOUT_SECONDS : Number(flag);
  if (seconds > 0 && seconds <= MAX_SQL_TIMEOUT_SECONDS) return seconds;
  throw createFlagError("sql-timeout", flag, "a number of seconds above 0");
}

function normalizeVariables(variables: Environment): Environment {
  const entries = Object.entries(variables).filter(([, value]) => isSet(value));
  const renamed = entries.flatMap(([name, value]) =>
    Object.hasOwn(VARIABLE_ALIASES, name) ? [[VARIABLE_ALIASES[name], value]] : []
  );
  return Object.fromEntries([...renamed, ...entries]);
}

function getFirstSet(...values: Flags[string][]): string | undefined {
  return values.find(isSet) as string | undefined;
}

/** An MCPB host passes an unset setting as its literal placeholder, such as `${user_config.db}`. */
function isSet(value: Flags[string]): boolean {
  return typeof value === "string" && value !== "" && !/^\$\{user_config\.\w+\}$/.test(value);
}
