import assert from "node:assert/strict";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { OriginGuard } from "../../lib/http/origin_guard.ts";
import { writeConfig } from "../entities/config.ts";
import { waitUntil } from "../../evals/harness/processes.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import {
  buildToolRequest,
  createTestToken,
  parseLastMessage,
  SERVE,
  TestServer,
} from "../../evals/harness/http_server.ts";

/** Not `fetch`, which sets Host by itself. */
function getStatusWith(
  server: TestServer,
  token: string | undefined,
  headers: object,
  path = "/mcp",
): Promise<number> {
  const call = buildToolRequest(token, "kardex_list_sheets", {});
  return new Promise((resolve, reject) => {
    const options = { method: "POST", agent: false, headers: { ...call.headers, ...headers } };
    request(
      server.resolveUrl(path),
      options,
      (response) => text(response).then(() => resolve(response.statusCode!)),
    )
      .on("error", reject).end(call.body);
  });
}

testWithEnvironment(
  "the server is on loopback, and answers only its own Host and Origin",
  async (environment) => {
    const token = await createTestToken(environment, "agent");
    const server = await TestServer.start(environment, [
      "--public-url=https://kardex.test",
      "--allow-host=Inner.test",
      "--allow-origin=https://app.test/",
    ]);
    const { hostname, port } = server.resolveUrl("");
    assert.equal(hostname, "127.0.0.1");

    const cases: [object, number][] = [
      [{}, 200],
      [{ host: `localhost:${port}`, origin: `http://localhost:${port}` }, 200],
      [{ host: "KARDEX.test" }, 200],
      [{ host: "inner.test:8080", origin: "http://inner.test:8080" }, 200],
      [{ origin: "https://kardex.test" }, 200],
      [{ origin: "https://app.test" }, 200],
      [{ host: "other.test" }, 403],
      [{ host: "other.test", origin: "http://other.test" }, 403],
      [{ host: "localhost.other.test" }, 403],
      [{ host: "other.test@localhost" }, 403],
      [{ origin: "https://other.test" }, 403],
      [{ origin: "https://app.test.other.test" }, 403],
      [{ origin: "http://localhost:1" }, 403],
      [{ origin: "null" }, 403],
    ];
    for (const [headers, status] of cases) {
      assert.equal(await getStatusWith(server, token, headers), status, JSON.stringify(headers));
      assert.equal(await getStatusWith(server, undefined, headers), status === 200 ? 401 : 403);
    }

    const preflight = (origin: string) =>
      fetch(server.url, {
        method: "OPTIONS",
        headers: { origin, "access-control-request-headers": "authorization" },
      });
    const [allowed, foreign] = [await preflight("https://app.test"), await preflight("https://other.test")];
    assert.equal(allowed.headers.get("access-control-allow-origin"), "https://app.test");
    assert.equal(allowed.headers.get("access-control-allow-headers"), "authorization");
    assert.deepEqual([foreign.status, foreign.headers.get("access-control-allow-origin")], [403, null]);

    assert.equal(await getStatusWith(server, undefined, {}, `/mcp?access_token=${token}`), 401);
    assert.equal(await getStatusWith(server, undefined, { authorization: `Basic ${token}` }), 401);
    assert.equal(await getStatusWith(server, undefined, { authorization: `bearer ${token}` }), 200);
    assert.equal(await getStatusWith(server, token, {}, "/nothing/here"), 404);
    const stream = await fetch(server.url, { headers: { authorization: `Bearer ${token}` } });
    assert.deepEqual([stream.status, stream.headers.get("allow")], [405, "POST"]);
    assert.deepEqual(await (await fetch(server.resolveUrl("/health"))).json(), { ok: true });
  },
);

Deno.test("a server on a wildcard address accepts IP addresses as Host, and no unknown name", () => {
  const check = (bound: string, host: string) => () =>
    new OriginGuard(new URL(bound), {}).check({ headers: new Headers({ host }) } as Request);
  check("http://0.0.0.0:80", "192.0.2.7:80")();
  check("http://[::]:80", "[2001:db8::7]:80")();
  assert.throws(check("http://0.0.0.0:80", "other.test"), { reason: "host_not_allowed" });
  assert.throws(check("http://127.0.0.1:80", "192.0.2.7"), { reason: "host_not_allowed" });
});

testWithEnvironment(
  "a body past the limit is refused, declared or not, and writes nothing",
  async (environment) => {
    const token = await createTestToken(environment, "agent");
    const server = await TestServer.start(environment, ["--max-body", "1"]);
    const client = await server.connectClient(token);
    await client.createSheet("notes", { text: "text" });
    const send = (rows: number, chunked: boolean) => {
      const args = { sheet: "notes", rows: Array(rows).fill({ text: "é".repeat(50_000) }) };
      const call = buildToolRequest(token, "kardex_append_rows", args);
      return fetch(server.url, { ...call, body: chunked ? new Blob([call.body]).stream() : call.body });
    };
    for (const chunked of [false, true]) {
      const refused = await send(11, chunked);
      assert.equal(refused.status, 413);
      assert.equal((await refused.json()).error.reason, "body_too_large");
      // More in all than a token may hold at once, so this fails if a finished request is still counted.
      for (let iteration = 0; iteration < 5; iteration++) {
        assert.equal(
          parseLastMessage(await (await send(10, chunked)).text()).result.structuredContent.data.appended,
          10,
        );
      }
    }
    const { rows } = await client.data("run_sql", {
      sql: "SELECT length(text), count(*) FROM notes GROUP BY 1",
    });
    assert.deepEqual(rows, [[50_000, 100]]);
  },
);

