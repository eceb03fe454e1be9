import type { Store } from "../store/context.ts";
import type { Route } from "./route.ts";

const HEALTH_CHECK_TIMEOUT_MS = 2000;

/** Responds 200 if the database answers a query in time, and otherwise 503. It is public, so it gives no details. */
export function createHealthRoute({ driver }: Store): Route {
  // Concurrent probes share one query, so that they cannot exhaust the connection pool.
  let probe: Promise<boolean> | undefined;
  return {
    method: "GET",
    path: "/health",
    public: true,
    async handle(): Promise<Response> {
      probe ??= driver.read((tx) => tx.all("SELECT schema_op FROM _state"))
        .then(() => true, () => false)
        .finally(() => probe = undefined);
      const timeout = Promise.withResolvers<false>();
      const timer = setTimeout(timeout.resolve, HEALTH_CHECK_TIMEOUT_MS, false);
      const ok = await Promise.race([probe, timeout.promise]);
      clearTimeout(timer);
      return Response.json({ ok }, { status: ok ? 200 : 503, headers: { "cache-control": "no-store" } });
    },
  };
}
