/** The log's hashes, which are part of the format. An append's checksum is a sum, so a purge can subtract one row. */
import type { StoredValue } from "../../values/mod.ts";
import { getRowId, type StoredRow } from "../sheets/rows.ts";
import type { Column } from "../catalog/sheet.ts";

const FNV_OFFSET = 0x811c9dc5;
const FNV_PRIME = 0x01000193;
const floatBits = new DataView(new ArrayBuffer(8));

/** Hashes the cells of each of `rows`. `combineRowHashes` adds their ids, once those are known. */
export function hashRows(columns: readonly Column[], rows: readonly (readonly StoredValue[])[]): Int32Array {
  const hashes = new Int32Array(rows.length);
  for (let index = 0; index < rows.length; index++) {
    const row = rows[index];
    let cellHashSum = 0;
    for (let position = 0; position < columns.length; position++) {
      cellHashSum = (cellHashSum + hashCell(columns[position].id, row[position])) | 0;
    }
    hashes[index] = cellHashSum;
  }
  return hashes;
}

export function combineRowHashes(hashes: Int32Array, firstId: number): number {
  let sum = 0;
  for (let index = 0; index < hashes.length; index++) {
    sum = addChecksums(sum, hashRow(firstId + index, hashes[index]));
  }
  return sum;
}

export function computeRowChecksum(row: StoredRow): number {
  let cellHashSum = 0;
  for (const id in row) {
    if (Number(id) > 0) cellHashSum = (cellHashSum + hashCell(Number(id), row[id])) | 0;
  }
  return hashRow(getRowId(row), cellHashSum);
}

export function addChecksums(a: number, b: number): number {
  return (a + b) >>> 0;
}

/** The `key_hash` of an entry of format 1, which may have released any key. */
export const UNKNOWN_KEY_HASH = 0;

/** Returns the `key_hash` of a normalized key. */
export function hashKey(normalizedKey: StoredValue): number {
  return hashCell(0, normalizedKey);
}

function hashRow(id: number, cellHashSum: number): number {
  return mixBits(cellHashSum ^ mixBits(id)) >>> 0;
}

function hashCell(columnId: number, value: StoredValue): number {
  if (value === null) return 0;
  let hash = Math.imul(FNV_OFFSET ^ columnId, FNV_PRIME);
  if (typeof value === "number") {
    floatBits.setFloat64(0, value + 0);
    return mixBits(mixBits(hash ^ floatBits.getInt32(0)) ^ floatBits.getInt32(4));
  }
  for (let position = 0; position < value.length; position++) {
    hash = Math.imul(hash ^ value.charCodeAt(position), FNV_PRIME);
  }
  return mixBits(hash);
}

function mixBits(hash: number): number {
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}
