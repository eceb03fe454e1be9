import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { COMPANIES, generateSet, PEOPLE } from "../../evals/names/generated.ts";
import { runToCompletion } from "../../lib/match/cooperative.ts";
import { buildSegment } from "../../lib/match/index_segment.ts";
import { CandidateFinder, groupEqualRows } from "../../lib/match/join/candidates.ts";
import { createSetupMessages, createSourceScorer } from "../../lib/match/join/name_scoring.ts";
import { runChunkedJob } from "../../lib/match/parallel.ts";
import { TextList } from "../../lib/match/text_list.ts";

const hasOneCore = navigator.hardwareConcurrency === 1;

/** Runs a job whose first chunk is held back until the Worker has taken another. Checks every output. */
async function assertWorkerAgrees(inputs, processChunk, workerSetup) {
  const outputs = [];
  let [takenCount, localCount] = [0, 0];
  const job = runChunkedJob({
    chunkCount: inputs.length,
    getInput(index) {
      takenCount++;
      return inputs[index];
    },
    *processChunk(input) {
      localCount++;
      while (takenCount < inputs.length) yield;
      return yield* processChunk(input);
    },
    consumeOutput: (output) => outputs.push(output),
    workerSetup,
  });
  while (!job.next().done) await setTimeout(1);
  assert.ok(localCount < inputs.length);
  assert.deepEqual(outputs, inputs.map((input) => runToCompletion(processChunk(input))));
}

Deno.test("a Worker builds the same index segments as the main thread", { ignore: hasOneCore }, async () => {
  const { values } = generateSet(COMPANIES, 600, 0, 1);
  const list = new TextList();
  const inputs = [0, 100, 200, 300, 400, 500].map((firstId) => {
    for (const value of values.slice(firstId, firstId + 100)) list.append(value);
    return { ...list.listPages(firstId)[0], hasKeys: true };
  });
  await assertWorkerAgrees(inputs, buildSegment, []);
});

Deno.test("a Worker scores a join's rows as the main thread does", { ignore: hasOneCore }, async () => {
  const { values, queries } = generateSet(PEOPLE, 6000, 120, 1);
  const targets = runToCompletion(groupEqualRows(values.map((value, index) => [index % 2, value])));
  const finder = new CandidateFinder([{ compare: "exact" }, { compare: "fuzzy" }], [], targets);
  const inputs = [0, 20, 40, 60, 80, 100].map((start) =>
    queries.slice(start, start + 20).map(({ q }) => [Number(start > 50), q])
  );
  await assertWorkerAgrees(inputs, runToCompletion(createSourceScorer(finder)), createSetupMessages(finder));
});

Deno.test("a job finishes on its own thread if the Worker never answers", () => {
  const outputs = [];
  runToCompletion(runChunkedJob({
    chunkCount: 20,
    getInput: (index) => index,
    *processChunk(index) {
      yield;
      return index * 2;
    },
    consumeOutput: (output) => outputs.push(output),
    workerSetup: [],
  }));
  assert.deepEqual(outputs, Array.from({ length: 20 }, (_, index) => index * 2));
});
