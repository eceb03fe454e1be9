/** Writes each target's MCPB manifest to DIR/TARGET/manifest.json, for the `mcpb` validator. */
import { dirname, join } from "node:path";
import { buildManifest, TARGETS } from "./release.ts";

for (const target of TARGETS) {
  const directory = join(Deno.args[0], target.name);
  // The validator checks that the entry point exists, but does not read it.
  const entry = join(directory, "server", target.file);
  Deno.mkdirSync(dirname(entry), { recursive: true });
  Deno.writeTextFileSync(entry, "", { mode: 0o755 });
  Deno.writeTextFileSync(join(directory, "manifest.json"), JSON.stringify(buildManifest(target), null, 2));
}
