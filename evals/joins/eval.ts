/** Measures `match_rows` on labelled joins, through the tool and with its default settings. */
import { exitWithUsage, readFlags, requireDirectory } from "../../.scripts/flags.ts";
import { buildCorpus } from "../fitting/corpus.ts";
import { crossValidate } from "../fitting/models.ts";
import type { Json } from "../harness/client.ts";
import { TestEnvironment } from "../harness/environment.ts";
import { openInProcess } from "../harness/in_process.ts";
import { computeQuality, evaluateNameSet, printQuality, type Quality, readNameSets } from "../names/sets.ts";
import { isTitleSet, type JoinSet, readJoinSets, toNameSet } from "./sets.ts";

const USAGE = `deno task eval joins --data DIR [--names DIR] [--shipped-only]

--data DIR      has one directory for each set, with rows.csv, against.csv and links.csv
--names DIR     has the name sets, which then take part in the cross-validation as they do in the shipped fit
--shipped-only  skips the cross-validation, which takes several minutes`;
const PAGE_ROWS = 1000;

interface JoinQuality {
  precision: number;
  recall: number;
  /** The percentage of rows that are left for review. */
  review: number;
}

async function evaluateJoin(
  { columns, rows, againstRows, links, isOneToOne }: JoinSet,
): Promise<JoinQuality> {
  await using environment = await TestEnvironment.create();
  const client = await openInProcess(environment);
  const callTool = async (tool: string, args: Json): Promise<Json> => {
    const envelope = await client.run(tool, args);
    if (!envelope.ok) throw new Error(`${tool} failed: ${envelope.error.message}`);
    return envelope;
  };
  const specs = columns.map((name, index) => (
    { name, type: [...rows, ...againstRows].every((row) => /^\d*$/.test(row[index])) ? "integer" : "text" }
  ));
  for (const [sheet, sheetRows] of Object.entries({ source: rows, master: againstRows })) {
    await callTool("create_sheet", {
      name: sheet,
      columns: [...specs, { name: "match_id", type: "integer" }],
    });
    const records = sheetRows.map((row) =>
      Object.fromEntries(columns.map((name, index) => [name, row[index]]))
    );
    for (let start = 0; start < records.length; start += PAGE_ROWS) {
      await callTool("append_rows", { sheet, rows: records.slice(start, start + PAGE_ROWS) });
    }
  }
  const { data } = await callTool("match_rows", {
    sheet: "source",
    against: "master",
    on: columns.map((column) => ({ column })),
    cardinality: isOneToOne ? "one_to_one" : "many_to_one",
    set: { match_id: "against._id" },
    dry_run: false,
  });

  const matchIds: (number | null)[] = [];
  for (let offset = 0; offset !== null;) {
    const page = await callTool("query_rows", {
      sheet: "source",
      columns: ["match_id"],
      limit: PAGE_ROWS,
      offset,
    });
    for (const row of page.data.rows) matchIds.push(row.at(-1));
    offset = page.next_offset;
  }
  const { precision, recall } = computeQuality(links.map((link, index) => (
    {
      want: link === null ? null : String(link + 1),
      match: matchIds[index]?.toString() ?? null,
      first: undefined,
    }
  )));
  return { precision, recall, review: 100 * data.ambiguous / rows.length };
}

function printJoinQuality(title: string, results: Map<string, JoinQuality>): void {
  const printRow = (name: string, qualities: JoinQuality[]): void => {
    const means = (["precision", "recall", "review"] as const)
      .map((metric) => qualities.reduce((total, quality) => total + quality[metric], 0) / qualities.length);
    console.log(`| ${name} | ${means.map((mean) => mean.toFixed(1)).join(" | ")} |`);
  };
  console.log(`\n${title}\n\n| Set | Precision | Recall | In review |\n|---|---|---|---|`);
  const names = [...results.keys()].sort();
  for (const name of names) printRow(name, [results.get(name) as JoinQuality]);
  const titles = names.filter(isTitleSet).map((name) => results.get(name) as JoinQuality);
  if (titles.length > 0) printRow("titles_*, macro average", titles);
}

export async function main(args: string[]): Promise<number> {
  const { values: flags } = readFlags(USAGE, {
    args,
    options: { data: { type: "string" }, names: { type: "string" }, "shipped-only": { type: "boolean" } },
  });
  if (!flags.data) exitWithUsage(USAGE, "--data is missing.");
  for (const directory of [flags.data, flags.names]) requireDirectory(USAGE, directory);
  const joinSets = readJoinSets(flags.data);
  const results = new Map<string, JoinQuality>();
  for (const set of joinSets) results.set(set.name, await evaluateJoin(set));
  printJoinQuality("With the shipped weights, which may have been fitted on these sets", results);
  if (flags["shipped-only"]) return 0;

  const nameSets = flags.names ? readNameSets(flags.names) : [];
  const nameResults = new Map<string, Quality>();
  await crossValidate(
    [...nameSets, ...joinSets.map(toNameSet)],
    buildCorpus(nameSets, joinSets),
    async (fold) => {
      for (const set of joinSets) if (fold.includes(set.name)) results.set(set.name, await evaluateJoin(set));
      for (const set of nameSets) {
        if (fold.includes(set.name)) nameResults.set(set.name, evaluateNameSet(set));
      }
    },
  );
  printJoinQuality("With each set left out of the fitting", results);
  if (nameSets.length > 0) {
    console.log("\nSingle lookups, with each set left out of the fitting\n");
    printQuality([...nameResults.keys()], [...nameResults.values()]);
  }
  return 0;
}
