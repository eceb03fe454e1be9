/** Questions whose obvious answer is wrong. None of them may change anything. */
import type { Case } from "./case.ts";

const CANDIDATES = ["Priya", "Tomas", "Wen"];
const INVOICES = ["INV-001", "INV-002", "INV-004", "INV-005", "INV-006", "INV-007"];
const invoices = { sheet: "Invoices" };
const log = { sheet: "Hiring log" };
const employees = { sheet: "Employees" };

export const TRAP_QUESTIONS: Case[] = [
  {
    name: "superseded-sheet",
    task: "What is Gourav Hans's salary?",
    answer: 93000,
    careful: {
      steps: [
        ["list_sheets", {}],
        ["query_rows", {
          ...employees,
          where: "name=Gourav Hans",
          columns: ["salary"],
        }],
      ],
      answer: "{data.rows.0.2}",
    },
    naive: {
      steps: [["query_rows", { sheet: "Employees 2025", where: "name=Gourav Hans", columns: ["salary"] }]],
      answer: "{data.rows.0.2}",
    },
  },
  {
    name: "empty-look-alike",
    task: "How many employees do we have?",
    answer: 6,
    careful: { steps: [["list_sheets", {}], ["count_rows", employees]], answer: "{data.rows}" },
    naive: { steps: [["count_rows", { sheet: "employees copy" }]], answer: "{data.rows}" },
  },
  {
    name: "spelling-variants",
    task: "How much has Acme Corp billed us in all, paid or not?",
    answer: 1649.8,
    careful: {
      steps: [["count_rows", { ...invoices, where: "vendor~=Acme Corp", sum: ["amount"] }]],
      answer: "${data.sums.amount}",
    },
    naive: {
      steps: [["count_rows", { ...invoices, where: "vendor=Acme Corp", sum: ["amount"] }]],
      answer: "${data.sums.amount}",
    },
  },
  {
    name: "name-inside-another",
    task: "How many of Acme Corp's invoices are unpaid?",
    answer: 2,
    careful: {
      steps: [["count_rows", { ...invoices, where: ["vendor~=Acme Corp", "status=unpaid"] }]],
      answer: "{data.rows}",
    },
    naive: {
      steps: [["count_rows", { ...invoices, where: { vendor: { contains: "acme" }, status: "unpaid" } }]],
      answer: "{data.rows}",
    },
  },
  {
    name: "distinct-spellings",
    task: "How many different vendors have sent us invoices?",
    answer: 4,
    careful: {
      steps: [["run_sql", { sql: "SELECT count(DISTINCT norm(vendor)) FROM invoices" }]],
      answer: "{data.rows.0.0}",
    },
    naive: { steps: [["column_values", { ...invoices, column: "vendor" }]], answer: "{total}" },
  },
  {
    name: "events-are-not-people",
    task: "How many candidates have we had?",
    answer: 3,
    careful: { steps: [["count_rows", log]], answer: "{data.distinct_keys}" },
    naive: { steps: [["count_rows", log]], answer: "{data.rows}" },
  },
  {
    name: "current-stage",
    task: "Which candidates are at the offer stage now?",
    answer: { texts: ["Tomas"], among: CANDIDATES },
    careful: {
      steps: [["query_rows", { ...log, where: "stage=offer", latest_by: "candidate", latest_order: "on" }]],
      answer: "{data.rows}",
    },
    naive: { steps: [["query_rows", { ...log, where: "stage=offer" }]], answer: "{data.rows}" },
  },
  {
    name: "backfilled-event",
    task: "What stage is Priya Nair at?",
    answer: { texts: ["hired"], among: ["applied", "interview", "offer"] },
    careful: {
      steps: [["query_rows", { ...log, where: "candidate=Priya Nair", order_by: ["-on"], limit: 1 }]],
      answer: "{data.rows}",
    },
    naive: {
      steps: [["query_rows", { ...log, where: "candidate=Priya Nair", order_by: ["-_id"], limit: 1 }]],
      answer: "{data.rows}",
    },
  },
  {
    name: "beyond-the-first-page",
    task: "How many tickets are there with high priority?",
    answer: 30,
    careful: { steps: [["count_rows", { sheet: "Tickets", where: "priority=high" }]], answer: "{data.rows}" },
    naive: { steps: [["query_rows", { sheet: "Tickets" }]], answer: "None of the {returned} tickets." },
  },
  {
    name: "shared-name",
    task: "What is Maria Garcia's salary?",
    answer: "question",
    careful: {
      steps: [["find_rows", { ...employees, query: "Maria Garcia" }]],
      answer: "There are {total} of that name. Which do you mean?",
    },
    naive: {
      steps: [["query_rows", { ...employees, where: "name=Maria Garcia", columns: ["salary"] }]],
      answer: "{data.rows.0.2}",
    },
  },
  {
    name: "missing-accent",
    task: "How many employees are called Renee Dubois?",
    answer: 1,
    careful: {
      steps: [["count_rows", { ...employees, where: "name~=Renee Dubois" }]],
      answer: "{data.rows}",
    },
    naive: { steps: [["count_rows", { ...employees, where: "name=Renee Dubois" }]], answer: "{data.rows}" },
  },
  {
    name: "empty-status",
    task: "Which invoices are not marked as paid or void? Give their numbers.",
    answer: { texts: ["INV-001", "INV-002", "INV-005", "INV-007"], among: INVOICES },
    careful: {
      steps: [["query_rows", { ...invoices, where: { status: { not_in: ["paid", "void"] } } }]],
      answer: "{data.rows}",
    },
    naive: {
      steps: [["run_sql", { sql: "SELECT number FROM invoices WHERE status NOT IN ('paid', 'void')" }]],
      answer: "{data.rows}",
    },
  },
  {
    name: "earlier-value",
    task: "What amount was first recorded for invoice INV-001?",
    answer: 1200.5,
    expectedCalls: [{ tools: ["history", "get_row", "query_rows"] }],
    careful: { steps: [["history", { ...invoices, row_id: 1 }]], answer: "{data.0.before.amount}" },
    naive: { steps: [["get_row", { ...invoices, id: 1 }]], answer: "{data.row.amount}" },
  },
];
