import { fetchAll, sql, TRUE } from "../../db/sql.ts";
import { suggestSimilar } from "../../match/suggest.ts";
import type { TransactionContext } from "../context.ts";
import { buildPredicate } from "./reader.ts";

const MAX_SUGGESTED_ACTORS = 5;

/**
 * Returns undefined if `actor` has written within the caller's scope. Otherwise returns the similar actors, or the
 * most recent ones if none is similar.
 */
export async function findSimilarActors(
  context: TransactionContext,
  actor: string,
  { includeClaimed }: { includeClaimed: boolean },
): Promise<string[] | undefined> {
  const { tx, request } = context;
  const isVisible = request.caller.sheetIds
    ? sql`EXISTS (SELECT 1 FROM _changes WHERE _changes.op = _operations.op AND ${
      buildPredicate(context, {})
    })`
    : TRUE;
  const isActor = includeClaimed ? sql`${actor} IN (actor, claimed_actor)` : sql`actor = ${actor}`;
  const matches = await fetchAll(
    tx,
    sql`SELECT op FROM _operations WHERE ${isActor} AND ${isVisible} ORDER BY op DESC LIMIT 1`,
  );
  if (matches.length > 0) return undefined;

  const rows = await fetchAll(
    tx,
    sql<[string, string | null]>`SELECT actor, claimed_actor FROM _operations WHERE ${isVisible}
      GROUP BY actor, claimed_actor ORDER BY max(op) DESC`,
  );
  const actors = [
    ...new Set(rows.flatMap(([name, claimed]) => includeClaimed && claimed ? [name, claimed] : [name])),
  ];
  const similar = suggestSimilar(actor, actors);
  return similar.length > 0 ? similar : actors.slice(0, MAX_SUGGESTED_ACTORS);
}
