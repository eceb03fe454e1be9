/** The quality that the name index's shortlist loses against a comparison with every value. */
import { generateSet, PEOPLE } from "../../names/generated.ts";
import { buildNameIndex, computeQuality, createFullScanResolver } from "../../names/sets.ts";
import type { Bench } from "../bench.ts";

const QUERY_COUNT = 200;
/** Not one that the matcher's model was fitted on. */
const SEED = 2718;

export function run(bench: Bench): void {
  const { name, values, queries } = generateSet(PEOPLE, bench.quick ? 5000 : 100_000, QUERY_COUNT, SEED);
  const index = buildNameIndex(values);
  const [indexed, scanned] = [(q: string) => index.resolve(q), createFullScanResolver(index)]
    .map((
      resolve,
    ) =>
      computeQuality(
        queries.map(({ q, want }) => {
          const { match, candidates } = resolve(q);
          return { want, match, first: candidates[0]?.value };
        }),
      )
    );
  for (const metric of ["precision", "recall", "top1"] as const) {
    bench.checkTarget(`${name}, ${metric} lost against a full scan`, scanned[metric] - indexed[metric], {
      atMost: 1,
    });
  }
}
