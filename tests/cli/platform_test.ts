/** What Windows, macOS or a compiled file does otherwise, as far as every system can show it. */
import assert from "node:assert/strict";
import { join, parse } from "node:path";
import { isAliasOnWindows } from "../../lib/paths.ts";
import { getRunArguments } from "../../lib/permissions.ts";
import { createTestToken, SERVE, TestServer } from "../../evals/harness/http_server.ts";
import { createCleanEnvironment, MAIN } from "../../evals/harness/command.ts";
import { ENGINE } from "../../evals/harness/database.ts";
import { HAS_PROC, listChildProcesses, waitUntil } from "../../evals/harness/processes.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";

testWithEnvironment("the root of a drive can be granted like any other directory", async (environment) => {
  const client = await environment.connectClient({ args: ["--files", parse(environment.directory).root] });
  await client.createSheet("t", { a: "text" }, [{ a: "x" }]);
  const path = join(environment.directory, "out.csv");
  await client.ok("export", { sheet: "t", path });
  await client.ok("import", { path });
});

// Deno denies access to /dev as it does to a network drive on Windows.
testWithEnvironment(
  "in a directory that Deno cannot access, kardex still starts, and refuses its files by name",
  async (environment) => {
    const closed = Deno.makeTempDirSync({ dir: "/dev/shm", prefix: "kardex-test-" });
    environment.cleanup.defer(() => Deno.removeSync(closed, { recursive: true }));
    const started = await environment.run(["sheets"], { cwd: closed });
    assert.equal(started.code, 0, started.stderr);
    const runs = [
      environment.run(["sheets"], { db: join(closed, "a.db") }),
      ...["--files", "--env", "--config"].map((flag) => environment.run(["sheets", flag, closed])),
      environment.run(["import", join(closed, "a.csv")]),
      environment.run(["backup", join(closed, "a.db")]),
    ];
    for (const { code, stderr } of await Promise.all(runs)) {
      assert.equal(code, 1);
      assert.match(stderr, /^kardex: .* kardex cannot access .*\n$/);
    }
  },
  Deno.build.os !== "linux",
);

Deno.test("names that Windows reads as another file or a device are told from plain ones", () => {
  const aliases = [
    "C:\\data\\kardex.config.json.",
    "C:\\data\\kardex.db-journal ",
    "C:\\data\\kardex.db:notes",
    "C:\\data\\.env::$DATA",
    "C:\\data.\\a.csv",
    "C:\\data\\NUL",
    "C:/data/com1.csv",
  ];
  assert.deepEqual(aliases.filter((path) => !isAliasOnWindows(path)), []);
  const plain = ["C:\\", "C:\\my data\\a.b.csv", "C:\\data\\contacts.csv", "D:/null/com10.csv"];
  assert.deepEqual(plain.filter(isAliasOnWindows), []);
});

testWithEnvironment("the SQL child inherits the temporary directory, and no secret", async (environment) => {
  const client = await environment.connectClient({
    env: { TMPDIR: environment.directory, ANTHROPIC_API_KEY: "made-up" },
  });
  await client.ok("run_sql", { sql: "SELECT 1" });
  const [child] = listChildProcesses(client.pid);
  const variables = Deno.readTextFileSync(`/proc/${child}/environ`).split("\0").filter(Boolean);
  assert.deepEqual(variables.sort(), ["DENO_NO_UPDATE_CHECK=1", `TMPDIR=${environment.directory}`]);
}, ENGINE !== "sqlite" || !HAS_PROC);

testWithEnvironment(
  "the HTTP log stays JSON where Deno aborts finished requests, as when compiled",
  async (environment) => {
    const token = await createTestToken(environment, "agent");
    const flags = getRunArguments(MAIN).filter((flag) => flag !== "--unstable-no-legacy-abort");
    const child = new Deno.Command(Deno.execPath(), {
      args: [...flags, ...SERVE, "--port", "0", "--db", environment.db],
      cwd: environment.directory,
      clearEnv: true,
      env: createCleanEnvironment(environment.directory),
      stderr: "piped",
    }).spawn();
    await using server = await TestServer.attach(child);
    for (let iteration = 0; iteration < 2; iteration++) assert.equal(await server.getStatus(token), 200);
    await waitUntil(() => server.log.filter(({ status }) => status === 200).length === 2);
  },
);
