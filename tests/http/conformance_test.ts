/** The scenarios of the MCP conformance suite that need no fixture tools. */
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createCleanEnvironment, ROOT } from "../../evals/harness/command.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import { createTestToken, TestServer } from "../../evals/harness/http_server.ts";

const SUITE =
  JSON.parse(Deno.readTextFileSync(join(ROOT, "deno.json"))).imports["@modelcontextprotocol/conformance"];
const SCENARIOS = [
  "server-initialize",
  "ping",
  "tools-list",
  "resources-list",
  "prompts-list",
  "caching",
  "dns-rebinding-protection",
  "http-header-validation",
  "sep-2164-resource-not-found",
  "server-stateless",
];
/** Checks that call the suite's own test tools, which a real server does not have. */
const NEED_FIXTURES = [
  "sep-2575-server-rejects-undeclared-capability",
  "sep-2575-missing-capability-http-400",
  "sep-2575-http-server-no-independent-requests-on-stream",
  "sep-2575-server-no-log-without-loglevel",
];

testWithEnvironment("the generic conformance scenarios pass", async (environment) => {
  const token = await createTestToken(environment, "conformance");
  const url = await startAuthenticatingProxy(environment, await TestServer.start(environment), token);
  for (const scenario of SCENARIOS) {
    const results = join(environment.directory, scenario);
    const { stdout, stderr } = await new Deno.Command(Deno.execPath(), {
      args: [
        "run",
        "-RWES",
        "--allow-net=127.0.0.1",
        SUITE,
        "server",
        "--url",
        url,
        "--scenario",
        scenario,
        "-o",
        results,
      ],
      cwd: ROOT,
      clearEnv: true,
      env: createCleanEnvironment(environment.directory),
    }).output();
    const output = new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr);
    assert.match(output, /Passed: [1-9]/);

    const checks: { id: string; status: string }[] = JSON.parse(
      Deno.readTextFileSync(join(results, readdirSync(results)[0], "checks.json")),
    );
    const failed = checks.filter(({ id, status }) => status === "FAILURE" && !NEED_FIXTURES.includes(id));
    assert.deepEqual(failed, [], output);
  }
});

/** The conformance suite sends no token, and kardex always needs one. Every other header, Host and Origin too, passes unchanged. */
async function startAuthenticatingProxy(
  environment: TestEnvironment,
  server: TestServer,
  token: string,
): Promise<string> {
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    const forwarded = request(server.url, { method: incoming.method, headers, agent: false }, (response) => {
      response.pipe(outgoing.writeHead(response.statusCode!, response.headers));
    });
    incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
  });
  await new Promise<void>((listening) => proxy.listen(0, "127.0.0.1", listening));
  environment.cleanup.defer(() => void proxy.close().closeAllConnections());
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
}
