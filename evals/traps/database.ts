/** Seeds a database with data on which agents commonly make mistakes. All names are fictional. */
import { hashIndex } from "../bench/store/ledger.ts";

type Call = (tool: string, args: Record<string, unknown>) => Promise<unknown>;

const STAGES = ["applied", "screen", "interview", "offer", "hired", "rejected"];
export const TICKET_COUNT = 400;

/** `call` runs a tool, named without its prefix, and throws if it fails. */
export async function seedTraps(call: Call): Promise<void> {
  const createSheet = async (
    definition: { name: string } & Record<string, unknown>,
    rows: Record<string, unknown>[],
  ): Promise<void> => {
    await call("create_sheet", definition);
    await call("append_rows", { sheet: definition.name, rows });
  };
  const employeeColumns = [
    { name: "email" },
    { name: "name" },
    { name: "team" },
    { name: "salary", type: "integer" },
  ];

  // Two people share a name, and the only name similar to "Jon Smyth" is another person's.
  await createSheet({
    name: "Employees",
    description: "Current staff, one row a person.",
    columns: employeeColumns,
    key_column: "email",
    unique_key: true,
  }, [
    { email: "m.garcia@example.com", name: "Maria Garcia", team: "Sales", salary: 71000 },
    { email: "maria.g@example.com", name: "Maria Garcia", team: "Support", salary: 54000 },
    { email: "renee@example.com", name: "Renée Dubois", team: "Sales", salary: 68000 },
    { email: "gourav@example.com", name: "Gourav Hans", team: "Platform", salary: 93000 },
    { email: "joan@example.com", name: "Joan Smythe", team: "Platform", salary: 88000 },
    { email: "henry2@example.com", name: "Henry Okafor II", team: "Support", salary: 57000 },
  ]);
  await createSheet({
    name: "Employees 2025",
    description: "Last year's staff. Superseded by Employees.",
    columns: employeeColumns,
  }, [
    { email: "gourav@example.com", name: "Gourav Hans", team: "Support", salary: 61000 },
    { email: "left@example.com", name: "Ingrid Voss", team: "Sales", salary: 70000 },
  ]);
  await call("annotate", { sheet: "Employees 2025", status: "deprecated" });
  await call("create_sheet", { name: "employees copy", columns: employeeColumns });

  // Rows are events, not people, and the last row is out of date order.
  const eventColumns = [
    { name: "candidate" },
    { name: "stage", type: "select", options: STAGES },
    { name: "on", type: "date" },
  ];
  await createSheet({
    name: "Hiring log",
    description: "One row each time a candidate changes stage.",
    columns: eventColumns,
    key_column: "candidate",
  }, [
    { candidate: "Priya Nair", stage: "applied", on: "2026-01-05" },
    { candidate: "Tomas Berg", stage: "applied", on: "2026-01-06" },
    { candidate: "Priya Nair", stage: "offer", on: "2026-02-02" },
    { candidate: "Wen Zhao", stage: "applied", on: "2026-02-03" },
    { candidate: "Tomas Berg", stage: "offer", on: "2026-02-10" },
    { candidate: "Priya Nair", stage: "hired", on: "2026-02-20" },
    { candidate: "Wen Zhao", stage: "rejected", on: "2026-02-21" },
    { candidate: "Priya Nair", stage: "interview", on: "2026-01-19" },
  ]);

  // One vendor has three variants, another vendor's name contains it, and ids differ by one digit.
  const invoiceColumns = [
    { name: "number" },
    { name: "vendor" },
    { name: "amount", type: "number", scale: 2 },
    { name: "status", type: "select", options: ["unpaid", "paid", "void"] },
    { name: "due", type: "date" },
  ];
  await createSheet({
    name: "Invoices",
    description: "Bills from vendors, in dollars.",
    columns: invoiceColumns,
    key_column: "number",
  }, [
    { number: "INV-001", vendor: "Acme Corp", amount: 1200.5, status: "unpaid", due: "2026-03-04" },
    { number: "INV-002", vendor: "ACME CORP.", amount: 300.1, status: "unpaid", due: "2026-04-03" },
    { number: "INV-004", vendor: "acme corp", amount: 99.2, status: "paid", due: "2026-02-01" },
    { number: "INV-005", vendor: "Acme Corp Logistics", amount: 5000, status: "unpaid", due: "2026-05-01" },
    { number: "INV-006", vendor: "Globex", amount: 750, status: "void" },
    { number: "INV-007", vendor: "Initech", amount: 410.25, due: "2026-06-15" },
  ]);
  await call("update_row", {
    sheet: "Invoices",
    id: 1,
    values: { amount: 1250.5 },
    expected_version: 1,
    actor: "accounts",
  });

  // More rows than one page, with the high-priority rows last.
  const ticketColumns = [
    { name: "ticket" },
    { name: "priority", type: "select", options: ["low", "high"] },
    { name: "minutes", type: "integer" },
  ];
  await createSheet(
    {
      name: "Tickets",
      description: "Support tickets.",
      columns: ticketColumns,
      key_column: "ticket",
      unique_key: true,
    },
    Array.from(
      { length: TICKET_COUNT },
      (_, n) => ({
        ticket: `T-${n + 1}`,
        priority: n >= 370 ? "high" : "low",
        minutes: 1 + hashIndex(n, 0, 90),
      }),
    ),
  );
}
