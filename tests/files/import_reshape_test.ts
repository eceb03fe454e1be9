/** `columns`, `unpivot`, and the schema changes that appending makes to imported columns. */
import assert from "node:assert/strict";
import type { Json, TestClient } from "../../evals/harness/client.ts";
import { testWithClient } from "../../evals/harness/environment.ts";
import { buildWorkbook, importAndRead, testWithFiles, writeFixture } from "./import_support.ts";

const getNames = ({ sheet }: Json) => sheet.columns.map(({ name }: Json) => name);

testWithClient(
  "columns renames and drops headers, and a mismatch lists every unmatched one",
  async (agent) => {
    const columns = { "Booking day": "day", Memo: null };
    const text = "Booking day,Payee,Memo,Amount\n2026-01-05,Ann,x,3\n";
    const created = await importAndRead(agent, {
      text,
      columns,
      sheet: "bank",
      types: { day: "text" },
      key_column: "day",
    });
    assert.deepEqual(
      [getNames(created), created.types],
      [["day", "Payee", "Amount"], ["text", "text", "integer"]],
    );

    const other = { text: "day,Paye,Amont,Branch\n2026-01-06,Bo,4,y\n", sheet: "bank" };
    const { error, data, suggestions } = await agent.fails("import", other, "not_found", "unmatched_headers");
    assert.deepEqual([data.unmatched, suggestions], [["Paye", "Amont", "Branch"], ["Payee", "Amount"]]);
    assert.match(error.message, /"Paye".*"Amont".*"Branch"/);
    const appended = await importAndRead(agent, {
      ...other,
      columns: { Paye: "payee", Amont: "amount", Branch: null },
    });
    assert.deepEqual(appended.rows[1], ["2026-01-06", "Bo", 4]);
    assert.deepEqual(appended.sheet.columns.map(({ header }: Json) => header), ["day", "Paye", "Amont"]);

    await agent.fails("import", { ...other, columns: { Brunch: null } }, "not_found", "column_not_found");
    await agent.fails("import", { ...other, columns: { Paye: "day" } }, "validation", "column_given_twice");
  },
);

testWithClient("unpivot leaves out the columns that are sums of the others", async (agent) => {
  const cases: [text: string, expected: string[]][] = [
    [
      "Store,Jan,Feb,Q1,Apr,May,Q2,FY\nOslo,121,135,256,150,17,167,423\nRome,83,,83,95,211,306,389\n" +
      "Bari,55,62,117,65,70,135,252\nNice,310,44,354,9,12,21,375\n",
      ["Jan", "Feb", "Apr", "May"],
    ],
    ["Store,Both,Men,Women\nOslo,2561,1210,1351\nRome,1785,830,955\n", ["Men", "Women"]],
    // Round amounts add up by chance.
    ["Store,Jan,Feb,Mar\nOslo,100,200,300\nRome,200,400,600\n", ["Jan", "Feb", "Mar"]],
    // One record differs.
    ["Store,Jan,Feb,Mar\nOslo,1210,1351,2561\nRome,830,955,1785\nBari,5,6,70\n", ["Jan", "Feb", "Mar"]],
  ];
  for (const [index, [text, expected]] of cases.entries()) {
    const { rows } = await importAndRead(agent, {
      text,
      unpivot: { keep: ["Store"] },
      sheet: `wide_${index}`,
    });
    assert.deepEqual([...new Set(rows.map((row: Json[]) => row[1]))], expected);
  }
});

testWithClient("group labels are filled down in a table with months across the top", async (agent) => {
  for (const [index, months] of ["Jan,Feb", "Jan 2026,Feb 2026", "2026-01,2026-02"].entries()) {
    const text = `Region,Store,${months}\nNorth,Oslo,121,135\n,Bergen,83,7\nSouth,Rome,55,62\n,Bari,310,44\n`;
    const { rows } = await importAndRead(agent, { text, sheet: `stores_${index}` });
    assert.deepEqual(rows.map(([region]: Json[]) => region), ["North", "North", "South", "South"], months);
  }
});

