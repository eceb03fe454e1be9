/** Reads one worksheet of an xlsx file, whole or as a stream. */
import { Grid, type GridRow } from "../grid.ts";
import type { ReadOptions, Worksheet } from "../workbook.ts";
import type { Archive } from "./archive.ts";
import { formatCell } from "./number_formats.ts";
import { toCorruptFileError } from "./errors.ts";
import type { SheetReader } from "./xlsx_cells.ts";
import { readAnnotations } from "./xlsx_parts.ts";

/** A workbook with fewer uncompressed bytes is buffered, in about four times that size, to avoid parsing it twice. */
const MAX_BUFFERED_BYTES = 64 * 1024 * 1024;
const LAYOUT_TAG = /<(?:[\w.-]+:)?(mergeCell|pane|hyperlink)\s[^<>]*>/g;
const ATTRIBUTE = /([\w:]+)\s*=\s*["']([^"']*)["']/g;
const MAX_TAG_LENGTH = 1000;

export function openWorksheetPart(
  archive: Archive,
  part: string,
  createReader: () => Promise<SheetReader>,
  options: ReadOptions,
): Pick<Worksheet, "read" | "stream" | "layout"> {
  let layoutReader: Promise<SheetReader> | undefined;

  async function read(): Promise<Grid> {
    const reader = await createReader();
    await archive.parse(part, reader, options);
    const annotate = await readAnnotations(archive, part, reader.hyperlinks);
    return buildGrid(reader, annotate(reader.takeRows()));
  }

  async function* stream(): AsyncIterable<GridRow[]> {
    const reader = await createReader();
    const annotate = await readAnnotations(archive, part, (await (layoutReader ??= scanLayout())).hyperlinks);
    let last = -1;
    for await (const _ of archive.parseIncrementally(part, reader, options)) {
      const rows = reader.takeRows();
      if (rows[0]?.index <= last) {
        throw toCorruptFileError(`row ${rows[0].index + 1} comes after row ${last + 1}`);
      }
      last = rows.at(-1)?.index ?? last;
      yield annotate(rows);
    }
  }

  /** Merged ranges and links follow the cells in the XML. A text search finds them in a fraction of the time of a full parse. */
  async function scanLayout(): Promise<SheetReader> {
    const reader = await createReader();
    let unfinished = "";
    for await (const chunk of archive.readText(part, { signal: options.signal })) {
      const text = unfinished + chunk;
      for (const [tag, name] of /mergeCell|pane|hyperlink/.test(text) ? text.matchAll(LAYOUT_TAG) : []) {
        reader.open(name, () => Object.fromEntries(tag.matchAll(ATTRIBUTE).map((match) => match.slice(1))));
      }
      unfinished = text.slice(text.lastIndexOf(">") + 1).slice(-MAX_TAG_LENGTH);
    }
    return reader;
  }

  async function layout(): Promise<Grid> {
    return buildGrid(await (layoutReader ??= scanLayout()), []);
  }

  return archive.uncompressedBytes > MAX_BUFFERED_BYTES ? { read, stream, layout } : { read };
}

function buildGrid(reader: SheetReader, rows: GridRow[]): Grid {
  return new Grid(rows, reader.merges, formatCell, reader.declared, reader.freezesFirstRow);
}
