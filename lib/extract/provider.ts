/** The model client, built on the official Anthropic and Bedrock SDKs, which load on first use. */
import type { Middleware } from "@anthropic-ai/sdk";
import type { Message, MessageCreateParamsNonStreaming } from "@anthropic-ai/sdk/resources/messages";
import { formatValue, getErrorMessage, KardexError } from "../errors.ts";

type Variables = Readonly<Record<string, string | undefined>>;
type Provider = keyof typeof PROVIDERS;

export type ModelRequest = Omit<MessageCreateParamsNonStreaming, "model">;
export type ModelClient = (request: ModelRequest, signal: AbortSignal) => Promise<Message>;

interface Client {
  messages: {
    create(body: MessageCreateParamsNonStreaming, options: { signal: AbortSignal }): Promise<Message>;
  };
}

const PROVIDERS = {
  anthropic: {
    name: "Anthropic",
    defaultModel: "claude-haiku-4-5",
    modelVariable: "ANTHROPIC_MODEL_ID",
    credentials: "ANTHROPIC_API_KEY",
  },
  bedrock: {
    name: "Bedrock",
    defaultModel: "global.anthropic.claude-haiku-4-5-20251001-v1:0",
    modelVariable: "BEDROCK_MODEL_ID",
    credentials: "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or AWS_BEARER_TOKEN_BEDROCK",
  },
};

const SECRET_VARIABLES = [
  "ANTHROPIC_API_KEY",
  "AWS_SECRET_ACCESS_KEY",
  "AWS_SESSION_TOKEN",
  "AWS_BEARER_TOKEN_BEDROCK",
];
/** AWS signature errors quote the signed headers, including a session token that came from a profile. */
const QUOTED_SESSION_TOKEN = /(?<=x-amz-security-token:)[\w+/=]+/gi;
const AWS_REGION = /^[a-z0-9-]+$/i;

/** The SDKs retry with backoff on 429, 5xx and connection errors. */
const SDK_RETRIES = 4;
const CLIENT_OPTIONS = {
  maxRetries: SDK_RETRIES,
  timeout: 240_000,
  // stdout is reserved for MCP messages.
  logger: { error: console.error, warn: console.error, info: console.error, debug: console.error },
};

export async function createModelClient(variables: Variables): Promise<ModelClient> {
  const provider = variables.LLM_PROVIDER?.toLowerCase();
  if (provider !== "anthropic" && provider !== "bedrock") {
    throw new KardexError(
      "unavailable",
      `LLM_PROVIDER is ${formatValue(variables.LLM_PROVIDER)}. Set it to "anthropic" or "bedrock".`,
      { reason: "invalid_llm_provider" },
    );
  }
  const client = await (provider === "bedrock" ? createBedrockClient : createAnthropicClient)(variables);
  const { modelVariable, defaultModel } = PROVIDERS[provider];
  const model = variables[modelVariable] ?? defaultModel;
  return async (request, signal) => {
    try {
      return await client.messages.create({ ...request, model }, { signal });
    } catch (error) {
      signal.throwIfAborted();
      throw error instanceof KardexError ? error : await translateError(error, provider, model, variables);
    }
  };
}

async function createAnthropicClient(
  { ANTHROPIC_API_KEY: apiKey, ANTHROPIC_BASE_URL: baseURL }: Variables,
): Promise<Client> {
  if (!apiKey) {
    throw new KardexError(
      "unavailable",
      "LLM_PROVIDER is anthropic, but there is no key. Set ANTHROPIC_API_KEY.",
      { reason: "missing_credentials" },
    );
  }
  const { Anthropic } = await import("@anthropic-ai/sdk");
  return new Anthropic({ ...CLIENT_OPTIONS, baseURL, apiKey, authToken: null });
}

/** Passes keys explicitly because they may come from an env file. Without keys, the SDK uses AWS's credential chain. */
async function createBedrockClient(variables: Variables): Promise<Client> {
  // The region becomes part of the hostname, and an untrusted .env file may set it.
  if (variables.AWS_REGION && !AWS_REGION.test(variables.AWS_REGION)) {
    throw new KardexError(
      "unavailable",
      `AWS_REGION is ${formatValue(variables.AWS_REGION)}. Set it to a region's name, such as "us-east-1".`,
      { reason: "invalid_aws_region" },
    );
  }
  const { AnthropicBedrock } = await import("@anthropic-ai/bedrock-sdk");
  const { AWS_ACCESS_KEY_ID: awsAccessKey, AWS_SECRET_ACCESS_KEY: awsSecretKey } = variables;
  const options = {
    ...CLIENT_OPTIONS,
    baseURL: variables.ANTHROPIC_BEDROCK_BASE_URL,
    awsRegion: variables.AWS_REGION,
    apiKey: variables.AWS_BEARER_TOKEN_BEDROCK,
    middleware: [failOnMissingCredentials],
  };
  if (!awsAccessKey || !awsSecretKey) return new AnthropicBedrock(options);
  return new AnthropicBedrock({
    ...options,
    awsAccessKey,
    awsSecretKey,
    awsSessionToken: variables.AWS_SESSION_TOKEN,
  });
}

/** The Bedrock SDK reports missing credentials as a connection error, which it would retry. */
const failOnMissingCredentials: Middleware = async (request, next) => {
  try {
    return await next(request);
  } catch (error) {
    if (!/resolve AWS credentials/.test(getErrorMessage(error))) throw error;
    throw new KardexError(
      "unavailable",
      `No credentials for Bedrock were found. Set ${PROVIDERS.bedrock.credentials}.`,
      { reason: "missing_credentials" },
    );
  }
};

async function translateError(
  error: unknown,
  provider: Provider,
  model: string,
  variables: Variables,
): Promise<KardexError> {
  const { APIConnectionError, APIError } = await import("@anthropic-ai/sdk/error");
  const { name, modelVariable, credentials } = PROVIDERS[provider];
  const status = error instanceof APIError ? error.status : undefined;
  const detail = redactSecrets(getErrorMessage(error), variables);
  const createError = (reason: string, message: string): KardexError =>
    new KardexError("unavailable", `${message} (${detail})`, { reason });
  if (error instanceof APIConnectionError) {
    return createError("provider_unreachable", `Cannot connect to ${name}.`);
  }
  if (status === 401 || status === 403) {
    return createError(
      "invalid_credentials",
      `${name} did not accept the credentials. Check ${credentials}.`,
    );
  }
  if (status === 429) {
    return createError(
      "rate_limited",
      `${name}'s rate limit was still exceeded after ${SDK_RETRIES} retries. Retry later.`,
    );
  }
  if (status === 400 || status === 404) {
    return createError(
      "model_request_rejected",
      `${name} rejected the request for model ${formatValue(model)}. Check ${modelVariable}.`,
    );
  }
  return createError("provider_error", `The request to ${name} failed. Retry later.`);
}

/** Redacts credentials from `text`, since a provider or gateway may echo the request in its error. */
function redactSecrets(text: string, variables: Variables): string {
  const secrets = SECRET_VARIABLES.flatMap((name) => variables[name] || []);
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, "[hidden]"), text)
    .replace(QUOTED_SESSION_TOKEN, "[hidden]");
}
