import assert from "node:assert/strict";
import * as fc from "fast-check";
import { KardexError } from "../../lib/errors.ts";
import { type Lease, WorkspaceCache } from "../../lib/http/workspace_cache.ts";
import { openStore, type Store } from "../../lib/store/context.ts";
import { createToken } from "../../lib/store/auth/tokens.ts";
import { createPostgresDatabase, HAS_POSTGRES, runPostgresSql } from "../../evals/harness/postgres.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { startIssuer } from "./issuer.ts";
import { createTestToken, TestServer } from "../../evals/harness/http_server.ts";

testWithEnvironment(
  "a token accesses only its own workspace, and no request creates one",
  async (environment) => {
    environment.db = environment.cleanup.use(await createPostgresDatabase()).location;
    const tokens = new Map<string, string>();
    for (const workspace of ["a_b", "A_b", ...Array.from({ length: 10 }, (_, n) => `tenant-${n}`)]) {
      const store = await openStore(environment.db, { workspace });
      environment.cleanup.defer(() => store.driver.close());
      tokens.set(
        workspace,
        await createToken({ store, caller: { actor: "test" } }, { name: "a", role: "write", workspace }),
      );
    }
    const issuer = await startIssuer(environment);
    const server = await TestServer.start(environment, [], issuer);
    await Promise.all([...tokens].map(async ([workspace, token]) => {
      const client = await server.connectClient(token);
      await client.createSheet("notes", { text: "text" }, [{ text: workspace }]);
      assert.deepEqual((await client.data("run_sql", { sql: "SELECT text FROM notes" })).rows, [[workspace]]);
    }));
    const hosted = await server.connectClient(await issuer.sign({ kardex_workspace: "A_b" }));
    assert.deepEqual(await hosted.column("notes", "text"), ["A_b"]);

    const schemas = () => runPostgresSql(environment.db, "SELECT nspname FROM pg_namespace ORDER BY 1");
    const before = await schemas();
    for (const workspace of ["nowhere", "public", "tenant-1", "x".repeat(200)]) {
      assert.equal(await server.getStatus(tokens.get("a_b")!.replace("a_b", workspace)), 401, workspace);
    }
    for (const workspace of ["nowhere", "", 'a"b']) {
      assert.equal(
        await server.getStatus(await issuer.sign({ kardex_workspace: workspace })),
        403,
        workspace,
      );
    }
    assert.deepEqual(await schemas(), before);

    const late = await createTestToken(environment, "late", "--workspace", "nowhere");
    assert.equal(await server.getStatus(late), 200);
    const pinned = await TestServer.start(environment, ["--workspace", "a_b"]);
    assert.deepEqual([await pinned.getStatus(tokens.get("a_b")), await pinned.getStatus(late)], [200, 401]);
  },
  !HAS_POSTGRES,
);

testWithEnvironment(
  "a workspace that is dropped and created again is never served from the cache",
  async (environment) => {
    environment.db = environment.cleanup.use(await createPostgresDatabase()).location;
    const issuer = await startIssuer(environment);
    const server = await TestServer.start(environment, [], issuer);
    const hosted = await issuer.sign({ kardex_workspace: "acme" });
    const make = async (workspace: string, name: string) => {
      const sheet = JSON.stringify({ name, columns: [{ name }] });
      await environment.run(["call", "create_sheet", sheet, "--workspace", workspace]);
      return await createTestToken(environment, "ana", "--workspace", workspace);
    };
    const drop = (workspace: string) =>
      runPostgresSql(environment.db, `DROP SCHEMA kardex_${workspace} CASCADE`);
    const getFirstSheetName = async (token: string) =>
      (await (await server.connectClient(token)).data("list_sheets"))[0].name;

    assert.equal(await getFirstSheetName(await make("acme", "first")), "first");
    await drop("acme");
    const second = await make("acme", "second");
    assert.deepEqual(await Promise.all([second, second].map(getFirstSheetName)), ["second", "second"]);
    await drop("acme");
    const third = await make("acme", "third");
    assert.equal(await getFirstSheetName(hosted), "third");
    await drop("acme");
    assert.deepEqual([await server.getStatus(third), await server.getStatus(hosted)], [401, 403]);
    assert.match(
      (await environment.run(["token", "list", "--workspace", "acme"])).stderr,
      /no workspace "acme"/,
    );

    const local = await environment.connectClient();
    await local.createSheet("old", { old: "text" });
    await drop("default");
    await local.fails("list_sheets", {}, "unavailable", "workspace_replaced");
    const renewed = await make("default", "new");
    await local.fails(
      "append_rows",
      { sheet: "old", rows: [{ old: "x" }] },
      "unavailable",
      "workspace_replaced",
    );
    assert.equal(await server.getStatus(renewed), 503);
  },
  !HAS_POSTGRES,
);

Deno.test("idle stores stay within their bound, and none is closed while it is in use", async () => {
  const step = fc.oneof(
    fc.record({ lease: fc.nat(8) }),
    fc.record({ release: fc.nat(), keep: fc.boolean(), retire: fc.boolean() }),
  );
  const holds = fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 80 }), async (steps) => {
    const open = new Set<Store>();
    const workspaces = new WorkspaceCache((name) => {
      if (name === "0") return Promise.reject(new KardexError("not_found", "There is no such workspace."));
      const store = { driver: { close: () => assert.ok(open.delete(store)) } } as unknown as Store;
      open.add(store);
      return Promise.resolve(store);
    }, 3);
    const leases: Lease[] = [];
    for (const each of steps) {
      if ("lease" in each) {
        const lease = await workspaces.acquireLease(String(each.lease));
        assert.equal(lease === undefined, each.lease === 0);
        if (lease) leases.push(lease);
      } else {
        const [lease] = leases.splice(each.release % leases.length, 1);
        if (each.retire) lease?.invalidate();
        lease?.release(each.keep);
      }
      await Promise.resolve();
      const used = new Set(leases.map(({ store }) => store));
      assert.ok(used.isSubsetOf(open));
      assert.ok(open.difference(used).size <= 3);
    }
    for (const lease of leases) lease.release(true);
    await workspaces[Symbol.asyncDispose]();
    assert.equal(open.size, 0);
  });
  await fc.assert(holds, { seed: 8 });
});
