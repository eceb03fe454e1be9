/** Infers where each field's values are located, so that a value from the wrong column can be rejected. */
import { normalize } from "../match/normalize.ts";
import { getColumnType } from "../values/mod.ts";
import { findEvidence } from "./evidence.ts";
import type { Field } from "./fields.ts";
import type { Section, SourceRow } from "./sections.ts";

export type FieldSource =
  /** `whole` is true if the field takes the entire cell, not a substring such as a first name. */
  | { kind: "column"; column: number; whole: boolean }
  /** The section header whose label is the field's name. */
  | { kind: "sectionHeader"; label: string }
  /** A title, a section header or the column header. */
  | { kind: "above" }
  | { kind: "unknown" };

export interface Sample {
  row: SourceRow;
  value: string | number;
}

const MIN_SAMPLES = 4;
export const MIN_AGREEMENT_RATIO = 0.75;

/** Returns the column whose header is the field's name, or else the source that most `samples` agree on. */
export function findFieldSource(
  field: Field,
  { labels, sectionHeaders }: Section,
  samples: Sample[],
  recordCount: number,
): FieldSource {
  const names = [field.name, field.label ?? field.name].map(normalize);
  const named = labels.flatMap((label, column) =>
    label !== undefined && names.includes(normalize(label)) ? column : []
  );
  const votes = new Map<number, { all: number; whole: number }>();
  let outside = 0;
  for (const { row, value } of samples) {
    const found = row.cells.flatMap((cell, column) => {
      const evidence = findEvidence(value, cell, field, row.section.getColumnFormat(column));
      return evidence ? { column, whole: evidence.whole } : [];
    });
    if (found.length === 0) outside++;
    for (const { column, whole } of found) {
      const vote = votes.get(column) ?? { all: 0, whole: 0 };
      votes.set(column, { all: vote.all + 1, whole: vote.whole + Number(whole) });
    }
  }
  const quorum = Math.max(MIN_SAMPLES, samples.length * MIN_AGREEMENT_RATIO);
  const agreed = [...votes].filter(([, vote]) => vote.all >= quorum).sort(([, a], [, b]) =>
    b.all - a.all || b.whole - a.whole
  );
  const column: number | undefined = named.length === 1 ? named[0] : agreed[0]?.[0];
  if (column !== undefined) {
    return { kind: "column", column, whole: (votes.get(column)?.whole ?? 0) >= quorum };
  }
  const sectionHeader = sectionHeaders.find(({ label }) => names.includes(normalize(label)));
  if (sectionHeader && getColumnType(field).isFreeText) {
    return { kind: "sectionHeader", label: sectionHeader.label };
  }
  return { kind: outside >= Math.max(MIN_SAMPLES, recordCount * MIN_AGREEMENT_RATIO) ? "above" : "unknown" };
}
