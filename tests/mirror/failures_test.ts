import assert from "node:assert/strict";
import { join } from "node:path";
import { parseSpreadsheetId } from "../../lib/mirror/google/client.ts";
import { MIRROR_TABLES } from "../../lib/store/sheets/mirror_state.ts";
import { purgeRows } from "../../lib/store/commands/purge/purge.ts";
import {
  ACCOUNT,
  createBrokenResponse,
  createErrorResponse,
  getSpreadsheetUrl,
  SPREADSHEET_ID,
} from "../../evals/harness/fake_google/server.ts";
import { type MirrorHarness, testWithMirror } from "./harness.ts";

async function syncAndGetStatus(harness: MirrorHarness) {
  await harness.mirror.sync();
  return await harness.data("get_sync_status");
}

testWithMirror(
  "invalid settings are reported without secrets, and local writes continue",
  async (harness, environment) => {
    const tab = await harness.createStockSheet();
    const { env } = harness.google;
    const keyText = Deno.readTextFileSync(env.GOOGLE_APPLICATION_CREDENTIALS);
    const key = JSON.parse(keyText);
    const writeKeyFile = (text: string) => {
      const path = join(environment.directory, `${crypto.randomUUID()}.json`);
      Deno.writeTextFileSync(path, text);
      return { GOOGLE_APPLICATION_CREDENTIALS: path };
    };
    const cases: [RegExp, object][] = [
      [/not the URL of a spreadsheet/, {
        KARDEX_SPREADSHEET_URL: "https://docs.google.com/document/d/abc/edit",
      }],
      [/was not found.*mirror@/, { KARDEX_SPREADSHEET_URL: getSpreadsheetUrl("mistyped") }],
      [/is not set/, { GOOGLE_APPLICATION_CREDENTIALS: undefined }],
      [/cannot be read/, { GOOGLE_APPLICATION_CREDENTIALS: join(environment.directory, "absent.json") }],
      [/cannot be read/, { GOOGLE_APPLICATION_CREDENTIALS: keyText }],
      [/neither a service account key/, writeKeyFile(key.private_key)],
      [
        /damaged private_key/,
        writeKeyFile(JSON.stringify({ ...key, private_key: key.private_key.slice(0, 400) })),
      ],
      [
        /Signing in as other@.*Invalid JWT/,
        writeKeyFile(JSON.stringify({ ...key, client_email: "other@example.test" })),
      ],
      [/token_uri must be an https URL/, writeKeyFile(JSON.stringify({ ...key, token_uri: "not a url" }))],
    ];
    const good = { ...env };
    for (const [qty, [reason, changes]] of cases.entries()) {
      Object.assign(env, good, changes);
      harness.restart();
      await harness.update(1, { qty });
      const status = await syncAndGetStatus(harness);
      assert.match(status.last_error, reason);
      assert.equal(status.outbox.pending, 1);
      assert.doesNotMatch(JSON.stringify(status), /PRIVATE KEY|MII|ya29|eyJ/);
    }
    Object.assign(env, good);
    await harness.assertConverges(tab);
  },
);

testWithMirror(
  "an unshared spreadsheet, an exceeded quota and an outage are reported",
  async (harness) => {
    const tab = await harness.createStockSheet();
    await harness.update(1, { qty: 0 });
    harness.google.shared = false;
    assert.match((await syncAndGetStatus(harness)).last_error, new RegExp(`share it with ${ACCOUNT}`));
    harness.google.shared = true;
    harness.google.perMinute = 1;
    assert.match((await syncAndGetStatus(harness)).last_error, /quota/);
    harness.google.perMinute = Infinity;
    harness.google.intercept = (call, handle) =>
      call.kind === "token"
        ? handle()
        : createErrorResponse(500, `Bad header ${[...harness.google.tokens].at(-1)}`);
    assert.match(
      (await syncAndGetStatus(harness)).last_error,
      /unavailable \(HTTP 500\).*Bad header \[hidden\]$/,
    );
    harness.google.intercept = undefined;
    await harness.assertConverges(tab);

    harness.google.tokens.clear();
    assert.match((await syncAndGetStatus(harness)).last_error, /sign-in/);
    await harness.assertConverges(tab);
  },
);

testWithMirror("a batch that Google rejects pauses only its tab", async (harness) => {
  const tab = await harness.createStockSheet();
  const other = await harness.createMirroredSheet("other", [{ name: "n" }], [{ n: "old" }]);
  harness.google.intercept = ({ items }, handle) =>
    items.some((request) => request.updateCells?.start.sheetId === tab.id)
      ? createErrorResponse(
        400,
        "Invalid requests[4].updateCells: You are trying to edit a protected cell or object.",
      )
      : handle();
  await harness.update(1, { qty: 0 });
  await harness.update(1, { n: "new" }, "other");
  assert.match((await syncAndGetStatus(harness)).last_error, /"stock" is paused.*protected cell/);
  assert.equal(other.records()[0].n, "new");
  harness.google.intercept = undefined;
  await harness.assertConverges(tab);
});

