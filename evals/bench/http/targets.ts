/** kardex and dbhub over HTTP, on one engine, with the same rows and bearer authentication. */
import { DatabaseSync } from "node:sqlite";
import { buildToolRequest, SERVE, TestServer } from "../../harness/http_server.ts";
import { createCleanEnvironment } from "../../harness/command.ts";
import { findFreePort, runPostgresSql } from "../../harness/postgres.ts";
import { waitUntil } from "../../harness/processes.ts";
import type { Bench } from "../bench.ts";
import { getPeerServer } from "../peers.ts";
import {
  buildInsert,
  createInvoice,
  createInvoices,
  hashIndex,
  type Invoice,
  LEDGER,
  SQL_COLUMNS,
} from "../store/ledger.ts";
import type { LoadRequest } from "./load.ts";

export const ROWS = 100_000;
const BATCH_ROWS = 10_000;

export interface BenchmarkTarget extends AsyncDisposable {
  name: string;
  url: string;
  pid: number;
  /** These build the next lookup by key and the next single-row append. Neither repeats a recent request. */
  buildLookupRequest(legacy: boolean): LoadRequest;
  buildAppendRequest(legacy: boolean): LoadRequest;
}

export function startKardex(bench: Bench, db: string, flags: string[] = []): Promise<TestServer> {
  const args = [...SERVE, "--db", db, "--port", "0", "--rate-limit", "1000000000", ...flags];
  return TestServer.attach(spawnServer(bench, Deno.execPath(), bench.getKardexArgs(args), "piped"));
}

export async function startKardexTarget(bench: Bench, db: string): Promise<BenchmarkTarget> {
  await using loader = await bench.connectClient(db);
  await loader.createSheet(LEDGER.name, {}, createInvoices(1, ROWS), LEDGER);
  const token = (await bench.runKardex(["token", "create", "bench", "--db", db])).stdout.trim();
  const server = await startKardex(bench, db);
  const { pickStoredInvoice, createNewInvoice } = createInvoiceSource();
  return {
    name: "kardex",
    url: server.url,
    pid: server.child.pid,
    buildLookupRequest(legacy) {
      const { code, vendor } = pickStoredInvoice();
      const args = { sheet: "ledger", where: { code } };
      return { request: buildToolRequest(token, "kardex_query_rows", args, legacy), expected: vendor };
    },
    buildAppendRequest: (legacy) => ({
      request: buildToolRequest(
        token,
        "kardex_append_rows",
        { sheet: "ledger", rows: [createNewInvoice()] },
        legacy,
      ),
      expected: '"appended":1',
    }),
    [Symbol.asyncDispose]: () => server[Symbol.asyncDispose](),
  };
}

/** Starts dbhub on a tuned database, which has an index on the key and, on SQLite, WAL. */
export async function startDbhubTarget(bench: Bench, postgresUrl?: string): Promise<BenchmarkTarget> {
  const id = postgresUrl ? "BIGSERIAL" : "INTEGER";
  const statements = [
    `CREATE TABLE ledger (id ${id} PRIMARY KEY, ${SQL_COLUMNS})`,
    ...Array.from(
      { length: ROWS / BATCH_ROWS },
      (_, index) => buildInsert(createInvoices(1 + index * BATCH_ROWS, BATCH_ROWS)),
    ),
    "CREATE INDEX ledger_by_code ON ledger (code)",
    "ANALYZE",
  ];
  if (postgresUrl) {
    for (const statement of statements) await runPostgresSql(postgresUrl, statement);
  } else {
    using db = new DatabaseSync(bench.getPath("dbhub.db"));
    db.exec(["PRAGMA journal_mode = WAL", ...statements].join(";"));
  }

  const [node, script] = await getPeerServer("dbhub");
  const [port, token] = [String(findFreePort()), crypto.randomUUID()];
  const dsn = postgresUrl ?? `sqlite://${bench.getPath("dbhub.db")}`;
  const flags = ["--transport", "http", "--host", "127.0.0.1", "--port", port, "--auth-token", token];
  const child = spawnServer(bench, node, [script, ...flags, "--dsn", dsn], "null");
  const health = `http://127.0.0.1:${port}/healthz`;
  await waitUntil(() => fetch(health).then((response) => response.text()).then(Boolean, () => false));

  const { pickStoredInvoice, createNewInvoice } = createInvoiceSource();
  const buildSqlRequest = (sql: string, legacy: boolean, expected: string): LoadRequest => ({
    request: buildToolRequest(token, "execute_sql", { sql }, legacy),
    expected,
  });
  return {
    name: "dbhub",
    url: new URL("/mcp", health).href,
    pid: child.pid,
    buildLookupRequest(legacy) {
      const { code, vendor } = pickStoredInvoice();
      return buildSqlRequest(`SELECT * FROM ledger WHERE code = '${code}'`, legacy, vendor);
    },
    buildAppendRequest: (legacy) => buildSqlRequest(buildInsert([createNewInvoice()]), legacy, "success"),
    [Symbol.asyncDispose]: () => child[Symbol.asyncDispose](),
  };
}

function createInvoiceSource(): { pickStoredInvoice(): Invoice; createNewInvoice(): Invoice } {
  let [lookupCount, appendCount] = [0, 0];
  return {
    pickStoredInvoice: () => createInvoice(1 + hashIndex(lookupCount++, 7, ROWS)),
    createNewInvoice: () => createInvoice(ROWS + ++appendCount),
  };
}

function spawnServer(
  bench: Bench,
  command: string,
  args: string[],
  stderr: "piped" | "null",
): Deno.ChildProcess {
  const options = {
    args,
    cwd: bench.directory,
    clearEnv: true,
    env: createCleanEnvironment(bench.directory),
  };
  return new Deno.Command(command, { ...options, stdin: "null", stdout: "null", stderr }).spawn();
}
