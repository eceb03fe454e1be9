import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseRange } from "../../lib/tabular/a1.ts";
import { detectTables } from "../../lib/tabular/detection/tables.ts";
import { Grid } from "../../lib/tabular/grid.ts";

/** Rows are separated by " / " and cells by "|". */
function parseGrid(layout: string, merges = "") {
  const rows = layout.split(" / ").map((row) => row.trim().split("|"));
  return new Grid(Grid.of(rows).rows, merges.split(" ").filter(Boolean).map(parseRange));
}

/** Each table as its labels, its section columns, and the numbers of its records' rows. */
async function describeTables(layout: string, merges?: string) {
  const { tables } = await detectTables(parseGrid(layout, merges));
  return tables.map(({ labels, range, sectionLabels, sections }) => {
    const header = [...labels.slice(range.left), ...sectionLabels.map((label) => `+${label}`)].join("|");
    return `${header}: ${sections.flatMap(({ rows }) => rows.map(({ index }) => index + 1)).join(" ")}`;
  });
}

const LAYOUTS: Record<string, [layout: string, expected: string | string[], merges?: string]> = {
  "a header alone": ["a|b|c", "a|b|c: "],
  "one column": ["name / Ann / Bo / name", "name: 2 3 4"],
  "one column under a title": ["List of our customers /  / name / Ann / Bo", "name: 4 5"],
  "one column of numbers with no header": ["4 / 5 / 6", ": 1 2 3"],
  "no header": ["2026-01-05|Rent|900 / 2026-01-06|Food|12.5", ": 1 2"],
  "no header, by its addresses": ["Ann|ann@example.org / Bo|bo@example.org", ": 1 2"],
  "an unnamed index column": ["|v / 0|5 / 1|7", "|v: 2 3"],
  "all text under a title": ["Staff list / Name|Team / Ann|Ops / Bo|Ops", "Name|Team: 3 4"],
  "a title of two cells": ["Report|March /  / a|b|c / x|1|2 / y|3|4", "a|b|c: 4 5"],
  "a preamble that touches the header": [
    "Account|1234 / Owner|Ann / Date|Text|Amount / 2026-01-05|Rent|900 / 2026-01-06|Food|12",
    "Date|Text|Amount: 4 5",
  ],
  "a preamble above a gap": [
    "Owner|Ann / Account|1234 / From|2026-01-01 /  / Date|Text|Amount / 2026-01-05|Rent|900",
    "Date|Text|Amount: 6",
  ],
  "a preamble above text": [
    "Exported by|Ann / Name|Team|City / Bo|Ops|Oslo / Cy|Ops|Rome",
    "Name|Team|City: 3 4",
  ],
  "comment lines": ["# made by a tool| version 2 / x|y / 1|2 / 3|4", "x|y: 3 4"],
  "a gap under the header": ["a|b /  / x|1 / y|2", "a|b: 3 4"],
  "double spacing": ["a|b /  / x|p /  / y|q /  / z|r", "a|b: 3 5 7"],
  "gaps among text records": ["a|b|c / x|p|k / y|q|l /  / z|r|m / w|s|n / v|t|o", "a|b|c: 2 3 5 6 7"],
  "a gap before a record with blanks": ["a|b|c / x|p|1 / y|q|2 /  / z|r / w|s|4", "a|b|c: 2 3 5 6"],
  "a gap before a record with a word": ["a|b / x|1 / y|2 /  / z|tbd / w|4 / v|5", "a|b: 2 3 5 6 7"],
  "records that are mostly blank": ["n|a|b / Ann / Bo|1|2 / Cy / Di|3 / Ed", "n|a|b: 2 3 4 5 6"],
  "blank rows among records that are mostly blank": [
    "a|b|c|d / x||1 /  / y /  / ||2|p / |q /  / z|r / ||3 /  / w",
    "a|b|c|d: 2 4 6 7 9 10 12",
  ],
  "a list of text with blanks and gaps": ["a|b / x|p / y /  / z|q / w|r / v|s", "a|b: 2 3 5 6 7"],
  "a preamble above a header and a gap": [
    "Title:|Herds / Units:|head / Year:|2020 / n|a|b|c|d /  / x|1|2|3|5 / y|4|5|6|9",
    "n|a|b|c|d: 6 7",
  ],
  "many names that start with Total": ["n|v / Total A|1 / Total B|2 / Total C|3 / Total D|9", "n|v: 2 3 4 5"],
  "stray words in the first record": ["n|a|b / Ann|tbd|tbd / Bo|1|2 / Cy|3|4", "n|a|b: 2 3 4"],
  "a Markdown ruling": ["a|b / ---|---: / x|1", "a|b: 3"],
  "years across the top": ["|2023|2024 / Oslo|5|6 / Rome|7|8", "|2023|2024: 2 3"],
  "one year as a header": ["City|2024 / Oslo|5.5 / Rome|7", "City|2024: 2 3"],
  "years as values": ["n|from|to / Ann|2001|2005 / Bo|1999|2003", "n|from|to: 2 3"],
  "numbers as headers over names": ["|10|25|50 / a|1|2|3 / b|4|5|6", "|10|25|50: 2 3"],
  "a row that numbers the columns": ["n|a|b / (1)|(2)|(3) / x|5|6 / y|7|8", "n|a|b: 3 4"],
  "a bare row that numbers the columns": ["n|a|b / 1|2|3 / x|5|6 / y|7|8", "n|a|b: 3 4"],
  "a first record that only looks so": ["a|b|c / 1|2|3 / 4|5|6", "a|b|c: 2 3"],
  "codes over labels": ["G|V1|V2 / Place|Men|Women / x|5|6 / y|7|8", "G / Place|V1 / Men|V2 / Women: 3 4"],
  "dates across the top": [
    "Source:|a survey / Unit:|cases /  / n|2026-01-01|2026-01-02|2026-01-03|2026-01-04 / x|1|2|3|5 / y|4|5|6|9",
    "n|2026-01-01|2026-01-02|2026-01-03|2026-01-04: 5 6",
  ],
  "a row of units": ["n|mass|len / |kg|m / x|1|2 / y|3|4", "n|mass / kg|len / m: 3 4"],
  "groups with no merges": [
    "|2023||2024 / n|in|out|in|out / x|1|2|3|4 / y|5|6|7|9",
    "n|2023 / in|2023 / out|2024 / in|2024 / out: 3 4",
  ],
  "merged groups": [
    "Id|Name|Score / ||Art|Math / 1|Ann|5|6 / 2|Bo|7|8",
    "Id|Name|Score / Art|Score / Math: 3 4",
    "A1:A2 B1:B2 C1:D1",
  ],
  "a merged title": ["Sales / n|a|b / x|1|2", "n|a|b: 3", "A1:C1"],
  "notes below": ["n|a / x|1 / y|2 / Source: a survey /  / Ask Ann", "n|a: 2 3"],
  "a footer of two cells": ["n|a|b / x|1|2 / y|3|5 /  / Checked by:|Ann / Date:|2026-01-05", "n|a|b: 2 3"],
  "a total": ["n|v / a|10 / b|20 / Total|30", "n|v: 2 3"],
  "a total in another language": ["n|v / a|1,5 / b|2,25 / Summe|3,75", "n|v: 2 3"],
  "a total on top": ["n|v / Total|60 / a|10 / b|20 / c|30", "n|v: 3 4 5"],
  "a total with no label": ["n|c|v / a|p|10 / b|q|25 / ||35", "n|c|v: 2 3"],
  "a total under another name": ["n|v|w / a|101|7003 / b|250|12 / c|33|400 / World|384|7415", "n|v|w: 2 3 4"],
  "a total that is out of date": ["d|n|v / 2026-01-05|a|10 / 2026-01-06|b|20 / Total||99", "d|n|v: 2 3"],
  "a total beside an id": ["id|n|v / 1|a|10 / 2|b|20 / |Total|30", "id|n|v: 2 3"],
  "totals of groups": [
    "r|n|v / W|a|1 / W|b|3 / W|Total|4 / E|c|5 / E|d|6 / E Total||11 / Grand Total||15",
    "r|n|v: 2 3 5 6",
  ],
  "the foot of an invoice": [
    "item|qty|price|sum / a|1|10|10 / b|2|5|10 / ||Subtotal|20 / ||Tax|4 / ||Total|24",
    "item|qty|price|sum: 2 3",
  ],
  "an average under the total": ["n|v / a|10 / b|20 / Total|30 / Average|15", "n|v: 2 3"],
  "a closing balance": ["d|t|v / 2026-01-05|a|10 / 2026-01-06|b|20 / Closing balance||530", "d|t|v: 2 3"],
  "a company called Total": ["n|v / Shell|100 / Total|150 / BP|200", "n|v: 2 3 4"],
  "a company called Total, last": ["n|v / Shell|100 / BP|200 / Total|150", "n|v: 2 3 4"],
  "a company called Total, by chance the sum": [
    "n|c|v / Shell|UK|100 / BP|UK|200 / Total|FR|300",
    "n|c|v: 2 3 4",
  ],
  "a company called Total, like the one before": ["n|v / Shell|100 / Total|100 / BP|200", "n|v: 2 3 4"],
  "a company called Total, under a title": [
    "Oil /  / n|v / Shell|100 / BP|200 / Eni|90 / Total|260",
    "n|v: 4 5 6 7",
  ],
  "names that hold the word": ["n|c|v / Total Wine||5 / Sum Ltd|p|5 / a|q|1 / b|q|2", "n|c|v: 2 3 4 5"],
  "a last record that is by chance the sum": ["n|v / a|10 / b|20 / c|30 / d|40 / e|100", "n|v: 2 3 4 5 6"],
  "a repeated header": ["n|v / a|1 / N|V / b|2", "n|v: 2 4"],
  "stacked blocks": ["North / n|v / a|1 /  / South / n|v / b|2", "n|v|+Section: 3 7"],
  "keyed section headers of two cells": [
    "Team:|Ops / n|v|w / a|1|2 /  / Team:|Law / n|v|w / b|2|3",
    "n|v|w|+Team: 3 7",
  ],
  "sections under one header": [
    "d|n|v / January / 2026-01-05|a|1 / 2026-01-06|b|2 / February / 2026-02-05|c|3",
    "d|n|v|+Month: 3 4 6",
  ],
  "pages with titles": ["Stock / n|v / a|1 / Page 1 /  / Stock / n|v / b|2 / Page 2", "n|v: 3 8"],
  "two tables, stacked": ["n|v / a|1 / b|2 /  / d|t|w / 2026-01-05|x|3", ["n|v: 2 3", "d|t|w: 6"]],
  "two tables of one shape": ["n|v / a|1 / b|2 /  / m|w / c|3 / d|4", ["n|v: 2 3", "m|w: 6 7"]],
  "two tables of text, with titles": [
    "Staff / n|t / a|p / b|q /  / Sites / c|k / x|y / z|w",
    ["n|t: 3 4", "c|k: 8 9"],
  ],
  "a lookup table below": ["n|t|v / a|A|1 / b|B|2 /  / code|meaning / A|open / B|shut", [
    "n|t|v: 2 3",
    "code|meaning: 6 7",
  ]],
  "two tables of years": ["n|2023|2024 / a|1|2 /  / m|2021|2022 / b|3|4", [
    "n|2023|2024: 2",
    "m|2021|2022: 5",
  ]],
  "tables side by side": ["n|v||c|w / a|1||x|5 / b|2||y|6 / c|4", ["n|v: 2 3 4", "c|w: 2 3"]],
  "series under rows that describe them": [
    "|a|b / Unit|000|000 / Series Start|Feb-1978|Feb-1978 / Series ID|A1|A2 / Feb-1978|1.5|2 / Mar-1978|3|4",
    "|a|b: 5 6",
  ],
  "one series, described in two parts": [
    "Title|Rate / Units|% /  / Source|Bank / Important notes / 1989|5.7 / 1989 Q1|5.8",
    "Title|Rate: 6 7",
  ],
  "series with their header under the descriptions": [
    "Contents|Oil / Series key|A|B / Date|west|east / 2026-01-05|1| / 2026-01-06|2|3",
    "Date|west|east: 4 5",
  ],
  "an item called Notes, above items with years": [
    "n|q|p / Mouse|2|12 / Notes|3|10.5 / Office 2019|4|99 / Office 2021|5|149",
    "n|q|p: 2 3 4 5",
  ],
  "an item called Notes, above months": ["n|v / Notes|12.5 / Jan 2026|3 / Feb 2026|4", "n|v: 2 3 4"],
  "a title that starts like a total": [
    "n|v / Alien|100 / Total: The Movie|55 / Heat|187 / Up|735",
    "n|v: 2 3 4 5",
  ],
  "a key figure that sums nothing": [
    "Key figures /  / n|a|b / Staff|12|11 / Sales|300|340 / Debt|180|200 / Total assets|900|950",
    "n|a|b: 4 5 6 7",
  ],
  "a preamble as wide as its table": [
    "GDP|In dollars /  / Quarterly / day|GDP / 2026-01-05|1 / 2026-04-05|2",
    "day|GDP: 5 6",
  ],
  "a header at the end of a comment": ["# made by a tool / # id|t|v / 1|5|6 / 2|7|9", "# id|t|v: 3 4"],
  "a station's line above the header": [
    "7229|Airport|-8|33.9 / day|t|p|h / 2026-01-05|1|2|3 / 2026-01-06|4|5|6",
    "day|t|p|h: 3 4",
  ],
  "a survey's choices under its questions": [
    "id|Uses||Age / |Mail|Fax|Response / 11|Mail||young / 12||Fax|old",
    "id|Uses / Mail|Uses / Fax|Age / Response: 3 4",
  ],
  "a row of hashtags": ["n|a|b / #name|#men|#women / x|1|2 / y|3|5", "n / #name|a / #men|b / #women: 3 4"],
  "a legend below": [
    "n|a|b / x|1|2 / y|3|5 /  / Symbol legend: / x|withheld / E|unsure / F|poor",
    "n|a|b: 2 3",
  ],
  "sections beside ranks": [
    "Index /  / rank|n|a|b / |HIGH / 1|x|5|6 / 2|y|4|9 / |LOW / 3|z|2|1 / 4|w|1|7",
    "rank|n|a|b|+Section: 5 6 8 9",
  ],
  "a section that opens with a balance": [
    "Ledger /  / |d|t|v / Cash / |Opening balance||9 / |2026-01-05|a|1 / |2026-01-06|b|2 / Total for Cash|||3 / Bank / |2026-01-07|c|5",
    "d|t|v|+Section: 6 7 10",
  ],
  "totals that say of what": [
    "s|n|c|v / on|a|USD|10 / on|b|USD|25 / Total: Search|--|USD|10 / Total: All|--|USD|35",
    "s|n|c|v: 2 3",
  ],
  "sums with no name, beside the period": [
    "n|a|b|d / |303|707|2026-01-31 / x|101|303|2026-01-31 / y|202|404|2026-01-31",
    "n|a|b|d: 3 4",
  ],
  "the top three over the sums of all": ["Pages /  / n|a|b / x|9|8 / y|5|4 / z|2|1 / |40|30", "n|a|b: 4 5 6"],
  "a total over parts that are listed twice": [
    "Energy /  / n|a|b / Coal|12|11 / Green|30|34 / of which wind|18|20 / Total supply|42|45",
    "n|a|b: 4 5 6",
  ],
  "an unworded total under the last subtotal": [
    "c|p|a|b / A|x|101|203 / A|y|102|204 / A Total||203|407 / B|x|111|213 / B|y|112|214 / B Total||223|427 / STATE||426|834 / Percentage||34%|66%",
    "c|p|a|b: 2 3 5 6",
  ],
  "a profit under a total": ["Accounts /  / n|v / a|10 / b|25 / Total|35 / Net income|20", "n|v: 4 5"],
  "sizes that add up by chance": ["Memory /  / n|v / a|64 / b|256 / c|64 / d|128 / e|512", "n|v: 4 5 6 7 8"],
  "a spacer column": ["n|v||c|w / a|1||x|5 / b|2||y|6", "n|v||c|w: 2 3"],
};

