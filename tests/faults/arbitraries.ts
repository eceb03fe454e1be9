/** Fuzz inputs: mostly near-valid arguments, which pass schema validation, and some arbitrary values. */
import * as fc from "fast-check";
import { OPERATORS } from "../../lib/values/operators.ts";
import { TYPE_NAMES } from "../../lib/values/mod.ts";
import type { Json } from "../../evals/harness/client.ts";
import { ORDER_COLUMNS } from "./fixture.ts";

type AnyArbitrary = fc.Arbitrary<unknown>;

const oneOf = (words: string, separator = " ") => fc.constantFrom(...words.split(separator));
const chooseWeighted = <T>(typical: fc.Arbitrary<T>, rare: fc.Arbitrary<T>, weight = 12) =>
  fc.oneof({ arbitrary: typical, weight }, { arbitrary: rare, weight: 1 });
const joinArbitraries = (piece: fc.Arbitrary<string>, maxLength: number, separator = "") =>
  fc.array(piece, { minLength: 1, maxLength }).map((pieces) => pieces.join(separator));
const createListArbitrary = (item: AnyArbitrary, maxLength = 3) =>
  chooseWeighted(fc.array(item, { minLength: 1, maxLength }), fc.constant([]));
const createDictionaryArbitrary = (key: fc.Arbitrary<string>, value: AnyArbitrary) =>
  fc.dictionary(key, value, { minKeys: 1, maxKeys: 3, noNullPrototype: true });

const edgeCaseText = fc.oneof(
  fc.constantFrom(
    "",
    " ",
    "\0",
    "a\0b",
    "\ud800",
    "\ufeff",
    "\u0301",
    "\n",
    "'",
    '"',
    "\\",
    "%",
    "?",
    "$1",
    "İß",
  ),
  oneOf(
    "__proto__ constructor toString length rowid _id _changes sqlite_master select null NaN -0 [] {} 😀 李",
  ),
  fc.string({ unit: "binary", maxLength: 8 }),
  fc.string({ maxLength: 3 }).map((unit) => unit.repeat(700)),
);
const edgeCaseNumber = fc.oneof(
  fc.constantFrom(0, -1, 0.1, 1e-320, 2 ** 31, 2 ** 53 - 1, 1 - 2 ** 53, 2 ** 53, 1e21, 1e308, -1e308),
  fc.double({ noNaN: true, noDefaultInfinity: true }),
);
const anyValue: AnyArbitrary = fc.oneof(edgeCaseText, edgeCaseNumber, fc.jsonValue({ maxDepth: 2 }));

const dateLike = fc.tuple(
  oneOf(
    "2026-01-02|0000-01-01|0001-01-01|9999-12-31|2026-02-30|31/12/9999|3/4/26|30 Sep 2026|2026-01|Feb 29",
    "|",
  ),
  oneOf("|||T00:00|T24:00:00| 23:59:60| 11:59 pm|T23:59:59.9999999", "|"),
  oneOf("|||Z|+14:00|-23:59|+99| UTC", "|"),
).map((parts) => parts.join(""));
const numberLike = joinArbitraries(
  oneOf("0|1|9|12|000|999999999|,|.|-|+|e|E3|e308|$|€|%|(|)| |'|٣|−|k", "|"),
  6,
);
const ordinaryText = oneOf("A1|a2|ann@x.test|bo@x.test|Ann Lee|bo muller|new|SENT|yes|0|1|x", "|");
export const value: AnyArbitrary = fc.oneof(
  ordinaryText,
  ordinaryText,
  dateLike,
  numberLike,
  fc.integer({ min: -2, max: 9 }),
  fc.constantFrom(null, true, false),
  anyValue,
);

const COLUMNS: Record<string, string[]> = {
  orders: ORDER_COLUMNS.map(({ name }) => name),
  customers: ["email", "name", "zip"],
  notes: ["name", "count"],
  users: ["id", "age", "seen"],
};
export const sheetName = oneOf("orders orders orders customers notes users");

const createColumnArbitrary = (sheet: string) =>
  chooseWeighted(
    fc.constantFrom(...COLUMNS[sheet]),
    fc.oneof(oneOf("_id _version _created_at _updated_by"), edgeCaseText),
    6,
  );

export function createFilterArbitrary(sheet: string): AnyArbitrary {
  const column = createColumnArbitrary(sheet);
  const operator = chooseWeighted(fc.constantFrom<string>(...OPERATORS, "nin"), edgeCaseText);
  const operand = chooseWeighted(value, createListArbitrary(value), 3);
  const expression = fc.tuple(column, oneOf("= != < <= > >= ~~ ~= == <> =>"), value)
    .map(([name, symbol, generated]) =>
      name + symbol + (typeof generated === "string" ? generated : JSON.stringify(generated))
    );
  return fc.oneof(
    fc.tuple(column, operator, operand).map(([name, test, generated]) => ({ [name]: { [test]: generated } })),
    fc.constant({ _id: { gt: 0 } }),
    createDictionaryArbitrary(column, operand),
    expression,
    createListArbitrary(
      fc.oneof(expression, fc.tuple(column, operator, operand), fc.tuple(column, operator)),
    ),
  );
}

