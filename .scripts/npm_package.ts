/** Generates the npm package: the bundle, a launcher that runs it with Deno's own npm package, and the library's types. */
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import denoConfig from "../deno.json" with { type: "json" };
import { getRunArguments } from "../lib/permissions.ts";
import { VERSION } from "../lib/version.ts";
import { removePath, ROOT } from "./bundle.ts";
import { writeDeclarations } from "./declarations.ts";
import { DESCRIPTION } from "./release.ts";

/** Writes the tarball to `path`. The bundle in `bundleDirectory` must include LIBRARY_ENTRY. */
export async function writeNpmTarball(bundleDirectory: string, path: string): Promise<void> {
  const temporaryDirectory = Deno.makeTempDirSync({ prefix: "kardex-npm-" });
  try {
    // npm expects every entry of a tarball to be under one directory.
    const packageDirectory = join(temporaryDirectory, "package");
    cpSync(bundleDirectory, join(packageDirectory, "dist"), { recursive: true });
    for (const name of ["LICENSE", "README.md"]) cpSync(join(ROOT, name), join(packageDirectory, name));
    await writeDeclarations(join(packageDirectory, "types"));
    Deno.writeTextFileSync(join(packageDirectory, "kardex.cjs"), buildLauncher(), { mode: 0o755 });
    Deno.writeTextFileSync(
      join(packageDirectory, "package.json"),
      JSON.stringify(buildPackageJson(), null, 2),
    );
    // Without COPYFILE_DISABLE, the tar of macOS adds a `._` entry for each file's extended attributes.
    const options = { cwd: temporaryDirectory, env: { ...Deno.env.toObject(), COPYFILE_DISABLE: "1" } };
    execFileSync("tar", ["-czf", "package.tgz", "package"], options);
    cpSync(join(temporaryDirectory, "package.tgz"), path);
  } finally {
    await removePath(temporaryDirectory);
  }
}

function buildPackageJson(): Record<string, unknown> {
  return {
    name: "kardex",
    version: VERSION,
    description: DESCRIPTION,
    license: "MIT",
    type: "module",
    bin: { kardex: "kardex.cjs" },
    exports: { ".": { types: "./types/mod.d.ts", default: "./dist/lib/mod.js" } },
    engines: { node: ">=26" },
    // The bundle contains all of its code. zod is here because the library's types refer to it.
    dependencies: { deno: Deno.version.deno, zod: denoConfig.imports.zod.split("@").at(-1) },
  };
}

/** Returns the Node.js script that starts the bundle with the same flags as every other launcher. */
function buildLauncher(): string {
  const [windowsFlags, posixFlags] = ["windows", "linux"]
    .map((os) => JSON.stringify(getRunArguments("main.js", os).slice(0, -1)));
  return `#!/usr/bin/env node
// This returns the executable's path, even if npm skipped the install script of the deno package.
const deno = require("deno/install_api.cjs").runInstall();
const isWindows = process.platform === "win32";
const flags = isWindows ? ${windowsFlags} : ${posixFlags};
const args = [...flags, require.resolve("./dist/main.js"), ...process.argv.slice(2)];
const env = { ...process.env, DENO_NO_UPDATE_CHECK: "1" };
if (isWindows) {
  // The console sends Ctrl-C to kardex too, which decides when to exit.
  process.on("SIGINT", () => {});
  process.exit(require("node:child_process").spawnSync(deno, args, { env, stdio: "inherit" }).status ?? 1);
}
// Deno replaces this process, so signals reach kardex and no Node.js process remains.
process.execve(deno, [deno, ...args], env);
`;
}
