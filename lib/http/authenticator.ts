/** Bearer authentication: maps a token to a caller and a store. */
import { generateSecret, hashSecret } from "../store/auth/tokens.ts";
import type { ToolCall } from "../tools/tool.ts";

export interface AuthContext {
  call: ToolCall;
  /** Requests with the same key share their limits. */
  rateLimitKey: string;
  workspace?: string;
  /** Called once the response has been sent. */
  release?(): void;
}

export interface Authenticator {
  /** Returns undefined if `token` is unknown, revoked or expired. */
  authenticate(token: string, request: Request): Promise<AuthContext | undefined>;
  /** Returns additional parameters for the Bearer challenge of a rejected `request`. */
  getChallenge?(request: Request): Record<string, string | undefined> | undefined;
}

/** Generates a secret that is valid until the process exits, and authenticates its bearer as `caller`. */
export function createSecretAuthenticator(
  { store, caller, features }: ToolCall,
): Authenticator & { secret: string } {
  const secret = generateSecret();
  const secretHash = hashSecret(secret);
  const authContext = { call: { store, caller, features }, rateLimitKey: secretHash };
  // Hashes are compared so that the comparison's timing reveals nothing about the secret.
  return {
    secret,
    authenticate: (token) => Promise.resolve(hashSecret(token) === secretHash ? authContext : undefined),
  };
}
