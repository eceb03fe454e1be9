/** A PgBouncer in transaction mode, on a free loopback port, in front of a test cluster. */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { findFreePort, getServerUser, runPostgresSql } from "./postgres.ts";
import { waitUntil } from "./processes.ts";

const EXECUTABLE: string | undefined = [...Deno.env.get("PATH")?.split(delimiter) ?? [], "/usr/sbin"]
  .map((directory) => join(directory, "pgbouncer")).find((path) => existsSync(path));

export const HAS_PGBOUNCER: boolean = EXECUTABLE !== undefined;

/**
 * Starts a pooler for the server of `databaseUrl` with `poolSize` server sessions a database, which it hands out in
 * rotation. Returns the URL of the same database through the pooler.
 */
export async function startPgBouncer(
  databaseUrl: string,
  poolSize: number,
): Promise<{ url: string } & AsyncDisposable> {
  await using resources = new AsyncDisposableStack();
  const directory = Deno.makeTempDirSync({ prefix: "kardex-pgbouncer-" });
  resources.defer(() => Deno.remove(directory, { recursive: true }));
  const owner = await getServerUser();
  if (owner) Deno.chownSync(directory, owner.uid, owner.gid);

  const { hostname, port, username, password } = new URL(databaseUrl);
  const url = Object.assign(new URL(databaseUrl), { port: findFreePort() });
  const configuration = [
    "[databases]",
    `* = host=${hostname} port=${port}`,
    "[pgbouncer]",
    `listen_addr = ${hostname}`,
    `listen_port = ${url.port}`,
    "unix_socket_dir =",
    "auth_type = scram-sha-256",
    "auth_file = users.txt",
    "pool_mode = transaction",
    `default_pool_size = ${poolSize}`,
    "max_client_conn = 500",
    "server_round_robin = 1",
  ];
  Deno.writeTextFileSync(join(directory, "pgbouncer.ini"), `${configuration.join("\n")}\n`);
  Deno.writeTextFileSync(join(directory, "users.txt"), `"${username}" "${password}"\n`);
  const options = { args: ["--quiet", "pgbouncer.ini"], cwd: directory, ...owner };
  const child = new Deno.Command(EXECUTABLE as string, options).spawn();
  resources.defer(async () => {
    // From version 1.23, SIGTERM waits for all clients to disconnect.
    child.kill("SIGKILL");
    await child.status;
  });
  await waitUntil(() => runPostgresSql(url.href, "SELECT 1").then(() => true, () => false));
  return Object.assign(resources.move(), { url: url.href });
}
