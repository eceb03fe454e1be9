import {
  auth,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
} from "@modelcontextprotocol/client";
import { generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import assert from "node:assert/strict";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { waitUntil } from "../../evals/harness/processes.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { AUDIENCE, startIssuer } from "./issuer.ts";
import { createTestToken, SERVE, TestServer } from "../../evals/harness/http_server.ts";

testWithEnvironment("a JWT allows what its claims say, and without them nothing", async (environment) => {
  const issuer = await startIssuer(environment);
  const local = await openInProcess(environment);
  for (const name of ["notes", "pay"]) {
    await local.run("create_sheet", { name, columns: [{ name: "n", type: "integer" }] });
  }
  const server = await TestServer.start(environment, [], issuer);
  const append = { sheet: "notes", rows: [{ n: 1 }], actor: "someone else" };

  const writer = await server.connectClient(await issuer.sign());
  await writer.ok("append_rows", append);
  assert.equal((await writer.data("history"))[0].actor, "user-17");
  await (await server.connectClient(await issuer.sign({ kardex_role: "read" }))).fails(
    "append_rows",
    append,
    "read_only",
  );
  for (const sheets of [["notes", "later"], []]) {
    const scoped = await server.connectClient(await issuer.sign({ kardex_sheets: sheets }));
    assert.equal((await scoped.ok("list_sheets")).total, Math.min(sheets.length, 1));
    await scoped.fails("query_rows", { sheet: "pay" }, "not_found");
  }
  assert.equal(await server.getStatus(await createTestToken(environment, "own")), 200);

  const now = Math.floor(Date.now() / 1000);
  const rejectedClaims: [object, number][] = [
    [{ aud: "another-service" }, 401],
    [{ aud: undefined }, 401],
    [{ iss: "https://other.test" }, 401],
    [{ exp: now - 60 }, 401],
    [{ exp: undefined }, 401],
    [{ nbf: now + 600 }, 401],
    [{ sub: undefined }, 401],
    [{ sub: "" }, 403],
    [{ kardex_role: undefined }, 403],
    [{ kardex_role: "admin" }, 403],
    [{ kardex_workspace: undefined }, 403],
    [{ kardex_workspace: "elsewhere" }, 403],
    [{ kardex_sheets: "notes" }, 403],
    [{ kardex_sheets: null }, 403],
  ];
  for (const [claims, status] of rejectedClaims) {
    assert.equal(await server.getStatus(await issuer.sign(claims)), status, Deno.inspect(claims));
  }
  const { privateKey } = await generateKeyPair("RS256");
  const invalidTokens = [
    new UnsecuredJWT(issuer.claims).encode(),
    await new SignJWT(issuer.claims).setProtectedHeader({ alg: "RS256", kid: "one" }).sign(privateKey),
    await new SignJWT(issuer.claims).setProtectedHeader({ alg: "RS256", kid: "two" }).sign(privateKey),
    await new SignJWT(issuer.claims).setProtectedHeader({ alg: "HS256", kid: "one" }).sign(
      new Uint8Array(32),
    ),
    "a.b.c",
  ];
  for (const token of invalidTokens) assert.equal(await server.getStatus(token), 401);
  assert.equal(issuer.requests.filter((path) => path === "/keys").length, 1);
});

testWithEnvironment("only a true kardex_approve claim allows deciding proposals", async (environment) => {
  const issuer = await startIssuer(environment);
  const server = await TestServer.start(environment, [], issuer);
  for (const kardex_approve of [true, "true", false, "false", undefined]) {
    const response = await fetch(server.resolveUrl("/api/tools/decide_proposal"), {
      method: "POST",
      headers: { authorization: `Bearer ${await issuer.sign({ kardex_approve })}` },
      body: JSON.stringify({ id: 1, decision: "reject" }),
    });
    const expected = String(kardex_approve) === "true" ? "proposal_not_found" : "approval_not_permitted";
    assert.equal((await response.json()).error.reason, expected);
  }
});

testWithEnvironment("a client without a token learns where to sign in", async (environment) => {
  const issuer = await startIssuer(environment);
  const server = await TestServer.start(environment, [], issuer);
  const { resourceMetadataUrl } = extractWWWAuthenticateParams(await server.post(undefined));
  assert.equal(
    resourceMetadataUrl?.href,
    server.resolveUrl("/.well-known/oauth-protected-resource/mcp").href,
  );
  const metadata = await discoverOAuthProtectedResourceMetadata(server.url);
  assert.deepEqual([metadata.resource, metadata.authorization_servers], [server.url, [issuer.claims.iss]]);

  const proxied = await TestServer.start(environment, ["--public-url", "https://kardex.test"], issuer);
  const challenge = extractWWWAuthenticateParams(await proxied.post(undefined));
  assert.equal(challenge.resourceMetadataUrl?.origin, "https://kardex.test");
  assert.equal(
    (await discoverOAuthProtectedResourceMetadata(proxied.url)).resource,
    "https://kardex.test/mcp",
  );

  const without = await TestServer.start(environment);
  assert.equal(await without.getStatus(await issuer.sign({ aud: AUDIENCE })), 401);
  assert.equal((await fetch(without.resolveUrl("/.well-known/oauth-protected-resource"))).status, 404);
});

testWithEnvironment("an issuer that is down is a 503 until it is back", async (environment) => {
  const issuer = await startIssuer(environment);
  const [server, token] = [await TestServer.start(environment, [], issuer), await issuer.sign()];
  issuer.down = true;
  assert.equal(await server.getStatus(token), 503);
  issuer.down = false;
  await waitUntil(async () => await server.getStatus(token) === 200);
});

testWithEnvironment(
  "KARDEX_OAUTH_SCOPES reaches the issuer in a client's authorization request",
  async (environment) => {
    const issuer = await startIssuer(environment);
    const scopes = ["https://kardex.test/mcp/access", "offline_access"];
    const env = { ...issuer.env, KARDEX_OAUTH_SCOPES: scopes.join(", ") };
    const server = await TestServer.start(environment, [], { env });
    assert.equal(extractWWWAuthenticateParams(await server.post(undefined)).scope, scopes.join(" "));
    assert.deepEqual((await discoverOAuthProtectedResourceMetadata(server.url)).scopes_supported, scopes);

    let authorizationUrl: URL;
    const redirectUrl = "http://127.0.0.1/callback";
    const provider = {
      redirectUrl,
      clientMetadata: { redirect_uris: [redirectUrl] },
      clientInformation: () => ({ client_id: "client" }),
      tokens: () => undefined,
      saveCodeVerifier() {},
      redirectToAuthorization: (url: URL) => authorizationUrl = url,
    };
    assert.equal(await auth(provider, { serverUrl: server.url }), "REDIRECT");
    assert.equal(authorizationUrl.searchParams.get("scope"), scopes.join(" "));

    const { code, stderr } = await environment.run([...SERVE], {
      env: { ...env, KARDEX_OAUTH_SCOPES: '"read"' },
    });
    assert.deepEqual([code, stderr.includes("KARDEX_OAUTH_SCOPES")], [1, true]);
  },
);

testWithEnvironment(
  "insufficient_scope names the missing claim, the scopes and the metadata",
  async (environment) => {
    const issuer = await startIssuer(environment);
    const server = await TestServer.start(environment, [], {
      env: { ...issuer.env, KARDEX_OAUTH_SCOPES: "kardex" },
    });
    const response = await server.post(await issuer.sign({ kardex_role: undefined }));
    const { error, errorDescription, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
    assert.deepEqual([response.status, error, scope], [403, "insufficient_scope", "kardex"]);
    assert.match(errorDescription, /kardex_role must be read.* write/);
    assert.equal(resourceMetadataUrl.pathname, "/.well-known/oauth-protected-resource/mcp");
  },
);
