/** Idempotency keys. A write's response is committed with it in `_replies`, and a retry gets that response. */
import type { Tx } from "../../db/driver.ts";
import { execute, fetchAll, sql } from "../../db/sql.ts";
import { formatValue, KardexError } from "../../errors.ts";
import { validateName } from "../catalog/identifiers.ts";
import type { RequestContext } from "../context.ts";
import type { Operation } from "../operation.ts";
import { hashJson } from "../plans/hash_json.ts";
import type { WriteArgs } from "./command.ts";

const RETENTION_MS = 30 * 24 * 60 * 60 * 1000;
/** The properties of a response's `data` that hold no cell values, and so survive a purge. */
const VALUE_FREE_PROPERTIES = new Set(
  ["op", "dry_run", "appended", "updated", "duplicates", "matched", "merged", "ids", "first_id"],
);

export interface IdempotencyKey {
  token: string;
  actor: string;
  key: string;
  /** The hash of the call, which a retry must repeat. */
  fingerprint: string;
  /** Responses saved before this time have expired. */
  oldestTimestamp: string;
}

export function getIdempotencyKey(
  { caller, store }: RequestContext,
  actor: string,
  action: string,
  args: WriteArgs,
): IdempotencyKey | undefined {
  if (args.idempotency_key === undefined) return undefined;
  return {
    token: caller.token ?? "",
    actor,
    key: validateName(args.idempotency_key, "The idempotency_key"),
    fingerprint: hashJson([action, { ...args, actor: undefined }]),
    oldestTimestamp: new Date(store.clock() - RETENTION_MS).toISOString(),
  };
}

/** Returns the saved response, if any. Throws if the key was used with other arguments. */
export async function loadIdempotentResponse<Reply>(
  tx: Tx,
  { token, actor, key, fingerprint, oldestTimestamp }: IdempotencyKey,
): Promise<Reply | undefined> {
  const [saved] = await fetchAll(
    tx,
    sql<[string, number, string]>`SELECT fingerprint, op, reply FROM _replies
      WHERE token = ${token} AND actor = ${actor} AND idempotency_key = ${key} AND at >= ${oldestTimestamp}`,
  );
  if (!saved) return undefined;
  const [savedFingerprint, op, reply] = saved;
  if (savedFingerprint === fingerprint) return JSON.parse(reply);
  throw createKeyReuseError(key, `operation ${op}`);
}

export function createKeyReuseError(key: string, firstUse: string): KardexError {
  return new KardexError(
    "conflict",
    `The idempotency_key ${
      formatValue(key)
    } was used for ${firstUse} with other arguments. Use a new key for new work.`,
    { reason: "idempotency_key_reused" },
  );
}

/** Saves `reply`, and deletes the expired responses. */
export async function saveIdempotentResponse(
  { tx, record }: Operation,
  { token, actor, key, fingerprint, oldestTimestamp }: IdempotencyKey,
  reply: unknown,
): Promise<void> {
  await execute(tx, sql`DELETE FROM _replies WHERE at < ${oldestTimestamp}`);
  await execute(
    tx,
    sql`INSERT INTO _replies
      VALUES (${token}, ${actor}, ${key}, ${fingerprint}, ${record.op}, ${record.timestamp}, ${
        JSON.stringify(reply)
      })`,
  );
}

/** Removes cell values from all saved responses, for a purge. The keys stay, so a retry is still not applied twice. */
export async function redactIdempotentResponses(tx: Tx): Promise<void> {
  const warnings = [
    "This call was applied before. A purge has since removed all values from its saved response.",
  ];
  for (const [op, json] of await fetchAll(tx, sql<[number, string]>`SELECT op, reply FROM _replies`)) {
    const { resolved, data } = JSON.parse(json);
    const kept = Object.entries(data).filter(([name]) => VALUE_FREE_PROPERTIES.has(name));
    const reply = JSON.stringify({ resolved, data: Object.fromEntries(kept), warnings, suggestions: [] });
    await execute(tx, sql`UPDATE _replies SET reply = ${reply} WHERE op = ${op}`);
  }
}
