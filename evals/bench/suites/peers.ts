/** Compares kardex with two SQL servers and a baseline server over stdio, on the same rows and equivalent requests. */
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { DatabaseSync } from "node:sqlite";
import { runDeno } from "../../../.scripts/bundle.ts";
import { type Json, type LaunchOptions, TestClient } from "../../harness/client.ts";
import { createCleanEnvironment } from "../../harness/command.ts";
import { type Bench, getPercentile, measureTime, readMemoryMb, sendToolRequest } from "../bench.ts";
import { getPeerServer } from "../peers.ts";
import {
  buildInsert,
  createInvoice,
  createInvoices,
  hashIndex,
  type Invoice,
  LEDGER,
  SQL_COLUMNS,
  STATUSES,
} from "../store/ledger.ts";

const ROWS = 100_000;

interface BenchmarkTarget {
  name: string;
  launch: LaunchOptions;
  /** Absent for kardex. */
  sqlTool?: string;
}

interface Job {
  name: string;
  iterations: number;
  minSpeedUp: number;
  /** Returns the request of `iteration`, as a kardex call and as SQL. */
  buildRequest(iteration: number): { tool: string; args: Json; sql: string[] };
}

const pickId = (iteration: number, salt: number): number => 1 + hashIndex(iteration, salt, ROWS);

/** Reads come first, so that each sees exactly `ROWS` rows. */
const JOBS: Job[] = [
  {
    name: "Read by id",
    iterations: 2000,
    minSpeedUp: 0.8,
    buildRequest: (iteration) => ({
      tool: "get_row",
      args: { id: pickId(iteration, 1) },
      sql: [`SELECT * FROM ledger WHERE id = ${pickId(iteration, 1)}`],
    }),
  },
  {
    name: "Read by key",
    iterations: 200,
    minSpeedUp: 15,
    buildRequest(iteration) {
      const { code } = createInvoice(pickId(iteration, 2));
      return {
        tool: "query_rows",
        args: { where: { code } },
        sql: [`SELECT * FROM ledger WHERE code = '${code}'`],
      };
    },
  },
  {
    name: "Filtered page of 100 and its total",
    iterations: 200,
    minSpeedUp: 2,
    buildRequest(iteration) {
      const [status, amount] = [STATUSES[iteration % STATUSES.length], hashIndex(iteration, 3, 9000)];
      const from = `FROM ledger WHERE status = '${status}' AND amount >= ${amount}`;
      return {
        tool: "query_rows",
        args: { where: { status, amount: { gte: amount } }, limit: 100 },
        sql: [`SELECT * ${from} LIMIT 100`, `SELECT count(*) ${from}`],
      };
    },
  },
  {
    name: "Filtered GROUP BY over all rows",
    iterations: 30,
    minSpeedUp: 2,
    buildRequest(iteration) {
      const amount = hashIndex(iteration, 4, 2000);
      return {
        tool: "count_rows",
        args: { where: { amount: { gte: amount } }, group_by: ["vendor"], sum: ["amount"] },
        sql: [`SELECT vendor, count(*), sum(amount) FROM ledger WHERE amount >= ${amount} GROUP BY vendor`],
      };
    },
  },
  {
    name: "Update one row",
    iterations: 1000,
    minSpeedUp: 2,
    buildRequest(iteration) {
      // A prime stride visits a new row in each iteration, so each is still at version 1.
      const [id, amount] = [1 + iteration * 7919 % ROWS, 20_000 + iteration];
      return {
        tool: "update_row",
        args: { id, values: { amount }, expected_version: 1 },
        sql: [`UPDATE ledger SET amount = ${amount} WHERE id = ${id}`],
      };
    },
  },
  {
    name: "Append one row",
    iterations: 1000,
    minSpeedUp: 2,
    buildRequest: (iteration) => buildAppendRequest([createInvoice(ROWS + 1 + iteration)]),
  },
  {
    name: "Append 1,000 rows",
    iterations: 30,
    minSpeedUp: 0.7,
    buildRequest: (iteration) => buildAppendRequest(createInvoices(2 * ROWS + iteration * 1000, 1000)),
  },
];

