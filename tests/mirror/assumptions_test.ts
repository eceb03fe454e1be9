import assert from "node:assert/strict";
import { runChecks } from "../../evals/google/eval.ts";
import { SheetsClient } from "../../lib/mirror/google/client.ts";
import { Tab } from "../../evals/harness/fake_google/tab.ts";
import { testWithMirror } from "./harness.ts";

testWithMirror(
  "eval google passes on the fake, detects a false assumption, and deletes its tabs",
  async ({ google }) => {
    const client = await SheetsClient.open(google.env);
    const failed = async () => (await Array.fromAsync(runChecks(client))).filter(({ holds }) => !holds);
    assert.deepEqual(await failed(), []);
    google.spreadsheet.getCopySource = () => new Tab(0, "", 5, 5);
    assert.ok((await failed()).some(({ assumption }) => assumption.includes("hidden copy")));
    assert.deepEqual(google.spreadsheet.tabs.map(({ title }) => title), ["Sheet1"]);
  },
);

testWithMirror(
  "eval google detects a copied protection that blocks the copy's deletion",
  async ({ google }) => {
    const client = await SheetsClient.open(google.env);
    google.spreadsheet.tabs[0].hasForeignProtection = true;
    google.spreadsheet.copiesProtection = true;
    const failures = (await Array.fromAsync(runChecks(client, "Sheet1"))).filter(({ holds }) => !holds);
    assert.deepEqual(failures.map(({ detail }) => /protected cell/.test(detail)), [true]);
    assert.deepEqual(google.spreadsheet.tabs.map(({ hidden }) => hidden), [true, false]);
  },
);
