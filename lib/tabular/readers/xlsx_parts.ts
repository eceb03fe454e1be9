/** The small parts of an xlsx file: relationships, and a worksheet's links and comments. */
import { posix } from "node:path";
import type { Range } from "../a1.ts";
import type { Annotation, GridRow } from "../grid.ts";
import { type Archive, type Attributes, unescapeXml } from "./archive.ts";
import { parseReference, TextCollector } from "./xlsx_cells.ts";

export interface Relationship {
  id: string;
  /** The last segment of the type's URI, which the strict and transitional dialects share. */
  type: string;
  /** A URL, if the relationship is external. */
  target: string;
  part: string;
}

/** Excel stores a threaded comment for older readers too, after a paragraph that starts like this. */
const THREADED_COMMENT_NOTICE = /^\[Threaded comment\][^]*?\nComment:\s*/;
/** A link on a larger range applies to its first cell only. */
const MAX_LINKED_CELLS = 1000;

export async function readRelationships(archive: Archive, part: string): Promise<Relationship[]> {
  const directory = posix.dirname(part);
  const list = posix.join(directory, "_rels", `${posix.basename(part)}.rels`);
  if (!archive.has(list)) return [];
  const { Relationship } = await readElements(archive, list, ["Relationship"]);
  return Relationship.map(({ Id = "", Type = "", Target = "" }) => ({
    id: Id,
    type: posix.basename(Type),
    target: unescapeXml(Target),
    part: Target.startsWith("/") ? Target.slice(1) : posix.join(directory, Target),
  }));
}

/** Returns the attributes of each element of `part` that has one of `names`. */
export async function readElements<Name extends string>(
  archive: Archive,
  part: string,
  names: Name[],
): Promise<Record<Name, Attributes[]>> {
  const elements = new Map<string, Attributes[]>(names.map((name) => [name, []]));
  await archive.parse(part, { open: (name, attributes) => elements.get(name)?.push(attributes()) });
  return Object.fromEntries(elements) as Record<Name, Attributes[]>;
}

/** Returns the relationship id among `attributes`, whatever its namespace prefix is. */
export function getRelationshipId(attributes: Attributes): string | undefined {
  return Object.entries(attributes).find(([name]) => name.endsWith(":id"))?.[1];
}

/** Reads the comments of the worksheet at `part` and the targets of its `hyperlinks`. Returns a function that adds them to rows. */
export async function readAnnotations(
  archive: Archive,
  part: string,
  hyperlinks: readonly Attributes[],
): Promise<(rows: GridRow[]) => GridRow[]> {
  const byRow = new Map<number, Annotation[]>();
  function add({ top, left, bottom, right }: Range, kind: Annotation["kind"], text: string): void {
    const isLarge = !((bottom - top + 1) * (right - left + 1) <= MAX_LINKED_CELLS);
    for (let index = top; index <= (isLarge ? top : bottom); index++) {
      for (let column = left; column <= (isLarge ? left : right); column++) {
        byRow.getOrInsert(index, []).push({ kind, column, text });
      }
    }
  }

  const relationships = await readRelationships(archive, part);
  const targets = new Map<string | undefined, string>(relationships.map(({ id, target }) => [id, target]));
  for (const link of hyperlinks) {
    const target = targets.get(getRelationshipId(link));
    const fragment = link.location ? `#${unescapeXml(link.location)}` : "";
    if (target && link.ref) add(parseReference(link.ref), "link", target + fragment);
  }

  const commentsPart = relationships.find(({ type, part }) => type === "comments" && archive.has(part))?.part;
  const collector = new TextCollector();
  let address: string | undefined;
  if (commentsPart) {
    await archive.parse(commentsPart, {
      open: (name, attributes) => name === "comment" ? address = attributes().ref : collector.open(name),
      text: (text) => collector.text(text),
      close(name) {
        collector.close(name);
        const text = name === "comment" ? collector.take().replace(THREADED_COMMENT_NOTICE, "").trim() : "";
        if (text !== "" && address) add(parseReference(address), "comment", text);
      },
    });
  }

  return (rows) => {
    for (const row of byRow.size > 0 ? rows : []) {
      if (byRow.has(row.index)) row.annotations = [...row.annotations ?? [], ...byRow.get(row.index)!];
    }
    return rows;
  };
}
