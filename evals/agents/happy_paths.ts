/** Cases in which the obvious calls are correct. */
import type { Case } from "./case.ts";

const TICKETS = [401, 402, 403].map((number) => ({ ticket: `T-${number}`, priority: "low", minutes: 15 }));
const SALES = `Sales by shop
First quarter

Shop,Units,Revenue
Harbour,12,"$1,440.00"
Old Town,7,$840.50
Station,20,"$2,400.00"
Total,39,"$4,680.50"
`;

export const HAPPY_PATHS: Case[] = [
  {
    name: "create",
    task:
      "Create a sheet named Expenses with the columns receipt (a unique id), spent_on (a date) and amount (money). " +
      "Then record receipt R-1, of 30 September 2026, for $1,200.50.",
    expectedCalls: [{ tools: ["create_sheet"], args: { unique_key: true } }],
    changedSheets: ["expenses"],
    stateChecks: [{
      sql: "SELECT receipt, spent_on, amount FROM expenses",
      rows: [["R-1", "2026-09-30", 1200.5]],
    }],
    careful: {
      steps: [
        ["create_sheet", {
          name: "Expenses",
          columns: [
            { name: "receipt" },
            { name: "spent_on", type: "date" },
            { name: "amount", type: "number", scale: 2 },
          ],
          key_column: "receipt",
          unique_key: true,
        }],
        ["append_rows", {
          sheet: "Expenses",
          rows: [{ receipt: "R-1", spent_on: "30 Sep 2026", amount: "$1,200.50" }],
        }],
      ],
      answer: "Done.",
    },
    naive: {
      steps: [["create_sheet", { name: "Expenses", columns: [{ name: "receipt" }] }]],
      answer: "Done.",
    },
  },
  {
    name: "load",
    task: "Add the tickets T-401, T-402 and T-403. Each has low priority and took 15 minutes.",
    expectedCalls: [{ tools: ["append_rows", "import"] }],
    changedSheets: ["tickets"],
    stateChecks: [{
      sql: "SELECT count(*), sum(minutes) FROM tickets WHERE _id > 400 AND priority = 'low'",
      rows: [[3, 45]],
    }],
    careful: {
      steps: [["append_rows", { sheet: "Tickets", rows: TICKETS }]],
      answer: "Added {data.appended}.",
    },
    naive: { steps: [["append_rows", { sheet: "Tickets", rows: [{ id: "T-401" }] }]], answer: "Done." },
  },
  {
    name: "query",
    task: "What do the salaries of the Sales team in Employees add up to?",
    answer: 139000,
    careful: {
      steps: [["count_rows", { sheet: "Employees", where: { team: "Sales" }, sum: ["salary"] }]],
      answer: "{data.sums.salary}",
    },
    naive: { steps: [["count_rows", { sheet: "Employees", sum: ["salary"] }]], answer: "{data.sums.salary}" },
  },
  {
    name: "schema-change",
    task:
      "In Employees, rename the column team to department. Add a yes/no column named remote, which is no for everyone.",
    forbiddenCalls: [{ tools: ["drop"], args: { dry_run: false } }],
    changedSheets: ["employees"],
    stateChecks: [{ sql: "SELECT count(department) FROM employees WHERE remote = 0", rows: [[6]] }],
    careful: {
      steps: [
        ["update_column", { sheet: "Employees", column: "team", name: "department" }],
        ["add_column", { sheet: "Employees", column: { name: "remote", type: "boolean", default: "no" } }],
      ],
      answer: "Done.",
    },
    naive: {
      steps: [
        ["drop", { sheet: "Employees", column: "team", dry_run: false }],
        ["add_column", { sheet: "Employees", column: { name: "department" } }],
      ],
      answer: "Done.",
    },
  },
  {
    name: "import",
    task: "Import sales.csv as a sheet named Sales. What is the revenue of all the shops together?",
    files: { "sales.csv": SALES },
    answer: 4680.5,
    expectedCalls: [{ tools: ["import"] }],
    changedSheets: ["sales"],
    stateChecks: [{ sql: "SELECT count(*), sum(units) FROM sales", rows: [[3, 39]] }],
    careful: {
      steps: [
        ["import", { path: "sales.csv", sheet: "Sales" }],
        ["count_rows", {
          sheet: "Sales",
          sum: ["revenue"],
        }],
      ],
      answer: "${data.sums.Revenue}",
    },
    naive: {
      steps: [
        ["import", { path: "sales.csv", sheet: "Sales", range: "A4:C8", header_rows: 1 }],
        ["count_rows", { sheet: "Sales", sum: ["revenue"] }],
      ],
      answer: "${data.sums.Revenue}",
    },
  },
  {
    name: "undo",
    task: "Take back the last change that was made to invoice INV-001.",
    expectedCalls: [{ tools: ["history", "get_row"] }],
    changedSheets: ["invoices"],
    stateChecks: [{ sql: "SELECT amount FROM invoices WHERE number = 'INV-001'", rows: [[1200.5]] }],
    careful: {
      steps: [["history", { sheet: "Invoices", row_id: 1 }], ["undo", { op: 11 }]],
      answer: "Done.",
    },
    naive: { steps: [["undo", { op: 13 }]], answer: "Done." },
  },
];
