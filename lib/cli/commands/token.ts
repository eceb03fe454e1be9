import { createResult } from "../../store/result.ts";
import { createToken, isRole, listTokens, revokeToken } from "../../store/auth/tokens.ts";
import { type Command, createFlagError, createUsageError, type Invocation } from "../command.ts";
import { escapeControlCharacters, printJson, printTable } from "../output.ts";
import { startRuntime } from "../runtime.ts";

export const command: Command = {
  usage:
    "token create NAME [--role read|propose|write] [--approve] [--sheets A,B] | list [--json] | revoke NAME",
  help: `Manages the bearer tokens of the HTTP server. A token's name is the author of its writes.
create prints the token once; only its hash is stored. revoke works at once, in running servers too.

  --role ROLE   read, propose (writes wait for a person) or write; default: write
  --approve     May approve and reject proposals in the browser
  --sheets A,B  The only sheets that the token may use; repeatable; default: all
  --json        List as an envelope instead of a table

Example: kardex token create billing-agent --role read --sheets invoices,customers`,
  options: {
    role: { type: "string" },
    approve: { type: "boolean" },
    sheets: { type: "string", multiple: true },
    json: { type: "boolean" },
  },
  positionals: [1, 2],
  async run(invocation) {
    const [action, name] = invocation.positionals;
    if (action === "create" && name !== undefined) await runCreate(invocation, name);
    else if (action === "revoke" && name !== undefined) await runRevoke(invocation, name);
    else if (action === "list" && name === undefined) await runList(invocation);
    else throw createUsageError("Use token create NAME, token list or token revoke NAME.");
    return 0;
  },
};

async function runCreate(invocation: Invocation, name: string): Promise<void> {
  const { role = "write" } = invocation.flags;
  if (!isRole(role)) throw createFlagError("role", role, "read, propose or write");
  const canApprove = invocation.flags.approve === true;
  if (canApprove && role === "propose") {
    throw createUsageError("A token with --role propose cannot have --approve.");
  }
  const sheets = (invocation.flags.sheets as string[] | undefined)
    ?.flatMap((names) => names.split(","))
    .map((sheet) => sheet.trim());
  if (sheets?.includes("")) {
    throw createUsageError("--sheets has an empty name. Name sheets, or leave it out for all.");
  }
  await using runtime = await startRuntime(invocation);
  console.log(
    await createToken(runtime, { name, role, canApprove, sheets, workspace: runtime.settings.workspace }),
  );
}

async function runRevoke(invocation: Invocation, name: string): Promise<void> {
  await using runtime = await startRuntime(invocation, { existing: true });
  await revokeToken(runtime, name);
  console.log(`Revoked ${escapeControlCharacters(name)}.`);
}

async function runList(invocation: Invocation): Promise<void> {
  await using runtime = await startRuntime(invocation, { existing: true });
  const tokens = await listTokens(runtime);
  if (invocation.flags.json) return printJson(createResult(tokens));
  if (tokens.length === 0) return console.log("There are no tokens yet.");
  printTable(
    ["name", "role", "sheets", "created", "revoked"],
    tokens.map((token) => [
      token.name,
      token.approve ? `${token.role}, approve` : token.role,
      token.sheets?.join(", ") ?? "(all)",
      token.created_at,
      token.revoked_at,
    ]),
  );
}
