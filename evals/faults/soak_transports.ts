/** The ways in which the soak test reaches its servers. */
import type { Bench } from "../bench/bench.ts";
import { startKardex } from "../bench/http/targets.ts";
import type { Json } from "../harness/client.ts";

export interface SoakServer extends AsyncDisposable {
  pid?: number;
  /** Returns the envelope. */
  callTool(name: string, args: object): Promise<Json>;
}

export interface SoakTransport {
  name: string;
  callCount: number;
  clientsPerServer: number;
  startServer(bench: Bench, db: string): Promise<SoakServer>;
}

/** The soak test measures no latency, so a busy or suspended machine must not make its calls time out. */
const TIMEOUT_SECONDS = 3600;
const FLAGS = ["--sql-timeout", String(TIMEOUT_SECONDS)];

export const STDIO_TRANSPORT: SoakTransport = {
  name: "stdio",
  callCount: 1_000_000,
  clientsPerServer: 1,
  async startServer(bench, db) {
    const client = await bench.connectClient(db, FLAGS);
    return {
      pid: client.pid,
      callTool: (name, args) => client.call(name, args, { timeout: TIMEOUT_SECONDS * 1000 }),
      [Symbol.asyncDispose]: () => client[Symbol.asyncDispose](),
    };
  },
};

/** Each server has several clients, so that their small writes share commits. */
export const HTTP_TRANSPORT: SoakTransport = {
  name: "http",
  callCount: 250_000,
  // Each has up to 38 calls in progress, and a token may have 256.
  clientsPerServer: 6,
  async startServer(bench, db) {
    const token = (await bench.runKardex(["token", "create", crypto.randomUUID(), "--db", db])).stdout.trim();
    const server = await startKardex(bench, db, FLAGS);
    return {
      pid: server.child.pid,
      callTool(name, args) {
        // `lines` would otherwise keep one log line for every call.
        server.lines.length = 0;
        return server.callTool(token, name, args);
      },
      [Symbol.asyncDispose]: () => server[Symbol.asyncDispose](),
    };
  },
};
