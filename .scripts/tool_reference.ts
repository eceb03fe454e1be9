import { join } from "node:path";
import { getToolListing, type JsonSchema } from "../lib/tools/listing.ts";
import { TOOLS } from "../lib/tools/registry.ts";
import type { Tool } from "../lib/tools/tool.ts";
import { ROOT } from "./bundle.ts";
import { readFlags } from "./flags.ts";

const USAGE = `deno task docs [--check]

Writes docs/tools.md from the registry. With --check, only fails if the file is out of date.`;
const PATH = join(ROOT, "docs", "tools.md");
const EFFECTS = { reads: "Only reads.", adds: "Only adds.", changes: "May change or remove what is there." };

const { check } = readFlags(USAGE, { options: { check: { type: "boolean" } } }).values;
const text = `# Tool reference

Generated from the registry by \`deno task docs\`; this is what an agent is told. [Sheets](sheets.md) and
[Reading and writing](usage.md) give the rules in full. The tools that come with a config or a mirror are in
[Declared entities](entities.md) and [Google Sheets](mirror.md). Required arguments are in bold.

${TOOLS.map(formatSection).join("\n\n")}
`;

if (!check) Deno.writeTextFileSync(PATH, text);
else if (Deno.readTextFileSync(PATH) !== text) {
  console.error("docs/tools.md is out of date. Run: deno task docs");
  Deno.exit(1);
}

function formatSection(tool: Tool): string {
  const { name, description, inputSchema } = getToolListing(tool);
  const notes = [EFFECTS[tool.effect], ...(tool.isAvailable ? ["Listed only when configured."] : [])].join(
    " ",
  );
  return [
    `## \`${name}\``,
    `\`\`\`text\n${wrapLine(description)}\n\`\`\``,
    notes,
    formatArguments(inputSchema, "").join("\n"),
  ].join("\n\n");
}

function formatArguments({ properties = {}, required = [] }: JsonSchema, indent: string): string[] {
  return Object.entries(properties).flatMap(([name, schema]) => [
    `${indent}- ${required.includes(name) ? `**\`${name}\`**` : `\`${name}\``}: ${formatType(schema)}${
      schema.description ? `. ${schema.description}` : ""
    }`,
    ...formatArguments(schema.items ?? schema, `${indent}  `),
  ]);
}

function formatType(schema: JsonSchema): string {
  if (schema.enum) return schema.enum.map((option) => `\`${option}\``).join(", ");
  return schema.items ? `list of ${formatType(schema.items)}` : schema.type ?? "any";
}

function wrapLine(line: string): string {
  return line.replace(/(.{1,110})(?: |$)/g, "$1\n").trimEnd();
}
