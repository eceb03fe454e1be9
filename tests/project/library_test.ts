import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { ROOT } from "../../evals/harness/command.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";

testWithEnvironment(
  "the example in docs/library.md prints the output in its comments",
  async (environment) => {
    const [, example] = /```ts\n([^]*?)```/.exec(Deno.readTextFileSync(`${ROOT}docs/library.md`));
    Deno.writeTextFileSync(
      `${environment.directory}/example.ts`,
      example.replace("./lib/mod.ts", pathToFileURL(`${ROOT}lib/mod.ts`).href),
    );
    const args = ["run", "-A", "--check", "--quiet", "--config", `${ROOT}deno.json`, "example.ts"];
    const { stdout, stderr } = await new Deno.Command(Deno.execPath(), { args, cwd: environment.directory })
      .output();
    const expectedOutput = [...example.matchAll(/; \/\/ (.*)/g)].map(([, line]) => `${line}\n`).join("");
    assert.equal(new TextDecoder().decode(stdout), expectedOutput, new TextDecoder().decode(stderr));
  },
);