testWithClient("unpivot turns the headers that are not kept into rows", async (agent) => {
  const text = "City,Code,2024,2025,Total\nOslo,O,5,6.5,11.5\nRome,R,,8,8\n";
  const unpivot = { keep: ["City"], name: "year", value: "sales" };
  const args = { text, unpivot, columns: { Code: null, City: "town" }, sheet: "sales" };
  const result = await importAndRead(agent, args);
  assert.deepEqual(
    [getNames(result), result.types],
    [["town", "year", "sales"], ["text", "integer", "number"]],
  );
  assert.deepEqual(result.rows, [["Oslo", 2024, 5], ["Oslo", 2025, 6.5], ["Rome", 2025, 8]]);
  assert.match(result.warnings, /Not unpivoted.*"Total"/);

  const next = {
    text: "town,2025,2026\nOslo,7,9\n",
    unpivot: { ...unpivot, keep: ["town"] },
    sheet: "sales",
  };
  const { sheet } = await importAndRead(agent, {
    ...next,
    on_duplicate: "update",
    match_on: ["town", "year"],
  });
  assert.deepEqual([sheet.rows, sheet.updated], [1, 1]);
  await agent.fails("import", { text, unpivot: { keep: ["Citty"] } }, "not_found", "column_not_found");
  await agent.fails(
    "import",
    { text, unpivot: { keep: ["City"], name: "city" } },
    "validation",
    "duplicate_column_name",
  );
});

testWithClient(
  "a column that was blank takes the type of its first values, as a change that can be undone",
  async (agent) => {
    const getType = async (sheet: string) => (await agent.data("describe_sheet", { sheet })).columns[1].type;
    const [blank, filled] = ["n,credit\na,\nb,\n", 'n,credit\nc,"4,200.00"\nd,35.50\n'];
    await agent.ok("import", { text: blank, sheet: "bank" });
    await agent.ok("import", { text: blank, sheet: "bank" });
    await agent.ok("import", { text: filled, sheet: "bank", dry_run: true });
    assert.equal(await getType("bank"), "text");
    const { op } = await agent.data("import", { text: filled, sheet: "bank" });
    assert.equal((await agent.data("count_rows", { sheet: "bank", sum: ["credit"] })).sums.credit, 4235.5);
    await agent.ok("undo", { op });
    assert.equal(await getType("bank"), "text");
    await agent.ok("append_rows", { sheet: "bank", rows: [{ n: "e", Credit: 7 }] });
    assert.equal(await getType("bank"), "number");

    await agent.ok("import", { text: blank, sheet: "typed", types: { credit: "text" } });
    await agent.createSheet("declared", { n: "text", credit: "text" });
    await agent.ok("import", { text: blank, sheet: "confirmed" });
    await agent.ok("update_column", { sheet: "confirmed", column: "credit", type: "text" });
    await agent.ok("import", { text: blank, sheet: "written" });
    await agent.ok("append_rows", { sheet: "written", rows: [{ credit: "ask" }] });
    for (const sheet of ["typed", "declared", "confirmed", "written"]) {
      await agent.ok("import", { text: filled, sheet });
      assert.equal(await getType(sheet), "text", sheet);
    }
  },
);

testWithFiles(
  "appending widens inferred columns, and keeps odd cells beside them",
  async (agent, environment) => {
    await agent.ok("import", { text: "day,v\n2026-01-05,1\n", sheet: "log" });
    const worksheets = {
      Feb: [["day", "v"], ["2026-02-01", 2.5], ["Pending", 3]],
      Mar: [["day", "v"], ["2026-03-01 (est.)", 4], ["2026-03-02", "waived"]],
    };
    const result = await importAndRead(agent, {
      path: writeFixture(environment, "log.xlsx", buildWorkbook(worksheets)),
      sheet: "log",
    });
    assert.deepEqual(result.rows, [
      ["2026-01-05", 1, null, null],
      ["2026-02-01", 2.5, null, null],
      [null, 3, "Pending", null],
      ["2026-03-01", 4, "2026-03-01 (est.)", null],
      ["2026-03-02", null, null, "waived"],
    ]);
    await agent.ok("undo", { op: result.op });
    assert.deepEqual(
      (await agent.data("describe_sheet", { sheet: "log" })).columns.map(({ type }: Json) => type),
      ["date", "integer"],
    );
    assert.equal((await environment.run(["check"])).code, 0);

    await agent.createSheet("declared", { day: "date", v: "integer" });
    await agent.fails("import", { path: "log.xlsx", sheet: "declared" }, "validation", "invalid_value");
  },
);

