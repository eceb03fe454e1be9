/** The seeded ledger that the store's suites load. Its keys are in random order, and its memos mostly distinct. */
export const STATUSES = ["open", "paid", "late", "void"];
const WORDS = "nørd blue iron cèdre delta hafen maple müller atlas nova río stone unión vista ambré crown"
  .split(" ");
const TRADES = "supply foods freight labs metals print tools energy".split(" ");

export const VENDORS: string[] = WORDS.flatMap((word) =>
  TRADES.map((trade) => `${word} ${trade}`.replace(/(?<=^| )./g, (c) => c.toUpperCase()))
);

export const LEDGER = {
  name: "ledger",
  key_column: "code",
  columns: [
    { name: "code", type: "text" as const },
    { name: "vendor", type: "text" as const },
    { name: "amount", type: "number" as const },
    { name: "status", type: "select" as const, options: STATUSES },
    { name: "due", type: "date" as const },
    { name: "memo", type: "text" as const },
  ],
};

export type Invoice = {
  code: string;
  vendor: string;
  amount: number;
  status: string;
  due: string;
  memo: string;
};

/** Hashes `n` and `salt` to an integer from 0 up to but excluding `below`. */
export function hashIndex(n: number, salt: number, below: number): number {
  let hash = Math.imul(n + 1, 0x9e3779b1) ^ Math.imul(salt + 1, 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d);
  return ((hash ^ (hash >>> 13)) >>> 0) % below;
}

export function createInvoice(n: number): Invoice {
  return {
    // Multiplying by an odd number permutes the 32-bit integers, so the keys are unique.
    code: `INV-${(Math.imul(n, 0x9e3779b1) >>> 0).toString(16).toUpperCase().padStart(8, "0")}`,
    vendor: VENDORS[hashIndex(n, 1, VENDORS.length)],
    amount: hashIndex(n, 2, 1_000_000) / 100,
    status: STATUSES[hashIndex(n, 3, STATUSES.length)],
    due: new Date(Date.UTC(2026, 0, 1 + hashIndex(n, 4, 365))).toISOString().slice(0, 10),
    memo: `${WORDS[hashIndex(n, 5, WORDS.length)]} réf ${hashIndex(n, 6, 10_000_000)}`,
  };
}

/** The columns of the ledger in a plain SQL table, after its id. */
export const SQL_COLUMNS = "code TEXT, vendor TEXT, amount FLOAT8, status TEXT, due TEXT, memo TEXT";

export function buildInsert(rows: Invoice[]): string {
  const tuples = rows.map(({ code, vendor, amount, status, due, memo }) =>
    `('${code}','${vendor}',${amount},'${status}','${due}','${memo}')`
  );
  return `INSERT INTO ledger (code, vendor, amount, status, due, memo) VALUES ${tuples.join(",")}`;
}

export function createInvoices(first: number, count: number): Invoice[] {
  return Array.from({ length: count }, (_, offset) => createInvoice(first + offset));
}
