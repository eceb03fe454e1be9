import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../lib/version.ts";
import { createCleanEnvironment, ROOT } from "../../evals/harness/command.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";

function createScriptCommand(
  environment: TestEnvironment,
  [path, ...args]: string[],
  env: Record<string, string> = {},
): Deno.Command {
  return new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", join(ROOT, path), ...args],
    env: { ...createCleanEnvironment(environment.directory), ...env },
    stdout: "piped",
    stderr: "piped",
  });
}

async function runScript(
  environment: TestEnvironment,
  commandLine: string[],
): Promise<{ code: number; output: string }> {
  const { code, stdout, stderr } = await createScriptCommand(environment, commandLine).output();
  return { code, output: new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr) };
}

testWithEnvironment(
  "each task prints its usage for --help, and rejects invalid arguments before it starts",
  async (environment) => {
    const missingPath = join(environment.directory, "absent");
    const invalidCommands = [
      // The missing path prevents a recursive run of the suite if validation regresses.
      [".scripts/test.ts", missingPath, "--engine", "sqlit"],
      [".scripts/compile.ts", "--target", "amiga"],
      [".scripts/build.ts", "--target", "all"],
      [".scripts/install.ts", "--rot", missingPath],
      [".scripts/installer.ts", missingPath],
      [".scripts/tool_reference.ts", "--chek"],
      ["evals/bench/run.ts", "--quick", "pears"],
      ["evals/eval.ts", "agents", "--list", "--suit", "traps"],
      ["evals/eval.ts", "faults", "--quick", "sok"],
      ["evals/eval.ts", "examples", "--out"],
      ...["encodings", "names", "real_data", "tables"].map((
        name,
      ) => ["evals/eval.ts", name, "--data", missingPath]),
    ];
    for (const commandLine of invalidCommands) {
      const [refused, help] = [
        await runScript(environment, commandLine),
        await runScript(environment, [...commandLine, "--help"]),
      ];
      assert.deepEqual([refused.code, help.code], [2, 0], `${commandLine}: ${refused.output}`);
      assert.match(refused.output, /^.+\n\nUsage: deno /);
      assert.match(help.output, /^Usage: deno /);
    }
  },
);

testWithEnvironment("an interrupted test run fails, and removes its temporary files", async (environment) => {
  const [slow, temporary] = [
    join(environment.directory, "slow_test.ts"),
    join(environment.directory, "temporary"),
  ];
  Deno.writeTextFileSync(slow, 'Deno.test("slow", () => new Promise((end) => setTimeout(end, 60_000)));');
  Deno.mkdirSync(temporary);
  const tests = createScriptCommand(environment, [".scripts/test.ts", slow], { TMPDIR: temporary }).spawn();
  const output = tests.output();
  while (readdirSync(temporary).length === 0) await new Promise((resolve) => setTimeout(resolve, 20));
  tests.kill("SIGINT");
  assert.equal((await output).code, 1);
  assert.deepEqual(readdirSync(temporary), []);
}, Deno.build.os === "windows");

Deno.test("deno.json and the changelog are at the version that kardex reports", () => {
  assert.equal(JSON.parse(Deno.readTextFileSync(`${ROOT}deno.json`)).version, VERSION);
  assert.equal(/^## (.*)/m.exec(Deno.readTextFileSync(`${ROOT}CHANGELOG.md`))?.[1], VERSION);
});
