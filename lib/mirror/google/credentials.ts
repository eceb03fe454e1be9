/** Obtains access tokens from the one file that GOOGLE_APPLICATION_CREDENTIALS names. No other source is searched. */
import { importPKCS8, SignJWT } from "jose";
import * as z from "zod";
import { toAbsolutePath } from "../../paths.ts";
import { tryParseJson } from "../../values/parsing/json.ts";
import { fetchJson, formatGoogleError, GoogleError, parseSecureUrl } from "./http.ts";

const SCOPE = "https://www.googleapis.com/auth/spreadsheets";
const RENEWAL_MARGIN_MS = 300_000;
const HEADER_VALUE = z.string().regex(/^[!-~]+$/);
const TOKEN_URI = z.string().default("https://oauth2.googleapis.com/token");

const ServiceAccountKey = z.object({
  client_email: z.string().min(1),
  private_key: z.string(),
  private_key_id: z.string().optional(),
  token_uri: TOKEN_URI,
});
const AuthorizedUser = z.object({
  client_id: z.string().min(1),
  client_secret: z.string().min(1),
  refresh_token: z.string().min(1),
  quota_project_id: HEADER_VALUE.optional(),
  account: z.string().optional(),
  token_uri: TOKEN_URI,
});
const TokenResponse = z.object({ access_token: HEADER_VALUE, expires_in: z.number().default(3600) });
const TokenError = z.object({ error: z.string(), error_description: z.string().optional() });

/** What differs between a service account and an authorized user. */
interface Grant {
  /** Names the account in messages. */
  account: string;
  /** What to do if the token endpoint rejects the grant. */
  remedy: string;
  /** The project whose quota is used, if it is not the credential's own. */
  quotaProject?: string;
  /** Returns the form fields of a token request to `tokenUrl`, and the values among them that are secret. */
  createForm(tokenUrl: URL): Promise<{ fields: Record<string, string>; secrets: string[] }>;
}

export class Credentials {
  #token?: { value: string; renewAt: number };

  private constructor(private readonly grant: Grant, private readonly tokenUrl: URL) {}

  /** `isExplicit` is false if `path` comes from a `.env` file that was discovered rather than passed with --env. */
  static async load(path: string | undefined, isExplicit: boolean): Promise<Credentials> {
    const remedy = "Set it to the path of a service account key or an authorized_user credentials file";
    if (path === undefined) throw createFileError(`is not set. ${remedy}`);
    // Errors quote neither `path` nor the file, since users sometimes set the variable to the key itself.
    const bytes = await Deno.readFile(toAbsolutePath(path)).catch(() => {
      throw createFileError(`names a file that cannot be read. ${remedy}`);
    });
    const { data } = z.union([ServiceAccountKey, AuthorizedUser]).safeParse(
      tryParseJson(new TextDecoder().decode(bytes)),
    );
    if (!data) {
      throw createFileError(
        "names a file that is neither a service account key (JSON with client_email and private_key) " +
          "nor authorized_user credentials (JSON with client_id, client_secret and refresh_token)",
      );
    }
    if ("refresh_token" in data && !isExplicit) {
      // Otherwise a .env file in an untrusted directory could use the user's gcloud login.
      throw createFileError(
        "names authorized_user credentials from a discovered .env file. Pass that file with --env",
      );
    }
    const grant = "refresh_token" in data ? createUserGrant(data) : await createServiceAccountGrant(data);
    return new Credentials(grant, parseSecureUrl(data.token_uri, "The credentials file's token_uri"));
  }

  get account(): string {
    return this.grant.account;
  }

  /** Returns an access token, and the request headers that carry it. */
  async authorize(signal?: AbortSignal): Promise<{ token: string; headers: Record<string, string> }> {
    if (!this.#token || Date.now() >= this.#token.renewAt) this.#token = await this.#fetchToken(signal);
    const { quotaProject } = this.grant;
    const token = this.#token.value;
    const headers = {
      authorization: `Bearer ${token}`,
      ...(quotaProject && { "x-goog-user-project": quotaProject }),
    };
    return { token, headers };
  }

  clearAccessToken(): void {
    this.#token = undefined;
  }

  async #fetchToken(signal?: AbortSignal): Promise<{ value: string; renewAt: number }> {
    const { fields, secrets } = await this.grant.createForm(this.tokenUrl);
    const { status, body } = await fetchJson(this.tokenUrl, {
      method: "POST",
      body: new URLSearchParams(fields),
    }, signal);
    const { data: token } = TokenResponse.safeParse(body);
    if (token) {
      return { value: token.access_token, renewAt: Date.now() + token.expires_in * 1000 - RENEWAL_MARGIN_MS };
    }

    const { data: error } = TokenError.safeParse(body);
    const remedy = status < 500 ? ` ${this.grant.remedy}` : "";
    const detail = formatGoogleError(error?.error_description ?? error?.error, secrets);
    throw new GoogleError(
      "google_sign_in_failed",
      `Signing in as ${this.account} failed with HTTP ${status}.${remedy}${detail}`,
    );
  }
}

async function createServiceAccountGrant(key: z.output<typeof ServiceAccountKey>): Promise<Grant> {
  const privateKey = await importPKCS8(key.private_key, "RS256").catch(() => {
    throw createFileError("names a key file with a damaged private_key. Download a new key");
  });
  return {
    account: key.client_email,
    remedy: "Check that the key is still active and that the system clock is correct.",
    async createForm(tokenUrl) {
      const assertion = await new SignJWT({ scope: SCOPE })
        .setProtectedHeader({ alg: "RS256", typ: "JWT", kid: key.private_key_id })
        .setIssuer(key.client_email).setAudience(tokenUrl.href).setIssuedAt().setExpirationTime("1h")
        .sign(privateKey);
      return {
        fields: { grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer", assertion },
        secrets: [assertion],
      };
    },
  };
}

function createUserGrant(user: z.output<typeof AuthorizedUser>): Grant {
  const { client_id, client_secret, refresh_token } = user;
  const fields = { grant_type: "refresh_token", client_id, client_secret, refresh_token };
  return {
    account: user.account || "the authorized user",
    remedy: `Log in again with the scope ${SCOPE} to renew the credentials file.`,
    quotaProject: user.quota_project_id,
    createForm: () => Promise.resolve({ fields, secrets: [client_secret, refresh_token] }),
  };
}

function createFileError(problem: string): GoogleError {
  return new GoogleError("invalid_google_credentials", `GOOGLE_APPLICATION_CREDENTIALS ${problem}.`);
}
