/** Reads labelled joins. Each is a directory with rows.csv, against.csv and links.csv. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
// @ts-types="@types/papaparse"
import Papa from "papaparse";
import type { NameSet } from "../names/sets.ts";

export interface JoinSet {
  name: string;
  /** The compared columns. */
  columns: string[];
  rows: string[][];
  againstRows: string[][];
  /** For each of `rows`, the index of its match in `againstRows`, or null. */
  links: (number | null)[];
  isOneToOne: boolean;
}

/** A price differs between shops, so products are matched by name alone. */
const IGNORED_COLUMNS = ["id", "price"];

function readCsv(path: string): Record<string, string>[] {
  return Papa.parse<Record<string, string>>(readFileSync(path, "utf8"), {
    header: true,
    skipEmptyLines: true,
  }).data;
}

function readJoinSet(directory: string, name: string): JoinSet {
  const [rows, againstRows, links] = ["rows", "against", "links"].map((file) =>
    readCsv(join(directory, name, `${file}.csv`))
  );
  const columns = Object.keys(rows[0]).filter((column) => !IGNORED_COLUMNS.includes(column));
  const againstIndexes = new Map(againstRows.map(({ id }, index) => [id, index]));
  const linksById = new Map(links.map(({ id, against_id }) => [id, againstIndexes.get(against_id)]));
  const toCells = (row: Record<string, string>): string[] => columns.map((column) => row[column]);
  return {
    name,
    columns,
    rows: rows.map(toCells),
    againstRows: againstRows.map(toCells),
    links: rows.map(({ id }) => linksById.get(id) ?? null),
    isOneToOne: !isTitleSet(name),
  };
}

export const isTitleSet = (name: string): boolean => name.startsWith("titles_");

export function readJoinSets(directory: string): JoinSet[] {
  return readdirSync(directory).filter((name) => existsSync(join(directory, name, "links.csv"))).sort()
    .map((name) => readJoinSet(directory, name));
}

/** Converts `set` to lookups in its first column. */
export function toNameSet({ name, rows, againstRows, links }: JoinSet): NameSet {
  const values = againstRows.map(([value]) => value);
  const queries = rows.map(([q], index) => ({
    q,
    want: links[index] === null ? null : values[links[index]],
  }));
  return { name, values, queries };
}