export async function run(bench: Bench): Promise<void> {
  const targets = await prepareTargets(bench);
  const samples = [await timeStarts(targets)];
  await using resources = new AsyncDisposableStack();
  const clients: TestClient[] = [];
  for (const { launch } of targets) clients.push(resources.use(await TestClient.launch(launch)));
  const [kardex] = clients;
  const listTokens = countTokens(JSON.stringify((await kardex.client.listTools()).tools));
  const idleMb = readMemoryMb(kardex.pid, "now");

  const pageTokens: number[] = [];
  for (const [index, { sqlTool }] of targets.entries()) {
    const [page] = buildRequests(sqlTool, {
      tool: "query_rows",
      args: { limit: 100 },
      sql: ["SELECT * FROM ledger LIMIT 100"],
    });
    pageTokens.push(
      countTokens((await sendToolRequest(clients[index], page.name, page.args)).content[0].text),
    );
  }
  for (const job of JOBS) samples.push(await timeJob(job, targets, clients));

  const jobs = [{ name: "Start to tools/list", minSpeedUp: 1.5 }, ...JOBS];
  const times = samples.map((byTarget) => byTarget.map((each) => getPercentile(each, 50)));
  const speedUps = times.map(([kardexMs, dbhub, mcpSqlite]) => Math.min(dbhub, mcpSqlite) / kardexMs);
  bench.printTable(
    `Median milliseconds over stdio, ${ROWS} rows`,
    ["job", ...targets.map(({ name }) => name), "speed-up", "ratio to baseline"],
    jobs.map((
      { name },
      index,
    ) => [name, ...times[index], speedUps[index], times[index][0] / times[index][3]]),
  );
  bench.printTable(
    "Milliseconds for the first call of each job",
    ["job", ...targets.map(({ name }) => name)],
    jobs.map(({ name }, index) => [name, ...samples[index].map(([first]) => first)]),
  );
  jobs.forEach(({ name, minSpeedUp }, index) =>
    bench.checkTarget(name, speedUps[index], { atLeast: minSpeedUp })
  );
  bench.checkTarget(
    "Geometric mean",
    speedUps.reduce((product, each) => product * each) ** (1 / speedUps.length),
    { atLeast: 2.2 },
  );
  bench.checkTarget("Tokens of tools/list", listTokens, { atMost: 6500 });
  bench.checkTarget("Tokens of 100 rows, against half the cheaper peer's", pageTokens[0], {
    atMost: Math.min(pageTokens[1], pageTokens[2]) / 2,
  });
  if (idleMb !== null) bench.checkTarget("Megabytes when idle", idleMb, { atMost: 150 });
}

/** Loads the same rows for each target. The peers keep their defaults: a rollback journal, and no index on the key. */
async function prepareTargets(bench: Bench): Promise<BenchmarkTarget[]> {
  const rows = createInvoices(1, ROWS);
  for (const name of ["dbhub", "mcp-sqlite", "baseline"]) {
    using db = new DatabaseSync(bench.getPath(`${name}.db`));
    db.exec(
      `CREATE TABLE ledger (id INTEGER PRIMARY KEY, ${SQL_COLUMNS}); ${buildInsert(rows)}`,
    );
  }
  await using loader = await bench.connectClient("kardex.db");
  await loader.ok("create_sheet", LEDGER);
  for (let start = 0; start < ROWS; start += 10_000) {
    await loader.ok("append_rows", { sheet: "ledger", rows: rows.slice(start, start + 10_000) });
  }
  await runDeno(
    "bundle",
    "--quiet",
    "--minify",
    "--output",
    bench.getPath("baseline.js"),
    "evals/bench/store/baseline_server.ts",
  );

  const launch = (command: string, ...args: string[]): LaunchOptions => ({
    command,
    args,
    cwd: bench.directory,
    env: createCleanEnvironment(bench.directory),
    legacy: true,
  });
  return [
    { name: "kardex", launch: launch(Deno.execPath(), ...bench.getKardexArgs(["--db", "kardex.db"])) },
    {
      name: "dbhub",
      sqlTool: "execute_sql",
      launch: launch(
        ...await getPeerServer("dbhub"),
        "--transport",
        "stdio",
        "--dsn",
        `sqlite://${bench.getPath("dbhub.db")}`,
      ),
    },
    {
      name: "mcp-sqlite",
      sqlTool: "query",
      launch: launch(...await getPeerServer("mcp-sqlite-server"), bench.getPath("mcp-sqlite.db")),
    },
    {
      name: "baseline",
      sqlTool: "query",
      launch: launch(Deno.execPath(), "run", "-A", "baseline.js", "baseline.db"),
    },
  ];
}

async function timeStarts(targets: BenchmarkTarget[]): Promise<number[][]> {
  const times = targets.map((): number[] => []);
  for (let iteration = 0; iteration < 15; iteration++) {
    for (const [index, { launch }] of targets.entries()) {
      const started = performance.now();
      await using client = await TestClient.launch(launch);
      await client.client.listTools();
      times[index].push(performance.now() - started);
    }
  }
  return times;
}

/** Returns each target's times for `job`. Rounds are interleaved, so that system noise affects all targets equally. */
async function timeJob(job: Job, targets: BenchmarkTarget[], clients: TestClient[]): Promise<number[][]> {
  const times = targets.map((): number[] => []);
  const iterationsPerRound = job.iterations / 10;
  for (let first = 0; first < job.iterations; first += iterationsPerRound) {
    for (const [index, { sqlTool }] of targets.entries()) {
      for (let iteration = first; iteration < first + iterationsPerRound; iteration++) {
        const requests = buildRequests(sqlTool, job.buildRequest(iteration));
        times[index].push(
          await measureTime(async () => {
            for (const { name, args } of requests) await sendToolRequest(clients[index], name, args);
          }),
        );
      }
    }
  }
  return times;
}

function buildRequests(
  sqlTool: string | undefined,
  { tool, args, sql }: ReturnType<Job["buildRequest"]>,
): { name: string; args: Json }[] {
  if (sqlTool === undefined) return [{ name: `kardex_${tool}`, args: { sheet: "ledger", ...args } }];
  return sql.map((statement) => ({ name: sqlTool, args: { sql: statement } }));
}

function buildAppendRequest(rows: Invoice[]): ReturnType<Job["buildRequest"]> {
  return { tool: "append_rows", args: { rows }, sql: [buildInsert(rows)] };
}
