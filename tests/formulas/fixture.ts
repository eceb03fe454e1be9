import { type Json, TestClient } from "../../evals/harness/client.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { callTool } from "../../lib/tools/registry.ts";

export const MONEY = { type: "number", scale: 2 };
export const UNIQUE_NAME = { key_column: "name", unique_key: true, key_match: "exact" };

/** Opens a `TestClient` that calls the registry in this process, limited to the sheets with `sheetIds` if given. */
export async function connectInProcess(
  environment: TestEnvironment,
  sheetIds?: number[],
): Promise<TestClient> {
  const call = await openInProcess(environment);
  const caller = { actor: "test", ...sheetIds && { token: "scoped", sheetIds: new Set(sheetIds) } };
  return new TestClient({
    async callTool({ name, arguments: args }: Json) {
      const { text } = await callTool({ ...call, caller }, name, args);
      const envelope = JSON.parse(text);
      return { content: [{ text }], structuredContent: envelope, isError: !envelope.ok };
    },
  } as Json);
}

export function testInProcess(
  name: string,
  body: (client: TestClient, environment: TestEnvironment) => Promise<void>,
): void {
  testWithEnvironment(
    name,
    async (environment) => await body(await connectInProcess(environment), environment),
  );
}

/** Creates `vendors` (sheet 1) and `invoices` (sheet 2), which refers to it. */
export async function createLedger(client: TestClient): Promise<void> {
  await client.createSheet("vendors", { name: "text", region: "text", credit_limit: MONEY }, [
    { name: "Acme", region: "north", credit_limit: 500 },
    { name: "Bolt", region: "south", credit_limit: 100 },
    { name: "Core", credit_limit: 0 },
  ], UNIQUE_NAME);
  await client.createSheet("invoices", {
    vendor: { type: "text", references: "vendors" },
    amount: MONEY,
    status: { type: "select", options: ["unpaid", "paid"] },
    issued: "date",
  }, [
    { vendor: "Acme", amount: 100.1, status: "unpaid", issued: "2026-01-05" },
    { vendor: "Acme", amount: 200.2, status: "unpaid", issued: "2026-02-10" },
    { vendor: "Acme", amount: 50, status: "paid", issued: "2026-02-11" },
    { vendor: "Bolt", amount: 75.25, status: "unpaid", issued: "2026-04-01" },
  ]);
}

export const BALANCE = "sum(invoices.amount) filter (where invoices.status = 'unpaid')";

export async function addFormula(
  client: TestClient,
  sheet: string,
  name: string,
  formula: string,
  settings: Json = {},
): Promise<number> {
  return (await client.data("add_column", { sheet, column: { name, formula, ...settings } })).op;
}

export async function describeColumn(client: TestClient, sheet: string, name: string): Promise<Json> {
  return (await client.data("describe_sheet", { sheet })).columns.find((column: Json) =>
    column.name === name
  );
}

/** The arguments of a real write to the one row with `id`. */
export function selectRow(sheet: string, id: number): Json {
  return { sheet, where: { _id: id }, dry_run: false, expected_count: 1 };
}
