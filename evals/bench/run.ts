/** `deno task bench [SUITE...] [--quick]` bundles kardex and runs the suites against the bundle. */
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { buildBundle, removePath } from "../../.scripts/bundle.ts";
import { exitWithUsage, readFlags } from "../../.scripts/flags.ts";
import { Bench } from "./bench.ts";

const directory = new URL("./suites/", import.meta.url);
const suiteNames = readdirSync(directory).filter((file) => file.endsWith(".ts")).map((file) =>
  basename(file, ".ts")
)
  .sort();
const usage = `deno task bench [SUITE...] [--quick]\n\nSuites: ${suiteNames.join(", ")}`;
const { values, positionals } = readFlags(usage, {
  options: { quick: { type: "boolean" } },
  allowPositionals: true,
});
const unknownName = positionals.find((name) => !suiteNames.includes(name));
if (unknownName !== undefined) exitWithUsage(usage, `There is no suite ${unknownName}.`);

const temporaryDirectory = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "kardex-bench-" }));
const misses: string[] = [];
try {
  const main = await buildBundle(join(temporaryDirectory, "bundle"));
  for (const name of positionals.length > 0 ? positionals : suiteNames) {
    console.log(`\n== ${name} ==`);
    const bench = new Bench(main, join(temporaryDirectory, name), values.quick ?? false);
    Deno.mkdirSync(bench.directory);
    await (await import(new URL(`${name}.ts`, directory).href)).run(bench);
    misses.push(...bench.missedTargets);
    await removePath(bench.directory);
  }
} finally {
  await removePath(temporaryDirectory);
}
console.log(misses.length === 0 ? "\nEvery target was met." : `\nMissed:\n${misses.join("\n")}`);
Deno.exit(misses.length === 0 ? 0 : 1);
