/** Google on loopback: the token endpoint for service accounts, and the Sheets API with its quotas and error bodies. */
import { exportPKCS8, generateKeyPair, jwtVerify } from "jose";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import type { Json } from "../client.ts";
import { InvalidArgumentError, Spreadsheet } from "./spreadsheet.ts";
import type { Entry, Tab } from "./tab.ts";

export const ACCOUNT = "mirror@kardex-test.iam.gserviceaccount.com";
const USER_CREDENTIALS = {
  client_id: "1234.apps.googleusercontent.com",
  client_secret: "test-client-secret",
  refresh_token: "1//test-refresh-token",
};
export const SPREADSHEET_ID = "1AbCdEfGhIjKlMnOpQrStUvWxYz_0123456789-test";
const STATUS_NAMES: Record<number, string> = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  500: "INTERNAL",
  503: "UNAVAILABLE",
};

let keys: ReturnType<typeof generateKeyPair> | undefined;

export interface Call {
  kind: "token" | "get" | "read" | "update";
  /** The titles that a read asks for, or the requests of an update. */
  items: Json[];
  bytes: number;
  /** The x-goog-user-project header. */
  quotaProject?: string | null;
}

/** Intercepts a call. It may delay, repeat or skip `handle`. */
export type Interceptor = (call: Call, handle: () => Response) => Response | Promise<Response>;

export function createErrorResponse(
  code: number,
  message = "Internal error encountered.",
  details?: Json,
): Response {
  return Response.json({ error: { code, message, status: STATUS_NAMES[code], details } }, { status: code });
}

export function createQuotaResponse(): Response {
  const detail = { "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: "RATE_LIMIT_EXCEEDED" };
  return createErrorResponse(
    429,
    "Quota exceeded for quota metric 'Requests' of service 'sheets.googleapis.com'.",
    [
      detail,
    ],
  );
}

/** A response with a truncated body. */
export function createBrokenResponse(): Response {
  return new Response('{"spreadsheetId', { headers: { "content-type": "application/json" } });
}

export function getSpreadsheetUrl(spreadsheetId: string): string {
  return `https://docs.google.com/spreadsheets/d/${spreadsheetId}/edit?gid=0#gid=0`;
}

export class FakeGoogle implements AsyncDisposable {
  readonly spreadsheets = new Map([[SPREADSHEET_ID, new Spreadsheet()]]);
  readonly calls: Call[] = [];
  readonly tokens = new Set<string>();
  shared = true;
  /** The quota, which applies separately to reads and writes. */
  perMinute = 60;
  /** The limit in Google's "Request payload size exceeds the limit" error. */
  maxRequestBytes = 10_485_760;
  intercept?: Interceptor;
  /** The environment variables that point kardex at this server. */
  env!: Record<string, string>;
  readonly #times = { read: [] as number[], write: [] as number[] };
  readonly #server: Deno.HttpServer<Deno.NetAddr>;
  readonly #root: string;

  private constructor(tls?: Deno.TlsCertifiedKeyPem) {
    const options = { hostname: "127.0.0.1", port: 0, onListen(): void {}, ...tls };
    this.#server = Deno.serve(options, (request) => this.#serve(request));
    this.#root = `${tls ? "https" : "http"}://127.0.0.1:${this.#server.addr.port}`;
  }

  /** Starts the server, and writes a service-account key file into `directory`. */
  static async start(directory: string, tls?: Deno.TlsCertifiedKeyPem): Promise<FakeGoogle> {
    const { privateKey } = await (keys ??= generateKeyPair("RS256", { extractable: true }));
    const google = new FakeGoogle(tls);
    const keyFile = join(directory, "service-account.json");
    const key = {
      type: "service_account",
      private_key_id: "key-1",
      private_key: await exportPKCS8(privateKey),
      client_email: ACCOUNT,
      token_uri: `${google.#root}/token`,
    };
    Deno.writeTextFileSync(keyFile, JSON.stringify(key));
    google.env = {
      KARDEX_SPREADSHEET_URL: getSpreadsheetUrl(SPREADSHEET_ID),
      GOOGLE_APPLICATION_CREDENTIALS: keyFile,
      KARDEX_SHEETS_API_URL: google.#root,
    };
    return google;
  }

  /** Credentials as `gcloud auth application-default login` writes them, plus this server's `token_uri`. */
  get authorizedUser(): Record<string, string> {
    return { type: "authorized_user", ...USER_CREDENTIALS, token_uri: `${this.#root}/token` };
  }

  get spreadsheet(): Spreadsheet {
    return this.spreadsheets.get(SPREADSHEET_ID) as Spreadsheet;
  }

  /** Runs `act` just before the next update that writes cells is applied. */
  beforeNextWrite(act: () => unknown): void {
    this.intercept = async (call, handle) => {
      if (call.kind === "update" && call.items.some((request) => request.duplicateSheet)) {
        this.intercept = undefined;
        await act();
      }
      return handle();
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.shutdown();
  }

  async #serve(request: Request): Promise<Response> {
    const url = new URL(request.url);
    const text = await request.text().catch(() => "{}");
    const [, id, method] =
      /^\/v4\/spreadsheets\/([\w-]+)(|\/values:batchGet|:batchUpdate)$/.exec(url.pathname) ?? [];
    let call: Call;
    let handle: () => Response;
    if (url.pathname === "/token" && request.method === "POST") {
      const denial = await this.#checkGrant(new URLSearchParams(text));
      call = { kind: "token", items: [], bytes: text.length };
      handle = () => this.#issueToken(denial);
    } else if (id && request.method === (method === ":batchUpdate" ? "POST" : "GET")) {
      const kind = method === "" ? "get" : method === ":batchUpdate" ? "update" : "read";
      call = {
        kind,
        items: kind === "update" ? JSON.parse(text).requests ?? [] : url.searchParams.getAll("ranges"),
        bytes: Buffer.byteLength(text),
        quotaProject: request.headers.get("x-goog-user-project"),
      };
      const token = request.headers.get("authorization")?.replace("Bearer ", "") ?? "";
      handle = () => this.#handleRequest(call, id, token, url.searchParams);
    } else return new Response("<html>Not Found</html>", { status: 404 });

    this.calls.push(call);
    return this.intercept ? await this.intercept(call, handle) : handle();
  }

  /** Returns the `error_description` for an invalid grant, or undefined for a valid one. */
  async #checkGrant(form: URLSearchParams): Promise<string | undefined> {
    if (form.get("grant_type") === "refresh_token") {
      const isValid = Object.entries(USER_CREDENTIALS).every(([name, value]) => form.get(name) === value);
      return isValid ? undefined : "Token has been expired or revoked.";
    }
    const { publicKey } = await (keys as NonNullable<typeof keys>);
    const options = {
      issuer: ACCOUNT,
      audience: `${this.#root}/token`,
      algorithms: ["RS256"],
      requiredClaims: ["iat", "exp"],
    };
    const verified = await jwtVerify(form.get("assertion") ?? "", publicKey, options).catch(() => undefined);
    const { scope, iat = 0, exp = 0 } = verified?.payload ?? {};
    const isValid = form.get("grant_type") === "urn:ietf:params:oauth:grant-type:jwt-bearer" &&
      exp - iat <= 3900 &&
      String(scope).split(" ").includes("https://www.googleapis.com/auth/spreadsheets");
    return isValid ? undefined : "Invalid JWT Signature.";
  }

  #issueToken(denial: string | undefined): Response {
    if (denial) return Response.json({ error: "invalid_grant", error_description: denial }, { status: 400 });
    const token = `ya29.${crypto.randomUUID()}`;
    this.tokens.add(token);
    return Response.json({ access_token: token, expires_in: 3599, token_type: "Bearer" });
  }

  #handleRequest(
    { kind, items, bytes }: Call,
    spreadsheetId: string,
    token: string,
    query: URLSearchParams,
  ): Response {
    if (bytes > this.maxRequestBytes) {
      return createErrorResponse(
        400,
        `Request payload size exceeds the limit: ${this.maxRequestBytes} bytes.`,
      );
    }
    if (!this.tokens.has(token)) {
      return createErrorResponse(401, "Request had invalid authentication credentials.");
    }
    if (!this.#isWithinQuota(kind === "update" ? "write" : "read")) return createQuotaResponse();
    const spreadsheet = this.spreadsheets.get(spreadsheetId);
    if (!spreadsheet) return createErrorResponse(404, "Requested entity was not found.");
    if (!this.shared) return createErrorResponse(403, "The caller does not have permission");
    try {
      if (kind === "update") return Response.json({ spreadsheetId, replies: spreadsheet.update(items) });
      if (kind === "get" && items.length > 0) {
        return Response.json({ sheets: items.map((range) => toGridData(findTab(spreadsheet, range))) });
      }
      if (kind === "get") return Response.json({ sheets: spreadsheet.tabs.map(toSheetResource) });
      const valueRanges = items.map((range) =>
        toValueRange(spreadsheet, range, query.get("valueRenderOption"))
      );
      return Response.json({ spreadsheetId, valueRanges });
    } catch (error) {
      if (error instanceof InvalidArgumentError) return createErrorResponse(400, error.message);
      throw error;
    }
  }

  #isWithinQuota(kind: "read" | "write"): boolean {
    const times = this.#times[kind];
    if (times.length >= this.perMinute && times[times.length - this.perMinute] > Date.now() - 60_000) {
      return false;
    }
    return times.push(Date.now()) > 0;
  }
}

