/** Fills staged tables from a Worker of its own, so that the main thread can parse a file meanwhile. */
import type { BackgroundWriter, Driver } from "../../driver.ts";
import { WorkerConnection } from "./worker_connection.ts";

/** `driver` queues the writer's transactions among the process's other writes. */
export function createStagingWriter(path: string, driver: Driver): BackgroundWriter {
  const connection = new WorkerConnection(path, false);
  return {
    insertRows: (bulk, firstId) => connection.enqueue({ method: "fill", bulk, firstId }),
    async write(work, options) {
      await connection.flush();
      return await driver.enqueueWrite(() => connection.transact("write", work, options));
    },
    close: () => connection.close(),
  };
}
