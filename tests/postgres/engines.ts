/** The registry over a database of either engine, in this process. */
import { join } from "node:path";
import { FileAccess } from "../../lib/file_access.ts";
import { openStore, type StoreOptions } from "../../lib/store/context.ts";
import { callTool } from "../../lib/tools/registry.ts";
import assert from "node:assert/strict";
import type { Json } from "../../evals/harness/client.ts";
import type { InProcessClient } from "../../evals/harness/in_process.ts";
import { createPostgresDatabase, HAS_POSTGRES } from "../../evals/harness/postgres.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";

export interface TestStore extends InProcessClient {
  /** The data of a call that must succeed. */
  data(tool: string, args?: unknown): Promise<Json>;
}

export async function openTestStore(
  environment: TestEnvironment,
  location: string,
  options?: StoreOptions,
): Promise<TestStore> {
  const store = await openStore(location, options);
  environment.cleanup.defer(() => store.driver.close());
  const features = { files: new FileAccess({ directories: [environment.directory] }), variables: {} };
  return createTestStore({ store, caller: { actor: "test" }, features });
}

export function createTestStore(call: Omit<InProcessClient, "run">): TestStore {
  const run = async (tool: string, args?: unknown) => JSON.parse((await callTool(call, tool, args)).text);
  const data = async (tool: string, args?: unknown) => {
    const reply = await run(tool, args);
    assert.ok(reply.ok, `${tool}: ${JSON.stringify(reply.error)}`);
    return reply.data;
  };
  return { ...call, run, data };
}

/** A test whose environment is on PostgreSQL, whichever engine the rest of the suite is on. */
export function testWithPostgres(name: string, body: (environment: TestEnvironment) => Promise<void>): void {
  testWithEnvironment(name, async (environment) => {
    if (!environment.db.startsWith("postgres")) {
      environment.db = environment.cleanup.use(await createPostgresDatabase()).location;
    }
    await body(environment);
  }, !HAS_POSTGRES);
}

/** A new store on each engine: SQLite, then PostgreSQL. */
export async function openBothEngines(
  environment: TestEnvironment,
  name: string = "default",
): Promise<[TestStore, TestStore]> {
  return [
    await openTestStore(environment, join(environment.directory, `${name}.db`)),
    await openTestStore(environment, environment.db, { workspace: name }),
  ];
}

/** A reply without what two runs cannot share: times of writing, and the ids of processes. */
export function normalizeReply(reply: Json): Json {
  const year = new Date().getUTCFullYear();
  const recent = new RegExp(`(?:${year}|${year - 1})-\\d\\d-\\d\\dT(?!00:00:00.000)[\\d:.]{12}Z`, "g");
  return JSON.parse(
    JSON.stringify(reply, (key, value) => key === "process" ? "" : value).replace(recent, "now"),
  );
}