for (const [name, [layout, expected, merges]] of Object.entries(LAYOUTS)) {
  Deno.test(`detectTables reads ${name}`, async () => {
    assert.deepEqual(await describeTables(layout, merges), [expected].flat());
  });
}

Deno.test("detectTables fills a merged name down, but not a merged amount", async () => {
  const { tables } = await detectTables(parseGrid("g|n|v / x|a|5 / |b / y|c|7 / z|d|8", "A2:A3 C2:C3"));
  assert.deepEqual([...tables[0].sections.flatMap(({ rows }) => rows)[1].cells], ["x", "b"]);
});

const anyCell = fc.constantFrom(
  "",
  "",
  "",
  "a",
  "b",
  "Total",
  "1",
  "20",
  "2024",
  "2026-01-05",
  "Note: x",
  "K: v",
  "-",
  " ",
);

Deno.test("detectTables accounts for every cell of any layout exactly once", async () => {
  const layouts = fc.array(fc.array(anyCell, { maxLength: 7 }), { maxLength: 25, size: "max" });
  await fc.assert(
    fc.asyncProperty(layouts, async (values) => {
      const { tables, skipped } = await detectTables(Grid.of(values));
      const kept = tables.flatMap((
        table,
      ) => [...table.headerRows, ...table.sections.flatMap(({ rows }) => rows)]);
      const listed = [...skipped, ...tables.flatMap((table) => table.skipped)];
      values.forEach((row, index) => {
        const filled = (cells: unknown[]) => cells.filter((cell) => String(cell ?? "").trim() !== "").length;
        const imported = filled(
          kept.filter((each) => each.index === index).flatMap(({ cells }) =>
            cells.filter((_, column) => row[column]?.trim())
          ),
        );
        const skippedCells = listed.filter((each) => each.index === index).flatMap(({ text }) =>
          text.split(" | ")
        );
        assert.equal(imported + filled(skippedCells), filled(row), `row ${index + 1}`);
      });
    }),
    { seed: 4, numRuns: 1500 },
  );
});

Deno.test("detectTables keeps every record of a plain table, however many cells are blank", async () => {
  const kinds = [
    fc.constantFrom("Ann", "Bo Berg", "Oslo", "None", "open", "a longer remark about this one"),
    fc.integer({ min: -50, max: 3000 }).map(String),
    fc.constantFrom("2026-01-05", "2025-12-31"),
    fc.constantFrom("true", "false"),
  ];
  const tables = fc.array(fc.constantFrom(...kinds), { minLength: 1, maxLength: 6 }).chain((columns) =>
    fc.array(fc.tuple(...columns.map((cell) => fc.option(cell, { freq: 3, nil: "" }))), {
      minLength: 1,
      maxLength: 15,
    })
  );
  await fc.assert(
    fc.asyncProperty(tables, async (generated) => {
      const records = generated.filter((row) => row.some(Boolean));
      const header = generated[0].map((_, column) => `field ${column}`);
      const layout = [header, ...records].map((row) => row.join("|")).join(" / ");
      assert.deepEqual(await describeTables(layout), [
        `${header.join("|")}: ${records.map((_, index) => index + 2).join(" ")}`,
      ], layout);
    }),
    { seed: 5, numRuns: 2000 },
  );
});
