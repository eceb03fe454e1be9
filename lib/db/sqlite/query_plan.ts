/** Tells from SQLite's query plan whether a statement's cost can grow with the size of the database. */
import { ADAPTIVE_INDEX_PREFIX } from "../driver.ts";
import type { Connection } from "./connection.ts";
import { hasFrequentValue } from "./index_skew.ts";

const MAX_CACHED_STATEMENTS = 2000;
/** These have no query plan, and may read or free a whole table. */
const TABLE_WIDE_DDL = /^\s*(?:ALTER|DROP|CREATE (?:UNIQUE )?INDEX)\b/;
const HAS_QUERY_PLAN = /^\s*(?:SELECT|WITH|INSERT|UPDATE|DELETE)\b/;
/** These have one row, or one for each sheet, column, token or index. */
const SMALL_TABLE =
  /^(?:_(?:state|sheets|columns|counters|tokens|staging|mirror|mirror_tabs|adaptive_indexes)|sqlite_\w+|CONSTANT)$/;
const LOOP = /^(SCAN|SEARCH) (\S+)(.*)$/;
const SUBQUERY = /^(?:CO-ROUTINE|MATERIALIZE) (\S+)/;
/** The index of a key or a foreign key, neither of which need be unique. */
const COLUMN_INDEX = / INDEX (_index_\w+)/;
/** A write cannot make a value frequent without logging that many rows, so estimates last until the file grows by this much. */
const MAX_GROWTH_PAGES = 1000;

export class ScanClassifier {
  readonly #scansBySql = new Map<string, boolean>();
  readonly #frequentValuesByIndex = new Map<string, boolean>();
  #schemaVersion = 0;
  #pageCount = 0;

  /** Call at the start of a transaction. A change of schema can change any statement's plan. */
  discardOutdatedPlans(connection: Connection, pageCount: number): void {
    const [[schemaVersion]] = connection.allSync<[number]>("PRAGMA schema_version");
    const isCurrent = schemaVersion === this.#schemaVersion &&
      pageCount <= this.#pageCount + MAX_GROWTH_PAGES;
    if (isCurrent && this.#scansBySql.size <= MAX_CACHED_STATEMENTS) return;
    this.#scansBySql.clear();
    this.#frequentValuesByIndex.clear();
    [this.#schemaVersion, this.#pageCount] = [schemaVersion, pageCount];
  }

  /** Returns whether `sql` may visit a number of rows that its parameters do not bound. */
  isScan(connection: Connection, sql: string): boolean {
    const isSkewed = (index: string): boolean =>
      this.#frequentValuesByIndex.getOrInsertComputed(index, () => hasFrequentValue(connection, index));
    return this.#scansBySql.getOrInsertComputed(sql, () => hasScanInPlan(connection, sql, isSkewed));
  }
}

function hasScanInPlan({ db }: Connection, sql: string, isSkewed: (index: string) => boolean): boolean {
  if (!HAS_QUERY_PLAN.test(sql)) return TABLE_WIDE_DDL.test(sql);
  const steps = db.prepare(`EXPLAIN QUERY PLAN ${sql}`).all().map(({ detail }) => String(detail));
  const subqueries = new Set(steps.map((step) => SUBQUERY.exec(step)?.[1]));
  return steps.some((step) => {
    const [, loop, table, access] = LOOP.exec(step) ?? [];
    // A subquery has steps of its own, and the virtual tables read a parameter.
    if (!loop || subqueries.has(table) || SMALL_TABLE.test(table) || access.includes("VIRTUAL TABLE")) {
      return false;
    }
    const [, index] = COLUMN_INDEX.exec(access) ?? [];
    return loop === "SCAN" || !isPointLookup(table, access) || (index !== undefined && isSkewed(index));
  });
}

/** `access` is the rest of a SEARCH step, such as " USING INDEX name (a=? AND b>?)". */
function isPointLookup(table: string, access: string): boolean {
  // Only the last entry is read, for max() of the primary key.
  if (!access.includes("(")) return table.startsWith("_");
  // One value of these indexes can match most of a table.
  if (access.includes("AUTOMATIC") || access.includes(` ${ADAPTIVE_INDEX_PREFIX}`)) return false;
  if (table === "_changes") return / (?:row_id|seq)=\?/.test(access);
  return !/[<>]\?|ANY\(/.test(access);
}
