import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { SearchResult } from "../../search.ts";
import { type LoadState, useDocumentEvent } from "../hooks.ts";
import { Icon } from "../icon.tsx";
import { route, updateRoute } from "../route.ts";
import { ErrorMessage, Suggestions } from "../widgets.tsx";

const STATUS_BADGES: Record<SearchResult["status"], [text: string, className: string]> = {
  exact: ["Exact match", "good"],
  found: ["Found", "good"],
  close: ["Close match", "warn"],
  none: ["No match", "bad"],
};

/** Adds a history entry when a search starts or ends, but not for each character. */
function setSearchText(text: string): void {
  const isContinued = text !== "" && route.peek().search !== undefined;
  updateRoute({ search: text || undefined }, isContinued ? "replaceState" : "pushState");
}

export function SearchBox(): VNode {
  const input = useRef<HTMLInputElement>(null);
  // The browser's own search would find only the visible rows.
  useDocumentEvent("keydown", (event) => {
    if (event.key !== "f" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    input.current!.select();
  });
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label="Search"
        placeholder="Search"
        value={route.value.search ?? ""}
        onInput={(event) => setSearchText(event.currentTarget.value)}
      />
    </label>
  );
}

export function SearchStatus(
  { searchText, search: { data, error } }: { searchText: string; search: LoadState<SearchResult> },
): VNode {
  if (error) return <ErrorMessage error={error} />;
  if (!data) return <span class="hint" role="status">Searching…</span>;
  const [text, className] = STATUS_BADGES[data.status];
  return (
    <div class="search-status" role="status">
      <small class={`badge ${className}`}>{text}</small>
      {data.status === "close" && (
        <span class="hint">Nothing contains “{searchText}”. The nearest is “{data.nearest}”.</span>
      )}
      <Suggestions texts={data.suggestions} onPick={setSearchText} />
    </div>
  );
}
