import assert from "node:assert/strict";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";

const getCounts = ({ data: { appended, updated, duplicates } }) => [appended, updated, duplicates];

testWithClient("on_duplicate warns, skips, updates or refuses, within the batch too", async (client) => {
  await client.createSheet("t", { k: "text", a: "text", b: "text" }, [{ k: "x", a: "1", b: "1" }], {
    key_column: "k",
  });
  const append = (on_duplicate, ...rows) => ({ sheet: "t", rows, on_duplicate });
  await client.fails(
    "append_rows",
    append("error", { k: "y" }, { k: "x" }),
    "conflict",
    { reason: "duplicate_key", column: "k", row_id: 1, row_index: 1 },
  );
  await client.fails("append_rows", append("error", { k: "y" }, { k: "y" }), "conflict", {
    reason: "duplicate_key",
    column: "k",
    row_index: 1,
  });
  assert.deepEqual(
    getCounts(
      await client.ok(
        "append_rows",
        append("skip", { k: "x" }, { k: "y" }, { k: "y" }, { a: "no key" }, { a: "no key" }),
      ),
    ),
    [3, 0, 2],
  );
  assert.deepEqual(
    getCounts(
      await client.ok(
        "append_rows",
        append("update", { k: "x", a: "", b: null }, { k: "z", a: "1" }, { k: "z", b: "2" }),
      ),
    ),
    [1, 2, 2],
  );
  assert.deepEqual((await client.rows("t", { where: { k: ["x", "z"] } })).map(({ a, b }) => [a, b]), [
    ["1", null],
    ["1", "2"],
  ]);

  const warned = await client.ok("append_rows", append(undefined, { k: "x" }));
  assert.deepEqual([getCounts(warned), warned.data.ids], [[1, 0, 1], [6]]);
  assert.match(warned.warnings[0], /"x"/);
  await client.fails("append_rows", append("update", { k: "x", a: "9" }), "conflict", {
    reason: "ambiguous_key",
    row_index: 0,
  });
  await client.fails("annotate", { sheet: "t", unique_key: true }, "conflict", {
    reason: "duplicate_key",
    column: "k",
    row_id: 1,
  });
});

testWithClient(
  "a key that matches only when normalized is refused until key_match is set",
  async (client) => {
    await client.createSheet("t", { k: "text", v: "integer" }, [{ k: "aB3", v: 1 }], { key_column: "k" });
    const append = (on_duplicate) => ({ sheet: "t", rows: [{ k: "Ab3", v: 2 }], on_duplicate });
    for (const mode of ["skip", "update", "error"]) {
      await client.fails(
        "append_rows",
        append(mode),
        "refused",
        { reason: "key_match_undecided", row_index: 0 },
      );
    }
    await client.fails("update_rows", { sheet: "t", rows: [{ k: "Ab3", v: 2 }] }, "refused", {
      reason: "key_match_undecided",
      row_index: 0,
    });
    const { data, warnings } = await client.ok("append_rows", append("warn"));
    assert.equal(data.duplicates, 0);
    assert.match(warnings[0], /"Ab3" and "aB3"/);
    await client.ok("undo", { op: data.op });

    await client.ok("annotate", { sheet: "t", key_match: "normalized", unique_key: true });
    assert.deepEqual(getCounts(await client.ok("append_rows", append("update"))), [0, 1, 1]);
    await client.fails("append_rows", append("warn"), "conflict", {
      reason: "duplicate_key",
      column: "k",
      row_id: 1,
    });
    await client.ok("annotate", { sheet: "t", key_match: "exact" });
    assert.deepEqual(getCounts(await client.ok("append_rows", append(undefined))), [1, 0, 0]);
    await client.fails(
      "update_row",
      { sheet: "t", id: 3, values: { k: "aB3" }, expected_version: 1 },
      "conflict",
      { reason: "duplicate_key", column: "k", row_id: 1 },
    );
    await client.fails("annotate", { sheet: "t", key_match: "normalized" }, "conflict", "duplicate_key");
    await client.ok("update_rows", {
      sheet: "t",
      rows: [{ _id: 1, k: "Ab3" }, { _id: 3, k: "aB3" }],
      dry_run: false,
      expected_count: 2,
    });
  },
);

testWithClient(
  "skip with match_on counts occurrences, so two identical charges both survive",
  async (client) => {
    await client.createSheet("bank", { day: "date", text: "text", out: "number", in: "number" });
    const coffee = { day: "2026-01-05", text: "Coffee", out: 3.5 };
    const append = (...rows) => ({
      sheet: "bank",
      rows,
      on_duplicate: "skip",
      match_on: ["day", "text", "out", "in"],
    });
    assert.deepEqual(getCounts(await client.ok("append_rows", append(coffee, coffee))), [2, 0, 0]);
    assert.deepEqual(getCounts(await client.ok("append_rows", append(coffee, coffee))), [0, 0, 2]);
    assert.deepEqual(
      getCounts(await client.ok("append_rows", append(coffee, coffee, coffee, { ...coffee, out: 4 }))),
      [2, 0, 2],
    );
    await client.fails("append_rows", append({ ...coffee, text: "COFFEE" }), "refused", {
      reason: "key_match_undecided",
      row_index: 0,
    });
    await client.fails(
      "append_rows",
      { sheet: "bank", rows: [coffee], on_duplicate: "skip" },
      "validation",
      "match_on_required",
    );
  },
);

