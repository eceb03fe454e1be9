/** Finds the tables in a JSON document, and returns each as a list of objects or arrays. */
import { isPlainObject } from "../../values/parsing/json.ts";

type JsonObject = Record<string, unknown>;
export type NamedList = [name: string, items: unknown[]];

export interface JsonTables {
  /** Empty if the document is a single record. */
  lists: NamedList[];
  /** The wrapper's fields that are part of no table. */
  ignoredFields: string[];
}

const MAX_DEPTH = 2;
const HEADER_KEYS = ["columns", "headers", "fields"];
/** Fewer nested records than this are more likely an attribute of one record, such as its addresses. */
const MIN_NESTED_RECORDS = 5;

export function findJsonTables(document: unknown): JsonTables {
  if (!Array.isArray(document)) return findObjectTables(document, "", 0);
  // A page description followed by its records: `[{"page": 1}, [{...}, {...}]]`.
  const [metadata, list] = document;
  const isPaged = document.length === 2 && isPlainObject(metadata) && isList(list);
  return { lists: [["", isPaged ? list : document]], ignoredFields: isPaged ? Object.keys(metadata) : [] };
}

function findObjectTables(object: unknown, name: string, depth: number): JsonTables {
  const found: JsonTables = { lists: [], ignoredFields: [] };
  if (!isPlainObject(object) || depth > MAX_DEPTH) return found;
  const records = readColumnOriented(object) ?? readKeyedRecords(object);
  if (records && (depth === 0 || records.length >= MIN_NESTED_RECORDS)) {
    return { lists: [[name, records]], ignoredFields: [] };
  }

  const headerKey = HEADER_KEYS.find((key) => Array.isArray(object[key]));
  const header = headerKey === undefined ? undefined : getHeaderLabels(object[headerKey] as unknown[]);
  const isHeaded = (value: unknown): boolean =>
    header !== undefined && isList(value) && matchesHeader(header, value[0]);
  const headsAny = Object.values(object).some(isHeaded);
  for (const [key, value] of Object.entries(object)) {
    if (key === headerKey && headsAny) continue;
    if (isList(value)) {
      found.lists.push([key, isHeaded(value) && Array.isArray(value[0]) ? [header, ...value] : value]);
      continue;
    }
    const { lists, ignoredFields } = findObjectTables(value, key, depth + 1);
    for (const list of lists) found.lists.push(list);
    for (const field of lists.length > 0 ? ignoredFields.map((inner) => `${key}.${inner}`) : [key]) {
      found.ignoredFields.push(field);
    }
  }
  return found;
}

/** Converts `{"a": [1, 2], "b": [3, 4]}` to records. A column may also be `{"0": 1, "1": 2}`, as pandas writes it. */
function readColumnOriented(object: JsonObject): JsonObject[] | undefined {
  const keys = Object.keys(object);
  const columns: unknown[][] = [];
  let firstPositions: string | undefined;
  for (const key of keys) {
    const value = object[key];
    const cells =
      isPlainObject(value) && "0" in value && Object.keys(value).every((index) => /^\d+$/.test(index))
        ? value
        : undefined;
    const column = cells ? Object.values(cells) : value;
    if (!Array.isArray(column) || column.length < 2 || !column.every(isScalar)) return undefined;
    // Cells are paired by position, so every column must have the same keys.
    const positions = Object.keys(value as object).join();
    if (positions !== (firstPositions ??= positions)) return undefined;
    columns.push(column);
  }
  return columns[0]?.map((_, row) =>
    Object.fromEntries(keys.map((key, index) => [key, columns[index][row]]))
  );
}

/** Converts `{"u1": {...}, "u2": {...}}` to records if they share fields. The outer keys become the first column. */
function readKeyedRecords(object: JsonObject): JsonObject[] | undefined {
  const records = Object.values(object);
  if (records.length < 2 || !records.every(isPlainObject)) return undefined;
  const shared = Object.keys(records[0]).filter((field) =>
    records.every((record) => Object.hasOwn(record, field))
  );
  if (!shared.some((field) => isScalar(records[0][field]))) return undefined;
  // Two attributes of one record, such as "user" and "company", may share only an id field.
  const areIds = Object.keys(object).every((key) => /\d/.test(key));
  if (!areIds && records.some((record) => Object.keys(record).length > shared.length)) return undefined;
  let label = "key";
  while (records.some((record) => Object.hasOwn(record, label))) label = `outer ${label}`;
  return Object.keys(object).map((key, index) => ({ [label]: key, ...records[index] }));
}

/** Returns the labels of `columns`, given as `["a", "b"]` or `[{"name": "a"}, {"name": "b"}]`. */
function getHeaderLabels(columns: unknown[]): string[] | undefined {
  const labels = columns.map((column) =>
    isPlainObject(column) ? column.name ?? column.id ?? column.label ?? column.title : column
  );
  return labels.length > 0 && labels.every((label) => typeof label === "string") ? labels : undefined;
}

function matchesHeader(header: string[], record: unknown): boolean {
  if (Array.isArray(record)) return record.length === header.length;
  return header.every((label) => Object.hasOwn(record as object, label));
}

function isList(value: unknown): value is unknown[] {
  return Array.isArray(value) && (isPlainObject(value[0]) || Array.isArray(value[0]));
}

function isScalar(value: unknown): boolean {
  return value === null || typeof value !== "object";
}
