import { join } from "node:path";
import type { Json } from "../../evals/harness/client.ts";
import type { TestEnvironment } from "../../evals/harness/environment.ts";

export const USER_FIELDS: Json = {
  id: { type: "string", primary: true },
  name: { type: "string" },
  age: { type: "number", nullable: true },
  active: { type: "boolean", nullable: true },
  joined: { type: "date", nullable: true },
};

export function user(properties: Json = USER_FIELDS, others: Json = {}): Json {
  return { name: "User", tableName: "users", properties, ...others };
}

/** Writes a config file with `entities`, and returns its path. */
export function writeConfig(environment: TestEnvironment, ...entities: Json[]): string {
  const path = join(environment.directory, "entities.json");
  Deno.writeTextFileSync(path, JSON.stringify({ entities }));
  return path;
}