testWithClient(
  "a dry run samples the rows that would be added, and formula columns are not imported",
  async (agent) => {
    await agent.createSheet("stock", { sku: "text", qty: "integer" }, [{ sku: "a", qty: 1 }], {
      key_column: "sku",
    });
    await agent.ok("add_column", { sheet: "stock", column: { name: "twice", formula: "qty * 2" } });
    const { text } = await agent.data("export", { sheet: "stock" });
    const { data, warnings } = await agent.ok("import", {
      text: `${text}b,2,4\n`,
      sheet: "stock",
      on_duplicate: "skip",
      dry_run: true,
    });
    assert.deepEqual(data.sheets[0].sample.rows, [["b", 2]]);
    assert.match(warnings.join(), /computes them: "twice"/);
  },
);

testWithClient("an append is refused if a header names a currency other than its column's", async (agent) => {
  await agent.ok("import", { text: "Payee,Amount\nAnn,£7.50\n", sheet: "payments" });
  const buildArgs = (header: string) => ({
    text: `Payee,${header}\nBob,8.50\n`,
    sheet: "payments",
    columns: { [header]: "Amount" },
  });
  const unitsRow = { text: "Payee,Amount\n,EUR\nBob,8.50\nCy,9.25\n", sheet: "payments" };
  for (const args of [buildArgs("Amount (EUR)"), buildArgs("Amount [$]"), unitsRow]) {
    await agent.fails("import", args, "validation", "currency_mismatch");
  }
  for (const header of ["Amount (GBP)", "Amount (£)", "Amount (VAT)"]) {
    await agent.ok("import", buildArgs(header));
  }
  assert.deepEqual(await agent.column("payments", "Amount"), [7.5, 8.5, 8.5, 8.5]);
});

testWithClient(
  "columns applies to the file's headers, not to the columns that unpivot adds",
  async (agent) => {
    const text = "Name,Code,2024,2025\nOslo,O,5,6\nRome,R,7,8\n";
    const dropped = await importAndRead(agent, {
      text,
      sheet: "dropped",
      columns: { Name: null },
      unpivot: { keep: ["Code"] },
    });
    assert.deepEqual([getNames(dropped), dropped.rows[0]], [["Code", "name", "value"], ["O", 2024, 5]]);
    const renamed = await importAndRead(agent, {
      text,
      sheet: "renamed",
      columns: { Name: "city", Code: null },
      unpivot: { keep: ["Name"] },
    });
    assert.deepEqual([getNames(renamed), renamed.rows[0]], [["city", "name", "value"], ["Oslo", 2024, 5]]);
  },
);

async function readCurrencies(agent: TestClient, sheet: string) {
  return (await agent.data("describe_sheet", { sheet })).columns.map(({ currency }: Json) =>
    currency ?? null
  );
}

testWithClient(
  "an inferred column takes the first currency that arrives, and then refuses others",
  async (agent) => {
    const appends = {
      symbols: (sheet: string, symbol: string) => ["import", {
        sheet,
        text: `Payee,Amount\nCy,${symbol}7\n`,
      }],
      headers: (sheet: string, symbol: string) => ["import", {
        sheet,
        text: `Payee,Paid (${symbol})\nCy,7\n`,
        columns: { [`Paid (${symbol})`]: "Amount" },
      }],
      rows: (sheet: string, symbol: string) => ["append_rows", { sheet, rows: [{ Amount: `${symbol}7` }] }],
    } as Record<string, (sheet: string, symbol: string) => [string, Json]>;
    for (const [name, buildCall] of Object.entries(appends)) {
      for (const [index, amount] of ["5", "5.25", ""].entries()) {
        const sheet = `${name}_${index}`;
        await agent.ok("import", { sheet, text: `Payee,Amount\nAnn,${amount}\nBob,${amount}\n` });
        const { op } = await agent.data(...buildCall(sheet, "£"));
        assert.deepEqual(await readCurrencies(agent, sheet), [null, "GBP"]);
        await agent.fails(...buildCall(sheet, "¥"), "validation");
        await agent.ok("undo", { op });
        assert.deepEqual(await readCurrencies(agent, sheet), [null, null]);
      }
    }
  },
);

