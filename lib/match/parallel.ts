/** Shares the chunks of a long job between this thread and a Worker. */
import { getEntryUrl } from "../entries.ts";

/** Computes the output of one chunk, yielding periodically. Inputs and outputs must be structured-cloneable. */
export type ChunkProcessor<Input, Output> = (input: Input) => Generator<void, Output>;

export interface ChunkedJob<Input, Output> {
  chunkCount: number;
  getInput(chunkIndex: number): Input;
  processChunk: ChunkProcessor<Input, Output>;
  /** Receives the outputs in the order of their chunks. */
  consumeOutput(output: Output, chunkIndex: number): void;
  /** The messages from which match_worker.ts creates its own `processChunk`. If absent, no Worker is used. */
  workerSetup?: Iterable<unknown>;
}

/** Enough that the Worker has its next chunk while this thread is busy. */
const MAX_QUEUED_CHUNKS = 3;
/** With this many later outputs waiting, this thread stops expecting a chunk from the Worker. */
const MAX_WAITING_OUTPUTS = 8;

/**
 * Runs `job`. It never waits for the Worker, whose outputs arrive while the generator is paused: when it has nothing
 * else to do, it processes the Worker's chunks itself. So the result does not depend on which thread is faster.
 */
export function* runChunkedJob<Input, Output>(job: ChunkedJob<Input, Output>): Generator<void> {
  const outputs = new Map<number, Output>();
  const queuedIndexes: number[] = [];
  let [assignedCount, consumedCount] = [0, 0];
  let isWorkerReady = false;
  let workerError: Error | undefined;

  // Starting a Worker takes a whole time slice.
  if (job.workerSetup) yield;
  const worker = job.workerSetup && navigator.hardwareConcurrency > 1
    ? new Worker(getEntryUrl("match_worker"), { type: "module" })
    : undefined;
  try {
    if (worker) {
      worker.onerror = (event) => {
        event.preventDefault();
        workerError = new Error(event.message);
      };
      // The Worker's first message acknowledges the setup, and each later one is an output.
      worker.onmessage = ({ data }: MessageEvent<Output>) => {
        const chunkIndex = queuedIndexes.shift() ?? -1;
        if (chunkIndex >= consumedCount) outputs.set(chunkIndex, data);
        isWorkerReady = true;
        fillQueue();
      };
      for (const setup of job.workerSetup ?? []) yield worker.postMessage({ setup });
      yield worker.postMessage({ isSetUp: true });
    }
    while (consumedCount < job.chunkCount) {
      if (workerError) throw workerError;
      if (outputs.has(consumedCount)) {
        job.consumeOutput(outputs.get(consumedCount)!, consumedCount);
        outputs.delete(consumedCount++);
      } else {
        const canAssign = assignedCount < job.chunkCount && outputs.size < MAX_WAITING_OUTPUTS;
        const chunkIndex = canAssign ? assignedCount++ : consumedCount;
        outputs.set(chunkIndex, yield* job.processChunk(job.getInput(chunkIndex)));
      }
      fillQueue();
      yield;
    }
  } finally {
    worker?.terminate();
  }

  function fillQueue(): void {
    while (
      isWorkerReady && queuedIndexes.length < MAX_QUEUED_CHUNKS && assignedCount < job.chunkCount &&
      outputs.size < MAX_WAITING_OUTPUTS
    ) {
      queuedIndexes.push(assignedCount);
      worker!.postMessage({ input: job.getInput(assignedCount++) });
    }
  }
}
