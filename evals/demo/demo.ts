/** `deno task demo`: two agents manage invoices in the real server, through a real MCP client. */
import { join } from "node:path";
import { printTable } from "../../lib/cli/output.ts";
import { type Json, TestClient } from "../harness/client.ts";
import { COMMAND, COMMAND_ARGS, createCleanEnvironment } from "../harness/command.ts";

const directory = Deno.makeTempDirSync({ prefix: "kardex-demo-" });
try {
  const server = {
    command: COMMAND,
    args: [...COMMAND_ARGS, "--db", join(directory, "demo.db")],
    cwd: directory,
    env: createCleanEnvironment(directory),
  };
  await using intake = await TestClient.launch({ ...server, name: "intake" });
  await using payments = await TestClient.launch({ ...server, name: "payments" });
  await runInvoiceDemo(intake, payments);
} finally {
  Deno.removeSync(directory, { recursive: true });
}

async function runInvoiceDemo(intake: TestClient, payments: TestClient): Promise<void> {
  const sheet = "invoices";

  printStep(
    "Two agents, intake and payments, each start kardex on one database. Intake creates a sheet and appends five invoices.",
  );
  await intake.ok("create_sheet", {
    name: sheet,
    description: "Bills from vendors, in dollars.",
    key_column: "number",
    unique_key: true,
    columns: [
      { name: "number" },
      { name: "vendor" },
      { name: "amount", type: "number", scale: 2 },
      { name: "due", type: "date" },
      { name: "status", type: "select", options: ["unpaid", "paid"], default: "unpaid" },
    ],
  });
  await intake.ok("append_rows", {
    sheet,
    rows: [
      { number: "INV-1", vendor: "Northwind Traders", amount: "$1,200.50", due: "30 Sep 2026" },
      { number: "INV-2", vendor: "Northwind Traders", amount: 899.9, due: "Oct 14, 2026" },
      { number: "INV-3", vendor: "Société Lumière", amount: "3,100.00", due: "2026-10-02" },
      { number: "INV-4", vendor: "Globex", amount: 1400, due: "21/10/2026" },
      { number: "INV-5", vendor: "Globex", amount: 75.25, due: "2026-09-01", status: "PAID" },
    ],
  });
  const { columns, rows } = await intake.data("query_rows", { sheet });
  printTable(columns, rows);

  printStep("An invoice with a mistyped status is refused, and nothing is written.");
  printError(
    await intake.fails("append_rows", { sheet, rows: [{ number: "INV-6", status: "unpiad" }] }, "validation"),
  );

  printStep('Payments misspells a vendor as "Northwnd Tradres". kardex reports a fuzzy match.');
  const [{ status, match }] = await payments.data("resolve_values", {
    sheet,
    column: "vendor",
    values: ["Northwnd Tradres"],
  });
  console.log(`${status}: ${match}`);

  printStep("Both read INV-1 at version 1. Intake corrects its amount; then payments tries to mark it paid.");
  await intake.ok("update_row", { sheet, id: 1, values: { amount: 1250.5 }, expected_version: 1 });
  const payment = { sheet, id: 1, values: { status: "paid" }, expected_version: 1 };
  const conflict = await payments.fails("update_row", payment, "conflict");
  printError(conflict);
  const { row } = await payments.data("update_row", {
    ...payment,
    expected_version: conflict.data.row._version,
  });
  console.log(`Retried: INV-1 is ${row.status}, and its amount is still ${row.amount}.`);

  printStep("Payments deletes the wrong vendor's invoices, and undoes it.");
  const { op, matched } = await payments.data("delete_rows", {
    sheet,
    where: { vendor: "Globex" },
    dry_run: false,
    expected_count: 2,
  });
  await payments.ok("undo", { op });
  console.log(`Operation ${op} deleted ${matched} rows. They are restored, as the history shows:\n`);
  const history: Json[] = await intake.data("history", { sheet, since: 2 });
  printTable(
    ["op", "actor", "action", "row"],
    history.map((entry) => [entry.op, entry.actor, entry.action, entry.row_id]),
  );

  printStep("What is outstanding?");
  const { groups, sums } = await intake.data("count_rows", {
    sheet,
    where: { status: "unpaid" },
    group_by: ["vendor"],
    sum: ["amount"],
  });
  printTable(
    ["vendor", "invoices", "amount"],
    groups.map((group: Json) => [group.value, group.count, group.sums.amount]),
  );
  console.log(`\nOutstanding: ${sums.amount.toFixed(2)}`);
}

function printStep(text: string): void {
  console.log(`\n%c${text}\n`, "font-weight: bold");
}

function printError({ error, suggestions }: Json): void {
  console.log(
    `${error.code}: ${error.message}${suggestions.length > 0 ? ` Did you mean ${suggestions[0]}?` : ""}`,
  );
}
