import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { assertNotMalformedUrl, redactPassword } from "../../lib/db/postgres/url.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";

const URL_END = "://ana:s3/c@ret@127.0.0.1/team";
const MISTYPED = [
  ...["postgresql+psycopg", "POSTGRES", " postgres", "jdbc:postgresql"].map((scheme) => scheme + URL_END),
  "host=127.0.0.1 password=s3cret",
];

Deno.test("a mistyped URL is told from a path, and can be shown without its password", () => {
  for (const location of MISTYPED) {
    assert.throws(() => assertNotMalformedUrl(location), { reason: "malformed_url" });
    assert.doesNotMatch(redactPassword(location), /s3|ret/);
  }
  for (const path of ["postgres.db", "C:/data/kardex.db", "backups/host=a/kardex.db"]) {
    assertNotMalformedUrl(path);
    assert.equal(redactPassword(path), path);
  }
});

testWithEnvironment("copy makes no file of a mistyped URL", async (environment) => {
  await environment.run(["sheets"]);
  const before = readdirSync(environment.directory);
  const { code, stderr } = await environment.run(["copy", "--to", MISTYPED[0]]);
  assert.deepEqual([code, readdirSync(environment.directory)], [1, before]);
  assert.doesNotMatch(stderr, /s3/);
});
