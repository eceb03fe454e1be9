/** Scripted models. Like a real model, each sees only the prompt and the tool definition. */
import { DECODERS } from "../compress/decoders.ts";
import type { Answer, ModelCall, Script } from "./loopback_provider.ts";

export type ModelRecord = Record<string, unknown> & { _row: number };

interface Schema {
  type?: string;
  description?: string;
  properties: Record<string, Schema>;
  items: Schema;
}

/** Parses the prompt's rows, with cells keyed by column header and section headers keyed by label. */
export function parsePromptRows(prompt: string): { number: number; values: Record<string, string> }[] {
  const rows = new Map<number, Record<string, string>>();
  let sectionHeaders = {};
  let header: Record<string, string> = {};
  for (const [, part, , text] of prompt.matchAll(/^(\w+):\n(`{3,})\n(.*?)\n\2$/gms)) {
    if (part === "Banners") {
      sectionHeaders = Object.fromEntries(text.split("\n").map((line) => line.split(": ")));
    }
    if (part !== "Header" && part !== "Rows") continue;
    for (const [place, value] of Object.entries(DECODERS.anchor(text))) {
      const [, column, number] = /([A-Z]+)(\d+)/.exec(place)!;
      if (part === "Header") header = { ...header, [column]: value };
      else {
        const row = Number(number);
        rows.set(row, { ...sectionHeaders, ...rows.get(row), [header[column] ?? column]: value });
      }
    }
  }
  return [...rows].map(([number, values]) => ({ number, values }));
}

/** Copies each field from the column or banner of that name, or of the name that `aliases` gives. */
export function copyRecords(
  { prompt, tool }: ModelCall,
  aliases: Record<string, string> = {},
): ModelRecord[] {
  const { _row, ...fields } = (tool.input_schema as unknown as Schema).properties.records.items.properties;
  const normalizeName = (name: string) => name.toLowerCase().replaceAll("_", " ");
  return parsePromptRows(prompt).map(({ number, values }) => {
    const record: ModelRecord = { _row: number };
    for (const [key, { type, description }] of Object.entries(fields)) {
      const name = aliases[key] ?? description!.split(". ")[0];
      const value = Object.entries(values).find(([label]) => normalizeName(label) === normalizeName(name))
        ?.[1];
      if (value !== undefined) record[key] = type === "number" || type === "integer" ? Number(value) : value;
    }
    return record;
  });
}

export function answerCorrectly(call: ModelCall): Answer {
  return { input: { records: copyRecords(call) } };
}

/** Returns a script that corrupts the correct answer: on first attempts only ("once"), or on retries too. */
export function createCorruptingScript(
  when: "once" | "always",
  corrupt: (records: ModelRecord[]) => ModelRecord[],
  aliases = {},
): Script {
  return (call) => {
    const records = copyRecords(call, aliases);
    const isRetry = call.prompt.includes("An earlier answer");
    return { input: { records: when === "once" && isRetry ? records : corrupt(records) } };
  };
}
