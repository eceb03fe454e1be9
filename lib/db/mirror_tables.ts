import type { Dialect } from "./driver.ts";

/** The mirror's part of format 1. The tables stay empty until a spreadsheet is configured. */
export function buildMirrorTables(dialect: Dialect): string[] {
  const text = dialect.getColumnType("text");
  const integer = dialect.getColumnType("integer");
  return [
    // At most one row: the process that holds the delivery lease, and the schedule for its successor, as JSON.
    `CREATE TABLE _mirror (
      mark ${text} PRIMARY KEY, holder ${text}, lease_until ${integer} NOT NULL, schedule ${text} NOT NULL,
      last_conflict ${integer} NOT NULL
    )`,
    // The outbox is the log after `delivered`. `decisions` counts what changes a tab without being in the log.
    `CREATE TABLE _mirror_tabs (
      sheet_id ${integer} PRIMARY KEY, spreadsheet_id ${text} NOT NULL, shape ${text}, delivered ${integer} NOT NULL,
      decisions ${integer} NOT NULL, delivered_decisions ${integer} NOT NULL, digest ${text}, problem ${text},
      cut_cells ${text}, strays ${text}, batch ${text}
    )`,
    // The base: what each row last held in the spreadsheet, by column id. `label` is the text of its id cell.
    // `cells` is null from a purge until the row has been cleared.
    `CREATE TABLE _mirror_rows (
      sheet_id ${integer} NOT NULL, label ${text} NOT NULL, row_id ${integer} NOT NULL, cells ${text},
      PRIMARY KEY (sheet_id, label)
    )${dialect.clustered}`,
    `CREATE TABLE _mirror_conflicts (
      id ${integer} PRIMARY KEY, sheet_id ${integer} NOT NULL, row_id ${integer} NOT NULL, kind ${text} NOT NULL,
      detail ${text} NOT NULL
    )`,
    `CREATE INDEX _mirror_conflicts_by_row ON _mirror_conflicts (sheet_id, row_id)`,
  ];
}
