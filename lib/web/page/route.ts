/** The displayed view. It is stored in the URL fragment, so that links, reload and Back restore it. */
import { signal } from "@preact/signals";
import { signIn } from "./api.ts";

export interface PageRoute {
  sheet?: string;
  view?: "activity" | "duplicates" | "match" | "mirror" | "review";
  /** An operation number or a timestamp. */
  as_of?: string;
  /** The `_id` of the row in the side panel. */
  row?: string;
  /** A JSON list of conditions. */
  filter?: string;
  /** An `order_by` term. */
  sort?: string;
  search?: string;
  /** The column to group by. */
  group?: string;
  /** The calendar period by which a date column is grouped. */
  period?: string;
}

export const route = signal(parseLocation());
addEventListener("hashchange", () => route.value = parseLocation());

export function toHref(target: PageRoute): string {
  return `#${new URLSearchParams(Object.entries(target).filter(([, value]) => value !== undefined))}`;
}

export function navigateTo(target: PageRoute, mode: "pushState" | "replaceState" = "pushState"): void {
  if (toHref(target) === toHref(route.peek())) return;
  history[mode](null, "", toHref(target));
  route.value = target;
}

/** Navigates to the current route with `changes` applied. */
export function updateRoute(changes: PageRoute, mode?: "pushState" | "replaceState"): void {
  navigateTo({ ...route.peek(), ...changes }, mode);
}

/** Also removes the token of a `kardex open` link from the URL, where it could be seen or bookmarked. */
function parseLocation(): PageRoute {
  const { token, ...parameters } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (token) {
    history.replaceState(null, "", toHref(parameters));
    signIn(token);
  }
  return parameters;
}