testWithEnvironment(
  "each token has a rate of its own, and a batch counts call by call",
  async (environment) => {
    const [limitedToken, otherToken] = [
      await createTestToken(environment, "busy"),
      await createTestToken(environment, "calm"),
    ];
    const server = await TestServer.start(environment, ["--rate-limit", "5"]);
    const statuses = await Promise.all(Array.from({ length: 8 }, () => server.getStatus(limitedToken)));
    assert.deepEqual(statuses.sort(), [200, 200, 200, 200, 200, 429, 429, 429]);
    const refused = await server.post(limitedToken);
    assert.ok(Number(refused.headers.get("retry-after")) >= 1);
    assert.equal((await refused.json()).error.reason, "rate_limited");

    assert.equal(await server.getStatus(otherToken), 200);
    const call = buildToolRequest(otherToken, "kardex_list_sheets", {}, true);
    const batch = Array.from({ length: 6 }, (_, id) => ({ ...JSON.parse(call.body), id }));
    assert.equal((await fetch(server.url, { ...call, body: JSON.stringify(batch) })).status, 429);
  },
);

testWithEnvironment(
  "stderr is JSON lines that name the caller and the tool, and hold no secret or cell",
  async (environment) => {
    const token = await createTestToken(environment, "clerk");
    const server = await TestServer.start(environment);
    const client = await server.connectClient(token);
    await client.createSheet("notes", { n: "integer" });
    await client.call("append_rows", { sheet: "notes", rows: [{ n: "private words" }] }, { onprogress() {} });
    await server.getStatus(`${token.slice(0, -1)}x`);
    await waitUntil(() => server.log.some(({ status }) => status === 401));

    const calls = server.log.filter(({ rpc }) => rpc === "tools/call");
    assert.deepEqual(
      calls.map(({ caller, workspace, tool, outcome, op }) => [caller, workspace, tool, outcome, op]),
      [
        ["clerk", "default", "kardex_create_sheet", "ok", 1],
        ["clerk", "default", "kardex_append_rows", "validation", undefined],
      ],
    );
    assert.doesNotMatch(server.lines.join("\n"), new RegExp(`private words|${token.slice(-40, -1)}`));
  },
);

testWithEnvironment(
  "the page's calls are logged as an agent's are, and a field called op is not",
  async (environment) => {
    const properties = { id: { type: "string", primary: true }, op: { type: "string" } };
    const config = writeConfig(environment, { name: "Job", tableName: "jobs", properties });
    const token = await createTestToken(environment, "clerk");
    const server = await TestServer.start(environment, ["--config", config]);
    const client = await server.connectClient(token);
    const job = { entity: "Job", id: "j1" };
    const { _op } = await client.data("create_record", { ...job, data: { op: "private words" } });
    await client.ok("get_record", job);
    const headers = { authorization: `Bearer ${token}` };
    for (let iteration = 0; iteration < 2; iteration++) {
      const body = JSON.stringify(job);
      await (await fetch(server.resolveUrl("/api/tools/delete_record"), { method: "POST", headers, body }))
        .text();
    }

    const calls = () =>
      server.log.filter(({ tool }) => tool).map(({ tool, outcome, op }) => [tool, outcome, op]);
    await waitUntil(() => calls().length === 4);
    assert.deepEqual(calls(), [
      ["create_record", "ok", _op],
      ["get_record", "ok", undefined],
      ["delete_record", "ok", _op + 1],
      ["delete_record", "not_found", undefined],
    ]);
  },
);

testWithEnvironment("bad flags and a port in use are named", async (environment) => {
  using taken = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const cases: [string[], RegExp, Record<string, string>?][] = [
    [["--transport", "sse"], /stdio or streamable-http/],
    [["--port", "8000"], /--port needs --transport/],
    [[...SERVE, "--port", "http"], /--port is "http"/],
    [[...SERVE, "--host", ""], /--host is ""/],
    [[...SERVE, "--allow-origin", "*"], /--allow-origin is "\*"/],
    [[...SERVE, "--port", String(taken.addr.port)], /Cannot listen on 127.0.0.1/],
    [SERVE, /Set both/, { KARDEX_OAUTH_ISSUER: "https://issuer.test" }],
    [SERVE, /https URL/, { KARDEX_OAUTH_ISSUER: "http://issuer.test", KARDEX_OAUTH_AUDIENCE: "kardex" }],
  ];
  for (const [args, message, env] of cases) {
    const { code, stderr } = await environment.run(args, { env });
    assert.equal(code, 1, stderr);
    assert.match(stderr, message);
  }
});

testWithEnvironment(
  "truncated requests and idle connections cause no server error, and do not delay a shutdown",
  async (environment) => {
    const token = await createTestToken(environment, "agent");
    const server = await TestServer.start(environment);
    const connect = () => Deno.connect({ hostname: "127.0.0.1", port: Number(server.resolveUrl("").port) });
    for (const framing of ["content-length: 5000\r\n\r\n{", "transfer-encoding: chunked\r\n\r\n5\r\n{"]) {
      using connection = await connect();
      const head = `POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${token}\r\n`;
      await connection.write(new TextEncoder().encode(head + framing));
      assert.equal(await server.getStatus(token), 200);
    }
    await waitUntil(() => server.log.filter(({ status }) => status === 400).length === 2);

    using _silent = await connect();
    assert.equal(await server.getStatus(token), 200);
    server.child.kill("SIGINT");
    assert.equal((await server.ended).code, 0);
  },
  Deno.build.os === "windows",
);
