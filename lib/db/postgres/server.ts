import pg from "pg";
import { mayDependOnTls, translateConnectError } from "./connect_errors.ts";
import { Connection } from "./connection.ts";
import { type ConnectionConfig, parseConnectionConfig } from "./connection_config.ts";
import type { TransactionKind } from "./preamble.ts";
import { getDisplayUrl } from "./url.ts";

/** Each kind has its own pool: a write may wait for a read, and must not wait for a connection that writes hold. */
const POOL_SIZES: Record<Exclude<TransactionKind, "migration">, number> = { read: 8, write: 4, query: 4 };
const IDLE_TIMEOUT_MS = 60_000;
/** After optional TLS has failed, new connections omit it for this long. */
const TLS_RETRY_INTERVAL_MS = 60_000;

const serversByUrl = new Map<string, Server>();

/** The connection pools for one URL, which all of the process's workspaces share. */
export class Server {
  /** The URL without credentials, for messages. */
  readonly displayUrl: string;
  readonly #url: string;
  readonly #config: ConnectionConfig;
  readonly #pools = new Map<string, pg.Pool>();
  #referenceCount = 0;
  #tlsRetryTime = 0;

  private constructor(url: string) {
    this.#url = url;
    this.#config = parseConnectionConfig(url);
    this.displayUrl = getDisplayUrl(url);
  }

  /** Returns the shared server for `url`. Each call must be matched by a call of `release`. */
  static acquire(url: string): Server {
    const server = serversByUrl.getOrInsertComputed(url, () => new Server(url));
    server.#referenceCount++;
    return server;
  }

  async release(): Promise<void> {
    if (--this.#referenceCount > 0) return;
    serversByUrl.delete(this.#url);
    await Promise.all(this.#pools.values().map((pool) => pool.end()));
  }

  /** If TLS is optional, a failure that it could have caused is retried once with the opposite choice. */
  async acquireConnection(kind: TransactionKind): Promise<Connection> {
    const pool = this.#getPool(kind === "migration" ? "read" : kind);
    const wasTlsSuspended = this.#isTlsSuspended;
    try {
      return await pool.connect().catch((error) => {
        if (!this.#config.isTlsOptional || !mayDependOnTls(error)) throw error;
        this.#tlsRetryTime = wasTlsSuspended ? 0 : performance.now() + TLS_RETRY_INTERVAL_MS;
        return pool.connect();
      }) as unknown as Connection;
    } catch (error) {
      this.#tlsRetryTime = 0;
      throw translateConnectError(error, this.displayUrl);
    }
  }

  get #isTlsSuspended(): boolean {
    return performance.now() < this.#tlsRetryTime;
  }

  #getPool(kind: keyof typeof POOL_SIZES): pg.Pool {
    return this.#pools.getOrInsertComputed(kind, () => {
      const getConfig = (): ConnectionConfig => ({
        ...this.#config,
        ssl: !this.#isTlsSuspended && this.#config.ssl,
      });
      const pool = new pg.Pool({
        Client: class extends Connection {
          constructor() {
            super(getConfig());
          }
        },
        onConnect: (connection) => (connection as Connection).assertChannelBinding(),
        max: POOL_SIZES[kind],
        idleTimeoutMillis: IDLE_TIMEOUT_MS,
        allowExitOnIdle: true,
      });
      // The pool has already discarded the idle connection that failed.
      return pool.on("error", () => {});
    });
  }
}
