/** The Worker of `runChunkedJob`. It processes the chunks of one job. */
import { runToCompletion } from "./cooperative.ts";
import { buildSegment } from "./index_segment.ts";
import { createWorkerScorer, type NameScoringSetup } from "./join/name_scoring.ts";
import type { ChunkProcessor } from "./parallel.ts";

type WorkerRequest = { setup: NameScoringSetup } | { isSetUp: true } | { input: never };

const scope = globalThis as unknown as Pick<Worker, "onmessage" | "postMessage">;
const setupMessages: NameScoringSetup[] = [];
let processChunk: ChunkProcessor<never, object>;

scope.onmessage = ({ data: request }: MessageEvent<WorkerRequest>) => {
  if ("setup" in request) setupMessages.push(request.setup);
  else if ("isSetUp" in request) {
    // Building index segments needs no setup.
    processChunk = setupMessages.length === 0
      ? buildSegment
      : runToCompletion(createWorkerScorer(setupMessages.splice(0)));
    scope.postMessage(null);
  } else {
    const output = runToCompletion(processChunk(request.input));
    scope.postMessage(output, Object.values(output).filter(ArrayBuffer.isView).map(({ buffer }) => buffer));
  }
};
