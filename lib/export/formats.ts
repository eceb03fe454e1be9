import { extname } from "node:path";
import { formatValue, KardexError } from "../errors.ts";
import { writeDelimited } from "./delimited.ts";
import { writeJsonArray, writeJsonLines } from "./json.ts";
import { writeMarkdown } from "./markdown.ts";
import type { ExportSource } from "./source.ts";

const EXPORT_FORMATS = ["csv", "tsv", "json", "jsonl", "markdown", "xlsx"] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

export const TEXT_WRITERS = {
  csv: (source: ExportSource): AsyncIterable<string> => writeDelimited(source, ","),
  tsv: (source: ExportSource): AsyncIterable<string> => writeDelimited(source, "\t"),
  json: writeJsonArray,
  jsonl: writeJsonLines,
  markdown: writeMarkdown,
} satisfies Record<Exclude<ExportFormat, "xlsx">, (source: ExportSource) => AsyncIterable<string>>;

const FORMAT_ALIASES = new Map<string, ExportFormat>([
  ["md", "markdown"],
  ["ndjson", "jsonl"],
  ["tab", "tsv"],
]);

function findFormat(name: string): ExportFormat | undefined {
  const lower = name.toLowerCase();
  return EXPORT_FORMATS.find((format) => format === lower) ?? FORMAT_ALIASES.get(lower);
}

/** Returns the `requested` format, or else the format of the extension of `path`, or else CSV. */
export function chooseFormat(requested: string | undefined, path: string | undefined): ExportFormat {
  const extension = path === undefined ? "csv" : extname(path).slice(1);
  const format = findFormat(requested ?? extension);
  if (!format) {
    const problem = requested === undefined
      ? `The extension of ${formatValue(path)} names no export format`
      : `There is no export format ${formatValue(requested)}`;
    throw new KardexError("validation", `${problem}. Set format to one of: ${EXPORT_FORMATS.join(", ")}.`, {
      reason: "unknown_format",
    });
  }
  if (path !== undefined && (findFormat(extension) ?? format) !== format) {
    throw new KardexError(
      "validation",
      `format is ${format}, but path ${formatValue(path)} would be opened as ${extension}. Change one.`,
      { reason: "format_mismatch" },
    );
  }
  return format;
}
