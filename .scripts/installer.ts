/** Installs a bundle as a `kardex` command. Bundled itself, it is the `install.js` of the archive. */
import { cpSync, existsSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { getHomeDirectory, toAbsolutePath } from "../lib/paths.ts";
import { getRunArguments } from "../lib/permissions.ts";
import { readFlags } from "./flags.ts";

const WINDOWS = Deno.build.os === "windows";
const RUNTIME = WINDOWS ? "deno.exe" : "deno";

/** Returns the installation prefix from `--root`. `command` is shown in the usage. */
export function readRoot(command: string): string {
  const usage = `${command} [--root DIR]\n\nPuts a kardex command in DIR/bin. DIR is ~/.local by default.`;
  const { root } = readFlags(usage, { options: { root: { type: "string" } } }).values;
  return root
    ? toAbsolutePath(root, Deno.env.get("INIT_CWD"))
    : join(getHomeDirectory() ?? Deno.cwd(), ".local");
}

/** The command gets its own copy of Deno, so it outlives the checkout and an `npx` cache. */
export function installBundle(bundleDirectory: string, base: string): void {
  const [bin, installDirectory] = [join(base, "bin"), join(base, "lib", "kardex")];

  // The files are staged in a sibling directory and renamed, so that a failure leaves the previous install working.
  const [stagingDirectory, previousDirectory] = [`${installDirectory}.new`, `${installDirectory}.old`];
  for (const directory of [stagingDirectory, previousDirectory]) {
    rmSync(directory, { recursive: true, force: true });
  }
  cpSync(bundleDirectory, stagingDirectory, { recursive: true });
  Deno.copyFileSync(Deno.execPath(), join(stagingDirectory, RUNTIME));
  // Windows does not delete a program that is running, so deleting first could leave a partial install.
  if (existsSync(installDirectory)) Deno.renameSync(installDirectory, previousDirectory);
  Deno.renameSync(stagingDirectory, installDirectory);
  rmSync(previousDirectory, { recursive: true, force: true });

  const command = join(bin, WINDOWS ? "kardex.cmd" : "kardex");
  Deno.mkdirSync(bin, { recursive: true });
  Deno.writeTextFileSync(command, WINDOWS ? buildBatchFile() : buildShellScript(installDirectory), {
    mode: 0o755,
  });
  console.log(`Installed ${command}`);
  if (!Deno.env.get("PATH")?.split(delimiter).includes(bin)) {
    console.log(`Add ${bin} to your PATH to run it as kardex.`);
  }
}

function buildCommandLine(installDirectory: string): string[] {
  return [join(installDirectory, RUNTIME), ...getRunArguments(join(installDirectory, "main.js"))];
}

function buildShellScript(installDirectory: string): string {
  const quoted = buildCommandLine(installDirectory).map((argument) =>
    `'${argument.replaceAll("'", `'\\''`)}'`
  );
  return `#!/bin/sh\nDENO_NO_UPDATE_CHECK=1 exec ${quoted.join(" ")} "$@"\n`;
}

/** cmd does not read a batch file as UTF-8, so this one names its directory as `%~dp0` and holds only ASCII. */
function buildBatchFile(): string {
  // A backslash before the closing quote, as in a drive's root, would escape it.
  const quoted = buildCommandLine("%~dp0..\\lib\\kardex").map((argument) =>
    `"${argument.replace(/\\$/, "\\\\")}"`
  );
  return `@echo off\r\nsetlocal\r\nset DENO_NO_UPDATE_CHECK=1\r\n${quoted.join(" ")} %*\r\n`;
}

if (import.meta.main) {
  installBundle(fileURLToPath(new URL("./kardex", import.meta.url)), readRoot("deno run -A install.js"));
}
