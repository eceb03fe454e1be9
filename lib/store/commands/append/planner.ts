/** Decides, under `on_duplicate`, whether each new row is inserted, updates a row, is skipped, or is an error. */
import { formatCount, formatValue, formatValueList, KardexError } from "../../../errors.ts";
import type { StoredValue } from "../../../values/mod.ts";
import { getKeyColumn, type Sheet } from "../../catalog/sheet.ts";
import { type Cells, createRowError, isWhitespace, type RowLocation } from "../../sheets/cells.ts";
import { createKeyMatchError, getKeyMatchMode, type Key, type KeyMatch } from "../../sheets/keys.ts";
import type { StoredRow } from "../../sheets/rows.ts";
import type { SheetContext } from "../../sheets/sheet_context.ts";
import { DuplicateFinder } from "./duplicate_finder.ts";
import type { RequestContext } from "../../context.ts";
import { withDetails } from "../../warning_details.ts";

export const DUPLICATE_MODES = ["warn", "skip", "update", "error"] as const;
const MAX_EXAMPLES = 10;

export interface DuplicateArgs {
  on_duplicate?: (typeof DUPLICATE_MODES)[number];
  match_on?: string[];
}

export interface NewRows {
  /** The planner modifies these arrays. */
  rows: Cells[];
  /** Locates row `index` for an error. */
  getRowLabel(index: number): RowLocation;
}

export interface AppendCounts {
  appended: number;
  updated: number;
  /** The number of rows that matched another, whatever was then done with them. */
  duplicates: number;
}

/** The rows that a batch may duplicate. */
export interface KnownMatches {
  /** The variants that other rows hold, by normalized key. The planner adds those of the batch. */
  variants: Map<Key, KeyMatch[]>;
  /** The id that the batch's first inserted row will get. */
  nextRowId: number;
  /** Whether another new row may have the same normalized key as row `index`. */
  mayRecur(index: number): boolean;
}

/** The decisions for one batch. */
export interface BatchPlan {
  /** The rows to insert, with defaults filled in, and their indexes in the batch. */
  inserts: StoredValue[][];
  insertIndexes: number[];
  /** New values by the id of the row to update. */
  updates: Map<number, StoredRow>;
  /** Whether an inserted row has the same normalized key as another row. */
  hasDuplicates: boolean;
}

/** Plans the batches of one append. A sink looks up their matches, and writes what was planned. */
export class AppendPlanner {
  readonly mode: NonNullable<DuplicateArgs["on_duplicate"]>;
  /** Absent if rows are not matched. */
  readonly finder?: DuplicateFinder;
  /** Two identical charges in a statement are two payments, so `skip` with `match_on` compares numbers of occurrences. */
  readonly countsOccurrences: boolean;
  duplicateCount: number = 0;
  readonly #sheet: Sheet;
  readonly #keyMatch: Sheet["keyMatch"];
  readonly #occurrences = new Map<Key, number>();
  readonly #duplicateExamples: Key[] = [];
  readonly #variantExamples: string[] = [];
  #firstNewId = 0;

  constructor(target: SheetContext, args: DuplicateArgs) {
    const sheet = this.#sheet = target.sheet;
    const key = getKeyColumn(sheet);
    const matchOn = [...new Set(args.match_on?.map((name) => target.getUserColumn(name)))];
    const columns = matchOn.length > 0 ? matchOn : key ? [key] : [];
    this.#keyMatch = getKeyMatchMode(sheet, ...columns);
    this.mode = args.on_duplicate ?? (sheet.uniqueKey ? "error" : "warn");
    this.countsOccurrences = this.mode === "skip" && matchOn.length > 0 &&
      !(sheet.uniqueKey && key && matchOn.includes(key));
    if (columns.length > 0) this.finder = new DuplicateFinder(sheet, columns);
    else if (this.mode !== "warn") {
      throw new KardexError(
        "validation",
        `on_duplicate ${formatValue(this.mode)} needs match_on, as sheet ${
          formatValue(sheet.name)
        } has no key_column.`,
        { reason: "match_on_required" },
      );
    }
  }

  /** Whether `BatchPlan.hasDuplicates` is about the sheet's key, so that the key constraint can rely on it. */
  get checksKeys(): boolean {
    return this.finder?.isByKey === true && !this.countsOccurrences;
  }

  /** Empties keys that are only whitespace. If `isMatched`, returns the normalized value by which each of `rows` is matched. */
  normalizeKeys(rows: Cells[], isMatched: boolean = true): (Key | null)[] {
    const finder = isMatched ? this.finder : undefined;
    const keyIndex = this.#sheet.columns.findIndex((column) => column.id === this.#sheet.keyColumn);
    for (const row of keyIndex < 0 ? [] : rows) {
      if (isWhitespace(row[keyIndex])) row[keyIndex] = undefined;
    }
    return finder ? rows.map((row) => finder.getNormalizedKey(row)) : [];
  }

