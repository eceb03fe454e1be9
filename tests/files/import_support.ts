/** Builds files for import tests, and reads back what an import stored. */
import { type BookType, utils, write } from "@e965/xlsx";
import { strToU8, zipSync } from "fflate";
import { join } from "node:path";
import type { Json, TestClient } from "../../evals/harness/client.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";

/** A test with an agent that may read the environment's directory. */
export function testWithFiles(
  name: string,
  body: (agent: TestClient, environment: TestEnvironment) => Promise<void>,
): void {
  testWithEnvironment(
    name,
    async (environment) =>
      await body(await environment.connectClient({ args: ["--files", environment.directory] }), environment),
  );
}

/** Writes a file in the environment's directory, and gives its name. */
export function writeFixture(
  environment: TestEnvironment,
  name: string,
  content: string | Uint8Array,
): string {
  Deno.writeFileSync(
    join(environment.directory, name),
    typeof content === "string" ? strToU8(content) : content,
  );
  return name;
}

/** The reply, with the first sheet's column types and stored rows. */
export async function importAndRead(agent: TestClient, args: Json): Promise<Json> {
  const { data, warnings } = await agent.ok("import", args);
  const [sheet] = data.sheets;
  const { rows } = await agent.data("query_rows", { sheet: sheet.slug, limit: 1000 });
  return {
    ...data,
    sheet,
    warnings: warnings.join("\n"),
    types: sheet.columns.map((column: Json) => column.type),
    rows: rows.map((row: Json[]) => row.slice(2)),
  };
}

export function buildWorkbook(
  sheets: Record<string, Json[][]>,
  bookType: BookType = "xlsx",
  hidden: string[] = [],
): Uint8Array {
  const book = utils.book_new();
  for (const [name, rows] of Object.entries(sheets)) {
    utils.book_append_sheet(book, utils.aoa_to_sheet(rows, { UTC: true }), name);
  }
  book.Workbook = {
    Sheets: book.SheetNames.map((name) => ({ name, Hidden: hidden.includes(name) ? 1 : 0 })),
  };
  return new Uint8Array(write(book, { type: "array", bookType }));
}

const RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

interface XlsxParts {
  formats?: string[];
  strings?: string;
  date1904?: boolean;
}

/** An xlsx file from the XML of its one worksheet. Style n has the nth of `formats`, from 1. */
export function buildRawXlsx(
  sheet: string,
  { formats = [], strings = "", date1904 = false }: XlsxParts = {},
): Uint8Array {
  const related = (parts: Record<string, string>) =>
    `<Relationships>${
      Object.entries(parts).map(([type, target]) =>
        `<Relationship Id="${type}" Type="${RELATIONSHIPS}/${type}" Target="${target}"/>`
      ).join("")
    }</Relationships>`;
  const parts = {
    "_rels/.rels": related({ officeDocument: "xl/workbook.xml" }),
    "xl/_rels/workbook.xml.rels": related({
      worksheet: "/xl/one.xml",
      styles: "styles.xml",
      sharedStrings: "strings.xml",
    }),
    "xl/workbook.xml":
      `<workbook><workbookPr date1904="${date1904}"/><sheets><sheet name="R&amp;D" r:id="worksheet"/></sheets></workbook>`,
    "xl/styles.xml": `<styleSheet><numFmts>${
      formats.map((code, index) => `<numFmt numFmtId="${200 + index}" formatCode="${code}"/>`).join("")
    }</numFmts><cellXfs><xf/>${
      formats.map((_, index) => `<xf numFmtId="${200 + index}"/>`).join("")
    }</cellXfs></styleSheet>`,
    "xl/strings.xml": `<sst>${strings}</sst>`,
    "xl/one.xml": `<worksheet>${sheet}</worksheet>`,
  };
  return zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)])));
}

export function buildHeaderXml(...labels: string[]): string {
  return `<row>${labels.map((label) => `<c t="str"><v>${label}</v></c>`).join("")}</row>`;
}

export function generateLines(count: number, line: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
}
