/** Reads labelled name sets, and computes quality metrics. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DEFAULT_MODELS } from "../../lib/match/model.ts";
import { parseName } from "../../lib/match/name.ts";
import { NameIndex } from "../../lib/match/name_index.ts";
import { NameList } from "../../lib/match/name_list.ts";
import { compareAll, featurizeCandidates, resolveCandidates } from "../../lib/match/ranking.ts";
import type { Resolution } from "../../lib/match/resolution.ts";

export interface Query {
  q: string;
  /** The expected match, or null if no confident answer is correct. */
  want: string | null;
}

export interface NameSet {
  name: string;
  values: string[];
  queries: Query[];
}

export interface Trap extends Query {
  kind: string;
  values: string[];
}

const TRAPS = "traps.json";

export function listFiles(directory: string, extension: string): string[] {
  return readdirSync(directory).filter((file) => file.endsWith(extension)).sort();
}

export function readNameSets(directory: string): NameSet[] {
  return listFiles(directory, ".json").filter((file) => file !== TRAPS).map((file) => {
    const { values, queries } = JSON.parse(readFileSync(join(directory, file), "utf8"));
    return { name: file.replace(".json", ""), values, queries };
  });
}

export function readTraps(directory: string): Trap[] {
  return listFiles(directory, TRAPS).flatMap((file) =>
    JSON.parse(readFileSync(join(directory, file), "utf8"))
  );
}

export function buildNameIndex(values: string[]): NameIndex {
  const index = new NameIndex();
  for (const value of values) index.add(value);
  return index;
}

export interface Answer {
  want: string | null;
  /** The confident answer, if one was given. */
  match: string | null;
  first: string | undefined;
}

export interface Quality {
  precision: number;
  recall: number;
  top1: number;
}

export function computeQuality(answers: Answer[]): Quality {
  const toPercentage = (among: Answer[], isCorrect: (answer: Answer) => boolean): number =>
    among.length === 0 ? 100 : 100 * among.filter(isCorrect).length / among.length;
  const answerable = answers.filter(({ want }) => want !== null);
  return {
    precision: toPercentage(
      answers.filter(({ match }) => match !== null),
      ({ match, want }) => match === want,
    ),
    recall: toPercentage(answerable, ({ match, want }) => match === want),
    top1: toPercentage(answerable, ({ first, want }) => first === want),
  };
}

export function evaluateNameSet({ values, queries }: NameSet): Quality {
  const index = buildNameIndex(values);
  return computeQuality(queries.map(({ q, want }) => {
    const { match, candidates } = index.resolve(q);
    return { want, match, first: candidates[0]?.value };
  }));
}

function computeMacroAverage(all: Quality[]): Quality {
  const mean = (key: keyof Quality): number => all.reduce((sum, one) => sum + one[key], 0) / all.length;
  return { precision: mean("precision"), recall: mean("recall"), top1: mean("top1") };
}

export function printQuality(names: string[], all: Quality[]): void {
  const print = (name: string, { precision, recall, top1 }: Quality): void =>
    console.log(`| ${name} | ${[precision, recall, top1].map((metric) => metric.toFixed(1)).join(" | ")} |`);
  console.log("| Set | Precision | Recall | Top-1 |\n|---|---|---|---|");
  all.forEach((one, index) => print(names[index], one));
  print("Macro average", computeMacroAverage(all));
}

/** Computes the precision, recall and F1 of `clusters` of row indexes against `labels`, over pairs of rows. */
export function computePairwiseQuality(
  clusters: number[][],
  labels: unknown[],
): Record<"precision" | "recall" | "f1", number> {
  const countPairs = (groups: Iterable<unknown[]>): number =>
    [...groups].reduce((sum, { length }) => sum + length * (length - 1) / 2, 0);
  const correctCount = countPairs(
    clusters.flatMap((rows) => [...Map.groupBy(rows, (row) => labels[row]).values()]),
  );
  const precision = 100 * correctCount / countPairs(clusters);
  const recall = 100 * correctCount / countPairs(Map.groupBy(labels, (label) => label).values());
  return { precision, recall, f1: 2 * precision * recall / (precision + recall) };
}

/** Returns a function that resolves a query as `index.resolve` would if it compared the query with every value. */
export function createFullScanResolver(index: NameIndex): (query: string) => Resolution {
  const list = new NameList(Array.from(index.entries(), ([value]) => value));
  return (query) =>
    index.resolveExactly(query) ??
      resolveCandidates(
        featurizeCandidates(compareAll(parseName(query, list), list.names)),
        DEFAULT_MODELS.name,
        () => 1,
      );
}
