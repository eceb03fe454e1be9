/** A sheet of mostly distinct, accented text, and a call of each tool that reads or writes much of it. */
import type { Json } from "../../harness/client.ts";
import type { Bench } from "../bench.ts";
import { hashIndex } from "../store/ledger.ts";

const SYLLABLES = "ré né mül ler ko wal ski an ders son gar cía lu is ma rie ça lı şkan ve ra to mas øy"
  .split(" ");
const sheet = "people";

/** A job's name, tool and arguments, and for a read the equivalent SQL. */
export type Job = [name: string, tool: string, args: Json, sql?: string];

/** Imports `rowCount` people as operation 1 of a new database, and returns its path. */
export async function createPeopleDatabase(bench: Bench, rowCount: number): Promise<string> {
  const createWord = (row: number, salt: number): string =>
    [0, 1, 2].map((index) => SYLLABLES[hashIndex(row, salt + index, SYLLABLES.length)]).join("");
  const lines = Array.from({ length: rowCount }, (_, row) => {
    const texts = [0, 10, 20].map((salt) => `${createWord(row, salt)} ${createWord(row, salt + 3)}`);
    return `${texts.join()},${hashIndex(row, 99, 1000)}\n`;
  });
  const db = bench.getPath(`people-${rowCount}.db`);
  Deno.writeTextFileSync(bench.getPath("people.csv"), `name,employer,street,score\n${lines.join("")}`);
  await bench.runKardex(["import", "people.csv", "--sheet", sheet, "--db", db]);
  return db;
}

/** No two jobs have the same access pattern, so none of them finds an adaptive index. */
export function listJobs(rowCount: number): Job[] {
  const offset = rowCount / 2;
  const selectGroups = (column: string): string =>
    `SELECT ${column}, count(*) FROM people GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 50`;
  const everyRow = { sheet, where: "_id>0", dry_run: false, expected_count: rowCount };
  return [
    ["group_by", "count_rows", { sheet, group_by: ["name"], limit: 50 }, selectGroups("name")],
    ["column_values", "column_values", { sheet, column: "employer" }, selectGroups("employer")],
    ["distinct", "count_rows", { sheet, distinct: "street" }, "SELECT count(DISTINCT street) FROM people"],
    [
      "latest_by",
      "query_rows",
      { sheet, latest_by: "employer", latest_order: "_id" },
      "SELECT *, count(*) OVER () FROM people WHERE _id IN (SELECT max(_id) FROM people GROUP BY employer) LIMIT 50",
    ],
    [
      "deep sorted page",
      "query_rows",
      { sheet, order_by: ["street"], offset },
      `SELECT * FROM people ORDER BY street, _id LIMIT 50 OFFSET ${offset}`,
    ],
    [
      "contains",
      "count_rows",
      { sheet, where: { street: { contains: "kowal" } } },
      "SELECT count(*) FROM people WHERE street LIKE '%kowal%'",
    ],
    ["run_sql", "run_sql", { sql: "SELECT score, count(*) FROM people GROUP BY 1" }],
    ["describe_sheet", "describe_sheet", { sheet }],
    ["resolve_values", "resolve_values", { sheet, column: "name", values: ["Rene Mullerko"] }],
    ["find_duplicates, exact", "find_duplicates", { sheet, columns: ["name"], mode: "exact" }],
    ["export", "export", { sheet, path: "out.csv", overwrite: true }],
    ["import", "import", { path: "people.csv", sheet: "copy" }],
    ["annotate with a key", "annotate", { sheet, key_column: "name", key_match: "exact" }],
    ["dry run of a full update", "update_rows", { ...everyRow, set: { score: "score + 1" }, dry_run: true }],
    ["full update", "update_rows", { ...everyRow, set: { score: "score + 1" } }],
    ["as_of, count", "count_rows", { sheet, as_of: 1, where: { score: 7 } }],
    ["as_of, one row", "query_rows", { sheet, as_of: 1, where: { _id: offset } }],
    ["history", "history", { sheet, summary: true }],
    ["add_column", "add_column", { sheet, column: { name: "spare" } }],
    ["drop an empty column", "drop", { sheet, column: "spare", dry_run: false }],
    ["delete a tenth", "delete_rows", {
      ...everyRow,
      where: `_id<=${rowCount / 10}`,
      expected_count: rowCount / 10,
    }],
  ];
}
