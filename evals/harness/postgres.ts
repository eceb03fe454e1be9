/** A temporary PostgreSQL cluster on a free loopback port, accessed through a role that is not a superuser. */
import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

const ROLE = "kardex";
export const PASSWORD = "test-only-pa55word";
const DEBIAN_DIRECTORY = "/usr/lib/postgresql";

/** The directory of the server's executables, if they are installed. */
const BIN_DIRECTORY: string | undefined = [
  ...Deno.env.get("PATH")?.split(delimiter) ?? [],
  ...(existsSync(DEBIAN_DIRECTORY) ? readdirSync(DEBIAN_DIRECTORY) : [])
    .sort((a, b) => Number(b) - Number(a)).map((version) => join(DEBIAN_DIRECTORY, version, "bin")),
].find((directory) => existsSync(join(directory, "initdb")) && existsSync(join(directory, "pg_ctl")));

export const HAS_POSTGRES: boolean = BIN_DIRECTORY !== undefined;

export interface ClusterOptions {
  /** Whether commits wait for fsync, as in production. Without it they still survive a crash of the server process. */
  durable?: boolean;
  /** More lines for postgresql.conf. */
  settings?: string[];
}

/** Disposing of a cluster stops it and removes its files. */
export interface Cluster extends AsyncDisposable {
  /** The value for `--db`. The role may create databases. */
  url: string;
  /** The data directory. */
  dataDirectory: string;
  /** "immediate" is a crash: the next start recovers from the WAL. */
  stop(mode?: "fast" | "immediate"): Promise<void>;
  start(): Promise<void>;
  restart(mode?: "fast" | "immediate"): Promise<void>;
}

export async function startCluster(
  { durable = false, settings = [] }: ClusterOptions = {},
): Promise<Cluster> {
  const directory = Deno.makeTempDirSync({ prefix: "kardex-postgres-" });
  const owner = await getServerUser();
  if (owner) Deno.chownSync(directory, owner.uid, owner.gid);
  const runProgram = async (program: string, ...args: string[]): Promise<void> => {
    const command = new Deno.Command(join(BIN_DIRECTORY as string, program), {
      args,
      cwd: directory,
      ...owner,
    });
    const { success, stderr } = await command.output();
    if (!success) throw new Error(`${program} failed: ${new TextDecoder().decode(stderr)}`);
  };

  await runProgram("initdb", "-D", directory, "-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync");
  const port = findFreePort();
  const configuration = [
    "listen_addresses = '127.0.0.1'",
    `port = ${port}`,
    "unix_socket_directories = ''",
    "max_connections = 300",
    `fsync = ${durable}`,
    ...settings,
  ];
  Deno.writeTextFileSync(join(directory, "postgresql.conf"), configuration.join("\n"), { append: true });
  Deno.writeTextFileSync(join(directory, "pg_hba.conf"), `host all ${ROLE} 127.0.0.1/32 scram-sha-256\n`);
  // The superuser is used only here, in single-user mode. pg_hba.conf has no entry for it.
  const single = new Deno.Command(join(BIN_DIRECTORY as string, "postgres"), {
    args: ["--single", "-D", directory, "postgres"],
    cwd: directory,
    stdin: "piped",
    stdout: "null",
    stderr: "null",
    ...owner,
  }).spawn();
  const setUp =
    `CREATE ROLE ${ROLE} LOGIN CREATEDB PASSWORD '${PASSWORD}'\nCREATE DATABASE ${ROLE} OWNER ${ROLE}\n`;
  await Promise.all([new Blob([setUp]).stream().pipeTo(single.stdin), single.status]);

  const cluster: Cluster = {
    url: `postgres://${ROLE}:${PASSWORD}@127.0.0.1:${port}/${ROLE}`,
    dataDirectory: directory,
    start: () => runProgram("pg_ctl", "start", "-D", directory, "-w", "-l", join(directory, "server.log")),
    stop: (mode = "fast") => runProgram("pg_ctl", "stop", "-D", directory, "-w", "-m", mode),
    restart: (mode) => cluster.stop(mode).then(cluster.start),
    async [Symbol.asyncDispose]() {
      if (existsSync(join(directory, "postmaster.pid"))) await cluster.stop("immediate");
      Deno.removeSync(directory, { recursive: true });
    },
  };
  await cluster.start();
  return cluster;
}

/** Runs `text` on a connection of its own, and returns the rows as arrays. */
// deno-lint-ignore no-explicit-any
export async function runPostgresSql(url: string, text: string, values?: unknown[]): Promise<any[][]> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query({ text, values, rowMode: "array" })).rows;
  } finally {
    await client.end();
  }
}

/**
 * Creates an empty database, in the cluster that KARDEX_TEST_POSTGRES_URL names or else in one of its own.
 * Its default collation is linguistic, as on most servers, so that no test passes only under "C".
 */
export async function createPostgresDatabase(): Promise<{ location: string } & AsyncDisposable> {
  await using resources = new AsyncDisposableStack();
  const clusterUrl = Deno.env.get("KARDEX_TEST_POSTGRES_URL") ?? resources.use(await startCluster()).url;
  const name = `test_${crypto.randomUUID().replaceAll("-", "")}`;
  await runPostgresSql(
    clusterUrl,
    `CREATE DATABASE ${name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'`,
  );
  resources.defer(async () =>
    void await runPostgresSql(clusterUrl, `DROP DATABASE ${name} WITH (FORCE)`).catch(() => {})
  );
  return Object.assign(resources.move(), { location: new URL(name, clusterUrl).href });
}

/** Returns the user to run servers as when this process is root, since PostgreSQL and PgBouncer refuse root. */
export async function getServerUser(): Promise<{ uid: number; gid: number } | undefined> {
  if (Deno.uid() !== 0) return undefined;
  const readId = async (flag: string) => Number((await promisify(execFile)("id", [flag, "postgres"])).stdout);
  return { uid: await readId("-u"), gid: await readId("-g") };
}

export function findFreePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}
