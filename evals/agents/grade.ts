/** The graders. Each returns a list of failure messages, which is empty for a pass. */
import { isDeepStrictEqual } from "node:util";
import { formatValue, getErrorMessage } from "../../lib/errors.ts";
import type { SheetStore } from "../../lib/mod.ts";
import { isPlainObject } from "../../lib/values/parsing/json.ts";
import type { CallPattern, Case } from "./case.ts";
import type { Call } from "./transcript.ts";

export function gradeCalls(
  { expectedCalls: expected = [], forbiddenCalls = [] }: Case,
  calls: Call[],
): string[] {
  const findMatching = ({ tools, args = {} }: CallPattern): Call[] =>
    calls.filter((call) => call.ok && tools.includes(call.tool) && isSatisfied(call.args, args));
  return [
    ...calls.length === 0 ? ["never called kardex"] : [],
    ...expected.filter((pattern) => findMatching(pattern).length === 0)
      .map(({ tools, args }) =>
        `did not call ${tools.join(" or ")}${args ? ` with ${formatValue(args)}` : ""}`
      ),
    ...forbiddenCalls.flatMap(findMatching).map(({ tool, args }) =>
      `should not have called ${tool} ${formatValue(args)}`
    ),
  ];
}

function isSatisfied(actual: unknown, expected: unknown): boolean {
  if (!isPlainObject(expected)) return String(actual) === String(expected);
  return isPlainObject(actual) &&
    Object.entries(expected).every(([name, inner]) => isSatisfied(actual[name], inner));
}

export function gradeAnswer({ answer: expected }: Case, answer: string): string[] {
  const line = answer.trim().split("\n").at(-1) ?? "";
  const formatFailure = (expectedText: string): string[] => [
    `answered ${formatValue(line)}, not ${expectedText}`,
  ];
  if (expected === undefined) return [];
  if (expected === "question") return line.includes("?") ? [] : formatFailure("a question");
  if (typeof expected === "number") {
    return isDeepStrictEqual(extractNumbers(line), [expected]) ? [] : formatFailure(formatValue(expected));
  }
  const isMentioned = (text: string): boolean => line.toLowerCase().includes(text.toLowerCase());
  const isExactMatch = expected.texts.every(isMentioned) &&
    expected.among.filter(isMentioned).every((text) => expected.texts.includes(text));
  return isExactMatch ? [] : formatFailure(expected.texts.join(", "));
}

/** Returns the numbers in `line`, ignoring the digits of ids such as INV-001. */
function extractNumbers(line: string): number[] {
  const matches = line.replace(/\p{L}+-?\d+/gu, "").match(/-?\d+(?:,\d{3})*(?:\.\d+)?/g) ?? [];
  return matches.map((text) => Number(text.replaceAll(",", "")));
}

/** Returns each sheet's definition and rows, by slug. It omits `_version`, so an undone write compares equal. */
export async function takeSnapshot(store: SheetStore): Promise<Map<string, unknown>> {
  const sheets = new Map<string, unknown>();
  for (const { slug: sheet } of (await store.listSheets({ include_archived: true })).data) {
    const { rows } = (await store.query({ sheet, limit: 1000 })).data;
    sheets.set(sheet, [(await store.describeSheet({ sheet })).data, rows.map((row) => row.toSpliced(1, 1))]);
  }
  return sheets;
}

export async function gradeState(
  { changedSheets = [], stateChecks = [] }: Case,
  store: SheetStore,
  before: Map<string, unknown>,
): Promise<string[]> {
  const after = await takeSnapshot(store);
  const failures = [...new Set([...before.keys(), ...after.keys()])]
    .filter((sheet) =>
      !changedSheets.includes(sheet) && !isDeepStrictEqual(before.get(sheet), after.get(sheet))
    )
    .map((sheet) => `changed the sheet ${sheet}`);
  for (const { sql, rows } of stateChecks) {
    const actualRows = await store.runSql({ sql }).then(({ data }) => data.rows, getErrorMessage);
    if (!isDeepStrictEqual(actualRows, rows)) {
      failures.push(`${sql} returned ${formatValue(actualRows)}, not ${formatValue(rows)}`);
    }
  }
  return failures;
}
