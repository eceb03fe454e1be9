import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";

testWithClient("email addresses in a normalized text key ignore only case", async (client, environment) => {
  const settings = { key_column: "email", unique_key: true, key_match: "normalized" };
  await client.createSheet(
    "people",
    { email: "text", plan: "text" },
    [{ email: "jo.ann@x.com", plan: "a" }],
    settings,
  );
  const upsert = (email, plan) =>
    client.data("append_rows", { sheet: "people", rows: [{ email, plan }], on_duplicate: "update" });
  assert.equal((await upsert("jo-ann@x.com", "b")).appended, 1);
  assert.equal((await upsert(" Jo.Ann@X.com ", "c")).updated, 1);
  assert.deepEqual(await client.column("people", "plan"), ["c", "b"]);
  assert.deepEqual(
    await client.column("people", "plan", { where: { email: { normalized_eq: "JO-ANN@x.com" } } }),
    ["b"],
  );
  await client.fails(
    "update_rows",
    { sheet: "people", rows: [{ email: "jo_ann@x.com", plan: "d" }] },
    "not_found",
    "key_not_found",
  );

  // Setting the key again rebuilds the key table in SQL, which must agree with the function that writes use.
  await client.ok("annotate", { sheet: "people", key_column: null });
  await client.ok("append_rows", {
    sheet: "people",
    rows: [{ email: "ÉVA@x.com " }, { email: "Tea @ Five" }, { email: "@ada" }],
  });
  await client.ok("annotate", { sheet: "people", ...settings });
  for (const email of ["éva@X.com", "tea @ five.", "@ADA"]) {
    assert.equal((await upsert(email, "e")).updated, 1, email);
  }
  assert.equal((await client.data("count_rows", { sheet: "people", group_by: ["email"] })).groups.length, 5);
  assert.equal((await environment.run(["check"])).code, 0);
});

testWithClient("match_on compares email addresses by case only", async (client) => {
  const rows = [{ email: "jo.ann@x.com", list: "news" }];
  await client.createSheet("signups", { email: "text", list: "text" }, rows, { key_match: "normalized" });
  const { appended, duplicates } = await client.data("append_rows", {
    sheet: "signups",
    rows: [{ email: "jo-ann@x.com", list: "News" }, { email: "JO.ANN@x.com", list: "News" }],
    on_duplicate: "skip",
    match_on: ["email", "list"],
  });
  assert.deepEqual({ appended, duplicates }, { appended: 1, duplicates: 1 });
});
