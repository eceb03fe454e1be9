/** The URL parameters for TLS, channel binding and Unix sockets, against a server with a certificate from a private CA. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import { type Cluster, HAS_POSTGRES, PASSWORD, startCluster } from "../../evals/harness/postgres.ts";
import { openDriver } from "../../lib/db/open.ts";

const NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";

interface TlsCluster extends Cluster {
  caFile: string;
  /** Restarts the server with `rule` as its only pg_hba.conf entry. */
  reconfigure(rule: string, isTlsEnabled?: boolean): Promise<void>;
}

/** The server's certificate names 127.0.0.1, and not localhost. */
async function startTlsCluster(environment: TestEnvironment): Promise<TlsCluster> {
  const cluster = environment.cleanup.use(await startCluster());
  const getPath = (name: string) => join(cluster.dataDirectory, name);
  const commands = [
    `req -x509 ${NEW_KEY} -subj /CN=ca -keyout ca.key -out ca.crt`,
    `req -x509 ${NEW_KEY} -subj /CN=other -keyout other.key -out other.crt`,
    `req -x509 ${NEW_KEY} -subj /CN=server -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key ` +
    "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
  ];
  for (const command of commands) {
    const options = { args: command.split(" "), cwd: cluster.dataDirectory };
    assert.ok((await new Deno.Command("openssl", options).output()).success, command);
  }
  const { uid, gid } = Deno.statSync(cluster.dataDirectory);
  Deno.chownSync(getPath("server.key"), uid, gid);
  const reconfigure = (rule: string, isTlsEnabled = true) => {
    Deno.writeTextFileSync(getPath("postgresql.auto.conf"), `ssl = ${isTlsEnabled}\n`);
    Deno.writeTextFileSync(getPath("pg_hba.conf"), `${rule}\n`);
    return cluster.restart();
  };
  await reconfigure("host all kardex samehost scram-sha-256");
  return { ...cluster, caFile: getPath("ca.crt"), reconfigure };
}

