/** The HTTP routes of the browser view. The page is public and contains no data; the API routes require a token. */
import { gzipSync } from "node:zlib";
import { formatValue, getErrorMessage, KardexError } from "../errors.ts";
import { logReply } from "../http/call_log.ts";
import type { AuthenticatedRequest, Route } from "../http/route.ts";
import { type Envelope, toSuccessEnvelope } from "../tools/envelope.ts";
import type { ToolResponse } from "../tools/response_limit.ts";
import { callTool, runTool } from "../tools/registry.ts";
import type { ToolCall } from "../tools/tool.ts";
import { isPlainObject } from "../values/parsing/json.ts";
import type { GridRequest } from "../store/indexes/adaptive_indexes.ts";
import { createResult } from "../store/result.ts";
import type { DetailedRequest, WarningDetails } from "../store/warning_details.ts";
import { buildDocument, loadBundles } from "./documents.ts";
import type { Transfers } from "./transfers.ts";
import { VIEW_TOOLS } from "./view_tools.ts";
import { describeWarning } from "./warning_text.ts";

const TOOL_PATH = "/api/tools/";
const NO_STORE_HEADERS = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

export function createWebRoutes(transfers: Transfers): Route[] {
  return [
    createAssetRoute("/", async () => {
      const { html, policy } = await buildDocument("page");
      return [html, {
        "content-type": "text/html; charset=utf-8",
        "content-security-policy": `${policy}; frame-ancestors 'none'`,
        "cross-origin-opener-policy": "same-origin",
        "referrer-policy": "no-referrer",
      }];
    }),
    createAssetRoute("/chart.js", async () => [(await loadBundles()).chartScript, {
      "content-type": "text/javascript; charset=utf-8",
    }]),
    { method: "POST", path: `${TOOL_PATH}*`, handle: serveTool },
    {
      method: "POST",
      path: "/api/import",
      async handle(authenticated) {
        const query = new URL(authenticated.request.url).searchParams;
        const args = parseArguments(query.get("args") ?? "{}");
        return await serveCall(
          authenticated,
          "kardex_import",
          (call) => transfers.upload(call, authenticated, query.get("name") ?? "", args),
        );
      },
    },
    {
      method: "POST",
      path: "/api/import/cancel",
      async handle(authenticated) {
        const { idempotency_key } = parseArguments(await authenticated.readText());
        const report = await transfers.cancelUpload(authenticated.call, String(idempotency_key));
        return Response.json(report ?? toSuccessEnvelope(createResult(null)), { headers: NO_STORE_HEADERS });
      },
    },
    {
      method: "POST",
      path: "/api/export",
      async handle(authenticated) {
        const file = await transfers.download(
          authenticated.call,
          parseArguments(await authenticated.readText()),
        );
        if ("envelope" in file) {
          return await serveCall(authenticated, "kardex_export", () => Promise.resolve(file));
        }
        return new Response(file, {
          headers: { ...NO_STORE_HEADERS, "content-type": "application/octet-stream" },
        });
      },
    },
  ];
}

/** An asset is compressed only once, so it gets the best level. */
export function compressAsset(content: string | Uint8Array): Uint8Array<ArrayBuffer> {
  return gzipSync(content, { level: 9 });
}

/** Serves the text and the headers that `load` returns. They are loaded and compressed once, on the first request. */
function createAssetRoute(path: string, load: () => Promise<[string, Record<string, string>]>): Route {
  let asset: Promise<{ text: string; gzipped: Uint8Array<ArrayBuffer>; headers: object }> | undefined;
  return {
    method: "GET",
    path,
    public: true,
    async handle(request) {
      asset ??= load().then(([text, headers]) => ({ text, gzipped: compressAsset(text), headers }));
      const { text, gzipped, headers } = await asset;
      const acceptsGzip = /\bgzip\b/.test(request.headers.get("accept-encoding") ?? "");
      return new Response(acceptsGzip ? gzipped : text, {
        headers: { ...NO_STORE_HEADERS, ...headers, ...(acceptsGzip && { "content-encoding": "gzip" }) },
      });
    },
  };
}

async function serveTool(authenticated: AuthenticatedRequest): Promise<Response> {
  const name = new URL(authenticated.request.url).pathname.slice(TOOL_PATH.length);
  const args = parseArguments(await authenticated.readText());
  const viewTool = VIEW_TOOLS.find((tool) => tool.name === name);
  if (!viewTool) return await serveCall(authenticated, name, (call) => callTool(call, name, args));
  return await respondWithEnvelope(
    authenticated.call,
    async (call) => toSuccessEnvelope(await runTool(call, viewTool, args)),
  );
}

/** Responds with the reply of `run`, and logs it as a call of `tool`. */
function serveCall(
  authenticated: AuthenticatedRequest,
  tool: string,
  run: (call: ToolCall) => Promise<ToolResponse>,
): Promise<Response> {
  return respondWithEnvelope(authenticated.call, async (call) => {
    const reply = await run(call);
    logReply(authenticated, tool, reply);
    return reply.envelope;
  });
}

/** Responds with the envelope that `run` returns, with its warnings worded for people. */
async function respondWithEnvelope(
  call: ToolCall,
  run: (call: ToolCall & DetailedRequest & GridRequest) => Promise<Envelope>,
): Promise<Response> {
  const warningDetails = new Map<string, WarningDetails>();
  const envelope = await run({ ...call, warningDetails, isForGrid: true });
  const warnings = envelope.warnings.flatMap((warning) => describeWarning(warning, warningDetails) ?? []);
  return Response.json({ ...envelope, warnings }, { headers: NO_STORE_HEADERS });
}

function parseArguments(text: string): Record<string, unknown> {
  let args: unknown;
  try {
    args = JSON.parse(text);
  } catch (error) {
    throw new KardexError("validation", `The arguments are not valid JSON: ${getErrorMessage(error)}`, {
      reason: "invalid_json",
    });
  }
  if (isPlainObject(args)) return args;
  throw new KardexError("validation", `The arguments must be a JSON object, not ${formatValue(args)}.`, {
    reason: "invalid_argument",
  });
}
