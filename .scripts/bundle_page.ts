/** Builds the browser view and the MCP App into the one module that lib/web/documents.ts imports. */
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import * as esbuild from "esbuild";
import type { PageBundle } from "../lib/web/built.d.ts";

const PAGE = fileURLToPath(new URL("../lib/web/page/", import.meta.url));
const OUTPUT = fileURLToPath(new URL("../.build/page.js", import.meta.url));

export async function bundlePage(): Promise<void> {
  // One at a time: the first `deno bundle` on a machine fetches esbuild, and a second beside it finds half of that.
  const page = await buildDocument("main.tsx", ["base", "grid", "shell", "views"]);
  const app = await buildDocument("mcp_app.tsx", ["base", "grid"]);
  const chartScript = await buildBrowserScript("saved_views/chart_renderer.ts");
  await Deno.mkdir(dirname(OUTPUT), { recursive: true });
  // Moved into place, so that a server that is starting never reads half of it.
  const temporaryPath = `${OUTPUT}.${crypto.randomUUID()}`;
  await Deno.writeTextFile(
    temporaryPath,
    Object.entries({ page, app, chartScript })
      .map(([name, value]) => `export const ${name} = ${JSON.stringify(value)};\n`).join(""),
  );
  await Deno.rename(temporaryPath, OUTPUT);
}

/** One minified script for browsers, with everything that `entry` imports. */
export async function buildBrowserScript(entry: string): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["bundle", "--quiet", "--minify", "--platform", "browser", entry],
    cwd: PAGE,
  }).output();
  if (!success) throw new Error(`Bundling ${entry} failed:\n${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}

async function buildDocument(entry: string, styles: string[]): Promise<PageBundle> {
  const style = styles.map((name) => Deno.readTextFileSync(join(PAGE, "styles", `${name}.css`))).join("");
  const { code } = await esbuild.transform(style, { loader: "css", minify: true });
  await esbuild.stop();
  return { script: await buildBrowserScript(entry), style: code };
}

if (import.meta.main) await bundlePage();
