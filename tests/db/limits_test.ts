/** Statements past an engine's limits, sent straight to the driver. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { createPostgresDatabase, HAS_POSTGRES } from "../../evals/harness/postgres.ts";
import { buildPlaceholders } from "../../lib/db/driver.ts";
import { openDriver } from "../../lib/db/open.ts";

const MAX_PARAMETER_COUNT = 32_766;

function buildInQuery(parameterCount: number): [string, number[]] {
  return [`SELECT 7 WHERE 1 IN (${buildPlaceholders(parameterCount)})`, Array(parameterCount).fill(1)];
}

const OVER_LIMIT: Record<string, [string, number[]?]> = {
  "one parameter too many": buildInQuery(MAX_PARAMETER_COUNT + 1),
  "more parameters than 16 bits can count": buildInQuery(70_000),
  "nested parentheses": [`SELECT ${"(".repeat(20_000)}1${")".repeat(20_000)}`],
  "a long chain of operators": [`SELECT 1${" + 1".repeat(50_000)}`],
  "result columns": [`SELECT 1${", 1".repeat(3000)}`],
  "function arguments": [`SELECT 1 WHERE concat('a'${", 'a'".repeat(2000)}) = ''`],
};

for (const engine of ["sqlite", "postgres"]) {
  testWithEnvironment(`${engine} refuses a statement past a limit, and stays usable`, async (environment) => {
    const location = engine === "sqlite"
      ? join(environment.directory, "limits.db")
      : environment.cleanup.use(await createPostgresDatabase()).location;
    const driver = await openDriver(location);
    environment.cleanup.defer(() => driver.close());

    for (const [label, statement] of Object.entries(OVER_LIMIT)) {
      const expected = { code: "refused", reason: "engine_limit" };
      await assert.rejects(driver.read((tx) => tx.all(...statement)), expected, label);
      const write = driver.write(async (tx) => {
        await tx.run("UPDATE _state SET schema_op = 99");
        await tx.run(...statement);
      });
      await assert.rejects(write, expected, label);
    }
    assert.deepEqual(await driver.read((tx) => tx.all(...buildInQuery(MAX_PARAMETER_COUNT))), [[7]]);
    const quotedMarks = `SELECT schema_op AS "?", 'it''s ?' FROM _state WHERE schema_op = ?`;
    assert.deepEqual(await driver.read((tx) => tx.all(quotedMarks, [0])), [[0, "it's ?"]]);
  }, engine === "postgres" && !HAS_POSTGRES);
}

testWithEnvironment(
  "a response that pg cannot decode fails one call, not the process",
  async (environment) => {
    const driver = await openDriver(environment.cleanup.use(await createPostgresDatabase()).location);
    environment.cleanup.defer(() => driver.close());
    // The server describes 40,000 parameters, which `pg` reads as a negative array length.
    const sql = `SELECT 1 IN (${Array.from({ length: 40_000 }, (_, index) => `$${index + 1}`)})`;
    await assert.rejects(driver.read((tx) => tx.all(sql)), {
      code: "refused",
      reason: "undecodable_response",
    });
    assert.deepEqual(await driver.read((tx) => tx.all("SELECT 1")), [[1]]);
  },
  !HAS_POSTGRES,
);