function createSqlArbitrary(sheet: string): fc.Arbitrary<string> {
  const column = fc.constantFrom(...COLUMNS[sheet]);
  const term = fc.oneof(
    column,
    oneOf("1 NULL 1e999 -1e999 9223372036854775807 x'00' '' ';' ? :a ?2 $1 * count(*) char(0) norm(_id) 1/0"),
  );
  const token = fc.oneof(
    term,
    oneOf("SELECT WITH FROM AS UNION VALUES ( ) , ; ' \" ` [ -- /* */ \n + orders"),
  );
  return fc.oneof(
    fc.tuple(term, column).map(([generated, name]) => `SELECT _id, ${generated} AS "${name}" FROM ${sheet}`),
    joinArbitraries(term, 3, ", ").map((terms) => `SELECT ${terms} FROM ${sheet}`),
    joinArbitraries(token, 8, " ").map((tokens) => `SELECT ${tokens}`),
  );
}

const layoutCell = fc.oneof(
  fc.constant(""),
  oneOf('Total|Subtotal|GRAND TOTAL|Region: West|January 2026|Notes:|---|=A1|N/A|#REF!|2025|Q1|"|"a,b"', "|"),
  oneOf("code amount due name email count _id"),
  fc.integer({ min: 0, max: 9 }).map(String),
  value.map((generated) => typeof generated === "string" ? generated : JSON.stringify(generated)),
);

/** The text of a file: rows of any shape, or JSON. */
export const tableText: fc.Arbitrary<string> = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.tuple(
      fc.array(fc.array(layoutCell, { maxLength: 5 }), { maxLength: 14, size: "max" }),
      oneOf(", , ; \t |"),
      oneOf("\n \n \r\n \r"),
    ).map(([rows, separator, end]) => rows.map((row) => row.join(separator)).join(end)),
  },
  createListArbitrary(
    fc.oneof(createDictionaryArbitrary(layoutCell, value), createListArbitrary(value), value),
    5,
  ).chain((items) =>
    fc.constantFrom(JSON.stringify(items), items.map((item) => JSON.stringify(item)).join("\n"))
  ),
);

/** Paths must stay inside the test's directory, so they are never replaced by arbitrary values. */
const path = oneOf(
  `table.csv book.xlsx out.csv out.xlsx out.json out.md . none/x.csv a\0.csv ${"n".repeat(300)}.csv`,
);
const PATHS = { path, xlsx_path: path };

function createTypicalArguments(sheet: string): Record<string, AnyArbitrary> {
  const column = createColumnArbitrary(sheet);
  const row = createDictionaryArbitrary(chooseWeighted(column, fc.constant("_id"), 5), value);
  const small = fc.integer({ min: 1, max: 4 });
  const mapNames = (names: string, typical: AnyArbitrary) => names.split(" ").map((name) => [name, typical]);
  return Object.fromEntries([
    ...mapNames("column key_column time_column latest_by latest_order distinct", column),
    ...mapNames("columns group_by sum match_on", createListArbitrary(column, 2)),
    ...mapNames("values data", row),
    ...mapNames("as_of since", fc.oneof(fc.nat(12), dateLike)),
    ...mapNames("id keep_id row_id expected_version expected_count limit", small),
    ...mapNames("sheet", fc.constant(sheet)),
    ...mapNames("entity", fc.constant("User")),
    ...mapNames("references", sheetName),
    ...mapNames("name", fc.oneof(column, oneOf("fresh other"), edgeCaseText)),
    ...mapNames("rows", createListArbitrary(row)),
    ...mapNames("where", createFilterArbitrary(sheet)),
    ...mapNames(
      "order_by",
      createListArbitrary(fc.tuple(oneOf("|-", "|"), column).map((parts) => parts.join(""))),
    ),
    ...mapNames("orderBy", createDictionaryArbitrary(column, oneOf("asc desc"))),
    ...mapNames(
      "rename_values",
      createDictionaryArbitrary(ordinaryText, fc.oneof(ordinaryText, edgeCaseText)),
    ),
    ...mapNames("types", createDictionaryArbitrary(column, fc.constantFrom(...TYPE_NAMES))),
    ...mapNames("default value", value),
    ...mapNames("sql", createSqlArbitrary(sheet)),
    ...mapNames(
      "params",
      fc.oneof(createListArbitrary(value), createDictionaryArbitrary(oneOf("a :a 1"), value)),
    ),
    ...mapNames("text", tableText),
    ...mapNames("range", oneOf("A1:C3 B2 C3:A1 A:B 2:3 A0 A1:XFD1048576 ZZZZZZZZ99999999999 Z90:Z99")),
    ...mapNames("format", oneOf("csv tsv json jsonl markdown xlsx")),
    ...mapNames("encoding", oneOf("utf-8 utf-16le latin1 replacement")),
    ...mapNames("worksheet", oneOf("Orders 1")),
  ]);
}

