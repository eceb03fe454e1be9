/** Converts a file's labels, which may be missing, duplicated or reserved, to valid column names. */
import { createColumnName, isIdentifier, isReservedColumn } from "../store/catalog/identifiers.ts";
import { matchNames } from "../store/sheets/sheet_context.ts";

const MAX_LABEL_LENGTH = 400;

/** Makes `labels` unique and valid. It is deterministic, so a file matches the sheet that was created from it. */
export function deduplicateLabels(labels: readonly string[]): string[] {
  const used = new Set<string>();
  const original = new Set(labels.map(normalizeLabel));
  return labels.map((label, index) => {
    const stem = isReservedColumn(label)
      ? `source${label}`
      : label.slice(0, MAX_LABEL_LENGTH).toWellFormed() || `column_${index + 1}`;
    const isUnavailable = (candidate: string): boolean =>
      used.has(normalizeLabel(candidate)) || (candidate !== label && original.has(normalizeLabel(candidate)));
    let unique = stem;
    for (let copy = 2; isUnavailable(unique); copy++) unique = `${stem} ${copy}`;
    used.add(normalizeLabel(unique));
    return unique;
  });
}

/** Returns a column name for each of `labels`. A label that is already an identifier has priority for that name. */
export function toColumnNames(labels: readonly string[]): string[] {
  const used = new Set(labels.filter(isIdentifier).map((label) => label.toLowerCase()));
  return labels.map((label) => {
    const name = createColumnName(label.replaceAll("%", " pct "), used);
    used.add(name.toLowerCase());
    return name;
  });
}

/** Returns the one of `items` that a caller means by `name`: its label, or the column name that it would get. */
export function findByLabel<Item extends { label: string }>(
  items: readonly Item[],
  name: string,
): Item | undefined {
  const exact = items.find(({ label }) => label === name);
  const names = exact ? [] : toColumnNames(items.map(({ label }) => label));
  return exact ?? matchNames(items, name, (item) => [item.label, names[items.indexOf(item)]])[0];
}

/** Whether the labels `a` and `b` are equal but for case and spacing, or one is the column name of the other. */
export function isSameName(a: string, b: string): boolean {
  const [first, second] = [a, b].map((label) => normalizeLabel(toColumnNames([label])[0]));
  return normalizeLabel(a) === normalizeLabel(b) || normalizeLabel(a) === second ||
    normalizeLabel(b) === first;
}

/** Returns the label of the column that keeps the `content` of the column with `label`, such as "Amount (text)". */
export function getAddedColumnLabel(label: string, content: string): string {
  return `${label} (${content})`;
}

/** Labels with the same result would get the same name. Symbols are kept, so "Share" and "Share %" differ. */
function normalizeLabel(label: string): string {
  return label.toLowerCase().replace(/[\s_]+/g, " ");
}
