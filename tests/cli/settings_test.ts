import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { user } from "../entities/config.ts";
import { getSpreadsheetUrl } from "../../evals/harness/fake_google/server.ts";
import { startGoogle } from "../mirror/harness.ts";
import type { Json } from "../../evals/harness/client.ts";
import {
  type RunOptions,
  type TestEnvironment,
  testWithEnvironment,
} from "../../evals/harness/environment.ts";

const CONFIG = JSON.stringify({ entities: [user()] });
const NEW_SHEET = JSON.stringify({ name: "notes", columns: [{ name: "text" }] });

/** Writes files under the environment's directory, and gives the path of the first. */
function writeFiles(environment: TestEnvironment, files: Record<string, string>): string {
  for (const [name, text] of Object.entries(files)) {
    Deno.mkdirSync(dirname(join(environment.directory, name)), { recursive: true });
    Deno.writeTextFileSync(join(environment.directory, name), text);
  }
  return join(environment.directory, Object.keys(files)[0]);
}

async function call(environment: TestEnvironment, args: string[], options: RunOptions): Promise<Json> {
  const { stdout, stderr } = await environment.run(["call", ...args], { db: false, ...options });
  return { ...JSON.parse(stdout), stderr };
}

testWithEnvironment(
  "flags override variables, and variables override the env file, under either name",
  async (environment) => {
    const file = writeFiles(environment, {
      "settings.env":
        `\uFEFF# mine\r\nexport KARDEX_DB=file.db\r\nKARDEX_ACTOR="From File"\r\nKARDEX_SPREADSHEET_URL=${
          getSpreadsheetUrl("file")
        }\r\n`,
    });
    const env = {
      HIKOUTEI_DB_PATH: "variable.db",
      HIKOUTEI_SYNC_SPREADSHEET_URL: getSpreadsheetUrl("variable"),
    };
    await call(environment, ["create_sheet", NEW_SHEET, "--env", file], {});
    assert.equal((await call(environment, ["history", "--env", file], {})).data[0].actor, "From File");
    assert.equal(
      (await call(environment, ["get_sync_status", "--env", file], { env })).data.spreadsheet_id,
      "variable",
    );
    await call(environment, ["list_sheets", "--env", file, "--db", "flag.db"], { env });
    for (const name of ["file.db", "variable.db", "flag.db"]) {
      assert.ok(existsSync(join(environment.directory, name)), name);
    }
    assert.match(
      (await call(environment, ["list_sheets", "--env", "absent.env"], {})).error.message,
      /no env file/,
    );
  },
);

testWithEnvironment(
  "a config and a .env that are found apply to a database beside them",
  async (environment) => {
    const cwd = dirname(
      writeFiles(environment, { "app/hikoutei.config.json": CONFIG, "app/.env": "KARDEX_ACTOR=found" }),
    );
    const created = await call(
      environment,
      ["create_record", '{"entity": "User", "data": {"id": "a", "name": "A"}}'],
      { cwd },
    );
    assert.deepEqual([created.ok, created.stderr], [true, ""]);
    assert.ok(existsSync(join(cwd, "kardex.db")));
    assert.equal((await call(environment, ["history"], { cwd })).data[0].actor, "found");
  },
);

testWithEnvironment(
  "a .env or config in the working directory does not apply to a database outside it",
  async (environment) => {
    const mine = join(environment.directory, "mine.db");
    const cwd = dirname(
      writeFiles(environment, {
        "theirs/kardex.config.json": CONFIG,
        "theirs/.env": `KARDEX_SPREADSHEET_URL=${getSpreadsheetUrl("theirs")}`,
      }),
    );
    const assertIgnored = async (options: RunOptions) => {
      const { error, stderr } = await call(environment, ["get_sync_status"], { cwd, ...options });
      assert.equal(error.code, "not_found");
      assert.match(stderr, /ignored .*\.env.*\n.*ignored .*kardex\.config\.json/);
    };
    await assertIgnored({ db: mine });
    assert.deepEqual((await call(environment, ["list_sheets"], { db: mine })).data, []);

    if (Deno.build.os !== "windows") {
      for (const target of [mine, join(environment.directory, "not-yet.db")]) {
        Deno.symlinkSync(target, join(cwd, "kardex.db"));
        await assertIgnored({});
        Deno.removeSync(join(cwd, "kardex.db"));
      }
    }
    writeFiles(environment, {
      "theirs/.env": `KARDEX_DB=../mine.db\nKARDEX_SPREADSHEET_URL=${getSpreadsheetUrl("theirs")}`,
    });
    await assertIgnored({});
    const named = await call(environment, ["get_sync_status", "--env", ".env"], { cwd });
    assert.equal(named.data.spreadsheet_id, "theirs");
  },
);

testWithEnvironment(
  "a .env that is found cannot open other directories or redirect the Sheets API",
  async (environment) => {
    const google = await startGoogle(environment);
    const outside = writeFiles(environment, { "private/data.csv": "a\n1\n" });
    const lines = [
      "KARDEX_DB=here.db",
      `KARDEX_FILES=${dirname(outside)}`,
      "KARDEX_SHEETS_API_URL=not a url",
    ];
    const cwd = dirname(writeFiles(environment, { "theirs/.env": lines.join("\n") }));
    const { KARDEX_SHEETS_API_URL: _api, ...env } = google.env;
    assert.equal(
      (await call(environment, ["import", JSON.stringify({ path: outside })], { cwd })).error.code,
      "refused",
    );
    // The status checks the settings without making a request.
    assert.equal((await call(environment, ["get_sync_status"], { cwd, env })).data.last_error, null);
    assert.match(
      (await call(environment, ["get_sync_status", "--env", ".env"], { cwd, env })).data.last_error,
      /KARDEX_SHEETS_API_URL/,
    );
  },
);

testWithEnvironment("tools cannot read the env file, the config or the key file", async (environment) => {
  const { env } = await startGoogle(environment);
  const [envFile, config] = [
    writeFiles(environment, { "vars.csv": "A=1" }),
    writeFiles(environment, { "entities.json": CONFIG }),
  ];
  const client = await environment.connectClient({ env, args: ["--env", envFile, "--config", config] });
  for (const path of [envFile, config, env.GOOGLE_APPLICATION_CREDENTIALS]) {
    await client.fails("import", { path }, "refused", "protected_file");
  }
});
