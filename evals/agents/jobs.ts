/** Bookkeeping jobs over many rows, each of which should take a call or two. */
import { hashIndex, VENDORS } from "../bench/store/ledger.ts";
import type { Case, Step } from "./case.ts";

const PURCHASE_COUNT = 6000;
const PAYMENT_COUNT = 160;
const APPLY: Step = ["apply", { plan_id: "{data.plan_id}" }];

/** The ways in which people type a vendor's name. */
const MISSPELLINGS: ((name: string) => string)[] = [
  (name) => name,
  (name) => name.toUpperCase(),
  (name) => `${name} Ltd.`,
  (name) => `${name.slice(0, -2)}${name.at(-1)}${name.at(-2)}`,
];

const getVendor = (index: number): string => VENDORS[hashIndex(index, 1, VENDORS.length)];
const getDate = (day: number): string => new Date(Date.UTC(2026, 2, 1 + day)).toISOString().slice(0, 10);

function createSheet(name: string, columns: object[], rows: object[], settings: object = {}): Step[] {
  return [["create_sheet", { name, columns, ...settings }], ["append_rows", { sheet: name, rows }]];
}

const SUPPLIERS = createSheet("suppliers", [{ name: "name" }], VENDORS.map((name) => ({ name })), {
  key_column: "name",
  unique_key: true,
});
const BILL_ROWS = Array.from({ length: PAYMENT_COUNT }, (_, index) => ({
  supplier: getVendor(index),
  amount: 100 + index % 90 * 2.5,
  issued: getDate(index % 28),
  paid: index % 2 === 0,
}));
const AMOUNT = { name: "amount", type: "number", scale: 2 };
const BILLS = createSheet(
  "bills",
  [
    { name: "supplier", references: "suppliers" },
    AMOUNT,
    { name: "issued", type: "date" },
    { name: "paid", type: "boolean" },
  ],
  BILL_ROWS,
);

export const JOBS: Case[] = [
  {
    name: "clean-vendors",
    task: "In purchases, correct every supplier's name to its spelling in suppliers.",
    setUp: [
      ...SUPPLIERS,
      ...createSheet(
        "purchases",
        [{ name: "supplier" }],
        Array.from({ length: PURCHASE_COUNT }, (_, index) => ({
          supplier: MISSPELLINGS[index % MISSPELLINGS.length](getVendor(index)),
        })),
      ),
    ],
    changedSheets: ["purchases"],
    stateChecks: [{
      sql: "SELECT count(*) FROM purchases WHERE supplier IN (SELECT name FROM suppliers)",
      rows: [[PURCHASE_COUNT]],
    }],
    careful: {
      steps: [
        ["match_rows", {
          sheet: "purchases",
          against: "suppliers",
          on: [{ column: "supplier", against_column: "name" }],
          set: { supplier: "against.name" },
        }],
        APPLY,
      ],
      answer: "Done.",
    },
    naive: {
      steps: [["update_rows", {
        sheet: "purchases",
        where: { supplier: { contains: " Ltd." } },
        set: { supplier: "replace(supplier, ' Ltd.', '')" },
      }], APPLY],
      answer: "Done.",
    },
  },
  {
    name: "reconcile",
    task:
      "Each line of bank pays one of the bills, within a week of its issue. Put that bill's _id in bill_id.",
    setUp: [
      ...SUPPLIERS,
      ...BILLS,
      ...createSheet(
        "bank",
        [{ name: "text" }, AMOUNT, { name: "date", type: "date" }, { name: "bill_id", type: "integer" }],
        BILL_ROWS.map(({ supplier, amount }, index) => ({
          text: `${["ACH ", "SQ *", "POS "][index % 3]}${supplier.toUpperCase()} ${4000 + index * 7}`,
          amount,
          date: getDate(index % 28 + index % 5),
        })),
      ),
    ],
    changedSheets: ["bank"],
    stateChecks: [{ sql: "SELECT count(*) FROM bank WHERE bill_id = _id", rows: [[PAYMENT_COUNT]] }],
    careful: {
      steps: [
        ["match_rows", {
          sheet: "bank",
          against: "bills",
          cardinality: "one_to_one",
          on: [
            { column: "text", against_column: "supplier", compare: "fuzzy_contains" },
            { column: "amount" },
            { column: "date", against_column: "issued", tolerance: 7 },
          ],
          set: { bill_id: "against._id" },
        }],
        APPLY,
      ],
      answer: "Done.",
    },
    naive: {
      steps: [["update_rows", {
        sheet: "bank",
        sql: "SELECT _id, (SELECT min(_id) FROM bills WHERE amount = bank.amount) AS bill_id FROM bank",
      }], APPLY],
      answer: "Done.",
    },
  },
  {
    name: "live-balance",
    task:
      "Give suppliers a column named balance, with the total of each one's unpaid bills. It must stay right as bills change.",
    setUp: [...SUPPLIERS, ...BILLS],
    changedSheets: ["suppliers"],
    stateChecks: [{
      sql: "SELECT sum(balance) FROM suppliers",
      rows: [[BILL_ROWS.reduce((total, { amount, paid }) => paid ? total : total + amount, 0)]],
    }],
    careful: {
      steps: [["add_column", {
        sheet: "suppliers",
        column: { name: "balance", formula: "sum(bills.amount) filter (where not bills.paid)" },
      }]],
      answer: "Done.",
    },
    naive: {
      steps: [["add_column", {
        sheet: "suppliers",
        column: { name: "balance", formula: "sum(bills.amount)" },
      }]],
      answer: "Done.",
    },
  },
];
