import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ENTRIES, getEntryUrl } from "../../lib/entries.ts";
import { MAIN, ROOT } from "../../evals/harness/command.ts";

Deno.test("every Worker's module is an entry, and so is in the bundle", () => {
  const workers = readdirSync(`${ROOT}lib`, { recursive: true }).map((path) => basename(String(path), ".ts"))
    .filter((name) => name.endsWith("_worker"));
  assert.deepEqual(new Set(workers).difference(new Set(ENTRIES)), new Set());
  for (const entry of ENTRIES) {
    assert.ok(existsSync(getEntryUrl(entry)), entry);
    if (MAIN.endsWith(".js")) assert.ok(existsSync(join(dirname(MAIN), `${entry}.js`)), entry);
  }
});
