/** One seeded history: agents and users act between requests, while network and process failures are injected. */
import assert from "node:assert/strict";
import { openStore } from "../../../lib/store/context.ts";
import type { Json } from "../../../evals/harness/client.ts";
import {
  type Call,
  createBrokenResponse,
  createErrorResponse,
  createQuotaResponse,
  type FakeGoogle,
  SPREADSHEET_ID,
} from "../../../evals/harness/fake_google/server.ts";
import { Spreadsheet } from "../../../evals/harness/fake_google/spreadsheet.ts";
import type { Tab } from "../../../evals/harness/fake_google/tab.ts";
import { MirrorHarness } from "../harness.ts";
import { EDITED, type Random, SimulatedUsers } from "./users.ts";

const FAULTY_REQUEST_COUNT = 24;
const FAULT_FREE_ROUNDS = 8;
const MIRRORED = ["name", ...EDITED];

/**
 * A safeguard that the fake disables. Without "snapshots", a copy shows the tab as last read, as in a plain
 * read-then-write. Without "receipts" (fencing tabs), a delayed batch is always applied.
 */
export type DisabledSafeguard = "snapshots" | "receipts";

export interface SimulationStats {
  requests: number;
  typed: number;
  conflicts: number;
}

/** Throws if a guarantee of the mirror is violated. `trace` receives every event. */
export async function runHistory(
  google: FakeGoogle,
  seed: number,
  { without, trace }: { without?: DisabledSafeguard; trace?: (event: string) => void } = {},
): Promise<SimulationStats> {
  // A history is sequential, so one in-memory connection is enough.
  const store = await openStore(":memory:");
  try {
    google.spreadsheets.set(SPREADSHEET_ID, new Spreadsheet());
    google.calls.length = 0;
    return await new History(new MirrorHarness(store, google), createRandom(seed), without, trace).run();
  } finally {
    google.intercept = undefined;
    await store.driver.close();
  }
}

class History {
  #tab!: Tab;
  #users!: SimulatedUsers;
  #lastRead?: Tab;
  #process = new AbortController();
  #serial = 0;
  #faultyRequestCount = 0;
  #lastOp = 0;
  /** Updates that were sent but not yet delivered. */
  readonly #delayedCalls: Call[] = [];
  /** Every conflict that list_conflicts returned, by id. */
  readonly #conflicts = new Map<number, Json>();
  /** The ids of deleted rows that a cell resolution reinserted. */
  readonly #reinserted = new Set<number>();
  /** Maps each value written by an agent to its row id. */
  readonly #written = new Map<string | number, number>();

  constructor(
    readonly harness: MirrorHarness,
    readonly random: Random,
    readonly without?: DisabledSafeguard,
    readonly trace?: (event: string) => void,
  ) {}

