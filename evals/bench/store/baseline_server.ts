/** The baseline: the SDK and `node:sqlite` with WAL, full sync, a key index and a log row, but no validation. */
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { DatabaseSync } from "node:sqlite";

const db = new DatabaseSync(Deno.args[0]);
db.exec(
  `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE INDEX IF NOT EXISTS by_code ON ledger (code);
  CREATE TABLE IF NOT EXISTS log (id INTEGER PRIMARY KEY, at TEXT)`,
);
const log = db.prepare("INSERT INTO log (at) VALUES (?)");

function runStatement(sql: string): unknown {
  if (sql.startsWith("SELECT")) return db.prepare(sql).all();
  db.exec(`BEGIN IMMEDIATE; ${sql}`);
  log.run(new Date().toISOString());
  db.exec("COMMIT");
  return {};
}

serveStdio(() => {
  const server = new Server({ name: "baseline", version: "1.0.0" }, { capabilities: { tools: {} } });
  server.setRequestHandler(
    "tools/list",
    () => ({ tools: [{ name: "query", inputSchema: { type: "object" } }] }),
  );
  server.setRequestHandler("tools/call", ({ params }) => ({
    content: [{ type: "text", text: JSON.stringify(runStatement(String(params.arguments?.sql))) }],
  }));
  return server;
});
