/** Rectangular files with no title, where only evidence may take a row out. */
import assert from "node:assert/strict";
import { importAndRead, testWithFiles } from "./import_support.ts";

testWithFiles("real totals, section headers and notes are skipped in a plain list", async (agent) => {
  const counts: [string, number][] = [
    ["n,t,v\na,x,10\nb,y,25\nTotal,,35\n", 2],
    ["n,t,v\na,x,10\nb,y,25\nc,y,20\nTotal,,70\n", 3],
    ["n,t,v\na,x,10\nb,y,25\nc,y,20\n,,55\n", 3],
    ["n,t,v\na,x,10\nb,y,20\nAverage,,15\n", 2],
    ["n,t,v\na,x,10\nb,y,20\nSource: a survey\n", 2],
    ["n,t,v\na,x,10\nb,y,20\n,,\nSource: a survey,,\n", 2],
    ["n,t,v\nTeam: A,,\na,x,10\nTeam: B,,\nb,y,20\n", 2],
    ["n,v,w\nFruit,,\na,1,2\nb,3,5\nTotal Fruit,4,7\nNuts,,\nc,2,2\nd,4,9\nTotal Nuts,6,11\n", 4],
    ["n,v,w\nFruit,,\na,1,2\nb,3,5\nTotal,4,7\nNuts,,\nc,2,2\nd,4,9\nTotal,6,11\n", 4],
    ["n,t,v\na,x,10\nb,y,25\nc,y,20\n,,55\n,,,,check this\n", 3],
    ["year,v,w\n2021,10,5\n2022,20,6\n2023,30,7\nTotal,60,18\nAverage,20,6\n", 3],
    ["day,n,out,in\n2026-01-02,a,10,\n2026-01-03,b,,50\n2026-01-04,c,5,\n2026-01-31,Total,15,50\n", 3],
  ];
  for (const [text, count] of counts) {
    assert.equal((await importAndRead(agent, { text })).sheet.rows, count, text);
  }
});

testWithFiles("an uncertain row of a plain list is named in a warning", async (agent) => {
  const warnings: [string, RegExp][] = [
    ["n,t,v\na,x,10\nb,y,20\nNote: ask,,\n", /worded like notes: row 4/],
    ["n,t,v\na,x,10\nb,y,20\nMax,,30\n", /look like totals: row 4/],
    ["n,v,w\na,lots,ask\nb,1,2\nc,3,5\n", /part of the header: row 2/],
    ["n,v\nEast,30\nAnn,9\nBo,21\nCy,5\nDi,6\nWest,11\nGrand Total,41\n", /twice the total in row 8/],
    ["n,v\nE,301\na,300\nb,1\nW,502\nc,500\nd,2\nTotal,803\nN,7\ne,3\nf,5\n", /look like totals: row 9/],
    ["n,v\nSales,500\nCosts,120\nGross profit,380\nRent,80\nWages,70\n", /look like totals: row 4/],
    ["n;v\na;1,250\nb;12\n", /set decimal/],
  ];
  for (const [text, warning] of warnings) {
    assert.match((await importAndRead(agent, { text })).warnings, warning);
  }
});

testWithFiles(
  "subtotals that have only their group's name are left out, and the name is kept",
  async (agent) => {
    const tables: [string, string][] = [
      ["n,v\nEast,30\nAnn,9\nBo,21\nWest,11\nCy,11\nGrand Total,41\n", "Ann,9,East Bo,21,East Cy,11,West"],
      ["n,v\nAnn,9\nBo,21\nEast,30\nCy,11\nWest,11\nTotal,41\n", "Ann,9,East Bo,21,East Cy,11,West"],
      [
        "Sales\n\nn,v\nE,301.5\na,300\nb,1.5\nc,0\n\nW,502\nd,600\ne,-98\n",
        "a,300,E b,1.5,E c,0,E d,600,W e,-98,W",
      ],
      ["r,n,v\nE,a,300\nE,b,1\nE,,301\nW,c,500\nW,d,2\nW,,502\n", "E,a,300 E,b,1 W,c,500 W,d,2"],
      [
        "n,v\nE,35\nx,30\na,9\nb,21\ny,5\nc,5\nW,7\nz,7\nd,3\ne,4\nGrand Total,42\n",
        "a,9,E,x b,21,E,x c,5,E,y d,3,W,z e,4,W,z",
      ],
      [
        "m,n,v\nMay,Gross,301\nMay,Net,300\nMay,Tax,1\nJune,Gross,502\nJune,Net,500\nJune,Tax,2\n",
        "May,Gross,301 May,Net,300 May,Tax,1 June,Gross,502 June,Net,500 June,Tax,2",
      ],
      // Small amounts add up by chance, and so may one pair of large ones.
      ["n,v\na,3\nb,1\nc,2\nd,5\ne,4\nf,1\n", "a,3 b,1 c,2 d,5 e,4 f,1"],
      ["n,v\na,301\nb,300\nc,1\nd,502\ne,502\n", "a,301 b,300 c,1 d,502 e,502"],
      ["n,v\na,301\nb,300\nc,1\nd,502\ne,500\nf,2\ng,9\n", "a,301 b,300 c,1 d,502 e,500 f,2 g,9"],
    ];
    for (const [text, rows] of tables) {
      assert.equal((await importAndRead(agent, { text })).rows.join(" "), rows, text);
    }
  },
);

