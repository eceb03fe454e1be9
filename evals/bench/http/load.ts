/** A closed-loop load generator: each client waits for a response before it sends its next request. */
import assert from "node:assert/strict";
import type { ToolRequest } from "../../harness/http_server.ts";

export interface LoadRequest {
  request: ToolRequest;
  /** A substring that only a correct response contains. */
  expected: string;
}

export class LoadStats {
  readonly latencies: number[] = [];
  #elapsedMs = 0;
  #cpuMs = 0;

  get callsPerSecond(): number {
    return this.latencies.length * 1000 / this.#elapsedMs;
  }

  /** The server process's CPU time, excluding PostgreSQL's. Null without /proc. */
  get cpuMsPerCall(): number | null {
    return this.#cpuMs > 0 ? this.#cpuMs / this.latencies.length : null;
  }

  async runLoad(
    server: { url: string; pid: number },
    clientCount: number,
    durationMs: number,
    createRequest: () => LoadRequest,
  ): Promise<void> {
    const [started, cpuBefore] = [performance.now(), readCpuMs(server.pid)];
    await Promise.all(Array.from({ length: clientCount }, async () => {
      while (performance.now() - started < durationMs) {
        const { request, expected } = createRequest();
        const sent = performance.now();
        const response = await (await fetch(server.url, request)).text();
        this.latencies.push(performance.now() - sent);
        assert.ok(response.includes(expected) && !response.includes('"isError":true'), response);
      }
    }));
    this.#elapsedMs += performance.now() - started;
    this.#cpuMs += readCpuMs(server.pid) - cpuBefore;
  }
}

function readCpuMs(pid: number): number {
  if (Deno.build.os !== "linux") return 0;
  const [user, system] = Deno.readTextFileSync(`/proc/${pid}/stat`).split(") ")[1].split(" ").slice(11, 13);
  return (Number(user) + Number(system)) * 10;
}
