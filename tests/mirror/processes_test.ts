import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openStore } from "../../lib/store/context.ts";
import type { TestClient } from "../../evals/harness/client.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import {
  ACCOUNT,
  createBrokenResponse,
  createErrorResponse,
  getSpreadsheetUrl,
} from "../../evals/harness/fake_google/server.ts";
import { Spreadsheet } from "../../evals/harness/fake_google/spreadsheet.ts";
import { startGoogle, testWithMirror } from "./harness.ts";

async function waitUntilSynced(agent: TestClient): Promise<void> {
  for (let tries = 0; tries < 1200; tries++) {
    if ((await agent.data("get_sync_status")).outbox.pending === 0) return;
    await sleep(50);
  }
  assert.fail(JSON.stringify(await agent.data("get_sync_status")));
}

function writeUsersConfig(environment: TestEnvironment): string[] {
  const properties = { id: { type: "string", primary: true }, age: { type: "number", nullable: true } };
  const path = join(environment.directory, "entities.json");
  Deno.writeTextFileSync(
    path,
    JSON.stringify({ entities: [{ name: "User", tableName: "users", properties }] }),
  );
  return ["--config", path];
}

testWithEnvironment(
  "two servers mirror their declared entity in the background, each row once",
  async (environment) => {
    const google = await startGoogle(environment);
    const launch = { env: google.env, args: writeUsersConfig(environment) };
    const agents = await Promise.all([environment.connectClient(launch), environment.connectClient(launch)]);
    await Promise.all(agents.map(async (agent, which) => {
      for (let index = 0; index < 10; index++) {
        await agent.ok("create_record", { entity: "User", data: { id: `u${which}-${index}`, age: index } });
      }
    }));
    await waitUntilSynced(agents[0]);
    const tab = google.spreadsheet.tab("User");
    assert.equal(new Set(tab.records().map(({ id }) => id)).size, 20);
    assert.equal(tab.records().length, 20);

    const [{ id }] = tab.records();
    tab.edit(1, { id: "renamed", age: 99 });
    assert.match((await environment.run(["sync", ...launch.args], launch)).stdout, /1 conflict to resolve/);
    const record = await agents[1].ok("get_record", { entity: "User", id });
    assert.deepEqual(record.data, { id, age: 99 });
    assert.match(record.warnings.join(), /conflict/);
    assert.match((await agents[1].data("list_conflicts"))[0].reason, /primary key/);
    assert.equal(agents.map(({ stderr }) => stderr).join(""), "");
  },
);

