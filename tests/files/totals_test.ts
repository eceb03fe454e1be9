/** Totals and headers that have no keyword, through the CSV reader and table detection. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { detectTables } from "../../lib/tabular/detection/tables.ts";
import { openWorkbook } from "../../lib/tabular/open.ts";
import { generateLines } from "./import_support.ts";

/** Lines of `layout` are separated by " / ". */
async function detect(layout: string) {
  const { worksheets } = await openWorkbook({ text: layout.replaceAll(" / ", "\n") });
  return (await detectTables(await worksheets[0].read())).tables;
}

/** Formats each table as its labels, then its records with their section values. */
async function describeTables(layout: string) {
  return (await detect(layout)).map(({ labels, range, sections }) => {
    const records = sections.flatMap(({ rows, sectionValues }) =>
      rows.map(({ cells }) => [...cells.slice(range.left), ...sectionValues].join())
    );
    return [labels.slice(range.left).join("|"), ...records].join(" ; ");
  });
}

const TOTALS: Record<string, [layout: string, skippedRows: number[]]> = {
  "an unknown caption": ["n,v / a,120 / b,80.5 / c,45 / Jumlah,245.5", [5]],
  "an unknown caption over two rows, with a blank": [
    "d,n,v / 2026-01-02,a,12.35 / 2026-01-03,b,80.5 / ,Σύνολο,92.85",
    [4],
  ],
  "an unknown caption in the date column": [
    "d,n,v / 2026-01-02,a,10 / 2026-01-03,b,20 / 2026-01-04,c,40 / Kokku,,70",
    [5],
  ],
  "a footnote mark": ["n,v / a,121 / b,80 / c,45 / Canada 1/,246", [5]],
  "a code and a name": ["c,n,v / FR,France,67123 / DE,Germany,83456 / IT,Italy,59011 / EU,Union,209590", [5]],
  "a shared year": ["y,n,v / FY26,a,121 / FY26,b,80 / FY26,c,45 / FY26,World,246", [5]],
  "its rows below it": ["n,v / Norge,1246 / a,121 / b,1080 / c,45", [2]],
  "units": ["d,n,t / 2026-01-02,a,2.5 kg / 2026-01-03,b,4 kg / 2026-01-04,c,1 kg / ,,7.5 kg", [5]],
  "durations": ["d,n,t / 2026-01-02,a,7:30 / 2026-01-03,b,8:45 / 2026-01-04,c,9:00 / ,,25:15", [5]],
  "tax above it": ["n,v / a,520 / b,645 / Subtotal,1165 / Tax,233 / Amount due,1398", [4, 5, 6]],
  "a deposit above it": ["n,v / a,520 / b,645 / Subtotal,1165 / Deposit,300 / Restbetrag,865", [4, 5, 6]],
  "shipping and VAT above it": [
    "n,q,p,v / a,2,10.25,20.5 / b,3,31.1,93.3 / c,1,7.45,7.45 / Subtotal,,,121.25 / Shipping,,,4.95 / " +
    "VAT,,,25.24 / Amount due,,,151.44",
    [5, 6, 7, 8],
  ],
  "lines without a quantity above it": [
    "n,q,v / a,2,20.5 / b,3,93.3 / c,1,7.45 / Jumlah,,121.25 / Ongkir,,4.95 / Pajak,,25.24 / Tagihan,,151.44",
    [5, 6, 7, 8],
  ],
  "a tax rate, free shipping and a payment above it": [
    "n,v / a,500 / b,700 / Subtotal,1200 / Tax rate,0.1 / Tax,120 / Shipping,Free / Total,1320 / Paid,320 / " +
    "Balance due,1000",
    [4, 5, 6, 7, 8, 9, 10],
  ],
  "a blank row, and then tax, above it": [
    "n,v / a,520 / b,645 / , / Subtotal,1165 / Handling,12 / Tax,233 / , / Total,1410",
    [5, 6, 7, 9],
  ],
  "a subtotal with an unknown caption and round amounts above it": [
    "n,v / a,500 / b,1500 / Net,2000 / VAT,400 / Amount due,2400",
    [4, 5, 6],
  ],
  "round amounts under the caption Amount due": ["n,v / a,500 / b,1500 / Amount due,2000", [4]],
  "round sums of debits and credits, and no date": [
    "d,n,out,in / ,Start,, / 2026-01-14,a,12.5, / 2026-01-15,b,,500 / 2026-01-19,c,700, / ,Closing balance,712.5,500",
    [6],
  ],
  "the caption of a balance, below a blank row": [
    "d,n,v / 2026-03-02,a,-850 / 2026-03-15,b,2400 / ,, / 2026-03-01,Opening balance,1000 / 2026-03-31,Closing balance,2550",
    [5, 6],
  ],
  "expenses above it, which are records": [
    "n,v / a,5200 / b,6450 / Total income,11650 / Rent,2330 / Tax,410 / Net income,8910",
    [4, 7],
  ],
  "a record outside the subtotal above it": [
    "n,v / a,520 / b,645 / Subtotal,1165 / Other regions,233 / Grand total,1398",
    [4, 6],
  ],
  "subtotals with an unknown caption": [
    "r,n,v / W,a,101 / W,b,250 / W,c,33 / W,Jumlah,384 / E,d,75 / E,e,410 / E,f,12 / E,Jumlah,497",
    [5, 9],
  ],
  "weeks, of which some are empty": [
    "day,d,h / Mo,2026-02-02,3 / Tu,2026-02-03,3 / We,2026-02-04, / Woche,,6 / Mo,2026-02-09, / Tu,2026-02-10, / " +
    "We,2026-02-11, / Woche,,0 / Mo,2026-02-16, / Tu,2026-02-17,2 / We,2026-02-18, / Woche,,2 / Mo,2026-02-23,4",
    [5, 9, 13],
  ],
  "regions below their members": [
    "n,v / a,100 / b,200 / North,300 / c,300 / d,400 / South,700 / World,1000",
    [4, 7, 8],
  ],
  "one region among other rows": [
    "n,v,w / x,5001,12 / Benelux,29876,7411 / be,11700,3001 / nl,17520,4100 / lu,656,310 / y,402,77",
    [3],
  ],
};

