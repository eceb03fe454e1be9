import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../../evals/harness/command.ts";

const pages = [
  "README.md",
  ...readdirSync(`${ROOT}docs`).filter((name) => name.endsWith(".md")).map((name) => `docs/${name}`),
];
const readPage = (page: string) => Deno.readTextFileSync(join(ROOT, page));
const toAnchor = (heading: string) => heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-");

Deno.test("every link in the docs resolves, and the README lists every page", () => {
  for (const page of pages) {
    assert.ok(
      page === "README.md" || readPage("README.md").includes(`(${page})`),
      `the README does not list ${page}`,
    );
    for (const [, path, anchor] of readPage(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      assert.ok(existsSync(join(ROOT, target)), `${page} links to ${path}`);
      const anchors = anchor
        ? [...readPage(target).matchAll(/^#+ (.*)/gm)].map(([, heading]) => toAnchor(heading))
        : [""];
      assert.ok(anchors.includes(anchor), `${page} links to ${path}#${anchor}`);
    }
  }
});