  planBatch(batch: NewRows, normalizedKeys: readonly (Key | null)[], known: KnownMatches): BatchPlan {
    const { columns } = this.#sheet;
    const plan: BatchPlan = { inserts: [], insertIndexes: [], updates: new Map(), hasDuplicates: false };
    this.#firstNewId ||= known.nextRowId;
    for (let index = 0; index < batch.rows.length; index++) {
      const normalizedKey = normalizedKeys[index] ?? null;
      if (normalizedKey !== null && !this.#shouldInsert(plan, batch, index, normalizedKey, known)) continue;
      const row = batch.rows[index];
      for (let columnIndex = 0; columnIndex < columns.length; columnIndex++) {
        if (row[columnIndex] === undefined) row[columnIndex] = columns[columnIndex].default;
      }
      plan.inserts.push(row as StoredValue[]);
      plan.insertIndexes.push(index);
    }
    return plan;
  }

  getWarnings(request: RequestContext): string[] {
    const warnings: string[] = [];
    if (this.mode === "warn" && this.duplicateCount > 0) {
      const columns = this.finder?.columns.map((column) => column.name).join(", ");
      const keys = this.#duplicateExamples.map((key) => this.finder?.serializeKey(key));
      const examples = formatValueList(keys, this.duplicateCount);
      warnings.push(
        `${
          formatCount(this.duplicateCount, "appended row")
        } repeated the ${columns} of another: ${examples}.`,
      );
    }
    if (this.#variantExamples.length > 0) {
      const pairs = this.#variantExamples.join("; ");
      warnings.push(
        withDetails(
          request,
          `Counted as different, though equal when normalized (annotate key_match decides): ${pairs}.`,
          { reason: "key_variants_appended", examples: pairs },
        ),
      );
    }
    return warnings;
  }

  /** Decides row `index` of `batch`. If it updates another row, that is added to `plan`. */
  #shouldInsert(
    plan: BatchPlan,
    batch: NewRows,
    index: number,
    normalizedKey: Key,
    known: KnownMatches,
  ): boolean {
    const variants = known.variants.get(normalizedKey);
    const mayRecur = known.mayRecur(index);
    if (!variants && !mayRecur) return true;
    const row = batch.rows[index];
    const key = this.finder?.getExactKey(row) as Key;
    const locate = (): RowLocation => batch.getRowLabel(index);
    const matches = variants ? this.#filterMatches(variants, key, locate) : [];

    if (matches.length > 0 && this.#isDuplicate(matches, key, normalizedKey, mayRecur)) {
      this.duplicateCount++;
      if (this.mode === "error") throw this.#createDuplicateError(locate(), key, matches[0].firstId);
      if (this.mode === "update") this.#planUpdate(plan, matches, row, key, locate);
      if (this.mode !== "warn") return false;
      if (this.#duplicateExamples.length < MAX_EXAMPLES) this.#duplicateExamples.push(key);
    }

    plan.hasDuplicates ||= variants !== undefined;
    if (mayRecur && !this.countsOccurrences && !matches.some((match) => match.key === key)) {
      const match = { key, rowCount: 1, firstId: known.nextRowId + plan.inserts.length };
      known.variants.getOrInsert(normalizedKey, []).push(match);
    }
    return true;
  }

  /** Returns those of `variants` that count as equal to `key`. */
  #filterMatches(variants: KeyMatch[], key: Key, locate: () => RowLocation): KeyMatch[] {
    if (this.#keyMatch === "normalized") return variants;
    const exact = variants.filter((variant) => variant.key === key);
    if (exact.length > 0 || this.#keyMatch === "exact") return exact;
    if (this.mode !== "warn") throw createKeyMatchError(this.#sheet, locate(), key, variants[0].key);
    if (this.#variantExamples.length < MAX_EXAMPLES) {
      this.#variantExamples.push(`${formatValue(key)} and ${formatValue(variants[0].key)}`);
    }
    return [];
  }

  #isDuplicate(matches: KeyMatch[], key: Key, normalizedKey: Key, mayRecur: boolean): boolean {
    if (!this.countsOccurrences) return true;
    const identity = this.#keyMatch === "normalized" ? normalizedKey : key;
    const occurrence = (this.#occurrences.get(identity) ?? 0) + 1;
    if (mayRecur) this.#occurrences.set(identity, occurrence);
    return occurrence <= matches.reduce((sum, match) => sum + match.rowCount, 0);
  }

  #createDuplicateError(location: RowLocation, key: Key, matchingId: number): KardexError {
    const isInInput = matchingId >= this.#firstNewId;
    const other = isInInput ? "an earlier row of this batch" : `row _id ${matchingId}`;
    return createRowError(
      "conflict",
      location,
      `${formatValue(this.finder?.serializeKey(key))} is already in ${other}. ` +
        "Set on_duplicate to skip or update, or change it.",
      {
        reason: "duplicate_key",
        column: this.finder?.columns.map((column) => column.name).join(", "),
        rowId: isInInput ? undefined : matchingId,
        data: { value: key },
      },
    );
  }

  #planUpdate(plan: BatchPlan, matches: KeyMatch[], row: Cells, key: Key, locate: () => RowLocation): void {
    if (matches.length > 1 || matches[0].rowCount > 1) {
      throw createRowError(
        "conflict",
        locate(),
        `${formatValue(this.finder?.serializeKey(key))} matches several rows, so none can be updated. ` +
          "Merge them, or add to match_on.",
        { reason: "ambiguous_key" },
      );
    }
    const values = plan.updates.getOrInsert(matches[0].firstId, {});
    this.#sheet.columns.forEach((column, index) => {
      const cell = row[index];
      // The matched columns keep their stored variant.
      if (cell !== undefined && !isWhitespace(cell) && !this.finder?.columns.includes(column)) {
        values[column.id] = cell;
      }
    });
  }
}
