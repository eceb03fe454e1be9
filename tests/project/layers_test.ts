import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { posix } from "node:path";
import { ROOT } from "../../evals/harness/command.ts";

/** From the top down, as in docs/architecture.md. Files at the top of lib/ are the bottom layer. */
const LAYERS =
  "cli mod.ts mcp web http tools extract compress import export tabular mirror entities store db expression values match"
    .split(" ");

/** The same for lib/store. */
const STORE_LAYERS =
  ("commands maintenance queries auth transaction plans mutations constraints operation.ts selection " +
    "sql indexes changelog sheets result.ts warning_details.ts context.ts catalog").split(" ");
/** The one upward import: a context reads the latest operation number in the query that verifies its catalog. */
const STORE_EXCEPTION = "store/context.ts -> store/changelog/operations.ts";

const files = readdirSync(`${ROOT}lib`, { recursive: true }).map((path) => String(path).replaceAll("\\", "/"))
  .filter((path) => /\.tsx?$/.test(path));

/** With `loadedOnly`, omits type-only imports, which load nothing. */
function listImports(file: string, loadedOnly: boolean): string[] {
  const found = Deno.readTextFileSync(`${ROOT}lib/${file}`).matchAll(
    /(?:^(?:import|export) (type )?[^;]*?from |import\()"(\.[^"]+)"/gm,
  );
  return [...found].filter(([, type]) => !(type && loadedOnly)).map(([, , path]) =>
    posix.join(posix.dirname(file), path)
  );
}

function getLayerIndex(file: string): number {
  const layer = LAYERS.indexOf(file.split("/")[0]);
  assert.ok(layer >= 0 || !file.includes("/"), `${file} is in no layer`);
  return layer < 0 ? LAYERS.length : layer;
}

Deno.test("imports point only down the layers", () => {
  const upward = files.flatMap((file) =>
    listImports(file, false).filter((to) =>
      to !== "../.build/page.js" && getLayerIndex(to) < getLayerIndex(file)
    ).map((
      to,
    ) => `${file} -> ${to}`)
  );
  assert.deepEqual(upward, []);
});

Deno.test("imports within the store point only down its layers", () => {
  const getLayer = (file: string) => STORE_LAYERS.indexOf(file.split("/")[1]);
  const storeFiles = files.filter((file) => file.startsWith("store/"));
  assert.deepEqual(storeFiles.filter((file) => getLayer(file) < 0), []);
  const upward = storeFiles.flatMap((file) =>
    listImports(file, false).filter((target) =>
      storeFiles.includes(target) && getLayer(target) < getLayer(file)
    )
      .map((target) => `${file} -> ${target}`)
  );
  assert.deepEqual(upward, [STORE_EXCEPTION]);
});

Deno.test("only the change log's directory and the migrations query _changes", () => {
  const readers = files.filter((file) =>
    !/^(?:store\/changelog\/|db\/format)/.test(file) &&
    /\b(?:FROM|JOIN|UPDATE|INTO) _changes\b/.test(Deno.readTextFileSync(`${ROOT}lib/${file}`))
  );
  assert.deepEqual(readers, []);
});

Deno.test("evals do not import tests", () => {
  const importers = readdirSync(`${ROOT}evals`, { recursive: true }).map(String)
    .filter((path) =>
      path.endsWith(".ts") && /"(\.\.\/)+tests\//.test(Deno.readTextFileSync(`${ROOT}evals/${path}`))
    );
  assert.deepEqual(importers, []);
});

Deno.test("lib has no import cycle", () => {
  const visited = new Set<string>();
  const visit = (file: string, importChain: string[]) => {
    assert.ok(
      !importChain.includes(file),
      [...importChain.slice(importChain.indexOf(file)), file].join(" -> "),
    );
    if (visited.has(file) || !files.includes(file)) return;
    for (const next of listImports(file, true)) visit(next, [...importChain, file]);
    visited.add(file);
  };
  for (const file of files) visit(file, []);
});