/** Generates a tool's arguments from its advertised `inputSchema`. */
export function createArgumentsArbitrary(inputSchema: Json): AnyArbitrary {
  const perSheet = Object.fromEntries(
    Object.keys(COLUMNS).map((sheet) => {
      const typical = createTypicalArguments(sheet);
      const isStructured = (schema: Json) =>
        Boolean(schema.enum ?? schema.properties ?? schema.items?.properties);
      const createPropertyArbitrary = (name: string, schema: Json): AnyArbitrary => {
        // `values` is a list of names in one tool, and a row in the others.
        const canUseTypical = !isStructured(schema) && !(name === "values" && schema.items);
        return PATHS[name] ??
          chooseWeighted(canUseTypical && typical[name] || createTypeArbitrary(schema), anyValue);
      };
      const createTypeArbitrary = (schema: Json): AnyArbitrary => {
        if (schema.enum) return fc.constantFrom(...schema.enum);
        if (schema.items) return createListArbitrary(createTypeArbitrary(schema.items));
        if (schema.type === "boolean") return fc.boolean();
        if (schema.type === "integer") return chooseWeighted(fc.nat(9), edgeCaseNumber, 5);
        if (!schema.properties) return chooseWeighted(ordinaryText, edgeCaseText, 2);
        const names = Object.keys(schema.properties);
        const generated = fc.record(
          Object.fromEntries(
            names.map((name) => [name, createPropertyArbitrary(name, schema.properties[name])]),
          ),
        );
        // Few optional arguments at a time, since one invalid argument fails the call.
        const chosen = fc.subarray(names, { maxLength: Math.min(names.length, 4) });
        return fc.tuple(generated, chosen).map(([all, optional]) =>
          Object.fromEntries([...schema.required ?? [], ...optional].map((name) => [name, all[name]]))
        );
      };
      return [sheet, createTypeArbitrary(inputSchema)];
    }),
  );
  return sheetName.chain((sheet) => perSheet[sheet]);
}

/** Calls of `delete_rows` and `update_rows`, with valid combinations of arguments. */
export const bulkWrite: fc.Arbitrary<[string, Json]> = sheetName.chain((sheet) => {
  const { where, values, rows, sql } = createTypicalArguments(sheet);
  const call = (tool: string, args: Record<string, AnyArbitrary>) =>
    fc.record(args).map((generated): [string, Json] => [tool, { sheet, ...generated }]);
  return fc.oneof(
    call("delete_rows", { where }),
    call("update_rows", { where, values }),
    call("update_rows", { rows }),
    call("update_rows", { sql }),
  );
});

const createIdentifierArbitrary = (typical: string) => chooseWeighted(oneOf(typical), edgeCaseText, 30);
const property = fc.record(
  {
    type: chooseWeighted<unknown>(oneOf("string number boolean date"), anyValue, 40),
    nullable: chooseWeighted<unknown>(fc.boolean(), anyValue, 40),
    description: edgeCaseText,
  },
  { requiredKeys: ["type"] },
);
const entity = fc.record({
  name: createIdentifierArbitrary("User User Other orders"),
  tableName: createIdentifierArbitrary("users users Users others orders select"),
  properties: fc.tuple(
    createIdentifierArbitrary("id id id key"),
    createDictionaryArbitrary(createIdentifierArbitrary("age seen Age extra"), property),
  )
    .map(([key, others]) => ({ [key]: { type: "string", primary: true }, ...others })),
});

/** The text of a config file. */
export const configText: fc.Arbitrary<string> = chooseWeighted(
  fc.record({ entities: chooseWeighted(createListArbitrary(entity, 2), anyValue) }).map((config) =>
    JSON.stringify(config)
  ),
  fc.oneof(fc.json(), edgeCaseText),
);

/** Generates copies of `bytes` with a few bytes replaced, inserted or deleted. */
export function createCorruptionArbitrary(bytes: Uint8Array): fc.Arbitrary<Uint8Array> {
  const inserted = fc.oneof(
    fc.uint8Array({ maxLength: 2 }),
    oneOf('9 99999999999 - e9 A &#x110000; &#0; < " .').map((text) => new TextEncoder().encode(text)),
  );
  const edit = fc.tuple(fc.noBias(fc.nat(bytes.length)), fc.nat(2), inserted);
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) =>
    Uint8Array.from(
      edits.reduce(
        (all, [index, deleteCount, insertedBytes]) => all.toSpliced(index, deleteCount, ...insertedBytes),
        [...bytes],
      ),
    )
  );
}
