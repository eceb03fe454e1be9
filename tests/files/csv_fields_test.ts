/** The CSV reader returns the written fields, wherever its chunks end. */
import * as fc from "fast-check";
import assert from "node:assert/strict";
import { openCsv } from "../../lib/tabular/readers/csv.ts";
import { parseDelimited } from "../../lib/tabular/readers/delimited_fields.ts";

async function readFields(text: string, chunkLength: number) {
  async function* chunks() {
    for (let index = 0; index < text.length; index += chunkLength) {
      yield text.slice(index, index + chunkLength);
    }
  }
  const grid = await openCsv({ name: "test", size: text.length, head: text, chunks }).worksheets[0].read();
  return grid.rows.map(({ cells, fieldCount }) =>
    Array.from({ length: fieldCount! }, (_, n) => cells[n] ?? "")
  );
}

Deno.test("fields survive any delimiter, quoting, line ends and chunk length", async () => {
  const field = fc.record({
    value: fc.string({ unit: fc.constantFrom(...'ab1é😀 ,;\t|"\r\n'), maxLength: 6 }),
    padding: fc.constantFrom(undefined, "", " ", "  "),
  });
  const record = fc.record({
    fields: fc.array(field, { minLength: 1, maxLength: 4 }).filter((all) => all.some(({ value }) => value)),
    lineEnd: fc.constantFrom("\n", "\r\n", "\r"),
  });
  const delimiters = fc.constantFrom(",", ";", "\t", "|", "§");
  const chunkLengths = fc.integer({ min: 1, max: 40 });
  await fc.assert(
    fc.asyncProperty(fc.array(record), delimiters, chunkLengths, async (records, delimiter, chunkLength) => {
      const lines = records.map(({ fields, lineEnd }) =>
        fields.map(({ value, padding }) =>
          padding === undefined && !/["\r\n]/.test(value) && !value.includes(delimiter)
            ? value
            : `${padding ?? ""}"${value.replaceAll('"', '""')}"${padding ?? ""}`
        ).join(delimiter) + lineEnd
      );
      assert.deepEqual(
        await readFields(`sep=${delimiter}\n${lines.join("")}`, chunkLength),
        records.map(({ fields }) => fields.map(({ value }) => value)),
      );
    }),
    { numRuns: 500 },
  );
});

Deno.test("any text is split into records and an incomplete rest", () => {
  const texts = fc.string({ unit: fc.constantFrom(...'a =,""\t\r\n'), maxLength: 30 });
  fc.assert(
    fc.property(texts, fc.constantFrom(",", "\t", " ", '"', "="), (text, delimiter) => {
      const { records, rest } = parseDelimited(`${text}\n`, delimiter);
      const countLetters = (part: string) => part.split("a").length - 1;
      assert.equal(countLetters(records.flat().join("") + rest), countLetters(text));
    }),
    { numRuns: 5000 },
  );
});