testWithClient("a currency in a header is that of its column", async (agent) => {
  const text =
    "Item,Amount (EUR),Betrag in €,price_usd,Cost [ZAR],TOP score,EUR/USD,Change (GBP),Note (EUR)\n" +
    "a,5,1.5,2,3,4,1.08,5%,x\nb,6,2.5,3,4,5,1.09,6%,y\n";
  await agent.ok("import", { text, sheet: "prices" });
  assert.deepEqual(await readCurrencies(agent, "prices"), [
    null,
    "EUR",
    "EUR",
    "USD",
    "ZAR",
    null,
    null,
    null,
    null,
  ]);
});

testWithClient("a column of several currency codes gets a warning about sums", async (agent) => {
  const { warnings } = await importAndRead(agent, { text: "Amount,Currency\n5.50,EUR\n700,JPY\n" });
  assert.match(warnings, /"Currency" \(EUR, JPY\)/);
});

testWithClient("columns cannot give two headers one name, but can swap names", async (agent) => {
  const text = "Region,Area,Unit price\nWest,Coast,5\nEast,Hills,6\n";
  const collisions = [{ Area: "region" }, { Area: "unit_price" }, { Area: "zone", Region: "Zone" }];
  for (const columns of collisions) {
    await agent.fails("import", { text, columns }, "validation", "column_given_twice");
  }
  await agent.ok("import", { text, sheet: "swapped", columns: { Area: "Region", Region: "Area" } });
  await agent.ok("import", { text, sheet: "replaced", columns: { Area: "Region", Region: null } });
  for (const sheet of ["swapped", "replaced"]) {
    assert.deepEqual(await agent.column(sheet, "Region"), ["Coast", "Hills"]);
  }
});

testWithClient("an error about a type's settings names the type", async (agent) => {
  await agent.ok("import", { text: "Item,Qty\na,1\nb,2\n", sheet: "stock" });
  const args = { sheet: "stock", column: "Qty", currency: "EUR" };
  const { error } = await agent.fails("update_column", args, "validation", "unsupported_setting");
  assert.match(error.message, /type integer/);
});

testWithClient("unsigned amounts beside a column of sides get a warning about sums", async (agent) => {
  for (const [amount, isExpected] of [["5.50", true], ["-5.50", false]]) {
    const { warnings } = await importAndRead(agent, { text: `Side,Amount\nDebit,${amount}\nCredit,7.25\n` });
    assert.equal(/Group any sum by "Side"/.test(warnings), isExpected);
  }
});

testWithClient("a header or a column of codes tells which currency a symbol means", async (agent) => {
  const files = [
    ["Item,Amount,Currency\na,$4.50,CAD\nb,$8,CAD\n", "CAD"],
    ["Item,Amount (AUD)\na,$4.50\nb,$8\n", "AUD"],
    ["Item,金额(元)\na,¥4.50\nb,¥8\n", "CNY"],
    ["Item,Amount,Grade\na,US $4.50,TOP\nb,US $8,ALL\n", "USD"],
  ];
  for (const [text, currency] of files) {
    await agent.ok("import", { text, sheet: currency });
    assert.equal((await readCurrencies(agent, currency))[1], currency);
  }
  const text = "Item,Amount,Currency\nc,$5,NZD\n";
  await agent.fails("import", { text, sheet: "CAD" }, "validation", "currency_mismatch");
});

testWithClient("S and H in a column without a header give amounts their signs", async (agent) => {
  await agent.ok("import", { text: "Vorgang;Umsatz; \nMiete;850,00;S\nGehalt;2.400,00;H\n", sheet: "konto" });
  assert.deepEqual(await agent.column("konto", "Umsatz"), [-850, 2400]);
});
