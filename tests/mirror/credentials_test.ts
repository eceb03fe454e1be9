/** Signing in with authorized_user credentials, and connecting through a private certificate authority. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import { FakeGoogle } from "../../evals/harness/fake_google/server.ts";
import { startGoogle, testWithMirror } from "./harness.ts";

function writeCredentials({ directory }: TestEnvironment, credentials: object): string {
  const path = join(directory, "user.json");
  Deno.writeTextFileSync(path, JSON.stringify(credentials));
  return path;
}

testWithMirror(
  "authorized_user credentials sign in, and name their quota project",
  async (harness, environment) => {
    const { google } = harness;
    const credentials = { ...google.authorizedUser, quota_project_id: "billing-project" };
    google.env.GOOGLE_APPLICATION_CREDENTIALS = writeCredentials(environment, credentials);
    await harness.assertConverges(await harness.createStockSheet());
    const [tokenCall, ...apiCalls] = google.calls;
    assert.equal(tokenCall.kind, "token");
    assert.deepEqual(new Set(apiCalls.map((call) => call.quotaProject)), new Set(["billing-project"]));
  },
);

testWithMirror(
  "a revoked refresh token is reported with its remedy, and without secrets",
  async (harness, environment) => {
    const { google } = harness;
    const credentials = {
      ...google.authorizedUser,
      refresh_token: "1//revoked",
      account: "ann@example.test",
    };
    google.env.GOOGLE_APPLICATION_CREDENTIALS = writeCredentials(environment, credentials);
    const getLastError = async () => {
      await harness.mirror.sync();
      return (await harness.data("get_sync_status")).last_error;
    };
    assert.match(await getLastError(), /ann@example.test.*Log in again.*expired or revoked/);
    const error_description = `Bad 1//revoked for ${google.authorizedUser.client_secret}`;
    google.intercept = () => Response.json({ error: "invalid_grant", error_description }, { status: 400 });
    assert.match(await getLastError(), /Bad \[hidden\] for \[hidden\]$/);
  },
);

testWithEnvironment(
  "a discovered .env file may name a service account key, but not a user's login",
  async (environment) => {
    const google = await startGoogle(environment);
    const { GOOGLE_APPLICATION_CREDENTIALS: keyFile, ...env } = google.env;
    const envFile = join(environment.directory, ".env");
    const sync = (path: string, ...args: string[]) => {
      Deno.writeTextFileSync(envFile, `GOOGLE_APPLICATION_CREDENTIALS=${path}`);
      return environment.run(["sync", ...args], { env, db: join(environment.directory, "local.db") });
    };
    const userFile = writeCredentials(environment, google.authorizedUser);
    assert.match((await sync(userFile)).stderr, /discovered \.env file.*--env/);
    assert.deepEqual(google.calls, []);
    assert.equal((await sync(userFile, "--env", envFile)).code, 0);
    assert.equal((await sync(keyFile)).code, 0);
  },
);

testWithEnvironment(
  "the system's certificate store is trusted, and a certificate error gives its cause",
  async (environment) => {
    const [keyPath, certificatePath] = ["proxy.key", "proxy.crt"].map((name) =>
      join(environment.directory, name)
    );
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=proxy " +
      "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    const args = [...request.split(" "), "-keyout", keyPath, "-out", certificatePath];
    assert.ok((await new Deno.Command("openssl", { args }).output()).success);
    const [key, cert] = [keyPath, certificatePath].map((path) => Deno.readTextFileSync(path));
    const google = environment.cleanup.use(await FakeGoogle.start(environment.directory, { key, cert }));

    // --rebind fails on its first request, without the retries of a sync.
    const untrusted = await environment.run(["sync", "--rebind"], { env: google.env });
    assert.match(
      untrusted.stderr,
      /Cannot connect to Google \(127\.0\.0\.1:\d+\): client error.*UnknownIssuer.*DENO_CERT/,
    );
    // SSL_CERT_FILE replaces the location of the system store.
    const trusted = await environment.run(["sync"], {
      env: { ...google.env, SSL_CERT_FILE: certificatePath },
    });
    assert.deepEqual([trusted.code, trusted.stderr], [0, ""]);
  },
);
