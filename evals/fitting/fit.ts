/** Fits the matcher's models, and writes lib/match/weights.ts. The same data always gives the same file. */
import { readFileSync, writeFileSync } from "node:fs";
import { exitWithUsage, readFlags, requireDirectory } from "../../.scripts/flags.ts";
import type { Models } from "../../lib/match/model.ts";
import { readJoinSets } from "../joins/sets.ts";
import { readNameSets } from "../names/sets.ts";
import { buildCorpus } from "./corpus.ts";
import { fitModels } from "./models.ts";

const USAGE = "deno run -A evals/fitting/fit.ts --names DIR --joins DIR [--check]\n\n" +
  "--check writes nothing, and exits with status 1 if the shipped weights differ from the fitted ones.";
const WEIGHTS_FILE = new URL("../../lib/match/weights.ts", import.meta.url);

function formatWeights(models: Models): string {
  const body = JSON.stringify(models).replace(/"(\w+)":/g, "$1: ").replace(
    /\{bias|direct|units|join/g,
    "\n  $&",
  )
    .replace(/ \n/g, "\n");
  return "// Written by evals/fitting/fit.ts. Weights are in the order of the features in features.ts and join/context.ts.\n" +
    `// deno-fmt-ignore\nexport const WEIGHTS = ${body};\n`;
}

const { values: flags } = readFlags(USAGE, {
  options: { names: { type: "string" }, joins: { type: "string" }, check: { type: "boolean" } },
});
if (!flags.names || !flags.joins) exitWithUsage(USAGE, "--names and --joins are both required.");
for (const directory of [flags.names, flags.joins]) requireDirectory(USAGE, directory);

const text = formatWeights(fitModels(buildCorpus(readNameSets(flags.names), readJoinSets(flags.joins))));
if (flags.check) {
  const isReproduced = text === readFileSync(WEIGHTS_FILE, "utf8");
  console.log(
    isReproduced ? "The shipped weights are reproduced exactly." : "The shipped weights differ. Refit them.",
  );
  Deno.exit(isReproduced ? 0 : 1);
}
writeFileSync(WEIGHTS_FILE, text);
