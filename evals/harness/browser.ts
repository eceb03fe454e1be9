/** Launches the system's Chromium, with name resolution restricted to loopback. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Browser } from "playwright-core";

export const CHROMIUM: string | undefined = (Deno.env.get("PATH") ?? "").split(delimiter)
  .flatMap((directory) => ["chromium", "chromium-browser"].map((name) => join(directory, name))).find(
    existsSync,
  );

export async function launchChromium(): Promise<Browser> {
  const { chromium } = await import("playwright-core");
  return await chromium.launch({
    executablePath: CHROMIUM,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

/** Returns the URL that `child`, a `kardex open` process, prints first. */
export async function readLink(child: Deno.ChildProcess): Promise<string> {
  const { value } = await child.stdout.pipeThrough(new TextDecoderStream()).getReader().read();
  return value?.trim() ?? assert.fail(await new Response(child.stderr).text());
}
