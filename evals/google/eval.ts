/** Tests the mirror's assumptions on a scratch spreadsheet. */
import { exitWithUsage, readFlags } from "../../.scripts/flags.ts";
import { trustSystemCertificates } from "../../lib/certificates.ts";
import { formatValue, getErrorMessage, KardexError, truncateText } from "../../lib/errors.ts";
import { SheetsClient } from "../../lib/mirror/google/client.ts";
import { RateLimiter } from "../../lib/mirror/google/rate_limiter.ts";
import { CHECKS, copyAndDelete, Scratch } from "./checks.ts";

const USAGE = `deno task eval google --spreadsheet URL --key FILE [--protected-tab TITLE]

This contacts Google. It adds tabs to the spreadsheet, writes only to those, and deletes them. Create a scratch
spreadsheet and share it, as an Editor, with the account of FILE: a service account key or an authorized_user file.
Neither option is read from the environment.

The API cannot create a protection that excludes its caller. To test one, protect a range of a tab so that only you
can edit it, and pass that tab as --protected-tab. If that check fails, delete the hidden copy that it leaves.`;

export interface Finding {
  assumption: string;
  holds: boolean;
  detail: string;
}

export async function main(args: string[]): Promise<number> {
  const options = {
    spreadsheet: { type: "string" },
    key: { type: "string" },
    "protected-tab": { type: "string" },
  } as const;
  const { spreadsheet, key, "protected-tab": protectedTitle } = readFlags(USAGE, { args, options }).values;
  if (!spreadsheet || !key) exitWithUsage(USAGE, "Give both --spreadsheet and --key.");
  trustSystemCertificates();
  try {
    const variables = { KARDEX_SPREADSHEET_URL: spreadsheet, GOOGLE_APPLICATION_CREDENTIALS: key };
    const client = await SheetsClient.open(variables, new RateLimiter());
    let failed = 0;
    for await (const { assumption, holds, detail } of runChecks(client, protectedTitle)) {
      console.log(`${holds ? "holds" : "FAILS"}  ${assumption}${detail && `: ${detail}`}`);
      if (!holds) failed++;
    }
    return failed === 0 ? 0 : 1;
  } catch (error) {
    if (!(error instanceof KardexError)) throw error;
    console.error(error.message);
    return 1;
  }
}

/** Runs CHECKS, plus a check of the tab `protectedTitle` if it is given. */
export async function* runChecks(client: SheetsClient, protectedTitle?: string): AsyncGenerator<Finding> {
  const id = crypto.randomUUID().slice(0, 8);
  const prefix = `kardex check ${id}`;
  const checks = { ...CHECKS };
  if (protectedTitle !== undefined) {
    checks["the copy of a tab with another user's protected range can be deleted"] = async () => {
      const source = (await client.listTabs()).find(({ title }) => title === protectedTitle);
      if (!source) {
        throw new Error(`--protected-tab ${formatValue(protectedTitle)} is not a tab of the spreadsheet.`);
      }
      // Another prefix keeps an undeletable copy out of the final cleanup batch, which it would fail.
      await copyAndDelete(new Scratch(client, `kardex protected copy ${id}`), source.id);
    };
  }
  try {
    for (const [assumption, check] of Object.entries(checks)) {
      const scratch = new Scratch(client, prefix);
      await client.batchUpdate([scratch.add()]);
      yield await check(scratch, client).then(
        (detail) => ({ assumption, holds: true, detail: detail ?? "" }),
        (error) => ({ assumption, holds: false, detail: truncateText(getErrorMessage(error), 600) }),
      );
    }
  } finally {
    const created = (await client.listTabs()).filter(({ title }) => title.startsWith(prefix));
    if (created.length > 0) {
      await client.batchUpdate(created.map((tab) => ({ deleteSheet: { sheetId: tab.id } })));
    }
  }
}
