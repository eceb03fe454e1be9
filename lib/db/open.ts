import { toAbsolutePath } from "../paths.ts";
import type { Driver, DriverOptions } from "./driver.ts";
import { assertNotMalformedUrl } from "./postgres/url.ts";
import { openSqlite } from "./sqlite/driver.ts";

export function isPostgresUrl(location: string): boolean {
  return /^postgres(ql)?:\/\//.test(location);
}

/** Returns `location` unchanged if it is a PostgreSQL URL, and otherwise as an absolute path. */
export function resolveLocation(location: string): string {
  if (isPostgresUrl(location)) return location;
  assertNotMalformedUrl(location);
  return toAbsolutePath(location);
}

/** Loads PostgreSQL's SQL parser if `location` needs it. Call this before the process narrows its permissions. */
export async function prepareUserSql(location: string): Promise<void> {
  if (isPostgresUrl(location)) await (await import("./postgres/user_sql/parser.ts")).loadParser();
}

/** Opens the database at `location`, and creates or migrates it if necessary. */
export async function openDriver(location: string, options: DriverOptions = {}): Promise<Driver> {
  if (!isPostgresUrl(location)) return await openSqlite(location, options);
  const { openPostgres } = await import("./postgres/driver.ts");
  return await openPostgres(location, options);
}