testWithClient("rows of the wrong shape are an error, never a success that wrote nothing", async (client) => {
  await client.createSheet("t", { "Unit Price": "number" });
  for (
    const rows of [
      [],
      [{}],
      [[1]],
      "rows",
      { unit_price: 1 },
      [null],
      [{ _id: 5 }],
      [{
        unit_price: 1,
        "Unit Price": 2,
      }],
      [{ "Unit Price": 2, unit_price: 1 }],
    ]
  ) {
    await client.fails("append_rows", { sheet: "t", rows }, "validation");
  }
  const { suggestions } = await client.fails(
    "append_rows",
    { sheet: "t", rows: [{ unit_prise: 1 }] },
    "not_found",
    { reason: "column_not_found", column: "unit_prise", row_index: 0 },
  );
  assert.equal(suggestions[0], "unit_price");
  assert.equal((await client.ok("history")).total, 1);
});

testWithClient("bulk writes default to a dry run, and require a matching expected_count", async (client) => {
  await client.createSheet("t", { n: "integer", tag: "text" }, [1, 2, 3].map((n) => ({ n })));
  for (const [tool, rest] of [["update_rows", { values: { tag: "x" } }], ["delete_rows", {}]] as const) {
    const args = { sheet: "t", where: "n>1", ...rest };
    const preview = await client.data(tool, args);
    assert.deepEqual(
      [preview.dry_run, preview.matched, preview.op, preview.sample.map((row) => row.n)],
      [true, 2, null, [
        2,
        3,
      ]],
    );
    await client.fails(tool, { ...args, dry_run: false }, "validation", "expected_count_required");
    await client.fails(tool, { ...args, dry_run: false, expected_count: 1 }, "conflict", "count_mismatch");
    for (const where of [undefined, {}, [], "", "tag~~x"]) {
      await client.fails(tool, { ...args, where }, "refused");
    }
    assert.equal((await client.data(tool, { ...args, dry_run: false, expected_count: 2 })).matched, 2);
  }
  assert.deepEqual(await client.rows("t"), [{ _id: 1, _version: 1, n: 1, tag: null }]);
  assert.deepEqual((await client.data("append_rows", { sheet: "t", rows: [{ n: 4 }] })).ids, [4]);
});

testWithEnvironment(
  "an idempotency key returns the first response, across processes",
  async (environment) => {
    const [first, second] = [await environment.connectClient(), await environment.connectClient()];
    await first.createSheet("t", { a: "integer", b: "text" });
    const args = { sheet: "t", rows: [{ a: 1, b: "x" }], idempotency_key: "k" };
    await first.fails("append_rows", { ...args, rows: [{ a: "bad" }] }, "validation", "invalid_value");
    const [reply, retried] = await Promise.all([
      first.ok("append_rows", args),
      second.ok("append_rows", { ...args, rows: '[{"b":"x","a":1}]' }),
    ]);
    assert.deepEqual(retried, reply);
    await second.fails("append_rows", { ...args, rows: [{ a: 2 }] }, "conflict", "idempotency_key_reused");
    assert.notEqual((await second.data("append_rows", { ...args, actor: "other" })).op, reply.data.op);

    const remove = { sheet: "t", where: { a: 1 }, expected_count: 2, idempotency_key: "d" };
    await first.ok("delete_rows", remove);
    const deleted = await first.ok("delete_rows", { ...remove, dry_run: false });
    assert.deepEqual(await second.ok("delete_rows", { ...remove, dry_run: false }), deleted);
    const processes = (await first.data("history")).map((entry) => entry.process);
    assert.equal(new Set(processes).size, 2);
  },
);

testWithClient(
  "undo reverts one write, and conflicts with later changes to the same cells",
  async (client) => {
    await client.createSheet("t", { a: "text", b: "text" });
    const set = async (values, expected_version) =>
      (await client.data("update_row", { sheet: "t", id: 1, values, expected_version })).op;
    const appended = (await client.data("append_rows", { sheet: "t", rows: [{ a: "0", b: "0" }] })).op;
    const [first, other, second] = [
      await set({ a: "1" }, 1),
      await set({ b: "1" }, 2),
      await set({ a: "2" }, 3),
    ];
    await set({ a: "1" }, 4);
    await client.fails("undo", { op: first }, "conflict", { reason: "cell_changed", column: "a", row_id: 1 });
    await client.fails("undo", { op: second }, "conflict", "cell_changed");
    await client.fails("undo", { op: appended }, "conflict", { reason: "row_changed", row_id: 1 });
    await client.fails("undo", { op: 1 }, "conflict", "sheet_changed");

    const undone = (await client.data("undo", { op: other })).op;
    assert.deepEqual(await client.rows("t"), [{ _id: 1, _version: 6, a: "1", b: "0" }]);
    await client.fails("undo", { op: other }, "conflict", "already_undone");
    await client.ok("undo", { op: undone });
    assert.deepEqual(await client.column("t", "b"), ["1"]);
    await client.fails("undo", { op: 99 }, "not_found", "unknown_operation");
  },
);

