import assert from "node:assert/strict";
import { join } from "node:path";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { createTestToken, TestServer } from "../../evals/harness/http_server.ts";
import { findTokenCaller, revokeToken } from "../../lib/store/auth/tokens.ts";
import { getHistory } from "../../lib/store/queries/history.ts";

testWithEnvironment(
  "a token is printed once, stored hashed, listed, and revoked at once",
  async (environment) => {
    const local = await openInProcess(environment);
    await local.run("create_sheet", { name: "Open Invoices", columns: [{ name: "n", type: "integer" }] });
    const created = await environment.run([
      "token",
      "create",
      "clerk",
      "--role",
      "read",
      "--sheets",
      "open invoices",
    ]);
    assert.match(created.stdout, /^kdx_default_[0-9a-f]{64}\n$/);
    const token = created.stdout.trim();
    const stored = await local.store.driver.read((tx) => tx.all("SELECT * FROM _tokens"));
    assert.ok(!JSON.stringify(stored).includes(token.slice(-64)));

    const invalidCases: [string[], RegExp][] = [
      [["create", "clerk"], /"clerk" exists/],
      [["create", "x", "--role", "admin"], /read, propose or write/],
      [["create", "x", "--sheets", "open invoces"], /Did you mean Open Invoices/],
      [["create", "x", "--sheets", ""], /empty name/],
      [["create", "x", "--read-only"], /--read-only/],
      [["revoke", "clerc"], /Did you mean clerk/],
    ];
    for (const [args, message] of invalidCases) {
      const { code, stdout, stderr } = await environment.run(["token", ...args]);
      assert.deepEqual([code, stdout], [1, ""]);
      assert.match(stderr, message);
    }

    const server = await TestServer.start(environment);
    assert.equal(await server.getStatus(token), 200);
    assert.equal(await server.getStatus(stored[0][0] as string), 401);
    assert.equal((await environment.run(["token", "revoke", "clerk"])).code, 0);
    const refused = await server.post(token);
    assert.equal(refused.status, 401);
    assert.match(refused.headers.get("www-authenticate")!, /^Bearer .*error="invalid_token"/);

    const successor = await createTestToken(environment, "clerk");
    assert.deepEqual([await server.getStatus(successor), await server.getStatus(token)], [200, 401]);
    const { data } = JSON.parse((await environment.run(["token", "list", "--json"])).stdout);
    assert.deepEqual(
      data.map((each: Record<string, unknown>) => [each.name, each.role, each.sheets, !each.revoked_at]),
      [
        ["clerk", "read", ["open_invoices"], false],
        ["clerk", "write", null, true],
      ],
    );
  },
);

testWithEnvironment(
  "the token's name is the author, and idempotency keys are each token's own",
  async (environment) => {
    const tokens = [await createTestToken(environment, "ana"), await createTestToken(environment, "ben")];
    const server = await TestServer.start(environment, ["--actor", "operator"]);
    const [ana, ben] = [await server.connectClient(tokens[0]), await server.connectClient(tokens[1], true)];
    await ana.createSheet("notes", { n: "integer" });
    const write = { sheet: "notes", rows: [{ n: 1 }], actor: "ana", idempotency_key: "k" };
    for (const client of [ana, ben, ana, ben]) await client.ok("append_rows", write);

    assert.deepEqual(await ana.column("notes", "_created_by", { columns: ["_created_by"] }), ["ana", "ben"]);
    const [latest] = await ana.data("history");
    assert.deepEqual([latest.actor, latest.claimed_actor], ["ben", "ana"]);
  },
);

testWithEnvironment(
  "a scope follows its sheet through a rename, and not to a new sheet of the old name",
  async (environment) => {
    const local = await openInProcess(environment);
    const create = () =>
      local.run("create_sheet", { name: "notes", columns: [{ name: "n", type: "integer" }] });
    await create();
    const client = await (await TestServer.start(environment)).connectClient(
      await createTestToken(environment, "scoped", "--sheets", "notes"),
    );
    await local.run("annotate", { sheet: "notes", name: "memos", aliases: [] });
    assert.ok((await create()).ok);
    assert.deepEqual((await client.data("list_sheets")).map(({ name }: { name: string }) => name), ["memos"]);
  },
);

testWithEnvironment(
  "remote callers get files only with --files, and a reader writes none",
  async (environment) => {
    Deno.writeTextFileSync(join(environment.directory, "in.csv"), "n\n1\n");
    const [writer, reader] = [
      await createTestToken(environment, "w"),
      await createTestToken(environment, "r", "--role", "read"),
    ];
    const closed = await (await TestServer.start(environment)).connectClient(writer);
    await closed.fails("import", { path: "in.csv" }, "refused", /--files/);
    await closed.fails("compress_spreadsheet", { xlsx_path: "in.csv" }, "refused");
    await closed.fails("export", { sql: "SELECT 1", path: "out.csv" }, "refused");

    const open = await TestServer.start(environment, ["--files", environment.directory]);
    await (await open.connectClient(writer)).ok("import", { path: "in.csv", sheet: "numbers" });
    await (await open.connectClient(writer)).ok("export", { sheet: "numbers", path: "out.csv" });
    const reading = await open.connectClient(reader);
    await reading.ok("compress_spreadsheet", { xlsx_path: "in.csv" });
    await reading.fails("export", { sql: "SELECT 2", path: "in.csv", overwrite: true }, "read_only");
    assert.equal(Deno.readTextFileSync(join(environment.directory, "in.csv")), "n\n1\n");
  },
);

testWithEnvironment(
  "a waiting history call returns nothing once its token is revoked",
  async (environment) => {
    const local = await openInProcess(environment);
    const caller = await findTokenCaller(local.store, await createTestToken(environment, "clerk"));
    const request = { store: local.store, caller };
    assert.equal((await getHistory(request, { since: 0, wait_seconds: 0 })).total, 0);
    const rejection = assert.rejects(getHistory(request, { since: 0, wait_seconds: 30 }), {
      reason: "token_revoked",
    });
    await revokeToken(local, "clerk");
    await local.run("create_sheet", { name: "notes", columns: [{ name: "body" }] });
    await rejection;
  },
);
