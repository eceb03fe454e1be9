import { join } from "node:path";

export interface TestDatabase extends AsyncDisposable {
  /** The value for `--db`. */
  location: string;
}

/** The engine that the suite is running on. */
export const ENGINE: "sqlite" | "postgres" = Deno.env.get("KARDEX_TEST_ENGINE") === "postgres"
  ? "postgres"
  : "sqlite";

/** Creates an empty database on `ENGINE`. A SQLite file is located in `directory`. */
export async function createTestDatabase(directory: string): Promise<TestDatabase> {
  if (ENGINE === "postgres") return await (await import("./postgres.ts")).createPostgresDatabase();
  return { location: join(directory, "test.db"), [Symbol.asyncDispose]: () => Promise.resolve() };
}
