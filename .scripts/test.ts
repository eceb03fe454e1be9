/** Bundles kardex, and runs the tests against the bundle. */
import { join } from "node:path";
import { HAS_PGBOUNCER } from "../evals/harness/pgbouncer.ts";
import { HAS_POSTGRES, startCluster } from "../evals/harness/postgres.ts";
import { CHROMIUM } from "../evals/harness/browser.ts";
import { buildBundle, removePath, ROOT } from "./bundle.ts";
import { exitWithUsage, readFlags } from "./flags.ts";

const USAGE = `deno task test [PATH...] [--engine sqlite|postgres] [--no-skips]

Runs the tests on SQLite and then, where it is installed, on PostgreSQL.

  --engine     Only this one
  --no-skips   Fail if PostgreSQL, PgBouncer or Chromium is not installed`;

/** These tests use no database, or choose their engine themselves. */
const ENGINE_INDEPENDENT_TESTS = [
  "tests/agents",
  "tests/compress",
  "tests/db",
  "tests/http/failover_test.ts",
  "tests/postgres",
  "tests/project",
];

const { values, positionals } = readFlags(USAGE, {
  options: { "engine": { type: "string" }, "no-skips": { type: "boolean" } },
  allowPositionals: true,
});
const { engine } = values;
if (![undefined, "sqlite", "postgres"].includes(engine)) {
  exitWithUsage(USAGE, `There is no engine ${engine}.`);
}
if (engine === "postgres" && !HAS_POSTGRES) {
  exitWithUsage(USAGE, "PostgreSQL is not installed, so nothing would be tested.");
}
const skipped = [
  ...(HAS_PGBOUNCER ? [] : ["PgBouncer is not installed: skipped tests/postgres/pooler_test.ts."]),
  ...(HAS_POSTGRES
    ? []
    : ["PostgreSQL is not installed: skipped tests/postgres, and the second run of the whole suite on it."]),
  ...(CHROMIUM ? [] : ["Chromium is not on the PATH: skipped the browser tests in tests/web."]),
];
if (values["no-skips"] && skipped.length > 0) {
  console.error(skipped.join("\n"));
  Deno.exit(1);
}

// PostgreSQL does not receive the terminal's SIGINT, so this process must survive it to stop the cluster.
const stop = new AbortController();
Deno.addSignalListener("SIGINT", () => stop.abort());
if (Deno.build.os !== "windows") Deno.addSignalListener("SIGTERM", () => stop.abort());

const temporaryDirectory = Deno.makeTempDirSync({ prefix: "kardex-tests-" });
let passed = true;
try {
  const env = { KARDEX_TEST_MAIN: await buildBundle(join(temporaryDirectory, "kardex")) };
  if (engine !== "postgres") passed = await runTests("SQLite", env, []);
  if (engine !== "sqlite" && HAS_POSTGRES && !stop.signal.aborted) {
    await using cluster = await startCluster();
    const onPostgres = { ...env, KARDEX_TEST_ENGINE: "postgres", KARDEX_TEST_POSTGRES_URL: cluster.url };
    passed = await runTests("PostgreSQL", onPostgres, [
      `--ignore=${ENGINE_INDEPENDENT_TESTS}`,
      "--permit-no-files",
    ]) &&
      passed;
  }
} finally {
  await removePath(temporaryDirectory);
}
for (const reason of skipped) console.log(reason);
Deno.exit(passed && !stop.signal.aborted ? 0 : 1);

async function runTests(title: string, env: Record<string, string>, flags: string[]): Promise<boolean> {
  if (stop.signal.aborted) return false;
  console.log(`\nTests on ${title}\n`);
  const args = [
    "test",
    "-A",
    "--no-check",
    "--parallel",
    ...flags,
    ...(positionals.length > 0 ? positionals : ["tests"]),
  ];
  const tests = new Deno.Command(Deno.execPath(), { args, env, cwd: ROOT, signal: stop.signal });
  return (await tests.spawn().status).success;
}
