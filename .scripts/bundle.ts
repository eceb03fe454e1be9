/** Bundles kardex into self-contained JavaScript, which is what gets installed, tested and compiled. */
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ENTRIES, getEntryUrl } from "../lib/entries.ts";
import { bundlePage } from "./bundle_page.ts";
import { optimizeBundle } from "./optimize_bundle.ts";

export const ROOT: string = fileURLToPath(new URL("../", import.meta.url));
export const BUILD_DIRECTORY: string = join(ROOT, ".build");
export const LIBRARY_ENTRY = "lib/mod.ts";

/** Replaces the contents of `directory`, and returns the path of main.js. `extraEntries` share its chunks. */
export async function buildBundle(directory: string, extraEntries: string[] = []): Promise<string> {
  await removePath(directory);
  await bundlePage();
  await runDeno("bundle", "--quiet", "--code-splitting", "--outdir", directory, "main.ts", ...extraEntries);
  for (const entry of ENTRIES) {
    await runDeno(
      "bundle",
      "--quiet",
      "--output",
      join(directory, `${entry}.js`),
      fileURLToPath(getEntryUrl(entry)),
    );
  }
  await optimizeBundle(directory);
  // PostgreSQL's parser looks for its WebAssembly beside the chunk that loads it.
  await Deno.copyFile(
    new URL("libpg-query.wasm", import.meta.resolve("libpg-query")),
    join(directory, "libpg-query.wasm"),
  );
  return join(directory, "main.js");
}

/** Runs this Deno in the checkout, and throws if it fails. */
export async function runDeno(...args: string[]): Promise<void> {
  const { success } = await new Deno.Command(Deno.execPath(), { args, cwd: ROOT }).spawn().status;
  if (!success) throw new Error(`deno ${args[0]} failed, for the reason above.`);
}

export async function removePath(path: string): Promise<void> {
  await Deno.remove(path, { recursive: true }).catch((error) => {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  });
}
