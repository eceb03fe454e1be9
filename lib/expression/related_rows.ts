import type { Link, Term } from "./term.ts";

/** What a term reads from a row: its stored columns, and the rows that its links lead to. */
export interface RelatedRows {
  readonly columns: Set<string>;
  readonly links: { readonly link: Link; readonly rows: RelatedRows }[];
}

/** Returns what `term`, which must read no named row other than a rollup's outer one, reads from its current row. */
export function findRelatedRows(term: Term): RelatedRows {
  const root: RelatedRows = { columns: new Set(), links: [] };
  const visit = ({ node, args }: Term, current: RelatedRows, outer: RelatedRows): void => {
    if (node.op === "column") current.columns.add(node.name);
    if (node.op === "switch_row") current = outer;
    if (node.op === "related") [current, outer] = [followLink(current, node.link), current];
    for (const arg of args) visit(arg, current, outer);
  };
  visit(term, root, root);
  return root;
}

/** Returns the ids of the tables that `rows` reach through links. */
export function listTableIds({ links }: RelatedRows): number[] {
  return links.flatMap(({ link, rows }) => [link.tableId, ...listTableIds(rows)]);
}

function followLink({ columns, links }: RelatedRows, link: Link): RelatedRows {
  const known = links.find((each) => JSON.stringify(each.link) === JSON.stringify(link));
  if (known) return known.rows;
  const rows: RelatedRows = { columns: new Set([link.innerColumn]), links: [] };
  columns.add(link.outerColumn);
  links.push({ link, rows });
  return rows;
}
