/**
 * A model of two sheets that shares no code with the store. It tracks rows and columns by identity, a reference is
 * the `_id` of a customer, and its state is a replay of the operations that have not been undone.
 */
type SheetName = "customers" | "invoices";
type Cell = string | number | null;

interface ModelColumn {
  name: string;
  type: "text" | "integer" | "select";
  options?: string[];
  default?: Cell;
  isReference?: boolean;
}

interface ModelSheet {
  isDropped: boolean;
  columns: Map<string, ModelColumn>;
  rows: Map<number, { isDeleted: boolean; cells: Record<string, Cell> }>;
}

type State = Record<SheetName, ModelSheet>;

/** A tool call, and its effect on any state in which it is replayed. */
export interface ModelStep {
  tool: string;
  args: Record<string, unknown>;
  apply(state: State): void;
}

/** Picks one of `items`. */
export type Choose = <T>(items: readonly T[]) => T;

const TEXTS = ["007", "1", "2", "02", "x"];
const STATUSES = ["open", "paid", "void"];

export const SETUP_CALLS: [string, unknown][] = [
  ["create_sheet", {
    name: "customers",
    columns: [{ name: "code" }, { name: "note" }],
    key_column: "code",
    unique_key: true,
  }],
  ["create_sheet", {
    name: "invoices",
    columns: [
      { name: "customer", references: "customers" },
      { name: "amount" },
      { name: "status", type: "select", options: STATUSES },
    ],
  }],
];

function createInitialState(): State {
  const createSheet = (columns: ModelColumn[]): ModelSheet => ({
    isDropped: false,
    columns: new Map(columns.map((column) => [column.name, column])),
    rows: new Map(),
  });
  return {
    customers: createSheet([{ name: "code", type: "text" }, { name: "note", type: "text" }]),
    invoices: createSheet([
      { name: "customer", type: "text", isReference: true },
      { name: "amount", type: "text" },
      { name: "status", type: "select", options: STATUSES },
    ]),
  };
}

function convertCell(value: Cell, column: ModelColumn): Cell {
  if (value === null || column.isReference) return value;
  return column.type === "integer" ? Number(value) : String(value);
}

function writeCells(sheet: ModelSheet, id: number, cells: Record<string, Cell>): void {
  const row = sheet.rows.get(id);
  for (const [columnId, value] of Object.entries(cells)) {
    const column = sheet.columns.get(columnId);
    if (row && column) row.cells[columnId] = convertCell(value, column);
  }
}

function mapCells(sheet: ModelSheet, columnId: string, map: (value: Cell) => Cell): void {
  for (const { cells } of sheet.rows.values()) cells[columnId] = map(cells[columnId] ?? null);
}

function listLiveIds(sheet: ModelSheet): number[] {
  return [...sheet.rows].filter(([, row]) => !row.isDeleted).map(([id]) => id);
}

export class Model {
  readonly #stepsByOp = new Map<number, ModelStep[]>();
  /** For each operation, the original operations whose status it set, and to what. */
  readonly #statusChangesByOp = new Map<number, Map<number, boolean>>();
  readonly #appliedOps = new Set<number>();
  #lastIds = { customers: 0, invoices: 0 };
  #nameCount = 0;