testWithEnvironment(
  "a server that is killed in mid-write is resumed by the next, and one that hangs on Google still exits",
  async (environment) => {
    const google = await startGoogle(environment);
    const launch = { env: google.env, args: writeUsersConfig(environment) };
    const first = await environment.connectClient(launch);
    await waitUntilSynced(first);
    const killed = Promise.withResolvers<void>();
    google.beforeNextWrite(() => killed.resolve(Deno.kill(first.pid as number, "SIGKILL")));
    await first.call("create_record", { entity: "User", data: { id: "ann" } }).catch(() => {});
    await killed.promise;
    // Expire the lease instead of waiting for it.
    const { driver } = await openStore(environment.db);
    await driver.write((tx) => tx.run("UPDATE _mirror SET lease_until = 0"));
    await driver.close();

    const [asked, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    google.intercept = async (_call, handle) => {
      asked.resolve();
      await released.promise;
      return handle();
    };
    const hanging = environment.spawn(launch.args, launch);
    await asked.promise;
    await hanging.stdin.close();
    assert.equal((await hanging.output()).code, 0);
    released.resolve();

    await waitUntilSynced(await environment.connectClient(launch));
    assert.deepEqual(google.spreadsheet.tab("User").records(), [{ _id: 1, id: "ann" }]);
  },
);

testWithMirror(
  "kardex sync sends pending rows, reports errors, and rebinds only with a flag",
  async (harness, environment) => {
    const { google } = harness;
    const tab = await harness.createStockSheet();
    const sync = (args: string[] = [], env: object = {}) =>
      environment.run(["sync", ...args], { env: { ...google.env, ...env } });
    await harness.update(1, { qty: 0 });
    assert.deepEqual(await sync(), { code: 0, stdout: "Sent 1 row. 1 sheet caught up.\n", stderr: "" });

    google.shared = false;
    const unshared = await sync();
    assert.deepEqual([unshared.code, unshared.stderr.includes(ACCOUNT)], [1, true]);
    google.shared = true;
    const pasted = await sync([], {
      GOOGLE_APPLICATION_CREDENTIALS: Deno.readTextFileSync(google.env.GOOGLE_APPLICATION_CREDENTIALS),
    });
    assert.match(pasted.stderr, /^kardex: GOOGLE_APPLICATION_CREDENTIALS [^{]*$/);

    google.spreadsheet.tabs = google.spreadsheet.tabs.filter((each) => each !== tab);
    assert.match((await sync()).stderr, /tab was deleted.*--rebuild stock/);
    assert.equal((await sync(["--rebuild", "stock"])).code, 0);
    await harness.assertConverges(google.spreadsheet.tab("stock"));

    const second = new Spreadsheet();
    google.spreadsheets.set("second", second);
    const moved = { KARDEX_SPREADSHEET_URL: getSpreadsheetUrl("second") };
    const refused = await sync([], moved);
    assert.deepEqual([refused.code, second.tabs.length], [1, 1]);
    assert.match(refused.stderr, /bound to spreadsheet .*--rebind/);
    assert.equal(
      JSON.parse((await sync(["--rebind", "--json"], moved)).stdout).data.spreadsheet_id,
      "second",
    );
    assert.deepEqual(second.tab("stock").records(), await harness.rows());
  },
);

for (const [flag, moment] of [["rebuild", "repair"], ["rebind", "repair"], ["rebuild", "reply"]]) {
  testWithMirror(
    `sync --${flag} records an overwritten edit whose ${moment} is outstanding`,
    async (harness, environment) => {
      const { google } = harness;
      const tab = await harness.createStockSheet();
      await harness.update(1, { qty: 11 });
      await harness.update(3, { qty: 31 });
      let updates = 0;
      google.intercept = (call, handle) => {
        if (call.kind !== "update") return handle();
        if (updates++ > 0) return createErrorResponse(503);
        // One write overwrites a user's edit, and the other overwrites a value that is in the base.
        tab.edit(1, { qty: 99 });
        tab.moveRow(3, 2);
        const reply = handle();
        return moment === "reply" ? createBrokenResponse() : reply;
      };
      assert.equal((await harness.mirror.sync()).outcome, "failed");
      google.intercept = undefined;
      assert.equal(tab.records()[0].qty, 11);

      const second = new Spreadsheet();
      google.spreadsheets.set("second", second);
      const { stdout } = flag === "rebuild"
        ? await environment.run(["sync", "--rebuild", "stock"], { env: google.env })
        : await environment.run(["sync", "--rebind"], {
          env: { ...google.env, KARDEX_SPREADSHEET_URL: getSpreadsheetUrl("second") },
        });
      assert.match(stdout, /1 sheet caught up. 1 conflict to resolve/);
      const [{ kind, row_id, column, spreadsheet }] = await harness.data("list_conflicts");
      assert.deepEqual([kind, row_id, column, spreadsheet], ["overwritten", 1, "qty", 99]);
      const fresh = flag === "rebuild" ? google.spreadsheet.tab("stock (2)") : second.tab("stock");
      assert.deepEqual(fresh.records(), await harness.rows());

      await environment.run(["purge", "stock", "--where", '{"_id": 1}', "--yes"]);
      assert.deepEqual(await harness.data("list_conflicts"), []);
    },
  );
}

testWithMirror(
  "kardex purge clears the row in the spreadsheet at the next sync",
  async (harness, environment) => {
    const tab = await harness.createStockSheet();
    assert.equal((await environment.run(["purge", "stock", "--where", '{"item": "nut"}', "--yes"])).code, 0);
    assert.equal((await harness.data("get_sync_status")).outbox.pending, 1);
    await harness.assertConverges(tab);
    assert.deepEqual(tab.values()[2], [2]);
  },
);

testWithEnvironment(
  "without a URL the mode is local and no request is sent; without a config too, the tools are absent",
  async (environment) => {
    const google = await startGoogle(environment);
    const { KARDEX_SPREADSHEET_URL: _url, ...env } = google.env;
    const [local, plain] = await Promise.all([
      environment.connectClient({ env, args: writeUsersConfig(environment) }),
      environment.connectClient({ env }),
    ]);
    await local.ok("create_record", { entity: "User", data: { id: "ann" } });
    assert.deepEqual(await local.data("get_sync_status"), {
      mode: "local",
      spreadsheet_id: null,
      outbox: { pending: 0, failed: 0 },
      conflicts: 0,
      last_error: null,
    });
    assert.match((await environment.run(["sync"], { env })).stderr, /KARDEX_SPREADSHEET_URL/);
    assert.deepEqual(google.calls, []);
    const names = async (agent: TestClient) => (await agent.client.listTools()).tools.map(({ name }) => name);
    assert.equal((await names(local)).length - (await names(plain)).length, 9);
  },
);
