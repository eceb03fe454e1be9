/** Embeds the bundle in one executable for each target. */
import { createHash } from "node:crypto";
import { join } from "node:path";
import { getErrorMessage } from "../lib/errors.ts";
import { getStartFlags } from "../lib/permissions.ts";
import { VERSION } from "../lib/version.ts";
import { BUILD_DIRECTORY, buildBundle, removePath, runDeno } from "./bundle.ts";
import { exitWithUsage, readFlags } from "./flags.ts";
import { buildMcpb, type Target, TARGETS } from "./release.ts";

const USAGE = `deno task compile [--target TARGET|all] [--prove]

Writes an executable, an MCPB bundle and their checksums to .build/release.

  --target   This machine's by default. One of: ${TARGETS.map(({ name }) => name).join(", ")}
  --prove    Run the compile step, and discard its output`;

const { values } = readFlags(USAGE, { options: { target: { type: "string" }, prove: { type: "boolean" } } });
const requestedTarget = values.target ?? Deno.build.target;
const targets = TARGETS.filter(({ name, triple }) => ["all", name, triple].includes(requestedTarget));
if (targets.length === 0) exitWithUsage(USAGE, `There is no target ${requestedTarget}.`);
// DENORT_BIN substitutes another executable for Deno's base runtime. Compiling succeeds, but the output is not kardex.
if (Deno.env.has("DENORT_BIN") && !values.prove) {
  exitWithUsage(USAGE, "DENORT_BIN is set, so the output would not be a release. Unset it, or add --prove.");
}

const temporaryDirectory = Deno.makeTempDirSync({ prefix: "kardex-compile-" });
const release = join(BUILD_DIRECTORY, "release");
try {
  const directory = join(temporaryDirectory, "kardex");
  await buildBundle(directory);
  for (const target of targets) {
    const executable = await compileTarget(directory, target);
    if (values.prove) console.log(`The compile step works for ${target.name}.`);
    else await writeReleaseFiles(executable, target);
  }
} catch (error) {
  console.error(getErrorMessage(error));
  Deno.exitCode = 1;
} finally {
  await removePath(temporaryDirectory);
}

async function compileTarget(directory: string, target: Target): Promise<string> {
  const output = join(temporaryDirectory, "out", target.file);
  // Chunks, Workers' entries and assets are all reached by name at run time, so each is included.
  const includes = Array.from(
    Deno.readDirSync(directory),
    ({ name }) => `--include=${join(directory, name)}`,
  );
  const flags = [
    "--quiet",
    "--no-config",
    "--no-check",
    ...getStartFlags(target.os),
    ...includes,
    "--target",
    target.triple,
  ];
  await runDeno("compile", ...flags, "--output", output, join(directory, "main.js"));
  return output;
}

async function writeReleaseFiles(executable: string, target: Target): Promise<void> {
  if (target.triple === Deno.build.target) {
    const { stdout } = await new Deno.Command(executable, { args: ["--version"] }).output();
    if (new TextDecoder().decode(stdout).trim() !== `kardex ${VERSION}`) {
      throw new Error("The compiled file does not start as kardex.");
    }
  }
  const bytes = Deno.readFileSync(executable);
  Deno.mkdirSync(release, { recursive: true });
  writeWithChecksum(target.file, bytes, 0o755);
  writeWithChecksum(`kardex-${target.name}.mcpb`, buildMcpb(target, bytes), 0o644);
}

function writeWithChecksum(name: string, content: Uint8Array, mode: number): void {
  const path = join(release, name);
  Deno.writeFileSync(path, content, { mode });
  Deno.writeTextFileSync(
    `${path}.sha256`,
    `${createHash("sha256").update(content).digest("hex")}  ${name}\n`,
  );
  console.log(`Wrote ${path}`);
}
