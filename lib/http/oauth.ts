/** Verifies an OAuth issuer's access tokens, which are JWTs, against its JWKS. kardex issues no OAuth tokens. */
import { createRemoteJWKSet, errors, type JWTPayload, jwtVerify, type JWTVerifyGetKey } from "jose";
import { formatValue, getErrorMessage, KardexError } from "../errors.ts";
import { isRole, type Role } from "../store/auth/tokens.ts";
import { isLoopback } from "./origin_guard.ts";
import { buildChallengeHeader, HttpError } from "./http_error.ts";
import type { Route } from "./route.ts";

const METADATA_PATH = "/.well-known/oauth-protected-resource";
/** The length is OpenID Connect's limit. */
const SUBJECT = /^[^\p{Cc}\p{Cs}]{1,255}$/u;
/** The scope-token of RFC 6749: printable ASCII without spaces, double quotes and backslashes. */
const SCOPE_PATTERN = /^[!#-[\]-~]+$/;
const CLOCK_TOLERANCE_SECONDS = 5;
const FETCH_TIMEOUT_MS = 5000;
/** A failed discovery is cached for this long, so that requests do not flood an issuer that is down. */
const RETRY_AFTER_MS = 1000;

export interface OAuthSettings {
  issuer: string;
  audience: string;
  /** The scopes that clients should request from the issuer. Access depends on a token's claims, not on its scopes. */
  scopes: string[];
  /** The path of the MCP endpoint. */
  endpoint: string;
  publicUrl?: URL;
}

/** What a verified token's claims allow. */
export interface Grant {
  subject: string;
  role: Role;
  canApprove: boolean;
  workspace: string;
  sheets?: string[];
}

export class OAuth {
  readonly #settings: OAuthSettings;
  #keys?: Promise<JWTVerifyGetKey>;

  constructor(settings: OAuthSettings) {
    parseSecureUrl(settings.issuer, "KARDEX_OAUTH_ISSUER");
    const invalidScope = settings.scopes.find((scope) => !SCOPE_PATTERN.test(scope));
    if (invalidScope) {
      throw new KardexError(
        "validation",
        `KARDEX_OAUTH_SCOPES contains ${
          formatValue(invalidScope)
        }, but a scope must be ASCII without quotes or backslashes.`,
        { reason: "invalid_setting" },
      );
    }
    this.#settings = settings;
  }

  /** Returns undefined if `token` has an invalid signature, issuer or audience, or has expired. Throws status 403 if its claims are invalid. */
  async verify(token: string, request: Request): Promise<Grant | undefined> {
    const { issuer, audience } = this.#settings;
    try {
      const { payload } = await jwtVerify(token, (...parts) => this.#getKey(...parts), {
        issuer,
        audience,
        requiredClaims: ["exp", "sub"],
        clockTolerance: CLOCK_TOLERANCE_SECONDS,
      });
      return parseGrant(payload, this.getChallenge(request));
    } catch (error) {
      if (error instanceof KardexError) throw error;
      return undefined;
    }
  }

  /** Returns the challenge parameters from which a client starts authorization. */
  getChallenge(request: Request): Record<string, string | undefined> {
    const { endpoint, scopes } = this.#settings;
    return {
      resource_metadata: this.#getOrigin(request) + METADATA_PATH + endpoint,
      scope: scopes.join(" "),
    };
  }

  /** Protected-resource metadata (RFC 9728), at both paths that MCP clients try. */
  get routes(): Route[] {
    const { issuer, audience, scopes, endpoint, publicUrl } = this.#settings;
    const audienceIsResource = !publicUrl && /^https?:\/\//.test(audience);
    const handle = (request: Request): Response =>
      Response.json({
        resource: audienceIsResource ? audience : this.#getOrigin(request) + endpoint,
        resource_name: "kardex",
        authorization_servers: [issuer],
        ...(scopes.length > 0 && { scopes_supported: scopes }),
        bearer_methods_supported: ["header"],
      });
    return [METADATA_PATH + endpoint, METADATA_PATH].map((path) => ({
      method: "GET",
      path,
      public: true,
      handle,
    }));
  }

  #getOrigin(request: Request): string {
    return (this.#settings.publicUrl ?? new URL(request.url)).origin;
  }

  async #getKey(...parts: Parameters<JWTVerifyGetKey>): Promise<Awaited<ReturnType<JWTVerifyGetKey>>> {
    this.#keys ??= discoverKeys(this.#settings.issuer).catch((error) => {
      setTimeout(() => this.#keys = undefined, RETRY_AFTER_MS);
      throw error;
    });
    try {
      return await (await this.#keys)(...parts);
    } catch (error) {
      const { JWKSNoMatchingKey, JWKSMultipleMatchingKeys, JOSENotSupported } = errors;
      const invalidTokenErrors = [JWKSNoMatchingKey, JWKSMultipleMatchingKeys, JOSENotSupported];
      if (invalidTokenErrors.some((kind) => error instanceof kind)) throw error;
      throw new KardexError(
        "unavailable",
        `Failed to fetch the JWKS for KARDEX_OAUTH_ISSUER ${formatValue(this.#settings.issuer)}: ${
          getErrorMessage(error)
        }`,
        { reason: "jwks_unavailable" },
      );
    }
  }
}

