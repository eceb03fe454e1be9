/**
 * A server on loopback that speaks the Messages API, at Anthropic's path and at Bedrock's, and checks each
 * request as the SDKs' sources describe it. What the "model" answers is up to a script.
 */
import type { Message, MessageCreateParams, StopReason, Tool } from "@anthropic-ai/sdk/resources/messages";

export interface ModelCall {
  provider: "anthropic" | "bedrock";
  model: string;
  prompt: string;
  tool: Tool;
}

export type Answer =
  | { input: unknown; stop?: StopReason }
  | { text: string; stop?: StopReason }
  /** An HTML page from a gateway, instead of an API response. */
  | { page: string }
  | { status: keyof typeof ERRORS; message?: string };

export type Script = (call: ModelCall) => Answer | Promise<Answer>;

export interface LoopbackProvider extends AsyncDisposable {
  readonly calls: ModelCall[];
  /** The maximum number of concurrent calls. */
  readonly peak: number;
  script: Script;
  /**
   * Environment variables that select this server, with explicit credentials so that the SDKs search for
   * none.
   */
  env(provider: ModelCall["provider"]): Record<string, string>;
}

const API_KEY = "loopback-key";
const ACCESS_KEY_ID = "LOOPBACKACCESSKEY";
const BEDROCK_PATH = /^\/model\/([^/]+)\/invoke$/;
const PROPERTY_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;

/** By status: Anthropic's error type, and Bedrock's. */
const ERRORS = {
  400: ["invalid_request_error", "ValidationException"],
  403: ["permission_error", "AccessDeniedException"],
  401: ["authentication_error", "UnrecognizedClientException"],
  404: ["not_found_error", "ResourceNotFoundException"],
  429: ["rate_limit_error", "ThrottlingException"],
  500: ["api_error", "InternalServerException"],
};

export function startLoopbackProvider(script: Script): LoopbackProvider {
  let open = 0;
  const state = { calls: [] as ModelCall[], peak: 0, script };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const call = await readCall(request);
    if (call instanceof Response) return call;
    state.calls.push(call);
    state.peak = Math.max(state.peak, ++open);
    try {
      const answer = await state.script(call);
      if ("status" in answer) {
        return createErrorResponse(call.provider, answer.status, answer.message ?? "The script says no.");
      }
      if ("page" in answer) return new Response(answer.page, { headers: { "content-type": "text/html" } });
      return Response.json(toMessage(answer, call, state.calls.length));
    } finally {
      open--;
    }
  });
  const url = `http://127.0.0.1:${server.addr.port}`;
  return Object.assign(state, {
    env: (provider: ModelCall["provider"]): Record<string, string> =>
      provider === "anthropic"
        ? { LLM_PROVIDER: provider, ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: API_KEY }
        : {
          LLM_PROVIDER: provider,
          ANTHROPIC_BEDROCK_BASE_URL: url,
          AWS_REGION: "eu-west-1",
          AWS_ACCESS_KEY_ID: ACCESS_KEY_ID,
          AWS_SECRET_ACCESS_KEY: "loopback-secret",
          AWS_EC2_METADATA_DISABLED: "true",
        },
    [Symbol.asyncDispose]: () => server.shutdown(),
  });
}

async function readCall(request: Request): Promise<ModelCall | Response> {
  const { pathname } = new URL(request.url);
  const modelInPath = BEDROCK_PATH.exec(pathname)?.[1];
  const provider = modelInPath ? "bedrock" : "anthropic";
  if (request.method !== "POST" || (!modelInPath && pathname !== "/v1/messages")) {
    return createErrorResponse(provider, 404, "Not found");
  }
  const body: MessageCreateParams & { anthropic_version?: string } = await request.json();
  const signature = new RegExp(`^AWS4-HMAC-SHA256 Credential=${ACCESS_KEY_ID}/\\d{8}/eu-west-1/bedrock/`);
  if (modelInPath && !signature.test(request.headers.get("authorization") ?? "")) {
    return createErrorResponse(provider, 403, "The security token included in the request is invalid.");
  }
  if (!modelInPath && request.headers.get("authorization") !== `Bearer ${API_KEY}`) {
    return createErrorResponse(provider, 401, "Invalid API key");
  }

  const tool = body.tools?.[0] as Tool;
  const rules = {
    "the API version is required": modelInPath
      ? body.anthropic_version
      : request.headers.get("anthropic-version"),
    "the model is named in one place": Boolean(modelInPath) !== Boolean(body.model),
    "max_tokens is required": body.max_tokens > 0,
    "the last message is the user's": body.messages.at(-1)?.role === "user",
    "some models take no forced tool choice": (body.tool_choice?.type ?? "auto") === "auto",
    "a tool takes an object": tool?.input_schema.type === "object",
    "property keys are plain": getPropertyKeys(tool?.input_schema).every((key) => PROPERTY_KEY.test(key)),
  };
  const broken = Object.entries(rules).find(([, holds]) => !holds);
  if (broken) return createErrorResponse(provider, 400, broken[0]);
  const model = modelInPath ? decodeURIComponent(modelInPath) : body.model;
  return { provider, model, prompt: String(body.messages.at(-1)!.content), tool };
}

function getPropertyKeys(schema: unknown): string[] {
  const { properties = {}, items } = (schema ?? {}) as { properties?: object; items?: unknown };
  const inner = [...Object.values(properties), ...(items ? [items] : [])];
  return [...Object.keys(properties), ...inner.flatMap(getPropertyKeys)];
}

function toMessage(
  answer: Exclude<Answer, { status: number } | { page: string }>,
  call: ModelCall,
  serial: number,
): Partial<Message> {
  const stop = answer.stop ?? ("input" in answer ? "tool_use" : "end_turn");
  const toolUse = {
    type: "tool_use",
    id: `toolu_${serial}`,
    name: call.tool.name,
    caller: { type: "direct" },
  } as const;
  return {
    id: `msg_${serial}`,
    type: "message",
    role: "assistant",
    model: call.model,
    content: [
      "input" in answer
        ? { ...toolUse, input: answer.input }
        : { type: "text", text: answer.text, citations: null },
    ],
    stop_reason: stop,
    stop_details: stop === "refusal"
      ? { type: "refusal", category: null, explanation: "Not this one." }
      : null,
    stop_sequence: null,
    usage: { input_tokens: Math.ceil(call.prompt.length / 4), output_tokens: 1 } as Message["usage"],
  };
}

function createErrorResponse(
  provider: ModelCall["provider"],
  status: keyof typeof ERRORS,
  message: string,
): Response {
  const [type, exception] = ERRORS[status];
  // The SDKs honour this header; the tiny wait keeps tests quick.
  const headers = { "retry-after": "0.01" };
  return provider === "anthropic"
    ? Response.json({ type: "error", error: { type, message } }, { status, headers })
    : Response.json({ message }, { status, headers: { ...headers, "x-amzn-errortype": exception } });
}