testWithMirror(
  "a cell over Google's length limit is truncated, and the truncated text is never merged",
  async (harness) => {
    const tab = await harness.createStockSheet();
    const long = "é".repeat(60_000);
    await harness.update(1, { note: long, qty: 11 });
    const status = await syncAndGetStatus(harness);
    assert.match(status.last_error, /50000 characters.*_id 1, column note/);
    assert.deepEqual([status.outbox, tab.records()[0].qty], [{ pending: 0, failed: 1 }, 11]);

    tab.edit(1, { note: String(tab.records()[0].note).slice(0, 40_000) });
    assert.equal((await syncAndGetStatus(harness)).conflicts, 1);
    assert.equal((await harness.data("count_rows", { sheet: "stock", where: { note: long } })).count, 1);
  },
);

for (const deleted of [" copy ", "_kardex "]) {
  testWithMirror(
    `deleting the "${deleted}" tabs of an unconfirmed write pauses its tab until a rebuild, and duplicates no row`,
    async (harness) => {
      await harness.createStockSheet();
      const other = await harness.createMirroredSheet("other", [{ name: "n" }], [{ n: "old" }]);
      await harness.data("append_rows", { sheet: "stock", rows: [{ item: "screw" }] });
      harness.google.intercept = (call, handle) =>
        call.kind === "update" ? (handle(), createBrokenResponse()) : handle();
      await harness.mirror.sync();
      harness.google.intercept = undefined;
      const { spreadsheet } = harness.google;
      spreadsheet.tabs = spreadsheet.tabs.filter(({ title }) => !title.includes(deleted));
      await harness.update(1, { n: "new" }, "other");
      await harness.sync();
      assert.match((await syncAndGetStatus(harness)).last_error, /hidden copy.*--rebuild/);
      assert.deepEqual([(await harness.rows()).length, other.records()[0].n], [4, "new"]);
    },
  );
}

testWithMirror("a dropped sheet whose tab a user deleted leaves nothing pending", async (harness) => {
  const tab = await harness.createStockSheet();
  await harness.data("drop", { sheet: "stock", dry_run: false });
  harness.google.spreadsheet.tabs = harness.google.spreadsheet.tabs.filter((each) => each !== tab);
  assert.deepEqual((await syncAndGetStatus(harness)).outbox, { pending: 0, failed: 0 });
});

for (const rowState of ["synced", "in conflict", "sent", "not sent", "misplaced", "appended"]) {
  testWithMirror(
    `a purge of a row that is ${rowState} removes its values from the mirror state and the spreadsheet`,
    async (harness) => {
      const tab = await harness.createStockSheet();
      const id = rowState === "appended" ? 4 : 1;
      await harness.update(1, { note: rowState === "appended" ? "harmless" : "SECRET one" });
      await harness.sync();
      if (rowState === "appended") {
        await harness.data("append_rows", { sheet: "stock", rows: [{ item: "SECRET two" }] });
      } else if (rowState !== "synced") await harness.update(1, { note: "SECRET two" });
      if (rowState === "in conflict") tab.edit(1, { note: "SECRET three" });
      let updates = 0;
      harness.google.intercept = (call, handle) => {
        if (call.kind !== "update" || rowState === "in conflict") return handle();
        if (rowState === "misplaced" && updates++ === 0) {
          tab.moveRow(1, 3);
          return handle();
        }
        if (rowState === "sent" || rowState === "appended") handle();
        return createBrokenResponse();
      };
      await harness.mirror.sync();
      harness.google.intercept = undefined;

      await purgeRows(
        { store: harness.store, caller: { actor: "owner" } },
        { sheet: "stock", where: { _id: id }, dry_run: false },
      );
      const readMirrorState = () =>
        harness.store.driver.read((tx) =>
          Array.fromAsync(MIRROR_TABLES, (table) => tx.all(`SELECT * FROM ${table}`))
        );
      assert.doesNotMatch(JSON.stringify(await readMirrorState()), /SECRET/);
      harness.google.intercept = async (_call, handle) => {
        assert.doesNotMatch(JSON.stringify(await readMirrorState()), /SECRET/);
        return handle();
      };
      await harness.assertConverges(tab);
      assert.doesNotMatch(JSON.stringify([await harness.rows(), harness.google.spreadsheet.tabs]), /SECRET/);
      assert.equal(tab.records().length, rowState === "appended" ? 3 : 2);
    },
  );
}

Deno.test("a spreadsheet's id is parsed from browser URLs", () => {
  const forms = [
    "https://docs.google.com/spreadsheets/d/ID",
    " docs.google.com/spreadsheets/u/1/d/ID/edit#gid=3 ",
    "ID",
  ];
  for (const form of forms) {
    assert.equal(parseSpreadsheetId(form.replace("ID", SPREADSHEET_ID)), SPREADSHEET_ID);
  }
  const others = [
    "https://docs.google.com/spreadsheets/d/e/2PACX/pubhtml",
    "https://example.test/spreadsheets/d/x",
    "mine",
  ];
  for (const other of others) {
    assert.equal(parseSpreadsheetId(other), undefined);
  }
});
