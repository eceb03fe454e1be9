/** Measures the throughput, memory, connections and disk usage of one server with many workspaces. */
import { SheetStore } from "../../../lib/mod.ts";
import { openStore } from "../../../lib/store/context.ts";
import { createToken } from "../../../lib/store/auth/tokens.ts";
import type { CellValue } from "../../../lib/values/mod.ts";
import { buildToolRequest } from "../../harness/http_server.ts";
import { runPostgresSql } from "../../harness/postgres.ts";
import { type Bench, getPercentile, measureTime, readMemoryMb } from "../bench.ts";
import { createInvoice, createInvoices, hashIndex, LEDGER } from "../store/ledger.ts";
import { startKardex } from "./targets.ts";
import { type LoadRequest, LoadStats } from "./load.ts";

const ROWS_PER_TENANT = 100;
const CLIENTS = 32;

export async function measureTenants(bench: Bench, url: string): Promise<void> {
  const tenantCount = bench.quick ? 200 : 1000;
  const queryNumber = async (sql: string): Promise<number> => Number((await runPostgresSql(url, sql))[0][0]);
  const measureDatabaseBytes = (): Promise<number> =>
    queryNumber("SELECT pg_database_size(current_database())");

  const [emptyBytes, tokens] = [await measureDatabaseBytes(), [] as string[]];
  const setUpMs = await measureTime(async () => {
    // One open store keeps the shared connection pool from closing between tenants.
    const first = await openStore(url);
    for (let n = 0; n < tenantCount; n++) tokens.push(await createTenant(url, `tenant-${n}`));
    await first.driver.close();
  });
  const tenantBytes = (await measureDatabaseBytes() - emptyBytes) / tenantCount;

  await using server = await startKardex(bench, url);
  const rows: CellValue[][] = [];
  for (const active of [1, 50, tenantCount]) {
    let calls = 0;
    const createRequest = (): LoadRequest => {
      const token = tokens[hashIndex(++calls, 1, active)];
      const { code, vendor } = createInvoice(1 + hashIndex(calls, 2, ROWS_PER_TENANT));
      const args = { sheet: "ledger", where: { code } };
      return { request: buildToolRequest(token, "kardex_query_rows", args), expected: vendor };
    };
    const [warmUp, stats] = [new LoadStats(), new LoadStats()];
    for (const each of [warmUp, stats]) {
      await each.runLoad(
        { url: server.url, pid: server.child.pid },
        CLIENTS,
        bench.quick ? 1500 : 5000,
        createRequest,
      );
    }
    const connections = await queryNumber(
      "SELECT count(*) - 1 FROM pg_stat_activity WHERE usename = current_user",
    );
    const p99 = getPercentile(stats.latencies, 99);
    rows.push([active, stats.callsPerSecond, p99, readMemoryMb(server.child.pid, "now"), connections]);
  }
  bench.printTable(
    `Lookups by key from ${CLIENTS} clients, spread over some of ${tenantCount} workspaces`,
    ["active workspaces", "calls/s", "p99 ms", "server MB", "connections"],
    rows,
  );
  bench.printTable(
    "A workspace with one small sheet",
    ["ms to create", "kB on disk"],
    [[
      setUpMs / tenantCount,
      tenantBytes / 1024,
    ]],
  );
}

async function createTenant(url: string, workspace: string): Promise<string> {
  await using sheets = await SheetStore.open(url, { workspace });
  await sheets.createSheet(LEDGER);
  await sheets.appendRows({ sheet: "ledger", rows: createInvoices(1, ROWS_PER_TENANT) });
  const store = await openStore(url, { workspace });
  const request = { store, caller: { actor: "bench" } };
  return await createToken(request, { name: "bench", role: "read", workspace }).finally(() =>
    store.driver.close()
  );
}
