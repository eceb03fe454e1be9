import type { VNode } from "preact";

const PATHS = {
  activity: "M1.5 8h3l2-5 3 10 2-5h3",
  check: "M3 8.5l3.2 3.2L13 4.5",
  chevron: "M4.5 6.5L8 10l3.5-3.5",
  clock: "M8 4.5V8l2.3 1.5M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0",
  close: "M4 4l8 8M12 4l-8 8",
  down: "M8 3v10M4.5 9.5L8 13l3.5-3.5",
  download: "M8 2v8M4.8 7L8 10.2 11.2 7M2.5 13.5h11",
  expand: "M9.5 2.5h4v4M13.5 2.5L9 7M6.5 13.5h-4v-4M2.5 13.5L7 9",
  filter: "M2 4h12M4.5 8h7M6.5 12h3",
  group: "M2 3.5h12M5.5 6.5H14M2 9.5h12M5.5 12.5H14",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14",
  column: "M3 2.5h4v11H3zM11.5 5.5v5M9 8h5",
  formula: "M4 13.5c2 0 2-11 4.5-11M3.5 6.5H8M9.5 9l4 4.5M13.5 9l-4 4.5",
  settings: "M2 5h7M12 5h2M2 11h2M7 11h7M10.5 3v4M5.5 9v4",
  view: "M3 13.5v-5M8 13.5v-11M13 13.5v-8",
  key: "M7.5 8H14v2.5M11.5 8v2M7.5 8a2.75 2.75 0 1 1-5.5 0 2.75 2.75 0 0 1 5.5 0",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  mirror: "M2.5 5.5h10L10 3M13.5 10.5h-10L6 13",
  plus: "M8 3v10M3 8h10",
  search: "M10.5 10.5L14 14M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  undo: "M5.5 3L2.5 6l3 3M2.5 6h7.5a3.5 3.5 0 0 1 0 7H7",
  up: "M8 13V3M4.5 6.5L8 3l3.5 3.5",
  upload: "M8 10.5v-8M4.8 5.5L8 2.3l3.2 3.2M2.5 13.5h11",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
