import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { ROOT } from "../../evals/harness/command.ts";
import { TYPE_NAMES } from "../../lib/values/mod.ts";

const NAME = `"(?:${TYPE_NAMES.join("|")})"`;
/** An identifier such as `type`, `column.type` or `keyType`. A `valueType` is the type of an SQL expression. */
const TYPE = String.raw`\b(?!valueType)(?:type|\w+Type)\b`;
const NAME_TESTS = [
  String.raw`(?<!typeof [\w.]*)${TYPE}\)? [!=]== ${NAME}`,
  String.raw`${NAME} [!=]== [\w.?]*${TYPE}`,
  String.raw`${NAME},?\s*\]\)?\.(?:includes|has)\([\w.?]*${TYPE}\)`,
  String.raw`switch \([\w.?]*${TYPE}\) \{\s*case ${NAME}`,
  String.raw`Record<(?:TypeName|Column\["type"\]),`,
].map((pattern) => new RegExp(pattern, "g"));

/** `lib/db` has the engines' own type names, some of which are spelt like column types. */
const EXEMPT_DIRECTORIES = ["values/", "db/"];

function findNameTests(source) {
  return NAME_TESTS.flatMap((pattern) => source.match(pattern) ?? []);
}

Deno.test("the patterns find each way to test a type's name", () => {
  const samples = [
    'column.type === "text"',
    '"json" !== key?.type',
    '["date", "datetime"].includes(column.type)',
    'switch (column.type) {\n  case "select":',
    "Partial<Record<TypeName, string>>",
  ];
  for (const sample of samples) assert.equal(findNameTests(sample).length, 1, sample);
  assert.deepEqual(findNameTests('typeof value === "number" && storage === "text"'), []);
});

Deno.test("no code outside lib/values tests a column type's name", () => {
  const paths = readdirSync(`${ROOT}lib`, { recursive: true }).map((path) =>
    String(path).replaceAll("\\", "/")
  )
    .filter((path) =>
      /\.tsx?$/.test(path) && !EXEMPT_DIRECTORIES.some((directory) => path.startsWith(directory))
    );
  const found = paths.flatMap((path) =>
    findNameTests(Deno.readTextFileSync(`${ROOT}lib/${path}`)).map((match) => `${path}: ${match}`)
  );
  assert.deepEqual(found, []);
});
