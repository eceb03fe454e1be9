import type { Dialect } from "./driver.ts";

/** Returns the DDL for plans, proposals and the right to approve, which format 2 adds. */
export function buildPlanTables(dialect: Dialect): string[] {
  const text = dialect.getColumnType("text");
  const integer = dialect.getColumnType("integer");
  return [
    // `call` is a `RecordedCall` as JSON, and `sheet_ids` is a JSON array. `confirmation_key` identifies the caller and
    // the call while this is their latest unconsumed dry run of it. `reply` is set once the plan has been applied.
    `CREATE TABLE _plans (
      id ${text} PRIMARY KEY, token ${text} NOT NULL, actor ${text} NOT NULL, created_at ${text} NOT NULL,
      call ${text} NOT NULL, sheet_ids ${text} NOT NULL, confirmation_key ${text}, reply ${text}
    )`,
    `CREATE INDEX _plans_by_time ON _plans (created_at)`,
    `CREATE INDEX _plans_by_confirmation ON _plans (confirmation_key)`,

    // `caller` is the proposer's identity and scope, as JSON. `call` is null once the proposal is no longer pending.
    // A purge sets `reason`, `comment`, `call` and `preview` to null.
    `CREATE TABLE _proposals (
      id ${integer} PRIMARY KEY, status ${text} NOT NULL, action ${text} NOT NULL, sheet_ids ${text} NOT NULL,
      token ${text} NOT NULL, proposed_by ${text} NOT NULL, proposed_at ${text} NOT NULL, caller ${text} NOT NULL,
      idempotency_key ${text}, call_hash ${text}, decided_by ${text}, decided_at ${text}, op ${integer},
      summary ${text} NOT NULL, reason ${text}, comment ${text}, preview ${text}, call ${text}
    )`,
    `CREATE INDEX _proposals_by_key ON _proposals (idempotency_key)`,

    `ALTER TABLE _tokens ADD COLUMN can_approve ${integer} NOT NULL DEFAULT 0`,
  ];
}
