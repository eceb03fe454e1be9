/** `deno task start [ARGS]` runs kardex from source with the release's permission flags, in the caller's working directory. */
import { join } from "node:path";
import { getRunArguments } from "../lib/permissions.ts";
import { ROOT } from "./bundle.ts";
import { bundlePage } from "./bundle_page.ts";

await bundlePage();
const args = [...getRunArguments(join(ROOT, "main.ts")), ...Deno.args];
const kardex = new Deno.Command(Deno.execPath(), { args, cwd: Deno.env.get("INIT_CWD") }).spawn();
// The terminal sends Ctrl-C to kardex too, which decides when to stop.
Deno.addSignalListener("SIGINT", () => {});
if (Deno.build.os !== "windows") Deno.addSignalListener("SIGTERM", () => kardex.kill("SIGTERM"));
Deno.exit((await kardex.status).code);