  /** The original operations that have not been undone. */
  get appliedOps(): number[] {
    return [...this.#appliedOps];
  }

  /** Every operation, including undos. */
  get allOps(): number[] {
    return [...this.#statusChangesByOp.keys()];
  }

  /** Returns `count` steps, each of which is generated from the state that the earlier ones leave. */
  generateSteps(choose: Choose, count: number): { steps: ModelStep[]; commit(op: number): void } {
    const state = this.#replay();
    const lastIds = { ...this.#lastIds };
    const steps: ModelStep[] = [];
    for (let attempt = 0; steps.length < count && attempt < 5 * count; attempt++) {
      const step = this.#generateStep(state, lastIds, choose);
      step?.apply(state);
      if (step) steps.push(step);
    }
    return {
      steps,
      commit: (op) => {
        this.#lastIds = lastIds;
        this.#stepsByOp.set(op, steps);
        this.#statusChangesByOp.set(op, new Map([[op, true]]));
        this.#appliedOps.add(op);
      },
    };
  }

  /** Records that operation `undoOp` undid `ops`. */
  recordUndo(undoOp: number, ops: number[]): void {
    const before = new Set(this.#appliedOps);
    for (const op of ops.toSorted((a, b) => b - a)) {
      for (const [original, wasApplied] of this.#statusChangesByOp.get(op)!) {
        this.#appliedOps[wasApplied ? "delete" : "add"](original);
      }
    }
    const changed = [...before.symmetricDifference(this.#appliedOps)];
    this.#statusChangesByOp.set(undoOp, new Map(changed.map((op) => [op, this.#appliedOps.has(op)])));
  }

  /** Returns each sheet's rows as `query_rows` would, without versions, or null if the sheet is dropped. */
  getExpectedRows(): Record<string, unknown> {
    const state = this.#replay();
    return Object.fromEntries(
      Object.entries(state).map(([name, sheet]) => [
        name,
        sheet.isDropped ? null : {
          columns: [...sheet.columns.values()].map(({ name }) => name).sort(),
          rows: listLiveIds(sheet).map((id) => ({
            _id: id,
            ...toValues(state, sheet, sheet.rows.get(id)!.cells, true),
          })),
        },
      ]),
    );
  }

  #replay(): State {
    const state = createInitialState();
    for (const [op, steps] of this.#stepsByOp) {
      if (this.#appliedOps.has(op)) steps.forEach((step) => step.apply(state));
    }
    return state;
  }

  #generateStep(state: State, lastIds: Record<SheetName, number>, choose: Choose): ModelStep | undefined {
    const name = choose<SheetName>(["customers", "invoices", "invoices"]);
    const sheet = state[name];
    if (sheet.isDropped) return undefined;
    const [ids, customerIds] = [listLiveIds(sheet), listLiveIds(state.customers)];
    const [id, otherId] = [choose(ids), choose(ids)];
    const plainColumns = [...sheet.columns].filter(([columnId, column]) =>
      columnId !== "code" && !column.isReference
    );
    const [columnId, column] = choose(plainColumns) ?? [];
    const createName = (prefix: string) => `${prefix}${++this.#nameCount}`;
    const chooseCell = (id: string, { isReference, type, options }: ModelColumn): Cell => {
      if (id === "code") return createName("C");
      return choose<Cell>([
        ...isReference ? customerIds : type === "integer" ? [1, 2, 7] : options ?? TEXTS,
        null,
      ]);
    };
    const createStep = (
      tool: string,
      args: object,
      apply: (sheet: ModelSheet, state: State) => void,
    ): ModelStep => ({
      tool,
      args: { sheet: name, ...args },
      apply: (replayed) => apply(replayed[name], replayed),
    });
    const createUpdate = (edits: [number, Record<string, Cell>][]): ModelStep =>
      createStep("update_rows", {
        rows: edits.map(([_id, cells]) => ({ _id, ...toValues(state, sheet, cells) })),
        expected_count: edits.length,
      }, (replayed) => edits.forEach(([id, cells]) => writeCells(replayed, id, cells)));
    const getCell = (id: number, columnId: string) => sheet.rows.get(id)!.cells[columnId] ?? null;

    const kind = choose([
      ...[
        "append",
        "append",
        "append",
        "update",
        "update",
        "update",
        "delete",
        "delete",
        "swap_keys",
        "merge",
      ],
      ...["retype", "retype", "rename_values", "rename_column", "add_column", "drop_column", "drop_sheet"],
    ]);
    if (kind === "append" || ids.length === 0) {
      const rows = Array.from({ length: choose([1, 2, 3]) }, (): [number, Record<string, Cell>] => [
        ++lastIds[name],
        Object.fromEntries(
          [...sheet.columns].map(([id, column]) => [id, chooseCell(id, column) ?? column.default ?? null]),
        ),
      ]);
      return createStep(
        "append_rows",
        { rows: rows.map(([, cells]) => toValues(state, sheet, cells)) },
        (replayed) => {
          for (const [id, cells] of rows) {
            replayed.rows.set(id, { isDeleted: false, cells: {} });
            writeCells(replayed, id, cells);
          }
        },
      );
    }
    if (kind === "update") {
      const [targetId, target] = choose([...sheet.columns]);
      const value = chooseCell(targetId, target);
      // Writing the value that a cell already has is not logged, so it has no effect in a replay either.
      return value === getCell(id, targetId) ? undefined : createUpdate([[id, { [targetId]: value }]]);
    }
    if (kind === "delete") {
      return createStep("delete_rows", { where: { _id: id }, expected_count: 1 }, ({ rows }) => {
        if (rows.has(id)) rows.get(id)!.isDeleted = true;
      });
    }
    if (kind === "swap_keys") {
      if (name !== "customers" || id === otherId) return undefined;
      return createUpdate([
        [id, { code: getCell(otherId, "code") }],
        [otherId, { code: getCell(id, "code") }],
      ]);
    }
    if (kind === "merge") {
      if (id === otherId) return undefined;
      const filled = Object.fromEntries(
        [...sheet.columns.keys()].filter((each) =>
          getCell(id, each) === null && getCell(otherId, each) !== null
        )
          .map((each) => [each, getCell(otherId, each)]),
      );
      return createStep(
        "merge_rows",
        { groups: [{ keep_id: id, merge_ids: [otherId] }] },
        (replayed, { invoices }) => {
          writeCells(replayed, id, filled);
          if (replayed.rows.has(otherId)) replayed.rows.get(otherId)!.isDeleted = true;
          if (name === "customers") mapCells(invoices, "customer", (value) => value === otherId ? id : value);
        },
      );
    }
    if (kind === "add_column") {
      const added: ModelColumn = { name: createName("c"), type: "text", default: choose(["007", "1", null]) };
      return createStep("add_column", { column: added }, (replayed) => {
        replayed.columns.set(added.name, { ...added });
        mapCells(replayed, added.name, () => added.default!);
      });
    }
    if (kind === "drop_sheet") {
      return name === "invoices"
        ? createStep("drop", {}, (replayed) => replayed.isDropped = true)
        : undefined;
    }

    if (!column) return undefined;
    const redefine = (args: object, apply: (column: ModelColumn) => (value: Cell) => Cell): ModelStep =>
      createStep("update_column", { column: column.name, ...args }, (replayed) => {
        const replayedColumn = replayed.columns.get(columnId)!;
        const map = apply(replayedColumn);
        replayedColumn.default = map(replayedColumn.default ?? null);
        mapCells(replayed, columnId, map);
      });
    if (kind === "drop_column") {
      return createStep("drop", { column: column.name }, (replayed) => replayed.columns.delete(columnId));
    }
    if (kind === "rename_column") {
      const newName = createName("n");
      return redefine({ name: newName }, (replayed) => (replayed.name = newName, (value) => value));
    }
    if (kind === "retype") {
      if (column.options) return undefined;
      const type = column.type === "text" ? "integer" : "text";
      return redefine(
        { type },
        (replayed) => (replayed.type = type, (value) => convertCell(value, replayed)),
      );
    }
    const from = column.options ? choose(column.options) : getCell(id, columnId);
    const to = choose(column.options ?? TEXTS);
    if (typeof from !== "string" || from === to) return undefined;
    const renames = column.options ? { [from]: to, [to]: from } : { [from]: to };
    return redefine(
      { rename_values: renames },
      () => (value) => value === null ? null : renames[value] ?? value,
    );
  }
}

/** Returns `cells` by column name, with each reference as its customer's present code. */
function toValues(
  state: State,
  sheet: ModelSheet,
  cells: Record<string, Cell>,
  includesEmpty = false,
): object {
  const columns = [...sheet.columns].filter(([id]) => includesEmpty || id in cells);
  return Object.fromEntries(columns.map(([id, { name, isReference }]) => {
    const value = cells[id] ?? null;
    if (!isReference || value === null) return [name, value];
    const customer = state.customers.rows.get(value as number);
    return [name, customer?.isDeleted === false ? customer.cells.code : `missing customer ${value}`];
  }));
}
