/**
 * Simulated users who edit a tab, with a record of their input. Values are unique, so that each can be
 * traced.
 */
import type { FakeRow, Tab } from "../../../evals/harness/fake_google/tab.ts";

export const EDITED = ["a", "b", "n"];

/** An integer below `bound`. */
export type Random = (bound: number) => number;

export interface EnteredValue {
  value: string | number;
  row: FakeRow;
  header: string;
}

export class SimulatedUsers {
  /** The values that no user has since replaced or deleted. */
  typed: EnteredValue[] = [];
  readonly ownColumns: string[] = [];
  #serial = 0;

  constructor(readonly tab: Tab, readonly random: Random, readonly note: (event: string) => void) {}

  act(): void {
    const actions = [
      ...Array(7).fill("edit"),
      ...["addRow", "addRow", "sort", "sort", "moveRow", "insertBlankRow", "deleteRow", "emptyCell"],
      ...["pasteRow", "addColumn", "moveColumn", "renameTab", "addTitle"],
    ] as const;
    const action: "edit" = actions[this.random(actions.length)];
    this[action]();
    this.note(`person: ${action}`);
  }

  edit(): void {
    const headers = [...EDITED, ...this.ownColumns];
    const header = headers[this.random(headers.length)];
    // One number in four is typed as a word, which the column refuses.
    this.#type(
      this.#anyRow(),
      header,
      header === "n" && this.random(4) > 0 ? 1e6 + ++this.#serial : `p${++this.#serial}.`,
    );
  }

  emptyCell(): void {
    this.#type(this.#anyRow(), EDITED[this.random(EDITED.length)], "");
  }

  addRow(): void {
    const index = this.random(2) === 0 ? this.#end : this.#anyRow();
    this.tab.insertRows(index);
    if (this.random(4) > 0) this.#type(index, "name", `p${++this.#serial}.`);
    this.#type(index, "a", `p${++this.#serial}.`);
  }

  /** Pastes a row's id into a new row, which pauses the tab until `removeRepeatedIds`. */
  pasteRow(): void {
    const id = this.tab.cell(this.#anyRow(), "_id").value;
    if (this.random(3) > 0 || typeof id !== "number") return;
    const index = this.#end;
    this.tab.insertRows(index);
    this.#type(index, "name", `p${++this.#serial}.`);
    this.tab.type(index, "_id", id);
    this.#pasted.push(this.tab.rows[index]);
  }

  readonly #pasted: FakeRow[] = [];

  /** Applies the remedy that get_sync_status gives for duplicate ids. */
  removeRepeatedIds(): void {
    if (this.tab.column("_id") < 0) return;
    for (const row of this.#pasted.splice(0)) {
      const index = this.tab.rows.indexOf(row);
      if (index >= 0) this.tab.type(index, "_id", "");
    }
  }

  sort(): void {
    this.tab.sort(this.random(this.tab.columnCount), this.random(2) === 0);
  }

  moveRow(): void {
    this.tab.moveRow(this.#anyRow(), this.#anyRow());
  }

  insertBlankRow(): void {
    this.tab.insertRows(this.#anyRow());
  }

  deleteRow(): void {
    const index = this.#anyRow();
    const gone = this.tab.rows[index];
    this.typed = this.typed.filter(({ row, value }) =>
      row !== gone && !gone.cells.some((cell) => cell?.value === value)
    );
    this.tab.deleteRows(index);
  }

  addColumn(): void {
    if (this.ownColumns.length === 2) return;
    this.ownColumns.push(`own${this.ownColumns.length}`);
    this.tab.addColumn(this.ownColumns.at(-1) as string, this.random(this.tab.columnCount + 1));
  }

  moveColumn(): void {
    this.tab.moveColumn(this.random(this.tab.columnCount), this.random(this.tab.columnCount));
  }

  renameTab(): void {
    this.tab.title = `Tab ${++this.#serial}`;
  }

  addTitle(): void {
    if (this.tab.headerRow > 0) return;
    this.tab.insertRows(0);
    this.tab.type(0, 0, "Our list");
  }

  get #end(): number {
    return Math.max(this.tab.values().length, this.tab.headerRow + 1);
  }

  #anyRow(): number {
    const first = this.tab.headerRow + 1;
    return first + this.random(Math.max(1, this.#end - first));
  }

  #type(index: number, header: string, value: string | number): void {
    const row = this.tab.rows[index];
    if (this.tab.column(header) < 0) return;
    const replaced = this.tab.cell(index, header).value;
    this.tab.type(index, header, value);
    this.typed = this.typed.filter((each) =>
      each.value !== replaced && (each.row !== row || each.header !== header)
    );
    if (value !== "") this.typed.push({ value, row, header });
  }
}
