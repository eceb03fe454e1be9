/** A store and its mirror in this process, so that a test controls when each sync runs. */
import assert from "node:assert/strict";
import { FileAccess } from "../../lib/file_access.ts";
import { Mirror } from "../../lib/mirror/mirror.ts";
import { type Caller, openStore, type Store } from "../../lib/store/context.ts";
import { MIRROR_TOOLS } from "../../lib/tools/mirror_tools.ts";
import { callTool } from "../../lib/tools/registry.ts";
import type { ToolDependencies } from "../../lib/tools/tool.ts";
import type { Json } from "../../evals/harness/client.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import { FakeGoogle } from "../../evals/harness/fake_google/server.ts";
import type { Tab } from "../../evals/harness/fake_google/tab.ts";

export class MirrorHarness {
  mirror!: Mirror;
  readonly features: ToolDependencies;

  constructor(readonly store: Store, readonly google: FakeGoogle) {
    this.features = {
      files: new FileAccess({ directories: [] }),
      variables: google.env,
      extraTools: MIRROR_TOOLS,
    };
    google.perMinute = Infinity;
    this.restart();
  }

  /** Replaces the mirror with a new instance, as a process restart does. */
  restart(signal?: AbortSignal): void {
    this.mirror = new Mirror(this.store, this.google.env, signal, null);
  }

  /** Returns the response envelope. */
  async call(tool: string, args: Json = {}, caller: Caller = { actor: "agent" }): Promise<Json> {
    return JSON.parse(
      (await callTool({ store: this.store, features: this.features, caller }, tool, args)).text,
    );
  }

  async data(tool: string, args?: Json): Promise<Json> {
    const envelope = await this.call(tool, args);
    assert.ok(envelope.ok, `${tool}: ${envelope.error?.message}`);
    return envelope.data;
  }

  /** Returns the rows of `sheet` without `_version` and null cells, in the format of `Tab.records`. */
  async rows(sheet = "stock"): Promise<Json[]> {
    const { columns, rows } = await this.data("query_rows", { sheet, limit: 1000 });
    return rows.map((row: Json[]) =>
      Object.fromEntries(
        row.flatMap((cell, index) => cell === null || index === 1 ? [] : [[columns[index], cell]]),
      )
    );
  }

  update(id: number, values: Json, sheet = "stock"): Promise<Json> {
    return this.data("update_rows", {
      sheet,
      rows: [{ _id: id, ...values }],
      dry_run: false,
      expected_count: 1,
    });
  }

  delete(id: number, sheet = "stock"): Promise<Json> {
    return this.data("delete_rows", { sheet, where: { _id: id }, dry_run: false, expected_count: 1 });
  }

  async sync(): Promise<void> {
    const round = await this.mirror.sync();
    assert.equal(round.outcome, "caught up", "error" in round ? round.error.message : round.outcome);
  }

  /** Creates a mirrored sheet, syncs, and returns its tab. */
  async createMirroredSheet(
    name: string,
    columns: Json[],
    rows: Json[] = [],
    settings: Json = {},
  ): Promise<Tab> {
    await this.data("create_sheet", { name, columns, ...settings });
    if (rows.length > 0) await this.data("append_rows", { sheet: name, rows });
    await this.data("annotate", { sheet: name, mirror: true });
    await this.sync();
    return this.google.spreadsheet.tabs.findLast(({ title }) => title.startsWith(name)) as Tab;
  }

  /** Creates the mirrored sheet "stock" with rows 1 to 3. */
  createStockSheet(settings?: Json): Promise<Tab> {
    const columns = [{ name: "item", required: true }, { name: "qty", type: "integer" }, { name: "note" }];
    const rows = [{ item: "bolt", qty: 10 }, { item: "nut", qty: 20 }, { item: "washer", qty: 30 }];
    return this.createMirroredSheet("stock", columns, rows, settings);
  }

  /** Syncs, then asserts that `tab` equals `sheet` and that nothing is pending. */
  async assertConverges(tab: Tab, sheet = "stock"): Promise<void> {
    await this.sync();
    assert.deepEqual(tab.records().sort((a, b) => Number(a._id) - Number(b._id)), await this.rows(sheet));
    const { outbox, conflicts, last_error } = await this.data("get_sync_status");
    assert.deepEqual(
      { outbox, conflicts, last_error },
      { outbox: { pending: 0, failed: 0 }, conflicts: 0, last_error: null },
    );
  }
}

export async function startGoogle(environment: TestEnvironment): Promise<FakeGoogle> {
  return environment.cleanup.use(await FakeGoogle.start(environment.directory));
}

export function testWithMirror(
  name: string,
  body: (harness: MirrorHarness, environment: TestEnvironment) => Promise<void>,
): void {
  testWithEnvironment(name, async (environment) => {
    const store = await openStore(environment.db);
    environment.cleanup.defer(() => store.driver.close());
    await body(new MirrorHarness(store, await startGoogle(environment)), environment);
  });
}
