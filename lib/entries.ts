/** The entry modules of Workers and child processes, with their directories in lib/. */
const ENTRY_DIRECTORIES = {
  background_worker: "db/sqlite/background",
  launcher: "db/sqlite/user_sql",
  child: "db/sqlite/user_sql",
  query_loop: "db/sqlite/user_sql",
  match_worker: "match",
  other_workbooks_worker: "tabular/readers",
};

export type Entry = keyof typeof ENTRY_DIRECTORIES;

export const ENTRIES = Object.keys(ENTRY_DIRECTORIES) as Entry[];

/** Returns the URL of the entry `name`. In the bundle, each entry is one file beside the chunks. */
export function getEntryUrl(name: Entry): URL {
  const isSource = import.meta.url.endsWith(".ts");
  return new URL(isSource ? `./${ENTRY_DIRECTORIES[name]}/${name}.ts` : `./${name}.js`, import.meta.url);
}
