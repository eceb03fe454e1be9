/** The MCP App resource, with which a host displays a tool's rows. Its HTML is loaded on the first read. */
import { ROWS_APP } from "../tools/fields.ts";

export const APP_RESOURCE = {
  uri: ROWS_APP.ui.resourceUri,
  name: "rows",
  description: "Shows a row list as a grid",
  mimeType: "text/html;profile=mcp-app",
  _meta: { ui: { prefersBorder: true, permissions: { clipboardWrite: {} } } },
};

export async function readApp(): Promise<{ uri: string; mimeType: string; text: string }> {
  const { buildDocument } = await import("../web/documents.ts");
  const { name: _name, description: _description, ...content } = APP_RESOURCE;
  return { ...content, text: (await buildDocument("app")).html };
}