/** `challenge` has the parameters with which a client can authorize again, if `claims` are invalid. */
function parseGrant(claims: JWTPayload, challenge: Record<string, string | undefined>): Grant {
  const createClaimError = (claim: string, expected: string): HttpError => {
    const message = `The access token's claim ${claim} must be ${expected}. Configure the issuer to set it.`;
    const headers = buildChallengeHeader({
      error: "insufficient_scope",
      error_description: message,
      ...challenge,
    });
    return new HttpError(403, "insufficient_scope", message, headers);
  };
  const { sub, kardex_role: role, kardex_workspace: workspace, kardex_sheets: sheets } = claims;
  if (typeof sub !== "string" || !SUBJECT.test(sub)) {
    throw createClaimError("sub", "plain text of 1 to 255 characters");
  }
  if (!isRole(role)) throw createClaimError("kardex_role", '"read", "propose" or "write"');
  if (typeof workspace !== "string") throw createClaimError("kardex_workspace", "the name of a workspace");
  if (sheets !== undefined && !(Array.isArray(sheets) && sheets.every((each) => typeof each === "string"))) {
    throw createClaimError("kardex_sheets", "a list of sheets' slugs, or be left out");
  }
  // Some issuers map attributes to claims as strings.
  const canApprove = claims.kardex_approve === true || claims.kardex_approve === "true";
  return { subject: sub, role, canApprove, workspace, sheets };
}

/** Finds the JWKS of `issuer` through the metadata URLs of RFC 8414 and OpenID Connect Discovery. */
async function discoverKeys(issuer: string): Promise<JWTVerifyGetKey> {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, "");
  const metadataUrls = new Set([
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ]);
  for (const metadataUrl of metadataUrls) {
    const response = await fetch(metadataUrl, {
      redirect: "manual",
      signal: AbortSignal.timeout(FETCH_TIMEOUT_MS),
    });
    const metadata = await response.json().catch(() => undefined);
    if (response.ok && metadata?.issuer === issuer && metadata.jwks_uri) {
      return createRemoteJWKSet(parseSecureUrl(metadata.jwks_uri, "The issuer's jwks_uri"));
    }
  }
  throw new Error("no metadata document has exactly this issuer and a jwks_uri.");
}

function parseSecureUrl(text: string, label: string): URL {
  const url = URL.parse(text);
  if (url && (url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url)))) return url;
  throw new KardexError("validation", `${label} is ${formatValue(text)}, but must be an https URL.`, {
    reason: "invalid_setting",
  });
}