for (const [name, [layout, skippedRows]] of Object.entries(TOTALS)) {
  Deno.test(`a total is skipped when it has ${name}`, async () => {
    const tables = await detect(layout);
    assert.deepEqual(tables.map(({ skipped }) => skipped.map(({ index }) => index + 1)), [skippedRows]);
  });
}

const RECORDS: Record<string, string> = {
  "a payment that has its own date":
    "d,n,v / 2026-01-02,a,12.35 / 2026-01-03,b,80.5 / 2026-01-04,c,7 / 2026-01-25,Payout,99.85",
  "rows marked All beside a constant year":
    "k,q,y,v / 3*,All,2013,81 / 4*,All,2013,111 / All,North,2013,98 / All,South,2013,107",
  "an order whose product starts with Total":
    "id,who,paid,item,v / A1,ann,2026-01-02,Mug,45 / A2,bob,2026-01-03,Cap,20 / A3,cy,2026-01-04,Pen,5 / A4,di,,Total Care Kit,70",
  "a last row with only an IP address": "ip,gw / 192.168.100.200,x / 192.168.100.201,x / 10.0.0.11,",
  "a last row with only a code, below a blank row": "id,v / INV-8,x / INV-9,y / , / INV-10,",
  "tiny measurements": "n,v / a,4e-16 / b,2e-16 / c,9e-16 / d,3e-16",
};

for (const [name, layout] of Object.entries(RECORDS)) {
  Deno.test(`no total is found in ${name}`, async () => {
    assert.deepEqual((await detect(layout)).map(({ skipped }) => skipped), [[]]);
  });
}

Deno.test("the last part of a second breakdown of a total is a record", async () => {
  const [table] = await detect(
    "k,n,v / x,a,1234 / x,b,4321 / ,Subtotal,5555 / ,Weekday,4000 / ,Weekend,1555 / ,Subtotal,5555",
  );
  assert.deepEqual(table.skipped.map(({ index }) => index + 1), [4, 7]);
});

Deno.test("nested totals of uneven depth become section columns", async () => {
  const layout =
    "n,v / World,2210 / Europe,1403 / North,903 / a,501 / b,402 / South,500 / c,199 / d,301 / Asia,807 / e,800 / f,7";
  assert.deepEqual(await describeTables(layout), [
    "n|v ; a,501,Europe,North ; b,402,Europe,North ; c,199,Europe,South ; d,301,Europe,South ; e,800,Asia, ; f,7,Asia,",
  ]);
});

Deno.test("a total above more rows than the lookahead is skipped", async () => {
  const getAmount = (index: number) => 1000 + index * 7919 % 8999;
  const total = Array.from({ length: 2500 }, (_, index) => getAmount(index)).reduce((a, b) => a + b);
  const [table] = await detect(
    `n,v\nCountry,${total}\n${generateLines(2500, (index) => `p${index},${getAmount(index)}`)}`,
  );
  assert.deepEqual(
    [table.rowCount, table.sections[0].rows.length, table.skipped.map(({ index }) => index)],
    [2500, 2500, [1]],
  );
});

