/** Reads a connection URL without loading the driver. A URL can contain a password, so no message repeats one. */
import process from "node:process";
import { unescape } from "node:querystring";
import { KardexError } from "../../errors.ts";

/** Another scheme, another spelling of this one, or libpq's `host=… password=…`. */
const CONNECTION_STRING_PATTERN = /:\/\/|^\s*postgres\w*:|(?:^|[\s;])(?:host|dbname|password)\s*=/i;
const PASSWORD_PATTERN = /(?<=:\/\/[^:/\s]*:).*(?=@)|(?<=password\s*=).*/gi;
/** libpq accepts `user@/database`, with no host, and the URL standard does not. */
const CREDENTIALS_WITHOUT_HOST = /(?<=^\w+:\/\/)[^/?#]*@(?=\/)/;
const DEFAULT_PORT = 5432;
/** The value of `sslrootcert` that names the operating system's certificate store. */
export const SYSTEM_ROOT_CERTIFICATES = "system";

export function parseUrl(url: string): URL {
  const parsed = URL.parse(url.replace(CREDENTIALS_WITHOUT_HOST, ""));
  // After an unescaped "/", "?" or "#" in the password, the part before it would be parsed as the host, and shown.
  if (parsed && !(parsed.pathname + parsed.hash).includes("@") && !/^\?[^=]*@/.test(parsed.search)) {
    return parsed;
  }
  throw createMalformedUrlError();
}

/** Returns `url` without credentials and parameters, for messages. */
export function getDisplayUrl(url: string): string {
  const { host, pathname } = parseUrl(url);
  return `postgres://${host}${pathname}`;
}

/** Returns the path of the Unix socket that `url` names, if its host is a directory. */
export function getSocketPath(url: string): string | undefined {
  const { searchParams, hostname, port } = parseUrl(url);
  const host = searchParams.get("host") || unescape(hostname) || process.env.PGHOST;
  if (!host?.startsWith("/")) return undefined;
  return `${host}/.s.PGSQL.${searchParams.get("port") || port || process.env.PGPORT || DEFAULT_PORT}`;
}

/** Returns the permissions, besides `net`, that connecting to `url` needs. `read` lists certificate and key files. */
export function getUrlGrants(url: string): { read: string[]; write: string[]; sys: boolean } {
  const { searchParams } = parseUrl(url);
  const files = ["sslrootcert", "sslcert", "sslkey"].flatMap((name) => searchParams.getAll(name));
  const socketPath = getSocketPath(url);
  return {
    read: files.filter((file) => file !== "" && file !== SYSTEM_ROOT_CERTIFICATES),
    write: socketPath ? [socketPath] : [],

    sys: searchParams.get("sslrootcert") === SYSTEM_ROOT_CERTIFICATES,
  };
}

/** Throws if `location` looks like a connection string. As a path, it would create a file named after the password. */
export function assertNotMalformedUrl(location: string): void {
  if (CONNECTION_STRING_PATTERN.test(location)) throw createMalformedUrlError();
}

/** Removes any password from a command-line `argument` that a message repeats. */
export function redactPassword(argument: string): string {
  return argument.replace(PASSWORD_PATTERN, "…");
}

export function createMalformedUrlError(): KardexError {
  return new KardexError(
    "validation",
    "The database URL must look like postgres://user:password@host:5432/database, " +
      "with any / ? # @ % in the password percent-encoded.",
    { reason: "malformed_url" },
  );
}
