/** The part of the migration to format 2 that concerns the change log. */
import type { Tx } from "./driver.ts";

export async function migrateChangeLog(tx: Tx): Promise<void> {
  await addChangeColumns(tx);
  await addChangeIndexes(tx);
  await addReversals(tx);
  await addApprovals(tx);
}

/** An operation that carries out a proposal records the approver and the proposal. */
async function addApprovals(tx: Tx): Promise<void> {
  await tx.run(`ALTER TABLE _operations ADD COLUMN approved_by ${tx.dialect.getColumnType("text")}`);
  await tx.run(`ALTER TABLE _operations ADD COLUMN proposal_id ${tx.dialect.getColumnType("integer")}`);
}

/**
 * `step` counts the steps of an operation from 0, and `action` names that step's tool. `key_hash` is the hash of the
 * normalized key that an update or deletion took from its row. It is 0, meaning unknown, in entries of format 1.
 */
async function addChangeColumns(tx: Tx): Promise<void> {
  const [integer, text] = [tx.dialect.getColumnType("integer"), tx.dialect.getColumnType("text")];
  await tx.run(`ALTER TABLE _changes ADD COLUMN step ${integer} NOT NULL DEFAULT 0`);
  await tx.run(`ALTER TABLE _changes ADD COLUMN action ${text}`);
  await tx.run(`ALTER TABLE _changes ADD COLUMN key_hash ${integer}`);
  await tx.run(
    `UPDATE _changes SET action = (SELECT action FROM _operations WHERE op = _changes.op),
       key_hash = CASE WHEN kind IN ('update', 'delete') THEN 0 END`,
  );
}

async function addChangeIndexes(tx: Tx): Promise<void> {
  // SQLite already ends each index entry with the primary key.
  if (tx.dialect.engine === "postgres") {
    await tx.run("DROP INDEX _changes_by_row");
    await tx.run("CREATE INDEX _changes_by_row ON _changes (sheet_id, last_row_id, row_id, op, seq)");
  }
  await tx.run(
    "CREATE INDEX _changes_by_key ON _changes (sheet_id, key_hash, op) WHERE key_hash IS NOT NULL",
  );
  // The new image of a deletion is the id of the row that it was merged into.
  await tx.run(
    "CREATE INDEX _changes_by_merge ON _changes (new_image) WHERE kind = 'delete' AND new_image IS NOT NULL",
  );
}

/** Creates `_reversals`. An undo of format 1 reversed one whole operation, which may itself have been an undo. */
async function addReversals(tx: Tx): Promise<void> {
  const [integer, text] = [tx.dialect.getColumnType("integer"), tx.dialect.getColumnType("text")];
  await tx.run(
    `CREATE TABLE _reversals (
      op ${integer} NOT NULL, first_step ${integer} NOT NULL, requested_op ${integer} NOT NULL,
      target_op ${integer} NOT NULL, is_revert ${integer} NOT NULL, is_complement ${integer} NOT NULL,
      part_keys ${text} NOT NULL, PRIMARY KEY (op, first_step)
    )`,
  );
  const reversals = new Map<number, { targetOp: number; isRevert: boolean }>();
  const undos = await tx.all<[number, number]>(
    "SELECT op, undoes FROM _operations WHERE undoes IS NOT NULL ORDER BY op",
  );
  for (const [op, requestedOp] of undos) {
    const undone = reversals.get(requestedOp);
    const [targetOp, isRevert] = [undone?.targetOp ?? requestedOp, !undone?.isRevert];
    reversals.set(op, { targetOp, isRevert });
    await tx.run("INSERT INTO _reversals VALUES (?, 0, ?, ?, ?, 1, '[]')", [
      op,
      requestedOp,
      targetOp,
      Number(isRevert),
    ]);
  }
}