Deno.test("no record is lost from a list of random amounts", async () => {
  const createAmounts = (max: number) =>
    fc.array(fc.noBias(fc.integer({ min: 1, max })), { minLength: 6, maxLength: 40, size: "max" });
  const lists = fc.oneof(createAmounts(9), createAmounts(500), createAmounts(100_000));
  await fc.assert(
    fc.asyncProperty(lists, async (amounts) => {
      const [table] = await detect(
        `n,v\n${generateLines(amounts.length, (index) => `item ${index},${amounts[index]}`)}`,
      );
      assert.equal(table.rowCount, amounts.length);
    }),
    { seed: 19, numRuns: 600 },
  );
});

const LAYOUTS: Record<string, [layout: string, ...tables: string[]]> = {
  "a list beside the table": [
    "n,v,,,Depots / a,1,,,x / b,2,,,y / c,3 / d,5 / e,9",
    "n|v ; a,1 ; b,2 ; c,3 ; d,5 ; e,9",
    "Depots ; x ; y",
  ],
  "key-value lines beside the table": [
    "n,v,,Budget,900 / a,1,,Spent,20 / b,2 / c,4 / d,13",
    "n|v ; a,1 ; b,2 ; c,4 ; d,13",
    " ; Budget,900 ; Spent,20",
  ],
  "scattered remarks beside the table": [
    "n,v / a,1,,,check / b,2 / c,4 / d,9,,,ask",
    "n|v ; a,1,,,check ; b,2 ; c,4 ; d,9,,,ask",
  ],
  "a label line as wide as the header": [
    "Client,Acme,Date,2026-01-05 / n,k,q,p / a,x,1,5 / b,y,2,7",
    "n|k|q|p ; a,x,1,5 ; b,y,2,7",
  ],
  "a label line above a cross-table": [
    "Unit,EUR / ,2023,2024,2025 / a,1,5,3 / b,2,7,1",
    "|2023|2024|2025 ; a,1,5,3 ; b,2,7,1",
  ],
  "a label line above two columns": [
    "Account,Checking / Date,Amount / 2026-01-05,9 / 2026-01-06,4",
    "Date|Amount ; 2026-01-05,9 ; 2026-01-06,4",
  ],
  "sizes as headers": ["Model,36,38,40 / a,5,2,9 / b,1,7,3", "Model|36|38|40 ; a,5,2,9 ; b,1,7,3"],
  "numbers over empty columns": ["n,Pay,50,20,10 / a,300 / b,450", "n|Pay|50|20|10 ; a,300 ; b,450"],
  "a header in two scripts": ["Name,Amount / 名前,金額 / a,1 / b,2", "Name / 名前|Amount / 金額 ; a,1 ; b,2"],
  "a two-row header in two languages": [
    "Port,In,,Out / ,sea,air,sea,air / Hafen,Ein,,Aus / ,See,Luft,See,Luft / a,1,5,3,8 / b,2,7,1,4",
    "Port|In / sea|In / air|Out / sea|Out / air ; a,1,5,3,8 ; b,2,7,1,4",
  ],
  "a header that is repeated in part": ["n,q,p / a,1,5 / n (continued),q,p / b,2,7", "n|q|p ; a,1,5 ; b,2,7"],
  "repeated headers that name their sections": [
    "Fruit,q / a,1 / b,5 / Nuts,q / c,2",
    "Fruit|q ; a,1,Fruit ; b,5,Fruit ; c,2,Nuts",
  ],
  "a cross-table": [
    ",Year,2023,2023,2024,2024 / ,Sex,M,F,M,F / Region,City,,,, / North,a,1,5,3,8 / ,b,2,7,1,4 / South,c,9,6,2,5",
    "Region|City|2023 / M|2023 / F|2024 / M|2024 / F ; North,a,1,5,3,8 ; North,b,2,7,1,4 ; South,c,9,6,2,5",
  ],
  "an optional first column": [
    "Title,n,a,b / Dr,x,1,5 / ,y,2,7 / ,z,4,1",
    "Title|n|a|b ; Dr,x,1,5 ; ,y,2,7 ; ,z,4,1",
  ],
  "a second table with no values yet": [
    "n,a,b / x,1,2 / y,3,5 /  / Date,Value / 2026-01-01 / 2026-01-02 / 2026-01-03",
    "n|a|b ; x,1,2 ; y,3,5",
    "Date|Value ; 2026-01-01 ; 2026-01-02 ; 2026-01-03",
  ],
  "one column with a semicolon in its last value": ["Tag / a / b / c;d", "Tag ; a ; b ; c;d"],
};

for (const [name, [layout, ...tables]] of Object.entries(LAYOUTS)) {
  Deno.test(`detection reads ${name}`, async () => {
    assert.deepEqual(await describeTables(layout), tables);
  });
}
