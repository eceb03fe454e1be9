import { EventEmitter } from "node:events";
import process from "node:process";
import pg from "pg";
import { getErrorMessage, KardexError } from "../../errors.ts";
import { Batch, type PreparedStatement, type Statement, type StatementResult } from "./batch.ts";
import type { ConnectionConfig } from "./connection_config.ts";

const CONNECT_TIMEOUT_MS = 10_000;
export const KEEP_ALIVE_SECONDS = 30;
const MAX_CACHED_STATEMENTS = 400;
const ROLLBACK: Statement = { sql: "ROLLBACK", reusable: true };
/** Connection exceptions, operator intervention, and idle or transaction timeouts. */
const SESSION_ENDING_SQLSTATE = /^(?:08|57P|25P0[34])/;

/**
 * One client connection. A pooler may run each of its transactions on a different server session, so no transaction
 * relies on what an earlier one left behind. The one exception, named statements, needs `isDirect`.
 */
export class Connection extends pg.Client {
  /** Set by the pool. */
  declare release: (discard?: boolean) => void;
  /** The backend's process id according to the startup handshake. A pooler sends a random number. */
  declare readonly processID: number;
  /** Whether the peer is known to be a PostgreSQL backend and not a pooler. */
  isDirect = false;
  /** Whether the connection is closed or unusable. */
  isLost = false;
  readonly #preparedByKey = new Map<string, PreparedStatement>();
  /** Makes statement names unique across clients, so that a name can never resolve to another client's SQL. */
  readonly #namePrefix = crypto.randomUUID().slice(-12);
  #nameCount = 0;
  readonly #namesToClose: string[] = [];
  readonly #requiresChannelBinding: boolean;
  #isChannelBindingOffered = false;
  #isScramComplete = false;

  constructor(config: ConnectionConfig) {
    super({
      ...config,
      fallback_application_name: "kardex",
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_SECONDS * 1000,
      // Without this, `pg` would look for ~/.pgpass, which the process has no permission to read.
      password: () => this.#getPassword(config),
    });
    this.#requiresChannelBinding = config.requiresChannelBinding;
    this.connection.once("authenticationSASL", ({ mechanisms }) => {
      this.#isChannelBindingOffered = Boolean(config.ssl) && mechanisms.includes("SCRAM-SHA-256-PLUS");
    });
    this.connection.once("authenticationSASLFinal", () => this.#isScramComplete = true);
    // `pg` leaves the socket open after an error in the handshake.
    this.connection.on("error", () => queueMicrotask(() => this.destroy()));
    this.on("error", () => this.isLost = true);
    this.#catchParserErrors();
  }

  /** Throws if channel binding is required, and the server accepted the connection without completing SCRAM. */
  assertChannelBinding(): void {
    if (this.#requiresChannelBinding && !this.#isScramComplete) throw createChannelBindingError();
  }

  send(statements: readonly Statement[], cacheScope?: string): Promise<StatementResult[]> {
    return this.startBatch(statements, cacheScope).done;
  }

  /**
   * Sends `statements`. A prepared statement keeps the types that it was planned with, so it is reused only under the
   * same `cacheScope`, which identifies the table definitions. Without a `cacheScope`, all statements are unnamed.
   */
  startBatch(statements: readonly Statement[], cacheScope?: string): Batch {
    const namesToClose = this.#namesToClose.splice(0);
    const addedKeys: string[] = [];
    const prepared = statements.map(({ sql, reusable }): PreparedStatement => {
      if (!reusable || !this.isDirect || !cacheScope) return { name: "", isParsed: false, fields: [] };
      return this.#preparedByKey.getOrInsertComputed(`${cacheScope} ${sql}`, (key) => {
        addedKeys.push(key);
        return { name: `${this.#namePrefix}_${++this.#nameCount}`, isParsed: false, fields: [] };
      });
    });
    const excessCount = Math.max(0, this.#preparedByKey.size - MAX_CACHED_STATEMENTS);
    this.#evictStatements(this.#preparedByKey.keys().take(excessCount).toArray());

    const batch = new Batch(statements, prepared, namesToClose);
    batch.done.catch((error) => {
      this.#evictStatements(addedKeys);
      // The SQLSTATE is tested because the server translates the severity.
      this.isLost ||= !(error instanceof pg.DatabaseError) || SESSION_ENDING_SQLSTATE.test(error.code ?? "");
    });
    return this.query(batch);
  }

  /** Ends any transaction, then returns the connection to its pool, or discards it if it is lost. Never throws. */
  async rollBackAndRelease(): Promise<void> {
    if (!this.isLost) await this.send([ROLLBACK], "any").catch(() => this.destroy());
    this.release(this.isLost);
  }

  /** Closes the socket immediately, even during a statement. */
  destroy(): void {
    this.isLost = true;
    this.connection.stream.destroy();
  }

  /**
   * `pg` decodes messages inside the socket's data listener, where an exception would end the process. This makes
   * such an exception fail the current batch and close the connection.
   */
  #catchParserErrors(): void {
    const connection = this.connection as pg.Connection & { attachListeners(source: EventEmitter): void };
    const attachParser = connection.attachListeners.bind(connection);
    connection.attachListeners = (socket) => {
      const parserInput = new EventEmitter();
      attachParser(parserInput);
      socket.on("data", (chunk) => {
        try {
          parserInput.emit("data", chunk);
        } catch (error) {
          const message = `Cannot decode PostgreSQL's response: ${getErrorMessage(error)}.`;
          connection.emit("error", new KardexError("refused", message, { reason: "undecodable_response" }));
        }
      });
    };
  }

  /** `pg` calls this when the server asks for a password. No password is sent over a channel that must be bound and is not. */
  #getPassword({ password }: ConnectionConfig): string {
    if (this.#requiresChannelBinding && !this.#isChannelBindingOffered) throw createChannelBindingError();
    const text = password as string | undefined || process.env.PGPASSWORD;
    if (text) return text;
    throw new KardexError("refused", "The server requires a password. Put it in the URL or in PGPASSWORD.", {
      reason: "password_required",
    });
  }

  #evictStatements(keys: readonly string[]): void {
    for (const key of keys) {
      const prepared = this.#preparedByKey.get(key);
      if (prepared) this.#namesToClose.push(prepared.name);
      this.#preparedByKey.delete(key);
    }
  }
}

function createChannelBindingError(): KardexError {
  return new KardexError(
    "refused",
    "channel_binding is require, but the server did not authenticate with SCRAM-SHA-256-PLUS over TLS.",
    { reason: "channel_binding_failed" },
  );
}
