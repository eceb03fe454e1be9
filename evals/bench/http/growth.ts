/** Measures how latency, memory and disk usage scale with a sheet's row count on PostgreSQL. */
import type { CellValue } from "../../../lib/values/mod.ts";
import { runPostgresSql } from "../../harness/postgres.ts";
import { type Bench, measureMedianMs, measureTime, readMemoryMb } from "../bench.ts";
import { createInvoice, createInvoices, hashIndex, LEDGER } from "../store/ledger.ts";
import { startKardex } from "./targets.ts";

const BATCH_ROWS = 10_000;
const sheet = LEDGER.name;

export async function measureGrowth(bench: Bench, url: string): Promise<void> {
  const flags = ["--db", url, "--workspace", "growth"];
  const token = (await bench.runKardex(["token", "create", "bench", ...flags])).stdout.trim();
  await using server = await startKardex(bench, url);
  const client = await server.connectClient(token);
  await client.ok("create_sheet", LEDGER);

  const table: CellValue[][] = [];
  let rows = 0;
  for (const size of bench.quick ? [100_000] : [100_000, 1_000_000]) {
    for (; rows < size; rows += BATCH_ROWS) {
      await client.ok("append_rows", { sheet, rows: createInvoices(rows, BATCH_ROWS) });
    }
    const [[bytes]] = await runPostgresSql(
      url,
      "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relnamespace = 'kardex_growth'::regnamespace",
    );
    const pickCode = (iteration: number): string => createInvoice(hashIndex(iteration, 1, size)).code;
    table.push([
      size,
      bytes / size,
      await measureMedianMs(
        200,
        (iteration) => client.ok("query_rows", { sheet, where: { code: pickCode(iteration) } }),
      ),
      await measureMedianMs(
        200,
        (iteration) => client.ok("append_rows", { sheet, rows: [createInvoice(50 * size + iteration)] }),
      ),
      await measureMedianMs(
        5,
        (iteration) =>
          client.ok("run_sql", { sql: `SELECT sum(amount) FROM ledger WHERE amount > ${iteration}` }),
      ),
      await measureMedianMs(
        3,
        (iteration) => client.ok("count_rows", { sheet, where: { amount: { gt: iteration } } }),
      ),
      await measureTime(() =>
        client.ok("resolve_values", { sheet, column: "code", values: ["INV 000O017"] })
      ),
      readMemoryMb(server.child.pid, "now"),
      (await bench.runKardex(["check", ...flags])).ms,
    ]);
  }
  bench.printTable(
    "One five-column sheet on PostgreSQL, in milliseconds for one client",
    [
      "rows",
      "bytes per row",
      "by key",
      "append",
      "SQL sum",
      "count_rows",
      "first fuzzy match",
      "server MB",
      "check",
    ],
    table,
  );
}