/** Connects to `url`, and returns "tls", "plaintext", or the `reason` of the error. */
async function getOutcome(url: string): Promise<string> {
  try {
    const driver = await openDriver(url);
    const [[isTls]] = await driver.read((tx) =>
      tx.all("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
    );
    await driver.close();
    return isTls ? "tls" : "plaintext";
  } catch (error) {
    assert.notEqual(error.code, "unavailable", error.message);
    assert.ok(!error.message.includes(PASSWORD));
    return error.reason ?? error.stack;
  }
}

async function assertOutcomes(url: string, expectedByQuery: Record<string, string>): Promise<void> {
  const actual = {};
  for (const query of Object.keys(expectedByQuery)) {
    actual[query] = await getOutcome(query ? `${url}?${query}` : url);
  }
  assert.deepEqual(actual, expectedByQuery);
}

testWithEnvironment("sslmode verifies the certificate unless the URL opts out", async (environment) => {
  const { url, caFile } = await startTlsCluster(environment);
  const otherCaFile = caFile.replace(/ca\.crt$/, "other.crt");
  await assertOutcomes(url, {
    "": "tls",
    "sslmode=disable": "plaintext",
    "sslmode=prefer": "certificate_not_trusted",
    "sslmode=require": "certificate_not_trusted",
    "sslmode=verify-full": "certificate_not_trusted",
    "sslmode=no-verify": "tls",
    [`sslrootcert=${caFile}`]: "tls",
    [`sslmode=require&sslrootcert=${caFile}`]: "tls",
    [`sslmode=require&sslrootcert=${otherCaFile}`]: "certificate_not_trusted",
    "sslmode=require&uselibpqcompat=true": "tls",
    "sslmode=verify-full&uselibpqcompat=true": "certificate_not_trusted",
    [`sslmode=require&uselibpqcompat=true&sslrootcert=${otherCaFile}`]: "certificate_not_trusted",
    "sslmode=verify-ca&uselibpqcompat=true": "invalid_url_parameter",
    "sslmode=required": "invalid_url_parameter",
    "sslrootcert=absent.crt": "invalid_url_parameter",
    "sslrootcert=system": "certificate_not_trusted",
    "sslrootcert=system&sslmode=require": "invalid_url_parameter",
  });
  await assertOutcomes(url.replace("127.0.0.1", "localhost"), {
    [`sslmode=verify-ca&sslrootcert=${caFile}`]: "certificate_not_trusted",
    [`sslmode=verify-ca&sslrootcert=${caFile}&uselibpqcompat=true`]: "tls",
  });
}, !HAS_POSTGRES);

testWithEnvironment("the command reads certificates with its narrowed permissions", async (environment) => {
  const { url, caFile } = await startTlsCluster(environment);
  const client = await environment.connectClient({ db: `${url}?sslmode=verify-full&sslrootcert=${caFile}` });
  await client.createSheet(
    "t",
    { a: "text" },
    Array.from({ length: 5000 }, (_, index) => ({ a: `row ${index}` })),
  );
  assert.deepEqual((await client.data("run_sql", { sql: "SELECT count(*) FROM t" })).rows, [[5000]]);

  const system = await environment.run(["sheets"], {
    db: `${url}?sslrootcert=system`,
    env: { SSL_CERT_FILE: caFile },
  });
  assert.equal(system.code, 0, system.stderr);
  const { stderr } = await environment.run(["sheets"], { db: `${url}?sslmode=require` });
  assert.match(stderr, /^kardex: .*sslrootcert=FILE.*uselibpqcompat=true\.\n$/);
}, !HAS_POSTGRES);

testWithEnvironment("TLS falls back to plaintext only where it is optional", async (environment) => {
  const { url, reconfigure } = await startTlsCluster(environment);
  await reconfigure("hostnossl all kardex samehost scram-sha-256");
  await assertOutcomes(url, { "": "plaintext", "sslmode=no-verify": "connection_rejected" });
  await reconfigure("host all kardex samehost scram-sha-256", false);
  await assertOutcomes(url, {
    "": "plaintext",
    "sslmode=prefer&uselibpqcompat=true": "plaintext",
    "sslmode=require&uselibpqcompat=true": "tls_not_supported",
    "sslmode=require": "tls_not_supported",
    "channel_binding=require": "tls_not_supported",
    "password=wrong": "connection_rejected",
  });

  const driver = await openDriver(url);
  environment.cleanup.defer(() => driver.close());
  await reconfigure("hostssl all kardex samehost scram-sha-256");
  assert.deepEqual(await driver.read((tx) => tx.all("SELECT 1")), [[1]]);
}, !HAS_POSTGRES);

testWithEnvironment("channel_binding=require accepts only SCRAM over TLS", async (environment) => {
  const { url, caFile, reconfigure } = await startTlsCluster(environment);
  await assertOutcomes(url, {
    "channel_binding=require": "tls",
    [`sslmode=require&channel_binding=require&sslrootcert=${caFile}`]: "tls",
    "channel_binding=require&sslmode=disable": "channel_binding_failed",
    "channel_binding=prefer&sslmode=disable": "plaintext",
    "channel_binding=yes": "invalid_url_parameter",
  });
  for (const method of ["password", "trust"]) {
    await reconfigure(`host all kardex samehost ${method}`);
    await assertOutcomes(url, {
      "channel_binding=require": "channel_binding_failed",
      "channel_binding=prefer": "tls",
    });
  }
}, !HAS_POSTGRES);

testWithEnvironment("each of libpq's spellings of a Unix socket connects", async (environment) => {
  const cluster = environment.cleanup.use(await startCluster());
  const directory = cluster.dataDirectory;
  Deno.writeTextFileSync(
    join(directory, "postgresql.auto.conf"),
    `unix_socket_directories = '${directory}'\n`,
  );
  Deno.writeTextFileSync(join(directory, "pg_hba.conf"), "local all kardex scram-sha-256\n");
  await cluster.restart();
  const { port } = new URL(cluster.url);
  const urls = [
    `postgresql://kardex:${PASSWORD}@${encodeURIComponent(directory)}:${port}/kardex`,
    `postgresql://kardex:${PASSWORD}@/kardex?host=${directory}&port=${port}`,
    `postgresql:///kardex?host=${directory}&port=${port}&user=kardex&password=${PASSWORD}&sslmode=require`,
  ];
  for (const db of urls) {
    const { code, stderr } = await environment.run(["sql", "SELECT 1"], { db });
    assert.equal(code, 0, stderr);
  }
  const absent = await environment.run(["call", "list_sheets"], {
    db: `postgresql:///kardex?host=${directory}/absent`,
  });
  assert.equal(JSON.parse(absent.stdout).error.reason, "connection_failed");
}, !HAS_POSTGRES || Deno.build.os === "windows");