testWithFiles("totals are found when their captions stand in a column with no header", async (agent) => {
  const text =
    "Sales by customer\n\n,Date,Type,Amount\nAlpha,,,\n,2026-01-15,Invoice,200\n,2026-01-20,Invoice,50\n" +
    "Total for Alpha,,,250\nBeta,,,\n,2026-01-22,Invoice,400\nTotal for Beta,,,400\nTOTAL,,,650\n";
  const { rows } = await importAndRead(agent, { text });
  assert.deepEqual(rows.map((row: unknown[]) => row.slice(2)), [
    [200, "Alpha"],
    [50, "Alpha"],
    [400, "Beta"],
  ]);
});

testWithFiles("a cell is parsed according to its header and the other columns", async (agent) => {
  const cases: [string, unknown[][]][] = [
    ["kg;price\n1,500;2,50\n2;3,75\n", [[1.5, 2.5], [2, 3.75]]],
    ["n,version\na,1.10\nb,1.1\n", [["a", "1.10"], ["b", "1.1"]]],
    ["n,v\na, $ 5.00 \nb, $ -   \n", [["a", 5], ["b", null]]],
    ["n,t,v\n,x,TBD\nb,y,2\nc,z,3\n", [[null, "x", null, "TBD"], ["b", "y", 2, null], ["c", "z", 3, null]]],
  ];
  for (const [text, rows] of cases) {
    assert.deepEqual((await importAndRead(agent, { text })).rows, rows, text);
  }
});

testWithFiles("records that happen to add up are kept", async (agent) => {
  const tables: [string, RegExp?][] = [
    // Payments that clear a card, and a salary that comes again.
    [
      "day,n,t,v\n2026-01-02,a,x,45.2\n2026-01-09,b,y,80.15\n2026-01-25,Payment,,125.35\n" +
      "2026-02-02,a,x,55.2\n2026-02-09,b,y,90.15\n2026-02-25,Payment,,145.35\n",
    ],
    ["n,in,out\na,2501,\nb,,7\nc,2501,\nd,2501,\ne,,9\nf,2501,\n"],
    ["Fees\n\nn,v\na,0\nb,2501\nc,0\nd,0\ne,0\nf,2501\n"],
    ["n,v\nSuit,398\nJacket,199\nTrousers,199\nSet,598\nDesk,299\nChair,299\n"],
    ["n,v\nSuit,398\nJacket,299\nTrousers,99\nSet,598\nDesk,399\nChair,199\n", /look like totals: rows 2, 5/],
  ];
  for (const [text, warning = /^(?!.*totals)/s] of tables) {
    const { rows, warnings } = await importAndRead(agent, { text });
    assert.equal(rows.length, 6, text);
    assert.match(warnings, warning);
  }
});

testWithFiles("the totals of a printed ledger are left out", async (agent) => {
  const tables: [string, string][] = [
    ["Costs\n\nn,v\nGoods:\na,40\nTotal Goods,40\nProfit,7\nRent:\nb,5\nc,6\n", "40 7 5 6"],
    ["n,v\nRent,50\nUtilities,4\nGas,20\nTotal Utilities,24\nTotal Wine,9\nWages,70\n", "50 4 20 9 70"],
    [
      "day,n,v\n2026-01-02,a,10\n2026-01-03,b,25\n,Carried forward,35\nday,n,v\n,Brought forward,35\n2026-01-04,c,5\n",
      "10 25 5",
    ],
    ["r,n,v\nE,a,10\nE,b,20\nE Count,,2\nW,c,5\nW,d,7\nW Count,,2\nGrand Count,,4\n", "10 20 5 7"],
    ["r,n,v\nE,a,10\nE,b,20\nE Result,,30\nW,c,5\nW Result,,5\nTotal Result,,35\n", "10 20 5"],
    [
      "s,k,n,v\nT,Data,a,10\nT,Data,a,5\nT,SubTotal,a,15\nT,Data,b,2\nT,SubTotal,b,2\nT,Total,,17\n",
      "10 5 2",
    ],
    ["n,v\na,10\nb,30\nTotal,40\nPercentage of total,1\n", "10 30"],
    ["doc,v\n7,100.5\n8,200\n9,1\n*,301.5\n", "7 100.5 8 200 9 1"],
    ["page,views,stay\na,1200,00:01:10\nb,300,00:00:20\n,1500,00:01:00\n", "1200 300"],
    ["******,******\nn,v\n******,******\na,1\nb,2\n******,******\n", "1 2"],
  ];
  for (const [text, amounts] of tables) {
    const { rows } = await importAndRead(agent, { text });
    assert.equal(rows.flat().filter(Number.isFinite).join(" "), amounts, text);
  }
});

testWithFiles("a labelled subtotal gives its group's name without the word", async (agent) => {
  const text = "r,n,v\nE,a,10\n,b,20\nE Total,,30\nW,a,5\n,b,7\nW Total,,12\nGrand Total,,42\n";
  assert.equal((await importAndRead(agent, { text })).rows.join(" "), "E,a,10,E ,b,20,E W,a,5,W ,b,7,W");
});

testWithFiles(
  "concatenated files lose their second byte order mark and header, quoted or not",
  async (agent) => {
    for (const quote of ['"', ""]) {
      const formatFile = (...rows) =>
        "\uFEFF" +
        [["Datum", "Text", "Betrag"], ...rows].map((row) =>
          `${row.map((cell) => quote + cell + quote).join(";")}\r\n`
        ).join("");
      const text = formatFile(["13.03.2026", "A", "100,00"], ["14.03.2026", "B", "35,10"]) +
        formatFile(["15.04.2026", "D", "20,00"], ["16.04.2026", "E", "2,00"]);
      assert.deepEqual((await importAndRead(agent, { text, sheet: `joined ${quote.length}` })).rows, [
        ["2026-03-13", "A", 100],
        ["2026-03-14", "B", 35.1],
        ["2026-04-15", "D", 20],
        ["2026-04-16", "E", 2],
      ]);
    }
  },
);
