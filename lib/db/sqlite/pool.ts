import { Connection } from "./connection.ts";

/**
 * A connection pool that prefers its first connection. A write on one connection invalidates the page caches of the
 * others, so sequential calls stay on one warm cache.
 */
export class Pool {
  readonly #connections: Connection[] = [];
  readonly #busy = new Set<Connection>();

  constructor(readonly path: string, readonly readOnly: boolean) {}

  acquire(): Connection {
    const connection = this.#connections.find((candidate) => !this.#busy.has(candidate)) ?? this.#connect();
    this.#busy.add(connection);
    return connection;
  }

  /** Runs the synchronous `work`, and releases its connection before any other call could need a second one. */
  use<T>(work: (connection: Connection) => T): T {
    const connection = this.acquire();
    try {
      return work(connection);
    } finally {
      this.release(connection);
    }
  }

  release(connection: Connection): void {
    try {
      connection.reset();
    } finally {
      this.#busy.delete(connection);
    }
  }

  close(): void {
    for (const connection of this.#connections.splice(0).reverse()) connection.db.close();
  }

  #connect(): Connection {
    const connection = new Connection(this.path, this.readOnly);
    if (this.#connections.length === 0) connection.enlargeCache();
    this.#connections.push(connection);
    return connection;
  }
}
