/** HTTP calls to the server, authenticated with this tab's token. */
import { signal } from "@preact/signals";
import { disableUnloadPrompt } from "./unsaved.ts";
import { ApiError, type Arguments, type Reply, unwrapEnvelope } from "./reply.ts";

const TOKEN_KEY = "kardex token";
const AUTHENTICATION_ERROR_KEY = "kardex authentication error";
export const MAX_PAGE_SIZE = 1000;
const OBJECT_URL_LIFETIME_MS = 60_000;

// A cookie would also be sent with cross-site requests, and to other ports of this host.
export const token = signal(sessionStorage.getItem(TOKEN_KEY));

/** Why the server rejected the previous token. */
export function getAuthenticationError(): string | null {
  return sessionStorage.getItem(AUTHENTICATION_ERROR_KEY);
}

export function signIn(secret: string): void {
  sessionStorage.setItem(TOKEN_KEY, secret);
  sessionStorage.removeItem(AUTHENTICATION_ERROR_KEY);
  if (token.peek() === null) token.value = secret;
  else if (token.peek() !== secret) reloadPage();
}

export function signOut(): void {
  sessionStorage.removeItem(TOKEN_KEY);
  history.replaceState(null, "", location.pathname);
  reloadPage();
}

/** Discards all state of the previous token: toasts, drafts, undo history, the title and pending requests. */
function reloadPage(): void {
  disableUnloadPrompt();
  location.reload();
}

export async function postJson<Data>(
  path: string,
  args: Arguments,
  signal?: AbortSignal,
): Promise<Reply<Data>> {
  return await readReply(await sendRequest(path, JSON.stringify(args), signal));
}

export function callTool<Data>(tool: string, args: Arguments, signal?: AbortSignal): Promise<Reply<Data>> {
  return postJson(`api/tools/${tool}`, args, signal);
}

/** Follows `next_offset` to the end of a list, or until `args.limit` items have been returned. */
export async function fetchPages<Data>(
  tool: string,
  args: Arguments & { limit?: number },
  signal?: AbortSignal,
): Promise<Reply<Data>[]> {
  const { limit } = args;
  const pages: Reply<Data>[] = [];
  let offset: number | null | undefined = 0;
  while (typeof offset === "number" && offset < (limit ?? Infinity)) {
    const page: Reply<Data> = await callTool(
      tool,
      { ...args, offset, limit: limit && Math.min(MAX_PAGE_SIZE, limit - offset) },
      signal,
    );
    pages.push(page);
    offset = page.next_offset;
  }
  return pages;
}

export async function uploadFile<Data>(
  file: File,
  args: Arguments,
  signal?: AbortSignal,
): Promise<Reply<Data>> {
  const query = new URLSearchParams({ name: file.name, args: JSON.stringify(args) });
  return await readReply(await sendRequest(`api/import?${query}`, file, signal));
}

export async function downloadFile(fileName: string, args: Arguments): Promise<void> {
  const response = await sendRequest("api/export", JSON.stringify(args));
  if (response.headers.get("content-type") === "application/json") await readReply(response);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), OBJECT_URL_LIFETIME_MS);
}

export function createIdempotencyKey(): string {
  // `randomUUID` requires a secure context, which plain HTTP from another host is not.
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

async function sendRequest(path: string, body: string | Blob, signal?: AbortSignal): Promise<Response> {
  const headers = { authorization: `Bearer ${token.peek()}` };
  const response = await fetch(path, { method: "POST", headers, body, signal }).catch(throwConnectionError);
  if (response.ok) return response;
  const envelope = await response.json().catch(() => ({}));
  const error = envelope.error ??
    { code: "unavailable", message: `The server answered with status ${response.status}.` };
  if (response.status === 401 && sessionStorage.getItem(TOKEN_KEY) === token.peek()) {
    sessionStorage.removeItem(TOKEN_KEY);
    sessionStorage.setItem(AUTHENTICATION_ERROR_KEY, error.message);
    reloadPage();
  }
  throw new ApiError(error, envelope);
}

async function readReply<Data>(response: Response): Promise<Reply<Data>> {
  return unwrapEnvelope(await response.json().catch(throwConnectionError));
}

function throwConnectionError(): never {
  throw new ApiError({
    code: "unavailable",
    message: "The server cannot be reached. Is kardex still running?",
  });
}
