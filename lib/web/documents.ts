/** The browser view and the MCP App, each as one HTML document with its script and style inline. */
import { createHash } from "node:crypto";
import { KardexError } from "../errors.ts";

export interface HtmlDocument {
  html: string;
  /** A content security policy that allows the document's inline script and style by hash. */
  policy: string;
}

const ICON = encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="3.5" fill="#2563c9"/>' +
    '<path d="M4 5h8M4 8h8M4 11h5" stroke="#fff" stroke-width="1.4" stroke-linecap="round"/></svg>',
);

export async function buildDocument(name: "page" | "app"): Promise<HtmlDocument> {
  const { script, style } = (await loadBundles())[name];
  const policy = [
    "default-src 'none'",
    // The page imports the chart script from its server. The MCP App has no server, and includes it.
    `script-src ${toHashSource(script)}${name === "page" ? " 'self'" : ""}`,
    `style-src ${toHashSource(style)}`,
    `connect-src ${name === "page" ? "'self'" : "'none'"}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="content-security-policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>kardex</title>
<link rel="icon" href="data:image/svg+xml,${ICON}">
<style>${style}</style>
<body>
<noscript>kardex needs JavaScript to show its sheets.</noscript>
<script type="module">${script}</script>`;
  return { html, policy };
}

export async function loadBundles(): Promise<typeof import("./built.d.ts")> {
  try {
    // A literal specifier makes this a chunk of the bundle, which can still load after permissions are narrowed.
    // @ts-types="./built.d.ts"
    return await import("../../.build/page.js");
  } catch (error) {
    if ((error as { code?: string }).code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new KardexError(
      "refused",
      "The browser view has not been built in this checkout. Run `deno task build`, then start kardex again.",
      { reason: "page_not_built" },
    );
  }
}

function toHashSource(inline: string): string {
  return `'sha256-${createHash("sha256").update(inline).digest("base64")}'`;
}
