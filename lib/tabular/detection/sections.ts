/** Converts the section headers of a table into columns. */
import { parseMonthName } from "../../values/parsing/dates.ts";
import { getCellKind, isYear, joinRowText } from "./cells.ts";
import type { Table, TableSection } from "./table.ts";
import { splitKeyValue } from "./keywords.ts";

const MAX_LEVELS = 3;

interface SectionColumn {
  label?: string;
  values: (string | null)[];
}

/**
 * Sets the section labels and values of `table`. "Region: West" sets the column Region. Other section headers are
 * levels, counted upwards from the records, so a single month replaces the month and keeps the region. Rows above the
 * first section that have no counterpart above a later one are the title.
 */
export function resolveSections(table: Table): void {
  const runs = table.sections.map((section) => section.headerRows.map((row) => joinRowText(row)));
  const later = runs.slice(1);
  const keys = new Map(
    later.flat().flatMap((text) => splitKeyValue(text)?.key ?? []).map((key) => [key.toLowerCase(), key]),
  );
  const unkeyed = runs.map((run) => run.filter((text) => !splitKeyValue(text)));
  const depth = Math.min(
    MAX_LEVELS,
    unkeyed.slice(1).reduce((maximum, run) => Math.max(maximum, run.length), 0),
  );

  const columns = [
    ...[...keys.values()].map((key) => buildKeyedColumn(key, runs)),
    ...buildLevelColumns(unkeyed, depth),
  ]
    .filter(({ values }) => new Set(values).size > 1);
  table.sectionLabels = columns.map(({ label, values }) => label ?? chooseSectionLabel(values));
  table.sections.forEach((section, index) =>
    section.sectionValues = columns.map(({ values }) => values[index])
  );
  markSectionHeaders(table);
}

function buildKeyedColumn(label: string, runs: string[][]): SectionColumn {
  let current: string | null = null;
  const values = runs.map((run) => {
    const keyed = run.map(splitKeyValue).findLast((sectionHeader) =>
      sectionHeader?.key.toLowerCase() === label.toLowerCase()
    );
    return current = keyed?.value ?? current;
  });
  return { label, values };
}

function buildLevelColumns(runs: string[][], depth: number): SectionColumn[] {
  return Array.from({ length: depth }, (_, level) => {
    let current: string | null = null;
    return {
      values: runs.map((run) => current = (run.at(level - depth) ?? current)?.replace(/:$/, "") || null),
    };
  });
}

function chooseSectionLabel(values: (string | null)[]): string {
  const holdsForAll = (test: (value: string) => boolean): boolean =>
    values.every((value) => value === null || test(value));
  if (holdsForAll(isYear)) return "Year";
  if (holdsForAll((value) => getCellKind(value) === "date")) return "Section date";
  if (
    holdsForAll((value) => parseMonthName(/^(\p{L}{3,})\.?(?:[ ,'-]+\d{2,4})?$/u.exec(value)?.[1] ?? "?") > 0)
  ) {
    return "Month";
  }
  return holdsForAll((value) => /^Q[1-4]\b/.test(value)) ? "Quarter" : "Section";
}

/** Changes the skip reason of the section headers that became column values from "title or note" to "banner". */
function markSectionHeaders({ sections, skipped }: Table): void {
  const isUsed = ({ sectionValues }: TableSection, text: string): boolean =>
    sectionValues.includes(splitKeyValue(text)?.value ?? text.replace(/:$/, ""));
  const used = new Set<number>();
  for (const section of sections) {
    section.headerRows = section.headerRows.filter((row) => isUsed(section, joinRowText(row)));
    for (const { index } of section.headerRows) used.add(index);
  }
  for (const row of skipped) if (used.has(row.index) && row.reason !== "total") row.reason = "banner";
}