  async run(): Promise<SimulationStats> {
    const { harness } = this;
    const columns = MIRRORED.map((name) => ({
      name,
      type: name === "n" ? "integer" : "text",
      required: name === "name",
    }));
    const rows = Array.from({ length: 2 + this.random(4) }, (_, index) => this.#createRow(index + 1));
    this.#tab = await harness.createMirroredSheet("stock", columns, rows);
    this.#tab.rows.length = rows.length + 30;
    this.#users = new SimulatedUsers(this.#tab, this.random, (event) => this.#log(event));
    if (this.without === "snapshots") {
      harness.google.spreadsheet.getCopySource = (tab) => this.#lastRead ?? tab;
    }

    harness.google.intercept = (call, handle) => this.#intercept(call, handle);
    while (this.#faultyRequestCount < FAULTY_REQUEST_COUNT) {
      harness.restart((this.#process = new AbortController()).signal);
      while (this.#faultyRequestCount < FAULTY_REQUEST_COUNT && !this.#process.signal.aborted) {
        await this.#runAgentAction();
        await this.#runSync();
      }
    }

    harness.google.intercept = undefined;
    harness.restart();
    await this.#runUntilStable();
    this.#deliverDelayedRequests(true);
    await this.#runUntilStable();
    await this.#assertNothingLost();
    for (let round = 0; round < FAULT_FREE_ROUNDS && (await this.#openConflicts()).length > 0; round++) {
      for (const conflict of await this.#openConflicts()) await this.#resolve(conflict);
      await this.#runUntilStable();
    }
    await this.#assertConverged();
    return {
      requests: harness.google.calls.length,
      typed: this.#users.typed.length,
      conflicts: this.#conflicts.size,
    };
  }

  async #intercept(call: Call, handle: () => Response): Promise<Response> {
    if (call.kind === "token" || this.#faultyRequestCount++ >= FAULTY_REQUEST_COUNT) {
      return this.#handleCall(call, handle);
    }
    while (this.random(2) === 0) {
      if (this.random(3) === 0) await this.#runAgentAction();
      else this.#users.act();
    }
    this.#deliverDelayedRequests(false);

    const outcome = [
      "429",
      "500",
      "500 after",
      "lost",
      "late",
      "twice",
      "killed",
      "killed after",
    ][this.random(call.kind === "update" ? 20 : 80)];
    if (outcome) this.#log(`network: ${outcome}`);
    if (outcome === "late" || outcome === "twice") this.#delayedCalls.push(call);
    const arrives = !["429", "500", "late", "killed"].includes(outcome);
    const reply = arrives ? this.#handleCall(call, handle) : undefined;
    if (outcome?.startsWith("killed")) this.#process.abort();
    if (outcome === "429") return createQuotaResponse();
    if (outcome?.startsWith("500")) return createErrorResponse(500);
    return reply && outcome !== "lost" ? reply : createBrokenResponse();
  }

  #handleCall(call: Call, handle: () => Response): Response {
    if (this.without && call.items.includes(`'${this.#tab.title}'`)) this.#lastRead = this.#tab.copy(0, "");
    const reply = handle();
    this.#log(`${call.kind}: HTTP ${reply.status}`);
    return reply;
  }

  #deliverDelayedRequests(all: boolean): void {
    while (this.#delayedCalls.length > 0 && (all || this.random(4) === 0)) {
      const { kind, items } = this.#delayedCalls.shift() as Call;
      const unguarded = items.filter((request) => request.updateCells ?? request.appendCells);
      try {
        if (kind === "update") {
          this.harness.google.spreadsheet.update(this.without === "receipts" ? unguarded : items);
        }
        this.#log(`a late ${kind} arrives`);
      } catch {
        this.#log("a late update is refused");
      }
    }
  }

  async #runAgentAction(): Promise<void> {
    const { harness, random } = this;
    const ids = (await harness.rows()).map((row) => row._id);
    const id = ids[random(ids.length)];
    const choice = id === undefined ? 0 : random(12);
    const [conflict] = await this.#openConflicts();
    if (choice < 2) {
      const row = this.#createRow(0);
      const { op, ids: [newId] } = await harness.data("append_rows", { sheet: "stock", rows: [row] });
      for (const value of Object.values(row)) this.#written.set(value, newId);
      this.#lastOp = op;
    } else if (choice === 2) this.#lastOp = (await harness.delete(id)).op;
    else if (choice === 3 && this.#lastOp > 0) await harness.call("undo", { op: this.#lastOp });
    else if (choice === 4 && conflict) await this.#resolve(conflict);
    else {
      const column = EDITED[random(EDITED.length)];
      this.#lastOp =
        (await harness.update(id, { [column]: random(8) === 0 ? null : this.#createAgentValue(column, id) }))
          .op;
    }
    this.#log(`agent: ${JSON.stringify(await (this.trace && harness.rows()))}`);
  }

  #createRow(id: number): Record<string, string | number> {
    return Object.fromEntries(MIRRORED.map((column) => [column, this.#createAgentValue(column, id)]));
  }

  #createAgentValue(column: string, id: number): string | number {
    const value = column === "n" ? 1000 + ++this.#serial : `${column}${++this.#serial}.`;
    this.#written.set(value, id);
    return value;
  }

  async #resolve({ id, row_id }: Json): Promise<void> {
    const isDeleted = !(await this.harness.rows()).some(({ _id }) => _id === row_id);
    const reply = this.random(2) === 0
      ? await this.harness.call("resolve_conflict", { id, keep: "sheet" })
      : undefined;
    const kept = reply?.ok === true;
    if (kept && isDeleted) this.#reinserted.add(row_id);
    if (!kept) await this.harness.call("resolve_conflict", { id, keep: "local" });
    this.#log(`conflict ${id}: keep ${kept ? "sheet" : "local"}`);
  }

  async #openConflicts(): Promise<Json[]> {
    const conflicts = await this.harness.data("list_conflicts", { limit: 1000 });
    for (const conflict of conflicts) {
      if (!this.#conflicts.has(conflict.id)) this.trace?.(`conflict: ${JSON.stringify(conflict)}`);
      this.#conflicts.set(conflict.id, conflict);
    }
    return conflicts;
  }

  async #runSync(): Promise<string> {
    const round = await this.harness.mirror.sync();
    if (round.outcome === "failed") assert.doesNotMatch(round.error.message, /unexpectedly/);
    const { last_error } = await this.harness.data("get_sync_status");
    this.trace?.(`round: ${round.outcome}; ${last_error}`);
    if (/the same _id/.test(last_error)) this.#users.removeRepeatedIds();
    return last_error ?? round.outcome;
  }

  async #runUntilStable(): Promise<void> {
    let outcome = "";
    for (let round = 0; round < FAULT_FREE_ROUNDS && outcome !== "caught up"; round++) {
      outcome = await this.#runSync();
    }
    assert.equal(outcome, "caught up", `no convergence: ${outcome}`);
    this.#log("calm");
  }

  /** Asserts that each surviving user value is in the history, in a conflict, or in the user's own column. */
  async #assertNothingLost(): Promise<void> {
    const open = await this.#openConflicts();
    const entries = await this.harness.store.driver.read((tx) =>
      tx.all("SELECT old_image, new_image FROM _changes")
    );
    const recorded = JSON.stringify([entries, await this.harness.rows(), [...this.#conflicts.values()]]);
    for (const { value, row, header } of this.#users.typed) {
      const inOwnColumn = this.#users.ownColumns.some((own) =>
        row.cells[this.#tab.column(own)]?.value === value
      );
      const kept = recorded.includes(String(value)) || inOwnColumn;
      assert.ok(kept, `lost: ${value}, typed under ${header}`);
    }
    for (const { column, row_id, kind, spreadsheet } of open) {
      const index = this.#tab.records().findIndex(({ _id }) => _id === row_id);
      if (column === null || kind === "overwritten" || index < 0) continue;
      assert.equal(
        String(this.#tab.records()[index][column] ?? null),
        String(spreadsheet),
        "lost: a value in conflict left the spreadsheet",
      );
    }
  }

  async #assertConverged(): Promise<void> {
    const rows = await this.harness.rows();
    const mirrored = this.#tab.records()
      .map((record) =>
        Object.fromEntries(
          Object.entries(record).filter(([name]) => name === "_id" || MIRRORED.includes(name)),
        )
      )
      .filter((record) => Object.keys(record).some((name) => name !== "_id"));
    assert.deepEqual(
      mirrored.sort((a, b) => Number(a._id) - Number(b._id)),
      rows,
      "no convergence: the two sides differ",
    );
    const { outbox, conflicts } = await this.harness.data("get_sync_status");
    assert.deepEqual([outbox.pending, conflicts], [0, 0], "no convergence: work is left");
    assert.ok(
      this.harness.google.spreadsheet.tabs.every(({ title }) => !title.includes(" copy ")),
      "a copy was left behind",
    );

    // A reinserted row has a new id.
    const reinsertedIds = new Set(this.#reinserted);
    for (const { kind, row_id } of this.#conflicts.values()) {
      if (kind === "deleted_locally") reinsertedIds.add(row_id);
    }
    const names = rows.filter(({ _id }) => !reinsertedIds.has(_id)).map(({ name }) => name);
    assert.equal(new Set(names).size, names.length, "doubled: two rows have one name");
    for (const { _id, ...cells } of rows) {
      for (const [column, value] of Object.entries<Json>(cells)) {
        const expectedRowId = this.#written.get(value);
        const ownColumn = column === "n"
          ? value > 1000
          : /^p/.test(value) || String(value).startsWith(column);
        assert.ok(
          ownColumn &&
            (expectedRowId === undefined || expectedRowId === _id || reinsertedIds.has(expectedRowId)),
          `misplaced: ${value} is in row ${_id}, ${column}`,
        );
      }
    }
    for (const record of this.#tab.records()) {
      for (const own of this.#users.ownColumns.filter((name) => name in record)) {
        assert.ok(/^p/.test(String(record[own])), `misplaced: ${record[own]} is in a person's own column`);
      }
    }
  }

  #log(event: string): void {
    const formatRow = (row: unknown[]) => `      ${row.map((cell) => String(cell).padEnd(8)).join("|")}`;
    this.trace?.([event, ...this.#tab.values().map(formatRow)].join("\n"));
  }
}

/** A linear congruential generator, read from its upper bits. */
function createRandom(seed: number): Random {
  let state = Math.imul(seed, 0x9e3779b1);
  return (bound) => {
    state = Math.imul(state, 1664525) + 1013904223 >>> 0;
    return Math.floor(state / 2 ** 32 * bound);
  };
}
