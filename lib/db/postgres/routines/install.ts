/**
 * The functions in each workspace's schema. No table or index depends on them. They are reinstalled whenever the
 * format is upgraded, so a release that changes one needs a new format.
 */
import type { Tx } from "../../driver.ts";
import { buildCompatibilityRoutines } from "./sqlite_compatibility.ts";
import { buildDateRoutines } from "./dates.ts";
import { buildExpressionRoutines } from "./expressions.ts";
import { buildNormRoutines } from "./norm.ts";
import { buildNumberRoutines } from "./numbers.ts";
import { buildUnicodeRoutines } from "./unicode.ts";

/** New readers queue behind a pending lock request, so each attempt has a short timeout and is followed by a delay. */
const EXCLUDE_READERS = `CREATE OR REPLACE FUNCTION _exclude_readers() RETURNS void
  LANGUAGE plpgsql SET lock_timeout = '200ms' AS $body$
  DECLARE
    deadline CONSTANT timestamptz := clock_timestamp() + interval '120s';
  BEGIN
    LOOP
      BEGIN
        LOCK TABLE _format IN ACCESS EXCLUSIVE MODE;
        EXIT;
      EXCEPTION WHEN lock_not_available THEN
        IF clock_timestamp() > deadline THEN RAISE; END IF;
        PERFORM pg_sleep(0.2);
      END;
    END LOOP;
    UPDATE _format SET generation = txid_current();
  END $body$`;

export async function installRoutines(tx: Tx): Promise<void> {
  const { statements, unsupportedPattern } = await buildUnicodeRoutines(tx);
  for (const sql of [
    EXCLUDE_READERS,
    ...statements,
    ...buildNormRoutines(unsupportedPattern),
    ...buildCompatibilityRoutines(),
    ...buildNumberRoutines(),
    ...buildDateRoutines(),
    ...buildExpressionRoutines(),
  ]) {
    await tx.run(sql);
  }
}