testWithClient("restored rows must be valid under the current schema", async (client) => {
  await client.createSheet("t", { k: "text", n: "text", gone: "text" }, [{ k: "a", n: "7", gone: "x" }], {
    key_column: "k",
    unique_key: true,
  });
  const { op } = await client.data("delete_rows", {
    sheet: "t",
    where: { k: "a" },
    dry_run: false,
    expected_count: 1,
  });
  const blockers = [
    ["append_rows", { rows: [{ k: "a" }] }],
    ["drop", { column: "gone", dry_run: false }],
    ["update_column", { column: "n", type: "date" }],
  ] as const;
  for (const [tool, args] of blockers) {
    const blocker = await client.data(tool, { sheet: "t", ...args });
    await client.fails("undo", { op }, "conflict");
    await client.ok("undo", { op: blocker.op });
  }
  await client.ok("update_column", { sheet: "t", column: "n", type: "integer" });
  await client.ok("undo", { op });
  assert.deepEqual(await client.rows("t"), [{ _id: 1, _version: 2, k: "a", n: 7, gone: "x" }]);
});

testWithClient("whitespace counts as blank in an upsert, a key and a required column", async (client) => {
  await client.createSheet("t", { k: "text", v: "text" }, [{ k: "a", v: "kept" }, { k: "b", v: "  " }], {
    key_column: "k",
  });
  const rows = [{ k: "a", v: " " }, { k: " ", v: "1" }, { k: " ", v: "2" }];
  await client.ok("append_rows", { sheet: "t", rows, on_duplicate: "update" });
  assert.deepEqual(await client.column("t", "v"), ["kept", "  ", "1", "2"]);
  await client.fails("update_column", { sheet: "t", column: "v", required: true }, "refused", {
    reason: "value_required",
    column: "v",
    row_id: 2,
  });
});

testWithClient(
  "a computed update keeps JSON as JSON, accepts only its own sheet's ids, and is safe to retry",
  async (client) => {
    await client.createSheet("t", { data: "json", n: "integer" }, [{ data: [1] }, { data: "7" }, { n: 1 }]);
    await client.createSheet("other", { n: "integer" }, [{ n: 5 }]);
    await client.fails(
      "update_rows",
      { sheet: "t", sql: "SELECT _id, n FROM other" },
      "validation",
      "id_of_other_sheet",
    );
    const args = {
      sheet: "t",
      sql: "SELECT _id, coalesce(data, '{}') AS data FROM t",
      dry_run: false,
      expected_count: 3,
      idempotency_key: "k",
    };
    const first = await client.ok("update_rows", args);
    assert.deepEqual(await client.column("t", "data"), [[1], "7", {}]);
    await client.ok("update_column", { sheet: "t", column: "data", name: "renamed" });
    assert.deepEqual(await client.ok("update_rows", args), first);
  },
);

testWithClient(
  "a deleted row is not restored through a change of type that would alter it",
  async (client) => {
    await client.createSheet("t", { v: "text" }, [{ v: "007" }]);
    const { op } = await client.data("delete_rows", {
      sheet: "t",
      where: "_id=1",
      dry_run: false,
      expected_count: 1,
    });
    await client.ok("update_column", { sheet: "t", column: "v", type: "integer" });
    await client.fails("undo", { op }, "conflict", { reason: "value_altered", column: "v", row_id: 1 });
  },
);

testWithClient("a large claim lists every id, and only whole rows", async (client) => {
  await client.createSheet("t", { text: "text", owner: "text" }, Array(300).fill({ text: "x".repeat(300) }));
  const { data, warnings } = await client.ok("update_rows", {
    sheet: "t",
    where: { owner: null },
    values: { owner: "me" },
    limit: 300,
    dry_run: false,
  });
  assert.ok(data.ids.length === 300 && data.sample.every((row) => row.owner === "me"));
  assert.match(warnings.join(), /ids lists all 300/);
});

testWithClient("a large batch's duplicates are found wherever they sort among its keys", async (client) => {
  // U+FA0E sorts after the emoji in JavaScript, and before it in the database.
  const stored = ["INV-100", "m", "\u{1F600}"];
  await client.createSheet("t", { k: "text" }, stored.map((k) => ({ k })), { key_column: "k" });
  const generateSerialKeys = (prefix) => Array.from({ length: 60 }, (_, index) => `${prefix}${100 + index}`);
  const batches = [
    [generateSerialKeys("INV-"), 1],
    [[...generateSerialKeys("k"), "m"], 1],
    [[...generateSerialKeys("x"), "\u{1F600}", "\uFA0E"], 1],
    [generateSerialKeys("a"), 0],
  ];
  for (const [keys, duplicateCount] of batches) {
    const args = { sheet: "t", rows: keys.map((k) => ({ k })), on_duplicate: "skip" };
    assert.equal((await client.data("append_rows", args)).duplicates, duplicateCount, keys[0]);
  }
});
