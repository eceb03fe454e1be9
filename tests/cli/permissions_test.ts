import assert from "node:assert/strict";
import { join } from "node:path";
import { getStartFlags } from "../../lib/permissions.ts";
import { TestClient } from "../../evals/harness/client.ts";
import { createCleanEnvironment, MAIN, ROOT } from "../../evals/harness/command.ts";
import { waitUntil } from "../../evals/harness/processes.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";

testWithEnvironment(
  "the running server cannot read a neighbouring file, reach the network or start a program",
  async (environment) => {
    const [neighbor, granted] = [
      `${environment.directory}/secret.txt`,
      `${environment.directory}/files/open.txt`,
    ];
    Deno.mkdirSync(`${environment.directory}/files`);
    for (const path of [neighbor, granted]) Deno.writeTextFileSync(path, "text");
    using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });

    await using client = await TestClient.launch({
      command: Deno.execPath(),
      args: [
        "run",
        ...getStartFlags(),
        `--preload=${ROOT}tests/cli/permissions_probe.ts`,
        MAIN,
        "--db",
        "own.db",
        "--files",
        "files",
      ],
      cwd: environment.directory,
      env: {
        ...createCleanEnvironment(environment.directory),
        PROBE: JSON.stringify({ neighbor, granted, port: listener.addr.port }),
      },
    });
    await client.createSheet("t", { a: "text" }, [{ a: "x" }]);
    assert.equal((await client.ok("run_sql", { sql: "SELECT a FROM t" })).total, 1);

    Deno.kill(client.pid, "SIGUSR2");
    await waitUntil(() => client.stderr.includes("}"));
    const { readGranted, ...others } = JSON.parse(client.stderr);
    assert.equal(readGranted, "allowed");
    assert.deepEqual(Object.values(others), Array(6).fill("NotCapable"), client.stderr);
  },
  Deno.build.os === "windows",
);

// A compiled file takes no probe. With its start-up permissions, the server would follow this link to a file that is allowed.
testWithEnvironment(
  "the command under test cannot resolve a path outside its directories",
  async (environment) => {
    const [files, link] = [join(environment.directory, "files"), join(environment.directory, "link")];
    Deno.mkdirSync(files);
    Deno.writeTextFileSync(join(files, "a.csv"), "name,n\nAda,1\n");
    Deno.symlinkSync(files, link, { type: "junction" });
    const client = await environment.connectClient({ args: ["--files", files] });
    await client.fails("import", { path: join(link, "a.csv") }, "refused", /outside/);
    await client.ok("import", { path: join(files, "a.csv") });
  },
);
