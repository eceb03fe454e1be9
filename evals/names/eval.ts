/** The matcher's quality on labelled names, traps and duplicate rows. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
// @ts-types="@types/papaparse"
import Papa from "papaparse";
import { readDataDirectory } from "../../.scripts/flags.ts";
import { findClusters } from "../../lib/match/duplicates/find_clusters.ts";
import { runToCompletion } from "../../lib/match/cooperative.ts";
import {
  buildNameIndex,
  computePairwiseQuality,
  evaluateNameSet,
  listFiles,
  printQuality,
  readNameSets,
  readTraps,
} from "./sets.ts";

const USAGE =
  "deno task eval names --data DIR\n\nDIR holds the labelled sets that docs/matching.md describes.";

function printTraps(directory: string): void {
  const answers = readTraps(directory).map((trap) => ({
    ...trap,
    match: buildNameIndex(trap.values).resolve(trap.q).match,
  }));
  const failed = answers.filter(({ match, want }) => match !== want);
  const wrong = failed.filter(({ match }) => match !== null).length;
  const missed = failed.length - wrong;
  console.log(
    `\nOf ${answers.length} traps, ${wrong} got a confident wrong answer and ${missed} were missed.`,
  );
  for (const { kind, q, match, want } of failed) console.log(`- ${kind}: ${q} gave ${match}, not ${want}`);
}

/** The first column of each CSV file is the true cluster. */
function printDuplicates(directory: string): void {
  console.log("\n| Rows | Pairwise precision | Recall | F1 |\n|---|---|---|---|");
  for (const file of listFiles(directory, ".csv")) {
    const text = readFileSync(join(directory, file), "utf8");
    const rows = Papa.parse<string[]>(text, { skipEmptyLines: true }).data.slice(1);
    const clusters = runToCompletion(findClusters(rows.map((row) => row.slice(1)), "fuzzy"));
    const figures = computePairwiseQuality(clusters.map(({ members }) => members), rows.map((row) => row[0]));
    console.log(`| ${file} | ${Object.values(figures).map((figure) => figure.toFixed(1)).join(" | ")} |`);
  }
}

export function main(args: string[]): number {
  const data = readDataDirectory(USAGE, args);
  const sets = readNameSets(data);
  printQuality(sets.map(({ name }) => name), sets.map(evaluateNameSet));
  printTraps(data);
  printDuplicates(data);
  return 0;
}
