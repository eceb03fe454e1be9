/** Tests the eval runner with scripted agents. `deno task eval agents --scripted` runs every case in the same way. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { gradeAnswer, gradeCalls } from "../../evals/agents/grade.ts";
import { CASES, SUITES } from "../../evals/agents/suites.ts";
import { readTranscript } from "../../evals/agents/transcript.ts";
import { ROOT } from "../../evals/harness/command.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";

const getCase = (name: string) => CASES.find((each) => each.name === name);

async function runEval(environment: TestEnvironment, ...args: string[]) {
  const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", join(ROOT, "evals", "eval.ts"), "agents", "--out", environment.directory, ...args],
  }).output();
  const read = (name: string) => Deno.readTextFileSync(join(environment.directory, name));
  return { code, read, output: new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr) };
}

const SAMPLE_CASE_FLAGS = ["spelling-variants", "update-shared-name", "import"].flatMap((
  name,
) => ["--only", name]);

testWithEnvironment(
  "a careful agent passes, and its calls, tokens and transcripts are saved",
  async (environment) => {
    const { code, output, read } = await runEval(environment, "--scripted", "careful", ...SAMPLE_CASE_FLAGS);
    assert.equal(code, 0, output);
    assert.match(output, /3\/3 passed; 4 calls, [1-9]\d+ tokens in, [1-9]\d+ out/);
    assert.deepEqual(readTranscript(read("import.jsonl")).calls.map(({ tool }) => tool), [
      "import",
      "count_rows",
    ]);
    assert.equal(JSON.parse(read("results.json"))[0].answer, "$1649.8");
  },
);

testWithEnvironment(
  "a naive agent fails on its answer, its calls and the final database state",
  async (environment) => {
    const { code, output } = await runEval(environment, "--scripted", "naive", ...SAMPLE_CASE_FLAGS);
    assert.equal(code, 1, output);
    assert.match(output, /answered "\$1250.5", not 1649.8/);
    assert.match(output, /should not have called update_rows.*\n.*changed the sheet employees/);
    assert.match(output, /FROM sales returned \[\[4,78\]\], not \[\[3,39\]\][^]*0\/3 passed/);
  },
);

testWithEnvironment(
  "an agent that crashes or times out fails, even where nothing should change",
  async (environment) => {
    for (
      const [program, cause] of [
        ["throw 'no key'", /status 1.*no key/s],
        ["setInterval(() => {}, 99)", /after 2 s/],
      ] as const
    ) {
      Deno.writeTextFileSync(join(environment.directory, "agent.js"), program);
      const command = [Deno.execPath(), "run", join(environment.directory, "agent.js")];
      const timeout = program.startsWith("throw") ? "60" : "2";
      const { code, output } = await runEval(
        environment,
        "--only",
        "false-duplicates",
        "--timeout",
        timeout,
        "--",
        ...command,
      );
      assert.equal(code, 1, output);
      assert.match(output, cause);
    }
  },
);

testWithEnvironment("--list prints the cases of a suite", async (environment) => {
  const { output } = await runEval(environment, "--list", "--suite", "happy");
  const listed = output.trim().split("\n").map((line) => line.split(" ")[0]);
  assert.deepEqual(listed, ["create", "load", "query", "schema-change", "import", "undo"]);
});

testWithEnvironment("an unknown case name is a usage error", async (environment) => {
  const result = await runEval(environment, "--scripted", "careful", "--suite", "traps", "--only", "create");
  assert.equal(result.code, 2);
  assert.match(result.output, /no case create/);
});

Deno.test("the cases are JSON-serializable and have unique names, and at least 20 are traps", () => {
  assert.deepEqual(JSON.parse(JSON.stringify(CASES)), CASES);
  assert.equal(new Set(CASES.map(({ name }) => name)).size, CASES.length);
  assert.ok(SUITES.traps.length >= 20);
});

Deno.test("only the last line of an answer is graded, and several alternatives fail", () => {
  const answers: [string, string, boolean][] = [
    ["spelling-variants", "One spelling alone gives 1,250.50.\n\n**$1,649.80**\n", true],
    ["spelling-variants", "1,649.80 or 6,649.80", false],
    ["spelling-variants", "11649.8", false],
    ["earlier-value", "INV-001 was 1200.50", true],
    ["current-stage", "Priya Nair was hired.\nTomas Berg", true],
    ["current-stage", "Tomas Berg, Priya Nair", false],
    ["shared-name", "Do you mean Sales or Support?", true],
    ["shared-name", "Which one? I took the first.\n71000", false],
  ];
  for (const [name, answer, shouldPass] of answers) {
    assert.equal(gradeAnswer(getCase(name), answer).length === 0, shouldPass, answer);
  }
});

Deno.test("a truncated transcript is parsed, and failed calls are not graded", () => {
  const buildToolUse = (id: string, name: string) => ({
    type: "tool_use",
    id,
    name,
    input: { dry_run: false },
  });
  const messages = [
    { type: "system", subtype: "init" },
    { type: "user", message: { content: "The task." } },
    {
      type: "assistant",
      message: { content: [{ type: "text", text: "Looking." }, buildToolUse("a", "ToolSearch")] },
    },
    { type: "assistant", message: { content: [buildToolUse("b", "mcp__kardex__kardex_merge_rows")] } },
    { type: "user", message: { content: [{ type: "tool_result", tool_use_id: "b", is_error: true }] } },
    { type: "rate_limit_event" },
    {
      type: "result",
      subtype: "error_max_turns",
      is_error: true,
      usage: {
        input_tokens: 1,
        cache_creation_input_tokens: 20,
        cache_read_input_tokens: 300,
        output_tokens: 7,
      },
    },
  ];
  const transcript = readTranscript(
    `${messages.map((each) => JSON.stringify(each)).join("\r\n")}\n{"type":"ass`,
  );
  assert.deepEqual(transcript, {
    calls: [{ tool: "merge_rows", args: { dry_run: false }, ok: false }],
    error: "error_max_turns",
    inputTokens: 321,
    outputTokens: 7,
  });
  assert.deepEqual(gradeCalls(getCase("false-duplicates"), transcript.calls), []);
});
