/** Reads JSON and JSON Lines. The objects' keys, in order of first occurrence, form the header row. */
import { formatValue, getErrorMessage, KardexError } from "../../errors.ts";
import { isPlainObject } from "../../values/parsing/json.ts";
import type { Cell, GridRow } from "../grid.ts";
import { yieldIfDue } from "../../scheduler.ts";
import type { Workbook, Worksheet } from "../workbook.ts";
import { findJsonTables } from "./json_tables.ts";
import {
  assertSize,
  createUnsupportedFormatError,
  MAX_DOCUMENT_BYTES,
  MAX_ROW_CHARACTERS,
} from "./errors.ts";
import { createStreamedWorksheet, stripJsonWrapping, type TextFile } from "./text.ts";

type Items = () => AsyncIterable<unknown[]>;

const BATCH_SIZE = 1000;
/** A number token long enough that a double might round it. */
const LONG_NUMBER = /[:,[]\s*-?[\d.]{16}/;
/** A whole value on the first line, and another starting on a later one. */
const LINES_START = /^\s*[[{].*[\]}][ \t]*[\r\n]\s*[[{]/;

interface Contents {
  lists: [name: string, items: Items][];
  ignoredFields?: string[];
}

export async function openJson(file: TextFile): Promise<Workbook> {
  const { lists, ignoredFields } = LINES_START.test(stripJsonWrapping(file.head))
    ? readJsonLines(file)
    : await readJsonDocument(file);
  const worksheets: Worksheet[] = [];
  let records = true;
  for (const [name, items] of lists) {
    const keys = await collectKeys(items);
    records &&= keys !== undefined;
    worksheets.push({ ...createStreamedWorksheet(file, () => readRows(items, keys)), name });
  }
  return { format: "json", encoding: file.encoding, hasOnlyRecords: records, ignoredFields, worksheets };
}

function readJsonLines(file: TextFile): Contents {
  async function* items(): AsyncIterable<unknown[]> {
    let line = 0;
    let pending = "";
    const parseLines = (lines: string[]): unknown[] =>
      lines.flatMap((
        text,
      ) => (line++, /^\s*(?:$|```|\/\/|#)/.test(text) ? [] : [parseJson(text, `Line ${line}`)]));
    for await (const chunk of file.chunks()) {
      const lines = chunk.split(file.head.includes("\n") || !file.head.includes("\r") ? "\n" : "\r");
      lines[0] = pending + lines[0];
      pending = lines.pop()!;
      assertSize(pending.length, MAX_ROW_CHARACTERS, "one line");
      yield parseLines(lines);
    }
    yield parseLines([pending]);
  }
  return { lists: [[file.name, items]] };
}

async function readJsonDocument(file: TextFile): Promise<Contents> {
  assertSize(file.size, MAX_DOCUMENT_BYTES, "one JSON document (JSON Lines may be larger)");
  const text = stripJsonWrapping((await Array.fromAsync(file.chunks())).join(""));
  if (LINES_START.test(text)) return readJsonLines(file);
  const document = parseJson(text, "The file");
  const isOneLine = !text.trim().includes("\n") && /\.(jsonl|ndjson)$/i.test(file.path ?? "");
  const { lists = [], ignoredFields } = isOneLine && !Array.isArray(document) ? {} : findJsonTables(document);
  if (lists.length === 0) return { lists: [[file.name, toBatches([document])]] };
  return {
    lists: lists.map(([key, list]) => [lists.length === 1 ? file.name : key, toBatches(list)]),
    ignoredFields,
  };
}

function toBatches(list: unknown[]): Items {
  return async function* () {
    for (let index = 0; index < list.length; index += BATCH_SIZE) {
      await yieldIfDue();
      yield list.slice(index, index + BATCH_SIZE);
    }
  };
}

function parseJson(text: string, subject: string): unknown {
  try {
    return JSON.parse(text, LONG_NUMBER.test(text) ? keepDigits : undefined);
  } catch (error) {
    throw new KardexError(
      "validation",
      `${subject} is not valid JSON: ${getErrorMessage(error).replace(/\s+/g, " ")}`,
      { reason: "invalid_json" },
    );
  }
}

/** A `JSON.parse` reviver that keeps an unsafe integer, such as 9007199254740993, as a string of digits. */
function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const isLongInteger = typeof value === "number" && !Number.isSafeInteger(value) &&
    /^-?\d+$/.test(context?.source ?? "");
  return isLongInteger ? context?.source : value;
}

/** Returns the union of the keys of `items`, or undefined if the items are arrays. */
async function collectKeys(items: Items): Promise<string[] | undefined> {
  const keys = new Set<string>();
  let hasArrayItems: boolean | undefined;
  let position = 0;
  for await (const batch of items()) {
    for (const item of batch) {
      position++;
      if (item === null) continue;
      hasArrayItems ??= Array.isArray(item);
      if (hasArrayItems ? !Array.isArray(item) : !isPlainObject(item)) {
        throw createUnsupportedFormatError(
          `JSON whose item ${position}, ${formatValue(item)}, is not ${
            hasArrayItems ? "a list" : "an object"
          }`,
        );
      }
      if (!hasArrayItems) { for (const key in item as object) keys.add(key); }
    }
  }
  return hasArrayItems ? undefined : [...keys];
}

async function* readRows(items: Items, keys: string[] | undefined): AsyncIterable<GridRow[]> {
  const columns = new Map(keys?.map((key, column) => [key, column]));
  let index = 0;
  if (keys?.length) yield [{ index: index++, cells: keys.map((key) => key || " ") }];
  for await (const batch of items()) {
    const rows = batch.map((item): GridRow => {
      const cells: Cell[] = [];
      for (const [key, value] of Object.entries(item ?? {})) {
        if (value !== null && value !== "") cells[columns.get(key) ?? Number(key)] = toCell(value);
      }
      return { index: index++, cells, fieldCount: Array.isArray(item) ? item.length : undefined };
    });
    yield rows.filter((row) => row.cells.length > 0);
  }
}

function toCell(value: unknown): Cell {
  if (typeof value !== "object") return value as Cell;
  try {
    return { kind: "json", text: JSON.stringify(value) };
  } catch {
    throw new KardexError("validation", "A value is nested deeper than the limit of 64 levels.", {
      reason: "json_too_deep",
    });
  }
}