function toSheetResource({ id, title, rows, columnCount }: Tab): Json {
  return { properties: { sheetId: id, title, gridProperties: { rowCount: rows.length, columnCount } } };
}

/** Returns the drop-downs of `tab`. Text that Google would parse as another type is quoted, as in a user's input. */
function toGridData(tab: Tab): Json {
  const toValue = (option: Entry): Json => ({
    userEnteredValue: typeof option === "string" && /^\P{L}/u.test(option) ? `'${option}` : String(option),
  });
  const rowData = tab.rows.map(({ cells }) => ({
    values: Array.from(
      cells,
      (cell) => cell?.options ? { dataValidation: { condition: { values: cell.options.map(toValue) } } } : {},
    ),
  }));
  return { data: [{ rowData }] };
}

/** Supports only whole-tab ranges. */
function findTab(spreadsheet: Spreadsheet, range: string): Tab {
  const title = /^'((?:[^']|'')+)'$/.exec(range)?.[1].replaceAll("''", "'") ?? /^\w+$/.exec(range)?.[0];
  if (title === undefined) throw new InvalidArgumentError(`Unable to parse range: ${range}`);
  return spreadsheet.tab(title);
}

/** The default render option returns formatted strings. */
function toValueRange(spreadsheet: Spreadsheet, range: string, render: string | null): Json {
  const typed = findTab(spreadsheet, range).values(render === "FORMULA");
  const values = render === "FORMULA" || render === "UNFORMATTED_VALUE"
    ? typed
    : typed.map((row) => row.map(String));
  return { range, majorDimension: "ROWS", ...(values.length > 0 && { values }) };
}
