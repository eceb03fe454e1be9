import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Duplicates } from "../../../store/queries/find_duplicates.ts";
import type { SheetSchema } from "../../schema.ts";
import { fetchPages } from "../api.ts";
import { formatCount, getColumnTitle } from "../format.ts";
import { ColumnChecklist, Select } from "../forms.tsx";
import { useLoad } from "../hooks.ts";
import { PopoverButton } from "../overlays.tsx";
import { getRevision } from "../revisions.ts";
import { StableList } from "../stable_list.tsx";
import { Button, EmptyState, LoadingState } from "../widgets.tsx";
import { Cluster, type FoundCluster } from "./cluster.tsx";
import { fetchRowsById } from "./reads.ts";

const CLUSTERS_PER_PAGE = 10;
const MAX_CLUSTERS = 100;
const MAX_CLUSTER_ROWS = 10;
const MODES = [
  ["exact", "Exactly equal"],
  ["normalized", "Equal but for case, accents and punctuation"],
  ["fuzzy", "Alike, typos included"],
] as const;

export function DuplicatesView({ schema, canWrite }: { schema: SheetSchema; canWrite: boolean }): VNode {
  const { slug: sheet, key_column } = schema;
  const columns = schema.columns.filter(({ formula }) => formula === undefined);
  const [comparedNames, setComparedNames] = useState(
    key_column ? [key_column] : columns.map(({ name }) => name),
  );
  const [mode, setMode] = useState<string>("normalized");
  const [limit, setLimit] = useState(CLUSTERS_PER_PAGE);

  async function fetchClusters(signal: AbortSignal): Promise<{ clusters: FoundCluster[]; total: number }> {
    const args = { sheet, columns: comparedNames, mode, limit };
    const pages = await fetchPages<Duplicates[]>("kardex_find_duplicates", args, signal);
    const duplicates = pages.flatMap(({ data }) => data);
    const getVisibleIds = ({ row_ids }: Duplicates): number[] => row_ids.slice(0, MAX_CLUSTER_ROWS);
    const rows = await fetchRowsById(sheet, duplicates.flatMap(getVisibleIds), signal);
    const clusters = duplicates.map((cluster) => ({
      score: cluster.score,
      hasMore: cluster.row_ids.length > MAX_CLUSTER_ROWS,
      rows: rows.filter(({ id }) => getVisibleIds(cluster).includes(id)),
    }));
    return { clusters: clusters.filter(({ rows }) => rows.length > 1), total: pages[0].total ?? 0 };
  }
  const { data, error } = useLoad(fetchClusters, [comparedNames, mode], `${getRevision(sheet)} ${limit}`);

  const titles = columns.filter(({ name }) => comparedNames.includes(name)).map(getColumnTitle);
  return (
    <>
      <div class="toolbar wrapping">
        <PopoverButton icon="filter" label="Columns">
          {() => (
            <ColumnChecklist
              label="Compared columns"
              columns={columns}
              value={comparedNames}
              onChange={setComparedNames}
            />
          )}
        </PopoverButton>
        <Select<string> label="How alike" value={mode} options={MODES} onChange={setMode} />
        <span class="hint clipped">Comparing {titles.join(", ")}</span>
        <span class="spacer" />
        <span class="hint" role="status">{data && formatCount(data.total, "cluster")}</span>
      </div>
      {!data ? <LoadingState error={error} /> : (
        <StableList
          class="scrolling ruled"
          items={data.clusters}
          getKey={({ rows }) => rows.map(({ id }) => id).join()}
          renderItem={(cluster) => <Cluster {...{ schema, cluster, canWrite }} />}
        >
          {data.total === 0 && (
            <EmptyState title="No duplicates">
              <p>No two rows match in this way. Other columns or a looser comparison may find some.</p>
            </EmptyState>
          )}
          {data.total > limit && limit < MAX_CLUSTERS && (
            <Button onClick={() => setLimit(limit + CLUSTERS_PER_PAGE)}>Show more</Button>
          )}
        </StableList>
      )}
    </>
  );
}
